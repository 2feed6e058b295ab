//! Routes that are built as a chain of conditions, each a *step*.
//!
//! ```text
//! path("carts").and(param()).and(get()).and(user()).then(show)     GET /carts/{param}, behind `user`
//! path("api").and(carts.or(orders))                                mounts both under /api
//! ```

use blastline_resolve::program::Def;

use super::Route;
use crate::flow::{HOLE, Point};
use crate::format::actions::routes::RouteAction;
use crate::format::{Action, Arg, Model};
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, RouterId};
use crate::matcher::{Matcher, paths};

const MAX_STEPS: u32 = 100;

#[derive(Default)]
struct Steps {
    path: String,
    methods: Vec<String>,
    middleware: Vec<Def>,
    seen: u32,
}

impl<'a> Matcher<'_, 'a> {
    /// The router that a call makes by ending a chain, or by joining a router to it. Most make none.
    pub(in crate::matcher) fn router_of_steps(
        &mut self,
        call: &Call,
        model: &'a Model,
        given: &Arg,
        is_handler: bool,
    ) -> Vec<RouterId> {
        let at = call.point.at;
        let id = RouterId::MadeAt(at, None);
        let call = if is_handler { call.in_general() } else { call.clone() };
        if self.routers.all.contains_key(&id) {
            return vec![id];
        }
        let given = self.pick(&call, given);
        let mounted = given.iter().filter(|_| !is_handler);
        let children: Vec<_> = mounted.flat_map(|it| self.routers_at(it, model, false)).collect();
        let Some(receiver) = call.receiver(self.program).filter(|_| is_handler || !children.is_empty())
        else {
            return Vec::new();
        };
        // What follows a finished route only works on its answer.
        let before = if is_handler { self.routers_at(&receiver, model, false) } else { Vec::new() };
        let mut steps = Steps::default();
        self.read_steps(&receiver, model, &mut steps);
        if !before.is_empty() || is_handler && steps.path.is_empty() && steps.methods.is_empty() {
            return before;
        }
        let Steps { path, methods, middleware, .. } = steps;
        self.routers.all.entry(id).or_default();
        for child in children {
            self.routers.mount(child, Mount { middleware: middleware.clone(), ..Mount::on(id, &path, at) });
        }
        if is_handler {
            let handlers = self.handlers(&given, model).all().collect();
            let route = Route { path, methods, handlers, middleware, ..self.new_route(id, model, &call) };
            self.routers.routes.push(route);
        } else {
            self.routers.all.entry(id).or_default().methods = methods;
        }
        vec![id]
    }

    fn read_steps(&mut self, point: &Point, model: &'a Model, steps: &mut Steps) {
        steps.seen += 1;
        let source = self.tracer.sources(point).into_iter().next().filter(|_| steps.seen < MAX_STEPS);
        let Some(call) = source.and_then(|it| Call::at(self.program, it)) else { return };
        if let Some(receiver) = call.receiver(self.program) {
            self.read_steps(&receiver, model, steps);
        }
        for (_, rule) in self.matches(&call) {
            match &rule.action {
                Action::Routes(RouteAction::Step { path, text, method }) => {
                    let written = self.texts(&call, path).pop().map(|it| it.text.replace(HOLE, "{param}"));
                    if let Some(part) = written.or(text.clone()) {
                        steps.path = paths::join(&steps.path, &super::shaped(&part, model));
                    }
                    steps.methods.extend(method.iter().flat_map(|it| self.verbs(&call, it)));
                }
                Action::Routes(RouteAction::JoinSteps { next }) => {
                    for next in self.pick(&call, next) {
                        let before = steps.middleware.len();
                        self.read_steps(&next, model, steps);
                        // A function that builds a step holds all that the step runs.
                        let builder = Call::at(self.program, next).and_then(|it| self.own_callee(&it));
                        if let Some(builder) = builder {
                            steps.middleware.truncate(before);
                            steps.middleware.push(builder);
                        }
                    }
                }
                Action::Routes(RouteAction::HandleSteps { handler }) => {
                    steps.middleware.extend(self.middleware(&call, Some(handler), model));
                }
                _ => {}
            }
        }
    }
}
