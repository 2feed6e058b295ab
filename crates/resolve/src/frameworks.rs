//! The hook through which frameworks add endpoints, and edges that leave for other services.

use std::collections::BTreeMap;

use blastline_model::code::DefId;
use blastline_model::declared::Declarations;
use blastline_model::forward::Forward;
use blastline_model::graph::{EdgeFlags, Extent, GapCause, Position};
use blastline_model::rules::Catalog;
use blastline_model::testing::OpenRequest;
use blastline_model::{EdgeKind, Key, Need, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::digest::digest;
use crate::ledger::{Ledger, Stage};
use crate::library::Library;
use crate::program::{At, Def, Program};
use crate::reads::Subject;
use crate::usage::Usage;

/// Knows what frameworks do. It is asked once all references are resolved.
pub trait Frameworks: Sync {
    /// What is declared of libraries' types. This alone is asked before references are resolved.
    fn libraries(&self) -> Vec<Library<'_>>;

    fn interpreter<'p, 'a>(
        &'a self,
        program: &'p Program<'a>,
        usage: &'p Usage,
        catalog: &Catalog,
    ) -> Box<dyn Interpreter + 'p>;
}

/// The same knowledge, applied to one program.
pub trait Interpreter: Sync {
    /// Stands for all that a survey depends on besides the program.
    fn digest(&self) -> u64;

    /// Tries one file by itself. If no framework finds anything there, the file is *idle*, and this returns
    /// the functions that could change that by being handed a router.
    fn survey(&self, file: u32) -> Option<Vec<Def>>;

    /// What frameworks make of the repository, given each file's survey.
    fn find(&self, idle: Vec<Option<Vec<Def>>>) -> Wiring;
}

/// A definition, or with none the file itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder {
    pub file: u32,
    pub def: Option<DefId>,
}

impl From<Def> for Holder {
    fn from(def: Def) -> Self {
        Self { file: def.file, def: Some(def.id) }
    }
}

impl Holder {
    pub fn around(program: &Program<'_>, at: At) -> Self {
        Self { file: at.file, def: program.expression(at).within }
    }
}

pub struct Endpoint {
    pub kind: NodeKind,
    pub key: Key,
    pub file: u32,
    pub at: Position,
    /// Whether its line declares it, so that a change there is a change to it.
    pub holds_line: bool,
    pub is_test: bool,
    pub handlers: Vec<Holder>,
    pub middleware: Vec<Def>,
}

/// Middleware that a rule puts around an endpoint.
pub struct Wrapping {
    /// A place in [`Wiring::endpoints`].
    pub endpoint: usize,
    pub def: Def,
    /// The file and the place that the rule matched.
    pub at: (u32, Position),
    pub rule: SmolStr,
}

/// An edge that ends at a key.
pub struct Outbound {
    pub from: Holder,
    pub at: Position,
    pub kind: EdgeKind,
    pub need: Need,
}

/// An edge inside the repository that no reference shows, because a framework makes the call.
pub struct Tie {
    pub from: Holder,
    pub to: Holder,
    pub kind: EdgeKind,
    pub flags: EdgeFlags,
    /// The file and the place that the rule matched.
    pub at: (u32, Position),
    /// The rule that says so.
    pub rule: SmolStr,
}

/// What is known of one use of a method, beyond its types. It narrows the walk: see [`crate::dispatch`].
#[derive(Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// Its receiver is of one of these classes.
    On(Vec<Def>),
    /// It gives a bus a message, and has ties to the handlers of that message.
    Sends,
    /// It passes the message that its own function was given on to a bus.
    Relays,
    /// The same, to a handler.
    Delivers,
}

impl Dispatch {
    /// An edge's flags, with this in the place of what its types say.
    pub(crate) fn applied_to(&self, flags: EdgeFlags) -> EdgeFlags {
        let flag = match self {
            Self::On(_) | Self::Sends => EdgeFlags::KNOWN_RECEIVER,
            Self::Relays | Self::Delivers => EdgeFlags::OWN_RECEIVER,
        };
        (flags - EdgeFlags::RECEIVER) | flag
    }
}

/// A rule of a proxy that is set up in code.
pub struct ProxyRule {
    pub file: u32,
    pub extent: Extent,
    pub rule: Forward,
}

/// A name by which other services reach a unit.
pub struct NamedUnit {
    pub file: u32,
    /// The unit's name, or its path from the file.
    pub project: String,
    pub host: String,
}

/// What code does with a database through libraries.
#[derive(Default)]
pub struct Data {
    pub uses: Vec<TableUse>,
    /// The types that stand for tables, and their fields.
    pub mapped: Vec<Def>,
    /// The steps of each file's migrations.
    pub migrations: BTreeMap<u32, Declarations>,
}

