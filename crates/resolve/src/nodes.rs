//! Decides which definitions are nodes, and adds them to the graph.
//!
//! - A *hidden* definition, such as a function written inside another, is no node by itself. Its code
//!   counts as that of its *host*, the nearest definition around it that is a node.
//! - It is *promoted* to a node when something reaches it without going through the host: a framework,
//!   a virtual call, or a use in other code.
//!
//! ```text
//! function setUp(app) {                  a node
//!   const log = () => write()            hidden: `setUp` is what calls `write`
//!   log()
//!   app.get('/cart', () => total())      promoted, since a route leads to it: it calls `total`
//! }
//! ```

use blastline_model::code::{Expr, Traits};
use blastline_model::graph::{CodeGraph, FileIndex, NodeFlags, NodeIndex, Relation};
use blastline_model::rules::Modules;
use blastline_model::unseen::Sign;
use blastline_model::{EdgeKind, Key, NodeKind};
use rustc_hash::FxHashMap;

use crate::builder::{GraphBuilder, NewNode};
use crate::contracts::full_name;
use crate::frameworks::Holder;
use crate::ledger::{Ledger, Stage};
use crate::overrides::Inheritance;
use crate::program::{Def, Program};
use crate::reads::{Read, note};
use crate::seats::Seat;
use crate::uses::Uses;

/// Ends a chain of owners that loops, as it can in code that does not compile.
const MAX_OWNERS: usize = 32;

pub(crate) struct Nodes<'p, 'a> {
    program: &'p Program<'a>,
    /// The promoted definitions, each with the name to give it if it has none.
    promoted: FxHashMap<Def, String>,
    /// By file and definition.
    nodes: Vec<Vec<Option<NodeIndex>>>,
}

impl<'p, 'a> Nodes<'p, 'a> {
    pub fn new(
        program: &'p Program<'a>,
        mut handed_over: FxHashMap<Def, String>,
        files: &[Uses<Def>],
        inheritance: &[Inheritance],
        builder: &mut GraphBuilder,
    ) -> Self {
        // A function that an outside object keeps runs for that object's users, and not for its host.
        for (uses, clue) in files.iter().flat_map(|uses| uses.clues.iter().map(move |clue| (uses, clue))) {
            let def = uses.of(clue.subject);
            if clue.escapes && clue.sign == Sign::Callback && program.def(def).is(Traits::HIDDEN) {
                handed_over.entry(def).or_insert_with(|| clue.name.to_string());
            }
        }
        let overriding = inheritance.iter().filter(|it| it.1 == EdgeKind::Overrides).map(|it| it.0);
        let mut nodes = Self { program, promoted: handed_over.clone(), nodes: Vec::new() };
        for def in overriding
            .filter(|&def| !nodes.is_node(def) && !program.def(def).is(Traits::ABSTRACT))
            .collect::<Vec<_>>()
        {
            handed_over.insert(def, String::new());
            nodes.promoted.insert(def, String::new());
        }
        nodes.promote_used(files);
        let stored = nodes.promote_stored(files);
        nodes.promote_used(files);
        nodes.add_all(builder);
        // Not every call of a stored function is seen, so the code that stores it keeps depending on it.
        for def in stored {
            let host = nodes.holding(Holder { file: def.file, def: program.def(def).parent });
            nodes
                .of(def)
                .into_iter()
                .for_each(|it| builder.relate(Relation::new(host, EdgeKind::References, it)));
        }
        let mut handed_over: Vec<_> = handed_over.into_keys().collect();
        handed_over.sort_unstable();
        // Whoever runs the function that sets a handler up may go on to run the handler, as a test does.
        for def in handed_over {
            let host = nodes.holding(Holder { file: def.file, def: program.def(def).parent });
            if let Some(node) = nodes.of(def).filter(|_| builder.graph.node(host).kind.is_callable()) {
                builder.relate(Relation::new(host, EdgeKind::References, node));
            }
        }
        nodes
    }

    fn is_node(&self, def: Def) -> bool {
        is_node(self.program, def, &|def| self.promoted.contains_key(&def))
    }

    fn host(&self, def: Option<Def>) -> Option<Def> {
        let program = self.program;
        program
            .outward(def)
            .map(|def| if self.is_node(def) { def } else { program.hierarchy.whole(def) })
            .find(|&def| self.is_node(def))
    }

