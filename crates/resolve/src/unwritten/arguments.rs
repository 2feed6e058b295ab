//! The uses that a function makes of arguments on which its callers disagree.
//!
//! Each belongs to the caller that passed the argument. The function gets an edge too, but one at which
//! a walk ends: it is reported, and its other callers are not.
//!
//! ```text
//! def run(job): job.go()            calls Export.go and Import.go, as a last step
//! def nightly(): run(Export())      depends on Export.go, and not on Import.go
//! def upload(): run(Import())
//! ```

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind};
use rustc_hash::FxHashMap;

use super::{Edges, Unwritten, VALUE, add, run_at};
use crate::evaluate::{Evaluator, Frame};
use crate::program::{At, Def};

const RULE: &str = "argument";
/// How many functions one call's arguments are followed into.
const MAX_FRAMES: usize = 12;

pub(super) fn find<'a>(evaluator: &mut Evaluator<'_, 'a>, file: u32, found: &mut Vec<Unwritten<'a>>) {
    let (program, source) = (evaluator.program, evaluator.program.source(file));
    if !source.rules.dynamic_types {
        return;
    }
    for (function, _) in source.definitions(file) {
        let is_open = !program.left_to_callers(function).is_empty();
        let Some(frame) = is_open.then(|| evaluator.widest_frame(function)).flatten() else { continue };
        let uses = uses_in(evaluator, frame, &mut Vec::new()).into_iter();
        found.extend(uses.map(|it| Unwritten { flags: it.flags | EdgeFlags::LAST_STEP, rule: RULE, ..it }));
    }
    let mut known: FxHashMap<Def, Vec<(Frame<'a>, Vec<Unwritten<'a>>)>> = FxHashMap::default();
    for (at, _) in source.expressions(file).filter(|it| it.1.role != Role::Plumbing) {
        for frame in evaluator.frames(at) {
            let known = known.entry(frame.function).or_default();
            let place = known.iter().position(|it| it.0 == frame).unwrap_or(known.len());
            if place == known.len() {
                known.push((frame.clone(), uses_from(evaluator, frame)));
            }
            // A caller already depends on the functions that it passes.
            let uses = known[place].1.iter().filter(|it| it.rule != VALUE);
            found.extend(uses.map(|&it| Unwritten { at, kind: EdgeKind::References, rule: RULE, ..it }));
        }
    }
}

/// The uses in a frame, and in those that it passes its arguments on to.
fn uses_from<'a>(evaluator: &mut Evaluator<'_, 'a>, first: Frame<'a>) -> Vec<Unwritten<'a>> {
    let (mut frames, mut uses) = (vec![first], Vec::new());
    for place in 0..MAX_FRAMES {
        let Some(frame) = frames.get(place).cloned() else { break };
        uses.extend(uses_in(evaluator, frame, &mut frames));
    }
    uses
}

/// The uses that a function makes in one frame, beyond those that it makes in all.
fn uses_in<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    frame: Frame<'a>,
    next: &mut Vec<Frame<'a>>,
) -> Vec<Unwritten<'a>> {
    let places = evaluator.program.left_to_callers(frame.function);
    let (mut framed, mut uses) = (evaluator.assuming(frame), Vec::new());
    for at in places {
        let here = uses_at(&mut framed, at);
        if !here.is_empty() {
            let always = uses_at(evaluator, at);
            uses.extend(here.into_iter().filter(|it| always.iter().all(|known| known.target != it.target)));
        }
        for frame in framed.frames(at) {
            if next.len() < MAX_FRAMES && !next.contains(&frame) {
                next.push(frame);
            }
        }
    }
    uses
}

fn uses_at<'a>(evaluator: &mut Evaluator<'_, 'a>, at: At) -> Edges<'a> {
    let (program, mut edges) = (evaluator.program, Edges::new());
    if let Expr::Member { .. } = program.form(at) {
        add(program, at, &evaluator.meanings(at), RULE, &mut edges);
    }
    for edge in edges.iter_mut().filter(|_| !matches!(program.expression(at).role, Role::Callee(_))) {
        let target = program.def(edge.target);
        let is_field = target.kind == NodeKind::Field || target.is(Traits::GETTER | Traits::SETTER);
        edge.kind = if is_field { EdgeKind::Accesses } else { EdgeKind::References };
    }
    edges.extend(run_at(evaluator, at));
    edges
}