/// A use of a table or a column.
pub struct TableUse {
    pub from: Holder,
    pub at: (u32, Position),
    pub key: Key,
    pub rule: SmolStr,
}

#[derive(Default)]
pub struct Wiring {
    pub proxies: Vec<ProxyRule>,
    pub names: Vec<NamedUnit>,
    pub data: Data,
    pub endpoints: Vec<Endpoint>,
    pub wrappings: Vec<Wrapping>,
    /// The rules that matched on the line of each endpoint and outbound edge, by file and line.
    pub rules: FxHashMap<(u32, u32), Vec<SmolStr>>,
    /// The notes that name an endpoint's guards, by its place.
    pub guards: FxHashMap<usize, Vec<SmolStr>>,
    pub outbound: Vec<Outbound>,
    pub ties: Vec<Tie>,
    /// Ties that rest on a name alone.
    pub assumed: Vec<Tie>,
    /// The templates that code renders, each with the family of that code's language.
    pub rendered: FxHashSet<(u32, &'static str)>,
    /// Templates, each with the hash of a member's name that fits too many types there.
    pub undecided: FxHashSet<(u32, u64)>,
    /// By the place of a use, or of a tie, and its method.
    pub dispatches: FxHashMap<(At, Def), Dispatch>,
    /// Queues, each with the exchange that feeds it.
    pub bindings: Vec<(Key, Key)>,
    /// Functions written in place that are nodes after all, with the names to give those that have none.
    pub promoted: FxHashMap<Def, String>,
    /// The names by which handlers are registered.
    pub registrations: FxHashSet<At>,
    /// Names that hand something to a table of endpoints, which stand for it. No change travels through them.
    pub inert: FxHashSet<At>,
    /// Records that are handed to such a table. Whoever hands one over does not run the functions in it.
    pub inert_records: FxHashSet<At>,
    pub gaps: Vec<(At, GapCause, String)>,
    pub open_requests: Vec<OpenRequest>,
}

impl Wiring {
    /// Enters what stands in each file, for the file to be written out again when that changes.
    pub(crate) fn enter(&self, program: &Program<'_>, ledger: &mut Ledger) {
        self.data.mapped.iter().for_each(|&def| ledger.add_about(program, def, Stage::Nodes, "mapped"));
        let mut add =
            |file, found| ledger.add(Subject::Own(program.source(file).identity), Stage::Nodes, found);
        self.registrations.iter().for_each(|at| add(at.file, digest(&at.id)));
        self.inert_records.iter().for_each(|at| add(at.file, digest(&(at.id, false))));
        self.inert.iter().for_each(|at| add(at.file, digest(&(at.id, true))));
        for ((at, method), dispatch) in &self.dispatches {
            let method = (program.source(method.file).identity, program.def(*method).signature);
            add(at.file, digest(&(at.id, method, dispatch.applied_to(EdgeFlags::empty()))));
        }
        for it in &self.data.uses {
            add(it.from.file, digest(&(it.from.def, it.at.1, &it.key, &it.rule)));
        }
        for (&file, steps) in &self.data.migrations {
            let resources: Vec<_> =
                steps.resources.iter().map(|it| (it.kind, &it.name, &it.serves)).collect();
            add(file, digest(&(resources, &steps.schema.drops)));
        }
        self.rules.iter().for_each(|(&(file, line), rules)| add(file, digest(&(line, rules))));
        for it in &self.outbound {
            add(it.from.file, digest(&(it.from, it.at, it.kind, &it.need)));
        }
        for it in self.ties.iter().chain(&self.assumed) {
            let target = it.to.def.map(|id| &program.def(Def { file: it.to.file, id }).name);
            let target = (program.source(it.to.file).identity, target);
            add(it.from.file, digest(&(it.from.def, target, it.kind, it.flags, it.at.1, &it.rule)));
        }
        for it in &self.wrappings {
            let (endpoint, [target, site]) = (
                &self.endpoints[it.endpoint],
                [it.def.file, it.at.0].map(|file| program.source(file).identity),
            );
            add(
                endpoint.file,
                digest(&(&endpoint.key, target, &program.def(it.def).name, site, it.at.1, &it.rule)),
            );
        }
        for (place, it) in self.endpoints.iter().enumerate() {
            let holders = it.handlers.iter().copied().chain(it.middleware.iter().map(|&def| def.into()));
            let holders: Vec<_> =
                holders.map(|it| it.def.map(|id| &program.def(Def { file: it.file, id }).name)).collect();
            add(it.file, digest(&(it.kind, &it.key, it.at, holders, self.guards.get(&place))));
        }
    }
}
