//! Finds the definitions that code outside the graph may call.
//!
//!     class Audit(Middleware):          `Middleware` is from outside
//!         def on_request(self): ...     nothing here calls it, so the base may: a sign
//!         def _log(self): ...           `on_request` calls it, and has the sign: none needed
//!
//! A *clue* is what one file's code shows, and is kept in its memo. A *suspect* is a node that a clue
//! or a name points at, with what else must hold. Once every edge is known, the suspects whose
//! conditions hold get an assumed edge from wherever their types [escape], and become the graph's
//! [`UnseenCaller`]s unless that accounts for the call. Code that is merely unused has neither.

mod escape;
mod named;
mod settle;
mod standing;

use std::collections::BTreeSet;

use blastline_model::code::{DEFAULT_EXPORT, Expr, Traits};
use blastline_model::graph::{EdgeFlags, FileIndex, NodeIndex, Position, Relation};
use blastline_model::unseen::{Sign, UnseenCaller};
use blastline_model::{NodeKind, Provenance};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use self::escape::{Escape, Way};
pub(crate) use self::settle::settle;
use crate::builder::GraphBuilder;
use crate::clues::Clue;
use crate::frameworks::{Holder, Wiring};
use crate::nodes::Nodes;
use crate::program::{Def, Program};
use crate::source::Files;
use crate::uses::Uses;

pub(crate) struct Suspects {
    suspects: Vec<Suspect>,
    escapes: Vec<Escape>,
    /// What a model's rule says that code uses, each with whether its overrides may run instead.
    modelled: Vec<(NodeIndex, bool)>,
}

struct Suspect {
    node: NodeIndex,
    caller: UnseenCaller,
    condition: Condition,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Always,
    /// No code of the repository uses it, tests aside.
    Unused,
    /// It says that it overrides something, and nothing of the repository's explains that.
    OverridesNothing,
    /// Its type is in use, or is a suspect itself.
    TypeLives,
    UnusedAndTypeLives,
    /// It runs at all, and what it hands over is no known handler.
    HandsOver(Option<NodeIndex>),
}

struct Gatherer<'g, 'a> {
    program: &'g Program<'a>,
    nodes: &'g Nodes<'g, 'a>,
    suspects: Vec<Suspect>,
    escapes: Vec<Escape>,
}

pub(crate) fn suspects<'a>(
    program: &Program<'a>,
    nodes: &Nodes<'_, 'a>,
    uses: &[Uses<Def>],
    files: Files<'_>,
    wiring: &Wiring,
) -> Suspects {
    let mut gatherer = Gatherer { program, nodes, suspects: Vec::new(), escapes: Vec::new() };
    // A function that declares endpoints, or is handed over where one is declared, runs for those.
    let declared: BTreeSet<_> = wiring.endpoints.iter().map(|it| (it.file, it.at.line)).collect();
    for (file, uses) in (0..).zip(uses) {
        for clue in &uses.clues {
            let [first, last] = clue.lines;
            let is_callback = clue.sign == Sign::Callback && !clue.escapes && first <= last;
            if !is_callback || declared.range((file, first)..=(file, last)).next().is_none() {
                gatherer.add_clue(file, clue, uses.of(clue.subject));
            }
        }
    }
    let named = named::Named::new(files, wiring);
    for (file, source) in program.files().filter(|(_, it)| !it.code.is_test && !it.code.is_generated) {
        for (def, _) in source.definitions(file).filter(|&(def, _)| nodes.of(def).is_some()) {
            gatherer.add_conventions(def);
            named.add(&mut gatherer, def);
        }
    }
    let Gatherer { mut suspects, escapes, .. } = gatherer;
    suspects.extend(templates(program, files, wiring));
    // Other flags mark an edge that shows a dependency, and no call.
    let calls =
        wiring.ties.iter().filter(|it| (EdgeFlags::VIRTUAL | EdgeFlags::NOT_ON_LOAD).contains(it.flags));
    let from_code = calls.filter(|it| {
        let is_test = it.from.def.map_or(program.source(it.from.file).code.is_test, |id| {
            program.is_test(Def { file: it.from.file, id })
        });
        !is_test && program.source(it.from.file).has_code
    });
    let modelled = from_code.map(|it| (nodes.holding(it.to), it.flags.contains(EdgeFlags::VIRTUAL)));
    Suspects { suspects, escapes, modelled: modelled.collect() }
}

/// A template that nothing is seen to render may be rendered by a library, or by a name that is computed.
fn templates(program: &Program<'_>, files: Files<'_>, wiring: &Wiring) -> Vec<Suspect> {
    let template = |file: u32| files.facts.get(file as usize)?.template.as_ref();
    let renders =
        wiring.ties.iter().filter(|it| template(it.to.file).is_some()).map(|it| program.source(it.from.file));
    let renderers: FxHashMap<_, _> =
        renders.filter(|it| it.has_code).map(|it| (it.unit, it.rules.family)).collect();
    let suspects = (0..program.file_count).filter_map(|file| {
        let is_plain = template(file)?.is_plain();
        let renderer = renderers.get(&program.source(file).unit).filter(|_| !is_plain);
        let caller = UnseenCaller::new(Sign::Template, renderer.copied().unwrap_or_default());
        Some(Suspect { node: NodeIndex(file), caller, condition: Condition::Unused })
    });
    suspects.collect()
}

