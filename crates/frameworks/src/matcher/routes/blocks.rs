//! The router that a call means without naming one: that of the block, or the class, that it stands in.
//!
//! ```text
//! route("/api") { hives() }            the block of `route`
//! fun hives() { get("/hives") {..} }   in no block, so in those of its callers: GET /api/hives
//! ```

use blastline_model::code::{Expr, Traits};
use blastline_resolve::program::{Def, receiver};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::{Outside, Value};

use crate::flow::{Open, Point};
use crate::format::{Action, Model, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::routers::RouterId;

/// How many calls are followed outward in search of a block.
const MAX_CALLERS: usize = 64;

fn has_block(rule: &Rule) -> bool {
    matches!(&rule.action, Action::Routes(it) if it.new_router().is_some_and(|it| it.block.is_some()))
}

impl<'a> Matcher<'_, 'a> {
    /// The library's functions that a call may mean though its receiver does not say so: one that extends
    /// strings, one that the class around the call inherits, or one that a router's block supplies.
    pub(in crate::matcher) fn implied_callees(&mut self, call: &Call) -> Vec<Outside<'a>> {
        let (program, at, mut found) = (self.program, call.callee, Vec::new());
        let (Some(name), Some(function)) = (program.name_of(at), program.around(at).next()) else {
            return found;
        };
        // A function that extends strings is imported by name, and called as a member.
        if receiver(program, at).is_some_and(|it| matches!(program.form(it), Expr::Text(_)))
            && self.tracer.evaluator.meanings(at).iter().all(|it| it.def().is_none())
            && let Some(&alias) = program.aliases(at.file, None, name).first()
            && let Value::Outside(imported) = self.tracer.evaluator.value(at.to(alias))
        {
            found.push((*imported).clone());
        }
        let mut models = self.rules.models(program, at.file);
        if matches!(program.form(at), Expr::Name(_)) && models.any(|it| it.routing.classes_are_routers) {
            let class = program.around(at).find_map(|def| program.owner(def));
            if let Some(class) = class.filter(|&it| {
                program.members(it, name).iter().all(|&it| program.def(it).is(Traits::CONSTRUCTOR))
            }) {
                for base in self.tracer.evaluator.lineage(class).iter().flat_map(Value::choices) {
                    if let Value::Outside(base) = base {
                        found.push(base.then(name));
                    }
                }
            }
        }
        if let Seat::In(outer) = program.seat_of(function)
            && self.rules.models(program, at.file).any(|it| it.routing.blocks_import)
            && self.own_callee(call).is_none()
            && let Some(outer) = Call::at(program, call.point.to(at.to(outer)))
            && self.routers.enter().is_some()
        {
            let blocks =
                self.matches(&outer).into_iter().filter(|it| it.0.routing.blocks_import && has_block(it.1));
            let packages = blocks.filter_map(|(model, _)| model.packages.first());
            found.extend(packages.map(|it| Outside::new(it, at.file).then("block").then(name)));
            self.routers.leave();
        }
        found
    }

    pub(in crate::matcher) fn class_around(&self, call: &Call, model: &Model) -> Option<Def> {
        let mut around = self.program.around(call.point.at).filter(|_| model.routing.classes_are_routers);
        around.find_map(|def| self.program.owner(def))
    }

    pub(in crate::matcher) fn implied_routers(&mut self, call: &Call, model: &'a Model) -> Vec<RouterId> {
        if let Some(class) = self.class_around(call, model) {
            return vec![RouterId::Annotated(class)];
        }
        if !model.rules.iter().any(has_block) {
            return Vec::new();
        }
        let (program, mut found, mut points) = (self.program, Vec::new(), vec![call.point.clone()]);
        for next in 0..MAX_CALLERS {
            let Some(point) = points.get(next).cloned() else { break };
            for function in program.around(point.at).filter(|&it| program.def(it).kind.is_callable()) {
                if let Some(routers) = self.routers_of_block(function, &point) {
                    found.extend(routers);
                    break;
                }
                let callers = match point.context.get(Open::Parameters(function)) {
                    Some(caller) => vec![caller.clone()],
                    None => self.tracer.calls_of(function).into_iter().map(Point::from).collect(),
                };
                if callers.is_empty() {
                    continue;
                }
                for caller in callers {
                    let receiver = Call::at(program, caller.clone()).and_then(|it| it.receiver(program));
                    let receiver = receiver.filter(|_| program.def(function).is(Traits::EXTENSION));
                    let named = receiver.map(|it| self.routers_at(&it, model, false)).unwrap_or_default();
                    if named.is_empty() && !points.contains(&caller) {
                        points.push(caller);
                    }
                    found.extend(named);
                }
                break;
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The routers that a function is the block of. `point` lies in it.
    fn routers_of_block(&mut self, function: Def, point: &Point) -> Option<Vec<RouterId>> {
        let Seat::In(outer) = self.program.seat_of(function) else { return None };
        let call = Call::at(self.program, point.to(function.at(outer)))?;
        let (model, rule) = self.matches(&call).into_iter().find(|(_, rule)| has_block(rule))?;
        let Action::Routes(action) = &rule.action else { return None };
        // A function may call itself from inside its own block.
        self.routers.enter()?;
        let routers = self.make_routers(&call, model, action);
        self.routers.leave();
        Some(routers)
    }
}
