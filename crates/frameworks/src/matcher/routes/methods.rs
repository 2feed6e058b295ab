//! The HTTP methods that a call names, and the calls that limit a route to some.

use blastline_model::ANY_METHOD;
use blastline_model::code::Expr;
use blastline_resolve::program::Def;

use super::Route;
use crate::flow::{Origin, Point};
use crate::format::actions::routes::{NewRoute, RouteAction};
use crate::format::{Action, Arg, HttpMethod, Model, Place, Verb};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::paths::{VERBS, verb_in};

impl<'a> Matcher<'_, 'a> {
    /// The HTTP methods that a call names; none when it leaves them open.
    pub(in crate::matcher) fn verbs(&mut self, call: &Call, verb: &Verb) -> Vec<String> {
        let named: Vec<&str> = match verb {
            Verb::Is(method) => vec![method.name],
            Verb::InName => {
                // What one caller hands a helper may not be known, though the call is.
                let resolved = self.callees(call).first().map(|it| it.name(self.program));
                Vec::from_iter(resolved.or(self.program.name_of(call.callee)).and_then(verb_in))
            }
            Verb::InChain => {
                for link in call.earlier(self.program).chain(call.later(self.program)) {
                    match self.program.name_of(link.callee).unwrap_or_default().to_ascii_uppercase() {
                        name if VERBS.contains(&name.as_str()) => return vec![name],
                        name if name == "METHOD" => {
                            let first = Arg { place: Some(Place::At(0)), keys: Vec::new() };
                            return self.verbs(&link, &Verb::In(first, HttpMethod { name: ANY_METHOD }));
                        }
                        _ => {}
                    }
                }
                vec!["GET"]
            }
            Verb::In(arg, default) => {
                let mut points = self.pick(call, arg);
                points.retain(|it| !matches!(self.program.form(it.at), Expr::Definition(_)));
                self.verbs_at(&points, call).unwrap_or_else(|| vec![default.name])
            }
        };
        named.into_iter().filter(|&method| method != ANY_METHOD).map(str::to_owned).collect()
    }

    /// The methods that some values spell, or are named after. `None` if they are no text at all.
    pub(super) fn verbs_at(&mut self, points: &[Point], call: &Call) -> Option<Vec<&'static str>> {
        let program = self.program;
        // A condition may be built by a function that is named as the method is: `GET("/a").and(..)`.
        let conditions = points.iter().filter_map(|it| Call::at(program, it.clone()));
        let links = conditions.flat_map(|it| it.earlier(program).chain([it.clone()]).collect::<Vec<_>>());
        let built =
            links.filter_map(|link| VERBS.iter().find(|&&it| program.name_of(link.callee) == Some(it)));
        let built: Vec<_> = built.copied().collect();
        if !built.is_empty() {
            return Some(built);
        }
        let texts = self.texts_at(points, Some(call.users()));
        let word = |text: &str| verb_in(text).filter(|_| !text.contains('/'));
        let given = texts.iter().filter(|it| !it.text.contains('/'));
        let given = given.filter_map(|it| word(&it.text).or(it.hints.first().and_then(|hint| word(hint))));
        (!texts.is_empty()).then(|| given.collect())
    }

    /// A route's own methods, or else those that the calls after it, or its handlers' decorators, allow.
    pub(super) fn methods_of(
        &mut self,
        route: &Call,
        new: &NewRoute,
        model: &Model,
        handlers: &[Def],
        modifiers: Vec<Call>,
    ) -> Vec<String> {
        let (program, methods) = (self.program, self.verbs(route, &new.method));
        if !methods.is_empty() {
            return methods;
        }
        let mut limits: Vec<_> =
            handlers.iter().flat_map(|&def| self.decorators(def)).chain(modifiers).collect();
        if model.routing.classes_are_routers {
            let (file, within) = (route.point.at.file, program.expression(route.point.at).within);
            let beside = program.source(file).expressions(file).filter(|(_, it)| it.within == within);
            limits.extend(beside.filter_map(|(at, _)| Call::at(program, at.into())));
        }
        let allowed = |call: &Call| self.limit(call).map(|verb| self.verbs(call, verb)).unwrap_or_default();
        limits.iter().flat_map(allowed).collect()
    }

    pub(super) fn limit(&mut self, call: &Call) -> Option<&'a Verb> {
        self.action(call, |it| {
            if let Action::Routes(RouteAction::AllowMethods { method }) = it { Some(method) } else { None }
        })
    }

    /// Limits the routes that a variable holds. In a route's own chain, the route reads the limit itself.
    pub(super) fn limit_held(&mut self, call: &Call, verb: &Verb) {
        let Some(receiver) =
            call.receiver(self.program).filter(|it| self.program.invocation(it.at).is_none())
        else {
            return;
        };
        let (origins, verbs) = (self.tracer.trace(&receiver, true), self.verbs(call, verb));
        let is_held = |route: &&mut Route| {
            origins.iter().any(|it| matches!(it, Origin::Expr(made) if made.at == route.call))
        };
        self.routers
            .routes
            .iter_mut()
            .filter(is_held)
            .for_each(|route| route.methods.extend(verbs.iter().cloned()));
    }

    /// What an argument says, if it is written as true or false.
    pub(in crate::matcher) fn route_flag(&mut self, call: &Call, arg: Option<&Arg>) -> Option<bool> {
        self.texts(call, arg).first()?.text.to_ascii_lowercase().parse().ok()
    }
}
