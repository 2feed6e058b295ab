//! The URL that a client puts before the paths of its requests.

use blastline_model::code::Expr;
use blastline_resolve::program::{At, Def};

use crate::flow::{Point, Spelling};
use crate::format::actions::remote::RemoteAction;
use crate::format::{Action, Arg, Model};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::clients::service_named_by;

/// How many calls that led to a client are searched for its base URL.
const MAX_MAKERS: usize = 16;

/// A base URL that is set up apart from the code that uses it.
pub(super) struct Base<'a> {
    /// The type whose requests it is for.
    class: Option<Def>,
    /// Or the name by which its client is asked for.
    name: Option<String>,
    file: u32,
    urls: Vec<Spelling<'a>>,
}

fn base_of(action: &Action) -> Option<&Arg> {
    if let Action::Remote(RemoteAction::Client { base_url }) = action { Some(base_url) } else { None }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn give_base(&mut self, call: &Call, model: &'a Model, client: &Arg, base_url: &Arg) {
        let program = self.program;
        let links: Vec<_> = std::iter::once(call.clone()).chain(call.later(program)).collect();
        let arguments: Vec<_> =
            links.iter().flat_map(|it| it.arguments(program).collect::<Vec<_>>()).collect();
        let is_in_lambda = |value: &At| {
            let is_given =
                |def: Def| arguments.iter().any(|it| program.form(it.at) == Expr::Definition(def.id));
            program.around(*value).any(is_given)
        };
        let assigned = self.assigned_to_members(call.point.at.file, &base_url.keys);
        let mut points: Vec<Point> = assigned.into_iter().filter(is_in_lambda).map(Point::from).collect();
        if points.is_empty() {
            points = self.pick(call, base_url);
        }
        let mut urls = self.base_urls_at(points);
        if urls.is_empty() {
            urls = self.bases_in_making(call, model).unwrap_or_default();
        }
        if urls.is_empty() || self.is_test(call.point.at) {
            return;
        }
        for point in self.pick(call, client) {
            let class = self.class_named_at(point.at);
            let name =
                self.texts_at(&[point], None).into_iter().find(|it| !it.is_unknown()).map(|it| it.text);
            self.remote.bases.push(Base { class, name, file: call.point.at.file, urls: urls.clone() });
        }
    }

    /// `new(..)` takes its type from its place, and so has no name by which to know it for a URL.
    fn base_urls_at(&mut self, mut points: Vec<Point>) -> Vec<Spelling<'a>> {
        let program = self.program;
        for point in &mut points {
            if let Expr::New { class, arguments } = program.form(point.at)
                && program.name_of(point.at.to(class)).is_none()
                && let Some(first) = program.items(point.at.file, arguments).next()
            {
                point.at = first;
            }
        }
        self.texts_at(&points, None)
    }

    /// The base URLs given to the calls that made a call's receiver. `None` if no such call is found.
    fn bases_in_making(&mut self, call: &Call, model: &'a Model) -> Option<Vec<Spelling<'a>>> {
        let program = self.program;
        let has_clients = model.rules.iter().any(|rule| base_of(&rule.action).is_some());
        let (mut pending, mut found) = (vec![call.receiver(program).filter(|_| has_clients)?], None);
        for _ in 0..MAX_MAKERS {
            let Some(client) = pending.pop() else { break };
            for maker in self.tracer.sources(&client).into_iter().filter_map(|it| Call::at(program, it)) {
                if let Some(base) = self.action(&maker, base_of) {
                    let points = self.pick(&maker, base);
                    if !points.is_empty() {
                        return Some(self.base_urls_at(points));
                    }
                    found = Some(Vec::new());
                }
                pending.extend(maker.receiver(program));
            }
        }
        found
    }

    /// Those set up for the type that a request stands in, or for the name that its client was asked by.
    fn bases_set_up(&mut self, request: &Call, class: Option<Def>) -> Vec<Spelling<'a>> {
        let (program, mut names) = (self.program, Vec::new());
        if self.remote.bases.iter().any(|it| it.name.is_some()) {
            let sources: Vec<_> =
                request.receiver(program).iter().flat_map(|it| self.tracer.sources(it)).collect();
            let makers = sources.into_iter().filter_map(|it| Call::at(program, it));
            let asked: Vec<_> = makers.filter_map(|it| it.arguments(program).next()).collect();
            names = self.texts_at(&asked, None);
        }
        let unit = |file: u32| program.source(file).unit;
        let fits = |base: &&Base<'a>| match base.class {
            Some(own) => Some(own) == class,
            None => names.iter().any(|it| Some(&it.text) == base.name.as_ref()),
        };
        let mut fitting: Vec<_> = self.remote.bases.iter().filter(fits).collect();
        // Each service names its own clients.
        if fitting.iter().any(|it| unit(it.file) == unit(request.point.at.file)) {
            fitting.retain(|it| unit(it.file) == unit(request.point.at.file));
        }
        fitting.into_iter().flat_map(|it| it.urls.clone()).collect()
    }

    /// The base URLs of the client that a request is sent with: given in its making, set up for it, set
    /// later, or not known.
    pub(in crate::matcher) fn client_bases(&mut self, request: &Call, model: &'a Model) -> Vec<Spelling<'a>> {
        let (program, at) = (self.program, request.point.at);
        let made = self.bases_in_making(request, model);
        let is_made_here = made.is_some();
        let class = program.around(at).find(|&def| program.def(def).kind.is_type());
        let known = made.filter(|it| !it.is_empty()).unwrap_or_else(|| self.bases_set_up(request, class));
        if !known.is_empty() {
            return known;
        }
        // It was set up elsewhere, so only its name and its class's say which service it calls.
        let unknown = |client: Option<At>| {
            let names = client.and_then(|it| program.name_of(it)).into_iter();
            let names = names.chain(class.map(|def| program.def(def).name.as_str()));
            vec![Spelling { hints: names.map(service_named_by).collect(), ..Spelling::of("\0") }]
        };
        if request.decorates(program).is_some() {
            return unknown(None);
        }
        let bases: Vec<_> = model.rules.iter().filter_map(|rule| base_of(&rule.action)).collect();
        let Some(client) = request.receiver(program).filter(|_| !bases.is_empty()) else { return Vec::new() };
        let keys: Vec<_> = bases.iter().flat_map(|it| &it.keys).cloned().collect();
        let assigned: Vec<_> =
            self.assigned_to_members(at.file, &keys).into_iter().map(Point::from).collect();
        let is_package = self.outsides(&client).iter().any(|it| it.names.is_empty());
        if !assigned.is_empty() || is_made_here || is_package || self.is_test(at) {
            return self.base_urls_at(assigned);
        }
        unknown(Some(
            request.earlier(program).last().and_then(|it| it.receiver(program)).unwrap_or(client).at,
        ))
    }
}
