//! Who calls each function, and what is written to each variable and field.

use blastline_model::EdgeKind;
use rustc_hash::FxHashMap;

use crate::digest::digest;
use crate::ledger::{Ledger, Stage};
use crate::overrides::Inheritance;
use crate::program::{At, Def, Program};
use crate::reads::{Read, Subject, note};
use crate::uses::Uses;

const MAX_INHERITED_CALLS: usize = 400;

#[derive(Default)]
pub struct Usage {
    callers: FxHashMap<Def, Vec<At>>,
    handovers: FxHashMap<Def, Vec<At>>,
    writes: FxHashMap<Def, Vec<At>>,
    overrides: FxHashMap<Def, Vec<Def>>,
}

impl Usage {
    pub(crate) fn new(files: &[Uses<Def>], inheritance: &[Inheritance]) -> Self {
        let mut usage = Self::default();
        for (file, uses) in (0..).zip(files) {
            for (table, entries) in [
                (&mut usage.callers, &uses.calls),
                (&mut usage.handovers, &uses.handovers),
                (&mut usage.writes, &uses.writes),
            ] {
                entries
                    .iter()
                    .for_each(|&(def, id)| table.entry(uses.of(def)).or_default().push(At { file, id }));
            }
        }
        for &(own, _, base) in inheritance.iter().filter(|it| it.1 == EdgeKind::Overrides) {
            let inherited: Vec<_> = usage.callers(base).iter().copied().take(MAX_INHERITED_CALLS).collect();
            usage.callers.entry(own).or_default().extend(inherited);
            usage.overrides.entry(base).or_default().push(own);
        }
        usage
    }

    /// Enters what each accessor below would find. Any edit of a file may renumber its expressions.
    pub(crate) fn enter(&self, program: &Program<'_>, ledger: &mut Ledger) {
        for (tag, table) in [&self.callers, &self.writes, &self.handovers].into_iter().enumerate() {
            for (&def, places) in table {
                let place = |sum, at: &At| digest(&(sum, program.source(at.file).content, *at));
                ledger.add(
                    Subject::Usage(ledger.identity(def)),
                    Stage::Usage,
                    places.iter().fold(tag as u64, place),
                );
            }
        }
        for (&def, overrides) in &self.overrides {
            ledger.add(Subject::Usage(ledger.identity(def)), Stage::Usage, ledger.identities(overrides));
        }
    }

    pub fn callers(&self, function: Def) -> &[At] {
        note(Read::Usage(function));
        self.callers.get(&function).map_or(&[], |calls| calls)
    }

    /// The arguments that name a function.
    pub fn handovers(&self, function: Def) -> &[At] {
        note(Read::Usage(function));
        self.handovers.get(&function).map_or(&[], |names| names)
    }

    pub fn writes(&self, holder: Def) -> &[At] {
        note(Read::Usage(holder));
        self.writes.get(&holder).map_or(&[], |values| values)
    }

    pub fn overrides(&self, method: Def) -> &[Def] {
        note(Read::Usage(method));
        self.overrides.get(&method).map_or(&[], |methods| methods)
    }
}
