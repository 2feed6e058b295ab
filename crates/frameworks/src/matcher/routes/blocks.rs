//! The router that a call means without naming one: that of the block, or the class, that it stands in.
//!
//! ```text
//! route("/api") { hives() }            the block of `route`
//! fun hives() { get("/hives") {..} }   in no block, so in those of its callers: GET /api/hives
//! ```

use blastline_model::code::Traits;
use blastline_resolve::program::Def;
use blastline_resolve::seats::Seat;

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
