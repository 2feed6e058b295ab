//! What the repository-wide passes need from one file's references.

use blastline_model::EdgeKind;
use blastline_model::code::{DefId, Expr, ExprId, Role, Traits};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::clues::Clue;
use crate::evaluate::{Evaluator, Meaning};
use crate::overrides;
use crate::program::{At, Def, Program};
use crate::references::{FileReferences, Verdict};

/// `D` names a definition: a [`Def`] in a run, and its identity in a memo.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Uses<D> {
    /// Each of the lists below names a definition by its place here.
    pub definitions: Vec<D>,
    /// Functions, each with a call of it.
    pub calls: Vec<(u32, ExprId)>,
    /// Functions, each with a name by which it is given to a call as an argument.
    pub handovers: Vec<(u32, ExprId)>,
    /// Variables and fields, each with a value that it is given.
    pub writes: Vec<(u32, ExprId)>,
    /// Functions that are not nodes by themselves, each with the definition around a use of it.
    pub hidden: Vec<(u32, Option<DefId>)>,
    /// The same, for those that are stored and called from there.
    pub stored: Vec<(u32, Option<DefId>)>,
    /// The functions of object literals, each with the member that it implements.
    pub overrides: Vec<(u32, u32)>,
    /// What suggests that outside code calls a definition.
    pub clues: Vec<Clue<u32>>,
}

impl<D> Default for Uses<D> {
    fn default() -> Self {
        let (definitions, calls, handovers, writes, hidden, stored, overrides, clues) = Default::default();
        Self { definitions, calls, handovers, writes, hidden, stored, overrides, clues }
    }
}

impl<D: Copy> Uses<D> {
    pub fn of(&self, place: u32) -> D {
        self.definitions[place as usize]
    }

    /// The same, with definitions named another way. `None` if one has no such name.
    pub fn renamed<E>(&self, rename: impl Fn(D) -> Option<E>) -> Option<Uses<E>> {
        Some(Uses {
            definitions: self.definitions.iter().map(|&it| rename(it)).collect::<Option<_>>()?,
            calls: self.calls.clone(),
            handovers: self.handovers.clone(),
            writes: self.writes.clone(),
            hidden: self.hidden.clone(),
            stored: self.stored.clone(),
            overrides: self.overrides.clone(),
            clues: self.clues.clone(),
        })
    }
}

impl Uses<Def> {
    pub fn new(
        program: &Program<'_>,
        file: u32,
        found: &FileReferences<'_>,
        is_node: impl Fn(Def) -> bool,
    ) -> Self {
        let (mut uses, mut places) = (Self::default(), FxHashMap::default());
        let mut place = |def: Def| {
            *places.entry(def).or_insert_with(|| {
                uses.definitions.push(def);
                uses.definitions.len() as u32 - 1
            })
        };
        let assigned: FxHashMap<_, _> = program.code(file).assignments.iter().copied().collect();
        let named = found
            .references
            .iter()
            .filter_map(|it| if let Verdict::To(def) = it.verdict { Some((it.at, def)) } else { None });
        let implied = found.unwritten.iter().filter(|it| it.kind == EdgeKind::Calls && it.passes_arguments());
        let implied = implied.map(|it| (it.at, it.target));
        // A module that is called where it is imported has no name there.
        let imported = program
            .source(file)
            .expressions(file)
            .filter(|(_, it)| matches!((it.form, it.role), (Expr::Import(_), Role::Callee(_))));
        let imported = imported.filter_map(|(at, _)| {
            Some((at, Evaluator::new(program, file).meanings(at).first().and_then(Meaning::def)?))
        });
        for (at, def) in named.clone().chain(implied).chain(imported) {
            match (program.expression(at).role, program.form(at)) {
                (Role::Callee(call), _) => uses.calls.push((place(def), call)),
                (Role::FieldOf(_), Expr::Entry { value, .. }) => uses.writes.push((place(def), value)),
                (Role::Written, _) => uses.writes.extend(assigned.get(&at.id).map(|&it| (place(def), it))),
                (Role::Value, _) if program.def(def).kind.is_callable() && is_argument(program, at) => {
                    uses.handovers.push((place(def), at.id))
                }
                _ => {}
            }
        }
        for (at, def) in named {
            let definition = program.def(def);
            if definition.kind.is_callable() && !definition.is(Traits::ABSTRACT) && !is_node(def) {
                uses.hidden.push((place(def), program.expression(at).within));
            }
        }
        for call in found.unwritten.iter().filter(|it| it.is_stored && !is_node(it.target)) {
            uses.stored.push((place(call.target), program.expression(call.at).within));
        }
        let overrides = overrides::in_records(program, file).into_iter();
        uses.overrides.extend(overrides.map(|(own, _, base)| (place(own), place(base))));
        uses.clues.extend(found.clues.iter().map(|clue| clue.renamed(&mut place)));
        uses
    }
}

fn is_argument(program: &Program<'_>, at: At) -> bool {
    program.enclosing(at).is_some_and(|whole| matches!(program.form(whole), Expr::Call { .. }))
}
