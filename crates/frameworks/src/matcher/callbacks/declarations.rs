//! What the call that declares an endpoint is given, besides its path and its handlers.
//!
//! ```text
//! route("/users", validate(newUser), create)      `create` runs only for what `newUser` lets through
//! ```

use blastline_model::NodeKind;
use blastline_model::code::Expr;
use blastline_model::graph::Position;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{place, use_of};
use crate::matcher::Matcher;

static GIVEN: SmolStr = SmolStr::new_static("escape: its route is declared with it");

/// How many expressions of one declaration are looked at.
const MAX_PARTS: usize = 64;

/// The call at each place that declares an endpoint.
pub(super) type Declarations = FxHashMap<(u32, Position), At>;

impl Matcher<'_, '_> {
    pub(super) fn declarations(&self) -> Declarations {
        let (program, endpoints) = (self.program, self.wiring.endpoints.iter().filter(|it| !it.is_test));
        let places: FxHashSet<_> = endpoints.map(|it| (it.file, it.at)).collect();
        let files: FxHashSet<_> =
            places.iter().map(|it| it.0).filter(|&it| program.source(it).has_code).collect();
        let expressions = files.into_iter().flat_map(|file| program.source(file).expressions(file));
        let calls = expressions.filter(|(at, _)| program.invocation(*at).is_some());
        calls.map(|(at, _)| (place(program, at), at)).filter(|it| places.contains(&it.0)).collect()
    }

    /// A schema or a setting that a route's wrapper is given decides what its handler gets.
    pub(super) fn assume_given(&mut self, declarations: &Declarations) {
        let mut places = FxHashMap::<Holder, FxHashSet<_>>::default();
        for it in self.wiring.endpoints.iter().filter(|it| !it.is_test) {
            it.handlers
                .iter()
                .for_each(|&handler| _ = places.entry(handler).or_default().insert((it.file, it.at)));
        }
        for number in 0..self.wiring.endpoints.len() {
            let at = (self.wiring.endpoints[number].file, self.wiring.endpoints[number].at);
            let given = declarations.get(&at).map(|&call| self.given_to(call)).unwrap_or_default();
            let endpoint = &mut self.wiring.endpoints[number];
            for def in given {
                if endpoint.handlers.contains(&def.into()) || endpoint.middleware.contains(&def) {
                    continue;
                }
                match endpoint.handlers.last() {
                    Some(&handler) if places.get(&handler).is_some_and(|it| it.len() == 1) => {
                        self.wiring.assumed.push(use_of(self.program, (handler, at), (def, false), &GIVEN));
                    }
                    // A handler that other routes share would tie those to it too.
                    _ => endpoint.middleware.push(def),
                }
            }
        }
    }

    /// The variables and types inside a call's arguments, other than the arguments themselves.
    fn given_to(&mut self, call: At) -> Vec<Def> {
        let (program, mut given) = (self.program, Vec::new());
        // A decorator's function uses whatever the decorator names.
        let is_decorator = matches!(program.seat(call), Seat::Decorates(_));
        let mut pending = Vec::from_iter((!is_decorator).then_some((call, 0)));
        for _ in 0..MAX_PARTS {
            let Some((at, depth)) = pending.pop() else { break };
            match program.form(at) {
                Expr::Call { arguments: parts, .. }
                | Expr::New { arguments: parts, .. }
                | Expr::Record(parts) => {
                    pending.extend(program.items(at.file, parts).map(|it| (it, depth + 1)));
                }
                Expr::List(parts) => pending.extend(program.items(at.file, parts).map(|it| (it, depth))),
                Expr::Entry { value, .. } | Expr::Cast { value, .. } => pending.push((at.to(value), depth)),
                Expr::Name(_) | Expr::Member { .. } if depth > 1 => {
                    let evaluator = &mut self.tracer.evaluator;
                    let is_data =
                        matches!(evaluator.value(at), Value::Record(_) | Value::Outside(_) | Value::Type(_));
                    let defs = evaluator.meanings(at).into_iter().filter_map(|it| it.def());
                    given.extend(defs.filter(|&it| {
                        let kind = program.def(it).kind;
                        let is_named =
                            kind.is_type() || matches!(kind, NodeKind::Variable | NodeKind::Constant);
                        is_data && is_named && !program.source(it.file).is_prelude
                    }));
                }
                _ => {}
            }
        }
        given
    }
}