    fn promote_used(&mut self, files: &[Uses<Def>]) {
        let program = self.program;
        let uses = (0..).zip(files).flat_map(|(file, uses)| {
            uses.hidden.iter().map(move |&(def, within)| (within.map(|id| Def { file, id }), uses.of(def)))
        });
        let uses: Vec<_> = uses.collect();
        // A promoted function becomes the host of the code in it. What that code uses may then have another
        // host, and need promoting in turn.
        loop {
            let is_foreign =
                |&&(user, def): &&_| !self.is_node(def) && self.host(user) != self.host(Some(def));
            let used: Vec<_> =
                uses.iter().filter(is_foreign).flat_map(|&(_, def)| with_siblings(program, def)).collect();
            if used.is_empty() {
                return;
            }
            used.into_iter().for_each(|def| _ = self.promoted.entry(def).or_default());
        }
    }

    fn promote_stored(&mut self, files: &[Uses<Def>]) -> Vec<Def> {
        let uses = (0..).zip(files).flat_map(|(file, uses)| {
            uses.stored.iter().map(move |&(def, within)| (within.map(|id| Def { file, id }), uses.of(def)))
        });
        let foreign =
            uses.filter(|&(user, def)| !self.is_node(def) && self.host(user) != self.host(Some(def)));
        let mut stored: Vec<_> = foreign.map(|it| it.1).collect();
        stored.sort_unstable();
        stored.dedup();
        self.promoted.extend(stored.iter().map(|&def| (def, String::new())));
        stored
    }

    fn name(&self, def: Def) -> &str {
        let names = [self.program.def(def).name.as_str(), self.promoted.get(&def).map_or("", String::as_str)];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("(anonymous)")
    }

    fn owner(&self, def: Def) -> Option<Def> {
        let parent = self.program.def(def).parent.map(|id| def.sibling(id));
        self.program.owner(def).filter(|&it| self.is_node(it)).or_else(|| self.host(parent))
    }

    fn add_all(&mut self, builder: &mut GraphBuilder) {
        let program = self.program;
        for file in 0..program.file_count {
            let source = program.source(file);
            let mut shared = NodeFlags::empty();
            shared.set(NodeFlags::TEST, source.code.is_test);
            shared.set(NodeFlags::BRIDGE, source.is_stub || source.rules.declares_contracts);
            let file_node = builder.file_node(FileIndex(file));
            builder.graph.nodes[file_node.get()].flags |=
                if source.code.is_script { shared | NodeFlags::ENTRY_POINT } else { shared };
            let is_published = !source.code.is_test && !source.code.definitions.is_empty();
            let module = is_published
                .then(|| (source.rules.published_as)(&program.repository, source.path, source.outline()))
                .flatten();
            let nodes = source
                .definitions(file)
                .map(|(def, _)| self.is_node(def).then(|| self.add(def, shared, module.as_deref(), builder)));
            self.nodes.push(nodes.collect());
        }
        for (def, _) in program.files().flat_map(|(file, source)| source.definitions(file)) {
            let Some(node) = self.of(def) else { continue };
            if let Some(owner) = self.owner(def).and_then(|owner| self.of(owner)) {
                builder.set_owner(node, owner);
            }
            if let Some(whole) = self.of(program.hierarchy.whole(def)) {
                builder.relate(Relation::new(whole, EdgeKind::References, node));
            }
        }
    }

