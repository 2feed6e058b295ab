//! The functions that wrap a whole router, and the calls that serve one.

use blastline_resolve::program::Def;

use super::Route;
use crate::flow::{BackStep, Origin, Point};
use crate::format::{Action, Arg, Model};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::Middleware;

const MAX_WRAPPED: usize = 48;

impl<'a> Matcher<'_, 'a> {
    /// The repository's functions that a router passes through on its way to `point`, as `a` and `b` in
    /// `return a(b(mux))`. A function that only builds the router is not one.
    pub(in crate::matcher) fn wrappers_of(&mut self, point: &Point, model: &'a Model) -> Vec<Def> {
        let (program, mut wrappers, mut pending) = (self.program, Vec::new(), vec![point.clone()]);
        for _ in 0..MAX_WRAPPED {
            let Some(point) = pending.pop() else { break };
            for origin in self.tracer.trace(&point, false) {
                let Origin::Expr(source) = origin else { continue };
                let Some(call) = Call::at(program, source) else { continue };
                // What a router's own methods are given is said by their rules.
                if self.matches(&call).iter().any(|(_, rule)| matches!(rule.action, Action::Routes(_))) {
                    continue;
                }
                let mut inner: Vec<_> = call.arguments(program).collect();
                inner.retain(|it| !self.routers_at(it, model, false).is_empty());
                if inner.is_empty() {
                    if let BackStep::From(results) = self.tracer.step(&call.point, true) {
                        pending.extend(results);
                    }
                    continue;
                }
                pending.extend(inner);
                match self.own_callee(&call) {
                    Some(function) => wrappers.push(function),
                    None if program.invocation(call.callee).is_some() => {
                        wrappers.extend(self.handlers(&[call.point.to(call.callee)], model).all());
                    }
                    // A library's chain may hold them, as in `chain(a, b).then(mux)`.
                    None => {
                        let chain =
                            call.receiver(program).filter(|it| self.routers_at(it, model, false).is_empty());
                        let chain = chain.map(|it| self.tracer.sources(&it)).unwrap_or_default();
                        wrappers.extend(self.handlers(&chain, model).all());
                    }
                }
            }
        }
        wrappers
    }

    pub(super) fn listen(&mut self, call: &Call, model: &'a Model, handler: &'a Arg, routes_alone: bool) {
        let at = call.point.at;
        for point in self.pick(call, handler) {
            let (routers, points) = (self.routers_at(&point, model, false), [point]);
            if routers.is_empty() && routes_alone {
                let (found, router) = (self.handlers(&points, model), self.global_router(model, at));
                let (path, handlers, middleware) = ("/{path...}".to_owned(), found.inner, found.wrappers);
                let route = Route { path, handlers, middleware, ..self.new_route(router, model, call) };
                if !route.handlers.is_empty() && !self.is_test(at) {
                    self.routers.routes.push(route);
                }
                continue;
            }
            let defs = [self.middleware_at(&points, model), self.wrappers_of(&points[0], model)].concat();
            for router in routers {
                self.routers.add_middleware(router, Middleware::for_all(defs.clone(), at));
            }
        }
    }
}
