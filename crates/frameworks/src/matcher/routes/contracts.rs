//! Routes that one record declares and another, of the same shape, handles.
//!
//! ```text
//! contract = { posts: { show: { method: "GET", path: "/posts/:id" } } }
//! handlers = { posts: { show: showPost } }
//! ```

use blastline_model::code::Expr;

use super::Route;
use super::unknown::Part;
use crate::flow::Point;
use crate::format::Model;
use crate::format::actions::routes::Contract;
use crate::matcher::calls::Call;
use crate::matcher::routers::{Mount, RouterId};
use crate::matcher::{Matcher, paths};

const MAX_PARTS: usize = 2000;
const MAX_DEPTH: u8 = 8;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn contract_routes(&mut self, call: &Call, model: &'a Model, rule: &'a Contract) {
        let (program, at) = (self.program, call.point.at);
        let Some(contract) = self.pick(call, &rule.contract).pop() else { return };
        let class = program.around(at).find_map(|def| program.owner(def));
        let routers = match class {
            Some(class) if call.receiver(program).is_none() => vec![RouterId::Annotated(class)],
            _ => self.routers_for(call, None, model),
        };
        let mut pending = vec![(contract, self.pick(call, &rule.handlers).pop(), String::new())];
        for _ in 0..MAX_PARTS {
            let Some((part, handler, outer)) = pending.pop() else { break };
            let Some((record, own)) = self.record_behind(&part, model, rule, MAX_DEPTH) else { continue };
            let prefix = paths::join(&outer, &own);
            let keys = [&rule.record.path, &rule.record.method].map(|key| self.tracer.entry(&record, key));
            let [Some(path), Some(method)] = keys else {
                let handlers = handler.as_ref().map(|it| self.entries_at(it)).unwrap_or_default();
                // A part may have been given its handlers by another call, which knows no outer prefix.
                for child in
                    handler.iter().flat_map(|it| self.routers_at(it, model, false)).collect::<Vec<_>>()
                {
                    routers.iter().for_each(|&it| self.routers.mount(child, Mount::on(it, &outer, at)));
                }
                for entry in self.entries_at(&record) {
                    let given =
                        handlers.iter().find(|it| program.name_of(it.at) == program.name_of(entry.at));
                    if given.is_some() || handler.is_none() {
                        pending.push((entry, given.cloned(), prefix.clone()));
                    }
                }
                continue;
            };
            let mut around = handler.as_ref().map(|it| self.entries_at(it)).unwrap_or_default();
            let keyed = around.iter().position(|it| program.name_of(it.at) == rule.handler_key.as_deref());
            let handler = keyed.map(|place| around.remove(place)).or(handler);
            let found = self.handlers(handler.as_slice(), model);
            let handlers: Vec<_> = found.inner.into_iter().chain(call.decorates(program)).collect();
            let middleware = [found.wrappers, self.middleware_at(&around, model)].concat();
            let methods = self.verbs_at(&[method], call).unwrap_or_default();
            let methods: Vec<_> = methods.into_iter().map(str::to_owned).collect();
            let place = program.place(path.at);
            for own in self.patterns_at(&[path], call, model, Part::Path) {
                for &router in routers.iter().filter(|_| !handlers.is_empty()) {
                    // A contract is often shared, and the route belongs to the service that handles it.
                    let is_near = program.source(place.0).unit == program.source(at.file).unit;
                    let mut route = self.new_route(router, model, call);
                    (route.place, route.holds_line) =
                        if is_near { (place, true) } else { (route.place, false) };
                    (route.path, route.methods, route.class) =
                        (paths::join(&prefix, &own), methods.clone(), class);
                    self.routers.routes.push(Route {
                        handlers: handlers.clone(),
                        middleware: middleware.clone(),
                        ..route
                    });
                }
            }
        }
    }

    /// The record that a part of a contract is, seen through the calls that build it, with their prefixes.
    fn record_behind(
        &mut self,
        part: &Point,
        model: &Model,
        rule: &Contract,
        depth: u8,
    ) -> Option<(Point, String)> {
        let (program, depth) = (self.program, depth.checked_sub(1)?);
        let source = self.tracer.sources(part).into_iter().next()?;
        let (inner, outer) = match program.form(source.at) {
            Expr::Record(_) => return Some((source, String::new())),
            Expr::Member { object, .. } => {
                let (whole, prefix) =
                    self.record_behind(&source.to(source.at.to(object)), model, rule, depth)?;
                (self.tracer.entry(&whole, program.name_of(source.at)?)?, prefix)
            }
            _ => {
                let call = Call::at(program, source)?;
                let prefix = self.route_patterns(&call, &rule.prefix, model, Part::Prefix).pop();
                let first = call.arguments(program).next()?;
                (first, prefix.unwrap_or_default())
            }
        };
        let (record, own) = self.record_behind(&inner, model, rule, depth)?;
        Some((record, paths::join(&outer, &own)))
    }
}