    fn add(
        &self,
        def: Def,
        mut flags: NodeFlags,
        module: Option<&str>,
        builder: &mut GraphBuilder,
    ) -> NodeIndex {
        let (program, definition, rules) =
            (self.program, self.program.def(def), self.program.rules(def.file));
        let path: Vec<_> =
            std::iter::successors(Some(def), |&def| self.owner(def)).take(MAX_OWNERS).collect();
        let qualified = path.iter().rev().map(|&def| self.name(def)).collect::<Vec<_>>().join(".");
        flags.set(NodeFlags::TEST, program.is_test(def));
        flags.set(NodeFlags::TEST_CASE, definition.is(Traits::TEST_CASE));
        flags.set(NodeFlags::ENTRY_POINT, definition.is(Traits::ENTRY_POINT));
        flags.set(NodeFlags::ABSTRACT, definition.is(Traits::ABSTRACT));
        flags.set(NodeFlags::SET_UP, definition.is(Traits::SET_UP));
        flags.set(NodeFlags::TEST_SUITE, definition.is(Traits::TEST_SUITE));
        flags.set(NodeFlags::CONDITIONAL, definition.is(Traits::CONDITIONAL));
        let is_public = |def: &Def| {
            !program.def(*def).is(Traits::PRIVATE | Traits::HIDDEN) && !self.name(*def).starts_with('_')
        };
        let is_importable = path.iter().all(is_public)
            && path[1..].iter().all(|&it| !program.def(it).kind.is_callable())
            && !flags.contains(NodeFlags::TEST);
        let serves = match module.zip(rules.ecosystem).filter(|_| is_importable) {
            _ if rules.declares_contracts => Some(Key::Contract { name: full_name(program, def) }),
            Some((module, ecosystem)) => {
                Some(Key::Symbol { ecosystem, module: module.to_owned(), name: qualified.clone() })
            }
            None => None,
        };
        let block = definition
            .parent
            .map(|id| program.def(def.sibling(id)))
            .filter(|parent| parent.attached_to.is_some() && parent.kind.is_type());
        let disambiguator = match block {
            _ if definition.is(Traits::SETTER) => "set",
            Some(block) => &block.disambiguator,
            None => &definition.disambiguator,
        };
        let (file, kind, extent) = (FileIndex(def.file), definition.kind, definition.extent);
        let node = builder.add(NewNode {
            file,
            kind,
            name: self.name(def),
            qualified: &qualified,
            disambiguator,
            extent,
            owner: None,
            flags,
            serves,
        });
        builder.graph.nodes[node.get()].about = definition.about.clone();
        node
    }

    /// Enters what [`Self::of`] would find, given the digest of every node's id.
    pub fn enter(&self, graph: &CodeGraph, ids: &[u64], ledger: &mut Ledger) {
        for (def, _) in self.program.files().flat_map(|(file, source)| source.definitions(file)) {
            if let Some(node) = self.of(def) {
                let owner = graph.node(node).owner.map(|owner| ids[owner.get()]);
                ledger.add_about(self.program, def, Stage::Nodes, (ids[node.get()], owner));
            }
        }
    }

    pub fn of(&self, def: Def) -> Option<NodeIndex> {
        note(Read::Header(def));
        *self.nodes.get(def.file as usize)?.get(def.id.get())?
    }

    /// The node that holds some code: the innermost definition that is one, else the file.
    pub fn holding(&self, holder: Holder) -> NodeIndex {
        let program = self.program;
        let node = program.outward(holder.def.map(|id| Def { file: holder.file, id })).find_map(|def| {
            // A block is no node, so its own references, such as to its trait, count as its type's.
            let subject = || program.hierarchy.subject_of(def).filter(|_| program.def(def).kind.is_type());
            self.of(def).or_else(|| self.of(program.hierarchy.whole(def))).or_else(|| self.of(subject()?))
        });
        node.unwrap_or(NodeIndex(holder.file))
    }
}

/// Whether a definition is a node, by itself or because it or its type `is_promoted`.
pub(crate) fn is_node(program: &Program<'_>, def: Def, is_promoted: &dyn Fn(Def) -> bool) -> bool {
    let definition = program.def(def);
    let is_block = |def: Def| program.def(def).kind.is_type() && program.def(def).attached_to.is_some();
    let is_namespace =
        definition.kind == NodeKind::Module && program.rules(def.file).modules == Modules::Namespaces;
    let is_hidden_type = |it: Def| {
        program.def(it).kind.is_type()
            && !is_block(it)
            && !is_node(program, program.hierarchy.whole(it), is_promoted)
    };
    let is_plain = !definition.is(Traits::HIDDEN)
        && !definition.name.is_empty()
        && !is_block(def)
        && !is_namespace
        && !definition.parent.is_some_and(|id| is_hidden_type(def.sibling(id)));
    // A partial type's later parts stay nodes, so that a changed line in one has a node to start from.
    (is_plain && (definition.kind.is_type() || program.hierarchy.whole(def) == def)) || is_promoted(def)
}

/// A function, and the others written in the same record.
fn with_siblings(program: &Program<'_>, def: Def) -> Vec<Def> {
    let seats = program.source(def.file).seats();
    let record = match seats.of_definition(def.id) {
        Seat::In(entry) => seats.of(entry),
        other => other,
    };
    let mut defs = vec![def];
    if let Seat::In(record) = record
        && let Expr::Record(entries) = program.form(def.at(record))
    {
        for entry in program.items(def.file, entries) {
            if let Expr::Entry { value, .. } = program.form(entry)
                && let Expr::Definition(sibling) = program.form(def.at(value))
            {
                defs.push(def.sibling(sibling));
            }
        }
    }
    defs
}
