//! The pages that a library's site serves for each type that is registered with it.

use blastline_model::{ANY_METHOD, Key, NodeKind, paths};
use blastline_resolve::frameworks::{Endpoint, Holder};
use blastline_resolve::program::{At, Def};

use super::declarations::Declarations;
use super::place;
use crate::format::Rule;
use crate::format::actions::callbacks::Pages;
use crate::matcher::calls::Call;
use crate::matcher::{Matcher, paths as routes};

pub(super) struct Registered<'a> {
    pages: &'a Pages,
    rule: &'a Rule,
    at: At,
    model: Def,
    class: Option<Def>,
    handlers: Vec<Holder>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn register_pages(&mut self, call: &Call, rule: &'a Rule, pages: &'a Pages) {
        let program = self.program;
        let [models, given] = [Some(&pages.types), pages.class.as_ref()].map(|arg| {
            let mut points = self.pick(call, arg);
            points.extend(points.clone().iter().flat_map(|it| self.tracer.items(it)));
            let defs = points.iter().flat_map(|it| self.tracer.definitions(it));
            defs.filter(|&it| program.def(it).kind.is_type()).collect::<Vec<_>>()
        });
        let class = call.decorates(program).or(given.first().copied());
        for model in models.into_iter().filter(|&it| Some(it) != class) {
            let handlers = match class {
                Some(class) => {
                    self.expose(class, model, &pages.members, &["*".to_owned()], rule);
                    vec![class]
                }
                None => [vec![model], self.members_exposed(model, &pages.members, true)].concat(),
            };
            let handlers = handlers.into_iter().map(Holder::from).collect();
            self.callbacks.registered.push(Registered {
                pages,
                rule,
                at: call.point.at,
                model,
                class,
                handlers,
            });
        }
    }

    /// Adds the pages under each route that serves their site, with that route's middleware.
    pub(super) fn serve_pages(&mut self, declarations: &Declarations) {
        let (program, registered) = (self.program, std::mem::take(&mut self.callbacks.registered));
        for site in 0..self.wiring.endpoints.len() {
            let endpoint = &self.wiring.endpoints[site];
            let is_bare = !registered.is_empty() && endpoint.handlers.is_empty() && !endpoint.is_test;
            let (Key::Http { path: prefix, .. }, true) = (endpoint.key.clone(), is_bare) else { continue };
            let (unit, middleware) = (program.source(endpoint.file).unit, endpoint.middleware.clone());
            let Some(&call) = declarations.get(&(endpoint.file, endpoint.at)) else { continue };
            let served = self.outside_arguments(call);
            let is_served = |it: &&Registered<'_>| {
                program.source(it.at.file).unit == unit && served.iter().any(|name| it.pages.site.has(name))
            };
            let with_class = registered.iter().filter(is_served).filter_map(|it| Some((it.class?, it.pages)));
            let shared: Vec<_> = with_class
                .flat_map(|(class, pages)| self.members_exposed(class, &pages.on_every_page, false))
                .collect();
            for Registered { pages, rule, at, model, class, handlers } in registered.iter().filter(is_served)
            {
                if let Some(class) = *class {
                    let from = (class.into(), place(program, *at));
                    shared.iter().for_each(|&member| self.tie_once(from, (member, false), rule));
                }
                let mut folders = paths::folder(program.source(model.file).path).rsplit('/');
                let package = folders.find(|it| !pages.skip_folders.has(it)).unwrap_or_default();
                let (name, (file, at)) = (program.def(*model).name.to_lowercase(), place(program, *at));
                for path in &pages.paths {
                    let path =
                        routes::join(&prefix, &path.replace("{package}", package).replace("{type}", &name));
                    self.wiring.endpoints.push(Endpoint {
                        kind: NodeKind::Route,
                        key: Key::Http { method: ANY_METHOD.to_owned(), path },
                        file,
                        at,
                        holds_line: false,
                        is_test: program.source(file).code.is_test,
                        handlers: handlers.clone(),
                        middleware: middleware.clone(),
                    });
                }
            }
        }
    }

    /// The last two names of each outside value that a call is given.
    fn outside_arguments(&mut self, call: At) -> Vec<String> {
        let call = Call::at(self.program, call.into());
        let arguments: Vec<_> = call.iter().flat_map(|call| call.arguments(self.program)).collect();
        let outsides = arguments.iter().flat_map(|it| self.outsides(it));
        outsides.map(|it| it.names[it.names.len().saturating_sub(2)..].join(".")).collect()
    }
}
