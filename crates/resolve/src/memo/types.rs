//! The repository's types, which depend on declarations alone and so outlast most edits.

use blastline_model::EdgeKind;
use serde::{Deserialize, Serialize};

use crate::assembly::{self, Attachment};
use crate::hierarchy::Bond;
use crate::ledger::{Held, Ledger, Stage};
use crate::overrides::{self, Inheritance};
use crate::program::{Def, Program};
use crate::reads::Subject;

/// Which type each definition belongs to, what derives from what, and what overrides what.
#[derive(Debug, Serialize, Deserialize)]
pub struct TypesMemo {
    held: Held<Types<u64>>,
    #[serde(skip)]
    is_new: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Types<D> {
    attachments: Vec<(D, Attachment<D>)>,
    /// Each base with one of its descendants.
    descendants: Vec<(D, D)>,
    bonds: Vec<Bond<D>>,
    inheritance: Vec<(D, EdgeKind, D)>,
}

impl<D: Copy> Types<D> {
    fn renamed<E>(&self, rename: impl Fn(D) -> Option<E>) -> Option<Types<E>> {
        let target = |target| match target {
            Attachment::Own(def) => rename(def).map(Attachment::Own),
            Attachment::Record(record) => Some(Attachment::Record(record)),
            Attachment::Foreign => Some(Attachment::Foreign),
        };
        let attachments = self.attachments.iter().map(|&(def, to)| Some((rename(def)?, target(to)?)));
        let descendants = self.descendants.iter().map(|&(base, def)| Some((rename(base)?, rename(def)?)));
        let inheritance =
            self.inheritance.iter().map(|&(own, kind, base)| Some((rename(own)?, kind, rename(base)?)));
        let bonds = self.bonds.iter().map(|it| {
            Some(Bond {
                kind: it.kind,
                name: it.name.clone(),
                class: rename(it.class)?,
                other: rename(it.other)?,
            })
        });
        Some(Types {
            bonds: bonds.collect::<Option<_>>()?,
            attachments: attachments.collect::<Option<_>>()?,
            descendants: descendants.collect::<Option<_>>()?,
            inheritance: inheritance.collect::<Option<_>>()?,
        })
    }
}

impl TypesMemo {
    /// Whether it differs from the memo that the run was given.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Fills in the program's hierarchy, from `memo` if that holds, and enters it in the ledger.
    pub(crate) fn complete(
        program: &mut Program<'_>,
        ledger: &mut Ledger,
        memo: &mut Option<Self>,
    ) -> Vec<Inheritance> {
        assembly::merge_namesakes(program);
        let recalled = ledger.recall(memo.as_ref().map(|it| &it.held), Stage::Facts);
        let types = match recalled.and_then(|it| it.renamed(|identity| ledger.definition(identity))) {
            Some(types) => {
                assembly::attach(program, &types.attachments);
                assembly::derive(program, &types.descendants);
                assembly::bind(program, &types.bonds);
                types
            }
            None => {
                let (types, held) = work_out(program, ledger);
                *memo = held.map(|held| Self { held, is_new: true });
                types
            }
        };
        ledger.add_hierarchy(program);
        types.inheritance
    }
}

fn work_out(program: &mut Program<'_>, ledger: &Ledger) -> (Types<Def>, Option<Held<Types<u64>>>) {
    let mut reads = Vec::new();
    let attachments = assembly::attachments(program, &mut reads);
    assembly::attach(program, &attachments);
    let descendants = assembly::descendants(program, &mut reads);
    assembly::derive(program, &descendants);
    let bonds = assembly::bonds(program, &mut reads);
    assembly::bind(program, &bonds);
    let inheritance = overrides::among_types(program, &mut reads);

    // A record has no identity that would survive an edit of its file.
    let with_records = attachments.iter().filter_map(|(_, to)| match to {
        Attachment::Record(record) => Some(Subject::Content(program.source(record.file).identity).key()),
        _ => None,
    });
    let keys = ledger.keys(program, &reads, with_records.chain([Subject::Types.key()]));
    let types = Types { attachments, descendants, bonds, inheritance };
    let held = types.renamed(|def| Some(ledger.identity(def))).map(|it| ledger.hold(keys, Stage::Facts, it));
    (types, held)
}
