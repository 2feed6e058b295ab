//! Who calls each function, and what is written to each variable and field.

use blastline_model::EdgeKind;
use blastline_model::code::{Expr, Role};
use rustc_hash::FxHashMap;

use crate::evaluate::{Evaluator, Meaning};
use crate::overrides::Inheritance;
use crate::program::{At, Def, Program};
use crate::references::{FileReferences, Verdict};

const MAX_INHERITED_CALLS: usize = 400;

#[derive(Default)]
pub(crate) struct Usage {
    callers: FxHashMap<Def, Vec<At>>,
    writes: FxHashMap<Def, Vec<At>>,
    overrides: FxHashMap<Def, Vec<Def>>,
}

impl Usage {
    pub fn new(program: &Program<'_>, files: &[FileReferences<'_>], inheritance: &[Inheritance]) -> Self {
        let mut usage = Self::default();
        (0..).zip(files).for_each(|(file, found)| usage.add(program, file, found));
        for &(own, _, base) in inheritance.iter().filter(|it| it.1 == EdgeKind::Overrides) {
            let inherited: Vec<_> = usage.callers(base).iter().copied().take(MAX_INHERITED_CALLS).collect();
            usage.callers.entry(own).or_default().extend(inherited);
            usage.overrides.entry(base).or_default().push(own);
        }
        usage
    }

    fn add(&mut self, program: &Program<'_>, file: u32, found: &FileReferences<'_>) {
        let assigned: FxHashMap<_, _> = program.code(file).assignments.iter().copied().collect();
        let named = found
            .references
            .iter()
            .filter_map(|it| if let Verdict::To(def) = it.verdict { Some((it.at, def)) } else { None });
        let implied =
            found.implied.iter().filter(|it| it.1 == EdgeKind::Calls).map(|&(at, _, def)| (at, def));
        // A module that is called where it is imported has no name there.
        let imported = program
            .source(file)
            .expressions(file)
            .filter(|(_, it)| matches!((it.form, it.role), (Expr::Import(_), Role::Callee(_))));
        let imported = imported.filter_map(|(at, _)| {
            Some((at, Evaluator::new(program, file).meanings(at).first().and_then(Meaning::def)?))
        });
        for (at, def) in named.chain(implied).chain(imported) {
            match (program.expression(at).role, program.form(at)) {
                (Role::Callee(call), _) => self.callers.entry(def).or_default().push(at.to(call)),
                (Role::FieldOf(_), Expr::Entry { value, .. }) => {
                    self.writes.entry(def).or_default().push(at.to(value))
                }
                (Role::Written, _) => {
                    self.writes.entry(def).or_default().extend(assigned.get(&at.id).map(|&it| at.to(it)))
                }
                _ => {}
            }
        }
    }

    pub fn callers(&self, function: Def) -> &[At] {
        self.callers.get(&function).map_or(&[], |calls| calls)
    }

    pub fn writes(&self, holder: Def) -> &[At] {
        self.writes.get(&holder).map_or(&[], |values| values)
    }

    pub fn overrides(&self, method: Def) -> &[Def] {
        self.overrides.get(&method).map_or(&[], |methods| methods)
    }
}
