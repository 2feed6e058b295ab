//! Names the guards of an endpoint, so that a change can be seen to take one away.
//!
//! Most guards are a library's, and so no node of the graph. They are told by the words of their names, which
//! differ little between libraries and between teams.

use blastline_model::code::Expr;
use blastline_model::guards::{ON_CLASS, Stance, stance_of};
use blastline_resolve::frameworks::Endpoint;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use smol_str::SmolStr;

use super::cover::View;
use crate::flow::Point;
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

impl<'a> Matcher<'_, 'a> {
    /// The guards among some wrappers, and among the library's values that are listed beside them.
    pub(super) fn guards_among(
        &mut self,
        values: &[Point],
        wrappers: &[Def],
        all_guard: bool,
    ) -> Vec<SmolStr> {
        let program = self.program;
        let own = wrappers.iter().map(|&it| program.def(it));
        let own = own.filter(|it| it.kind.is_type() || it.kind.is_callable());
        let mut names: Vec<_> = own.map(|it| it.name.as_str()).collect();
        for value in values {
            let items = self.tracer.items_or_self(value);
            for source in items.iter().flat_map(|it| self.tracer.sources(it)).collect::<Vec<_>>() {
                names.extend(match program.form(source.at) {
                    Expr::Text(text) => last_of_dotted(program.code(source.at.file).text(text)),
                    _ => self.outside_name(source.at),
                });
            }
        }
        let stance =
            |name: &str| stance_of(name).or((all_guard && !name.is_empty()).then_some(Stance::Guards));
        names.into_iter().filter_map(|name| Some(stance(name)?.note(name))).collect()
    }

    /// A call such as `group.RequireAuthorization()` guards by itself, with no wrapper to name.
    pub(super) fn guard_called(&self, call: &Call) -> Option<SmolStr> {
        let name = self.program.name_of(call.callee).filter(|_| call.decorates(self.program).is_none())?;
        Some(stance_of(name)?.note(name))
    }

    /// Whatever a route or its routers are given may guard it. A view's own hooks do not count, nor the
    /// methods of a router that the repository defines.
    pub(super) fn guards_in_middleware(&self, endpoint: &Endpoint, view: &View) -> Vec<SmolStr> {
        let (program, all) = (self.program, &endpoint.middleware);
        let added_by = view.placements.first().and_then(|it| program.name_of(program.invocation(it.call)?.0));
        let adder = all.iter().find(|&&it| Some(program.def(it).name.as_str()) == added_by);
        let is_of_router = |def: Def| {
            adder.is_some_and(|&it| {
                it == def || program.owner(it).is_some_and(|it| program.owner(def) == Some(it))
            })
        };
        let is_part = |def: Def| {
            let mut holders = program.outward(Some(def)).chain(program.owner(def));
            let is_held = |class: Def| {
                all.contains(&class) || program.hierarchy.subtypes(class).iter().any(|it| all.contains(it))
            };
            holders.any(|it| view.classes.contains(&it)) || program.owner(def).is_some_and(is_held)
        };
        let note = |&def: &Def| {
            let name = program.def(def).name.as_str();
            // Many types have a `handle`, and `Auth.require` is a guard by its type's name.
            let owner = program.owner(def).map(|it| program.def(it).name.as_str());
            match (stance_of(name), owner) {
                (Some(stance), _) => stance.note(name),
                (None, _) if name.is_empty() => Stance::Guards.note("an inline function"),
                (None, Some(owner)) => Stance::Guards.note(&format!("{owner}.{name}")),
                (None, None) => Stance::Guards.note(name),
            }
        };
        all.iter().filter(|&&it| !is_part(it) && !is_of_router(it)).map(note).collect()
    }

    /// The guards that decorate an endpoint's code, and the library's that its route or routers are given.
    pub(super) fn guards_written(&mut self, view: &View) -> Vec<SmolStr> {
        let (program, mut notes) = (self.program, Vec::new());
        let on_classes = view.classes.iter().map(|it| (it, ON_CLASS));
        for (&def, place) in view.handlers.iter().map(|it| (it, "")).chain(on_classes) {
            for decorator in self.decorators(def) {
                let described = self.guards_in_call(&decorator).into_iter();
                notes.extend(described.map(|(stance, name)| stance.note(&format!("{name}{place}"))));
            }
        }
        // The routes of a resource share one call.
        let Some(placement) = view.placements.first() else { return notes };
        for call in self.calls_around(placement).into_iter().filter_map(|at| Call::at(program, at.into())) {
            for argument in call.arguments(program).collect::<Vec<_>>() {
                let name = self.outside_name(argument.at);
                notes.extend(name.and_then(|name| Some(stance_of(name)?.note(name))));
            }
        }
        let route = Call::at(program, placement.call.into()).filter(|it| it.decorates(program).is_none());
        for link in route.iter().flat_map(|it| it.later(program)).collect::<Vec<_>>() {
            if self.is_route(&link) {
                break;
            }
            notes.extend(self.guards_in_call(&link).into_iter().map(|(stance, name)| stance.note(&name)));
        }
        notes
    }

    /// A guard's call, once for each name that it is given. Text is left out, since it may be a secret.
    fn guards_in_call(&mut self, call: &Call) -> Vec<(Stance, String)> {
        let program = self.program;
        let name = program.name_of(call.callee).unwrap_or_default();
        let values = call.arguments(program).flat_map(|it| match program.form(it.at) {
            Expr::Entry { value, .. } => vec![it.at.to(value)],
            Expr::List(items) | Expr::Tuple(items) => program.items(it.at.file, items).collect(),
            _ => vec![it.at],
        });
        let given: Vec<_> = values.filter_map(|at| self.name_spelled(at)).collect();
        match stance_of(name) {
            Some(stance) if given.is_empty() => vec![(stance, name.to_owned())],
            Some(stance) => {
                let own = |it: &str| stance_of(it).filter(|&it| it == Stance::Opens).unwrap_or(stance);
                given.iter().map(|it| (own(it), format!("{name}({it})"))).collect()
            }
            // A decorator may only apply another.
            None if name.to_ascii_lowercase().contains("decorator") => {
                given.iter().filter_map(|&it| Some((stance_of(it)?, it.to_owned()))).collect()
            }
            None => Vec::new(),
        }
    }

    /// The name that an expression spells, or calls.
    fn name_spelled(&self, at: At) -> Option<&'a str> {
        self.program.name_of(self.program.head_of(at))
    }

    fn outside_name(&mut self, at: At) -> Option<&'a str> {
        let name = self.name_spelled(at).filter(|name| stance_of(name).is_some())?;
        let value = self.tracer.evaluator.value(self.program.head_of(at));
        matches!(value, Value::Outside(_)).then_some(name)
    }
}

fn last_of_dotted(text: &str) -> Option<&str> {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_');
    text.rsplit_once('.').filter(|_| text.split('.').all(is_name)).map(|it| it.1)
}