/// Writes the ties that rest on a name alone.
pub(crate) fn relate_assumed(wiring: &Wiring, nodes: &Nodes<'_, '_>, builder: &mut GraphBuilder) {
    for tie in &wiring.assumed {
        builder.relate(Relation {
            provenance: Provenance::AstAssumed,
            flags: tie.flags,
            at: Some((FileIndex(tie.at.0), tie.at.1)),
            notes: vec![tie.rule.clone()],
            ..Relation::new(nodes.holding(tie.from), tie.kind, nodes.holding(tie.to))
        });
    }
}

impl Gatherer<'_, '_> {
    fn add(&mut self, def: Def, caller: UnseenCaller, condition: Condition) {
        let node = self.nodes.of(def).filter(|_| !self.program.def(def).is(Traits::ABSTRACT));
        self.suspects.extend(node.map(|node| Suspect { node, caller, condition }));
    }

    /// Whatever holds a type may call those of its methods that the repository does not.
    fn add_type(&mut self, class: Def, caller: &UnseenCaller) {
        let program = self.program;
        self.add(class, caller.clone(), Condition::Unused);
        for def in program.hierarchy.own_members(class) {
            let definition = program.def(def);
            if definition.kind.is_callable() && !definition.is(Traits::PRIVATE) {
                self.add(def, caller.clone(), Condition::Unused);
            }
        }
    }

    fn add_escape(&mut self, file: u32, clue: &Clue<u32>, class: Def) {
        let Some(class) = self.nodes.of(class) else { return };
        self.escapes.push(Escape {
            holder: self.nodes.holding(Holder { file, def: clue.within }),
            class,
            way: match clue.sign {
                Sign::Callback => Way::Function,
                Sign::Convention => Way::Made,
                _ if clue.is_sure => Way::Instance,
                _ => Way::Type,
            },
            at: Some((FileIndex(file), Position { line: clue.lines[0], column: clue.lines[1] })),
            label: match clue.sign {
                Sign::OutsideBase => SmolStr::new_static("escape: made with an outside base"),
                Sign::Registered => SmolStr::new_static("escape: a field holds its type"),
                Sign::Convention => SmolStr::new_static("escape: made with a method that libraries look for"),
                _ => format_smolstr!("escape: handed to {}", clue.name),
            },
        });
    }

    fn add_clue(&mut self, file: u32, clue: &Clue<u32>, subject: Def) {
        let (program, caller) = (self.program, UnseenCaller::new(clue.sign, &clue.name));
        match clue.sign {
            _ if clue.escapes => self.add_escape(file, clue, subject),
            Sign::Callback => {
                let mut around = program.outward(clue.within.map(|id| Def { file, id }));
                let (node, start) = around
                    .find_map(|def| Some((self.nodes.of(def)?, program.def(def).extent.first_line)))
                    .unwrap_or((NodeIndex(file), 1));
                let [first_line, last_line] = clue.lines.map(|line| line.saturating_sub(start));
                let condition = Condition::HandsOver(self.nodes.of(subject));
                let registered = UnseenCaller::new(Sign::Registered, &clue.name);
                self.add(subject, registered.at(program.source(file).path, clue.lines[0]), Condition::Unused);
                let caller = UnseenCaller { first_line, last_line, ..caller };
                self.suspects.push(Suspect { node, caller, condition });
            }
            Sign::OutsideBase => self.add_type(subject, &caller),
            Sign::TypeHandedOver => {
                self.add_type(subject, &caller.at(program.source(file).path, clue.lines[0]))
            }
            _ if clue.is_sure => self.add(subject, caller, Condition::Always),
            Sign::Overrides => self.add(subject, caller, Condition::OverridesNothing),
            _ => self.add(subject, caller, Condition::Unused),
        }
    }

    fn add_conventions(&mut self, def: Def) {
        let (program, definition) = (self.program, self.program.def(def));
        let (calls, name) = (&program.rules(def.file).outside_calls, definition.name.as_str());
        let (sign, condition) = match definition.kind {
            kind if !kind.is_callable() || definition.is(Traits::PRIVATE) => return,
            _ if definition.is(Traits::CONSTRUCTOR) => (Sign::Constructs, Condition::UnusedAndTypeLives),
            NodeKind::Method if calls.implicit.has(name) => (Sign::Convention, Condition::TypeLives),
            _ if calls.conventional.has(name) || self.is_default_export(def) => {
                (Sign::Convention, Condition::UnusedAndTypeLives)
            }
            _ => return,
        };
        self.add(def, UnseenCaller::new(sign, ""), condition);
    }

    /// Frameworks that route by file take each file's default export.
    fn is_default_export(&self, def: Def) -> bool {
        let (program, definition) = (self.program, self.program.def(def));
        let defaults =
            if definition.parent.is_none() { program.exports(def.file, None, DEFAULT_EXPORT) } else { &[] };
        defaults.iter().any(|&value| {
            program.form(def.at(value)) == Expr::Definition(def.id)
                || program.name_of(def.at(value)) == Some(&definition.name)
        })
    }
}
