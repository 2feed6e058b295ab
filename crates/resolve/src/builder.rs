//! Collects nodes and relations, and gives each node its id.

use blastline_model::graph::{
    About, CodeGraph, Extent, FileIndex, Gap, GapCause, GraphFile, Node, NodeFlags, NodeIndex, Relation,
    UnitIndex,
};
use blastline_model::{EdgeKind, FileFacts, Key, Need, NodeKind, Port, Provenance, paths};
use rustc_hash::FxHashMap;

use crate::units::Units;

/// A node that stands somewhere in a file.
pub(crate) struct NewNode<'a> {
    pub file: FileIndex,
    pub kind: NodeKind,
    pub name: &'a str,
    /// The name with its owners', as the id shows it.
    pub qualified: &'a str,
    /// What tells it from others of the same qualified name and kind, or empty. An ordinal is the last resort.
    pub disambiguator: &'a str,
    pub extent: Extent,
    pub owner: Option<NodeIndex>,
    pub flags: NodeFlags,
    pub serves: Option<Key>,
}

pub(crate) struct GraphBuilder {
    pub graph: CodeGraph,
    /// How many nodes have asked for each id, by its hash.
    taken: FxHashMap<u128, u32>,
    stand_ins: FxHashMap<Option<UnitIndex>, FxHashMap<Need, NodeIndex>>,
    topics: FxHashMap<Key, NodeIndex>,
}

impl GraphBuilder {
    /// Starts with one node for each file, in order.
    pub fn new(repo: &str, files: &[FileFacts], units: Units) -> Self {
        let mut graph = CodeGraph { repo: repo.to_owned(), units: units.all, ..CodeGraph::default() };
        for (place, (facts, unit)) in files.iter().zip(units.of_file).enumerate() {
            let file = FileIndex::new(place);
            let (path, language) = (facts.path.clone(), facts.language.clone());
            graph.files.push(GraphFile { path, language, node: NodeIndex::new(place) });
            graph.nodes.push(Node {
                id: format!("{repo}:{}", facts.path),
                kind: NodeKind::File,
                name: paths::file_name(&facts.path).into(),
                file: Some(file),
                extent: Extent::lines(1, facts.lines.max(1)),
                owner: None,
                unit,
                flags: NodeFlags::empty(),
                port: None,
                about: facts.code.as_ref().map(|code| code.about.clone()).unwrap_or_default(),
            });
            let gaps = facts.problems.iter().map(|it| Gap {
                file,
                line: it.line,
                reason: it.reason.clone(),
                cause: GapCause::Unread,
            });
            graph.gaps.extend(gaps);
            if !facts.setup.is_empty() {
                graph.tests.setups.insert(facts.path.clone(), facts.setup.clone());
            }
        }
        Self {
            graph,
            taken: FxHashMap::default(),
            stand_ins: FxHashMap::default(),
            topics: FxHashMap::default(),
        }
    }

    pub fn file_node(&self, file: FileIndex) -> NodeIndex {
        self.graph.file(file).node
    }

    pub fn unit_of(&self, file: FileIndex) -> Option<UnitIndex> {
        self.graph.node(self.file_node(file)).unit
    }

    /// Adds the node, and its `member_of` edge if it has an owner.
    pub fn add(&mut self, new: NewNode<'_>) -> NodeIndex {
        let mut id = format!(
            "{}:{}::{}::{}",
            self.graph.repo,
            self.graph.file(new.file).path,
            new.qualified,
            new.kind
        );
        if !new.disambiguator.is_empty() {
            id = format!("{id}::{}", new.disambiguator);
        }
        let node = self.push(Node {
            id,
            kind: new.kind,
            name: new.name.into(),
            file: Some(new.file),
            extent: new.extent,
            owner: None,
            unit: self.unit_of(new.file),
            flags: new.flags,
            port: new.serves.map(|key| Box::new(Port::Serves(key))),
            about: About::default(),
        });
        if let Some(owner) = new.owner {
            self.set_owner(node, owner);
        }
        node
    }

    pub fn set_owner(&mut self, member: NodeIndex, owner: NodeIndex) {
        self.graph.nodes[member.get()].owner = Some(owner);
        self.relate(Relation {
            provenance: Provenance::AstInferred,
            ..Relation::new(member, EdgeKind::MemberOf, owner)
        });
    }

    /// The node at which a unit's edges to `need` end.
    pub fn stand_in(&mut self, unit: Option<UnitIndex>, need: &Need) -> NodeIndex {
        if let Some(&node) = self.stand_ins.get(&unit).and_then(|own| own.get(need)) {
            return node;
        }
        let folder = unit.map_or("", |unit| &self.graph.units[unit.get()].folder);
        let mut id = format!(
            "{}:{folder}::{}::{}::{}",
            self.graph.repo,
            need.key,
            NodeKind::StandIn,
            need.key.family()
        );
        for detail in need.host.iter().chain(&need.hints) {
            id = format!("{id}::{detail}");
        }
        let node = self.push_fileless(id, NodeKind::StandIn, unit, Port::Needs(need.clone()));
        self.stand_ins.entry(unit).or_default().insert(need.clone(), node);
        node
    }

    /// The repository's one node for a topic or queue. Linking joins it to those of other repositories.
    pub fn topic(&mut self, system: Option<&str>, name: &str) -> NodeIndex {
        let key = Key::Topic { system: system.map(str::to_owned), name: name.to_owned() };
        if let Some(&node) = self.topics.get(&key) {
            return node;
        }
        let id = format!("{}:::{name}::{}::{}", self.graph.repo, NodeKind::Topic, key.family());
        let node = self.push_fileless(id, NodeKind::Topic, None, Port::Serves(key.clone()));
        self.topics.insert(key, node);
        node
    }

    pub fn relate(&mut self, relation: Relation) {
        if relation.source != relation.target {
            self.graph.relations.push(relation);
        }
    }

    pub fn gap(&mut self, file: FileIndex, line: u32, reason: String) {
        self.graph.gaps.push(Gap { file, line, reason, cause: GapCause::Statement });
    }

    pub fn finish(mut self) -> CodeGraph {
        self.graph.gaps.sort_unstable();
        self.graph.gaps.dedup();
        self.graph
    }

    fn push_fileless(
        &mut self,
        id: String,
        kind: NodeKind,
        unit: Option<UnitIndex>,
        port: Port,
    ) -> NodeIndex {
        let name = match &port {
            Port::Serves(key) | Port::Needs(Need { key, .. }) => key.to_string().into(),
            Port::Forwards(rule) => rule.to_string().into(),
        };
        let (extent, flags, port) = (Extent::default(), NodeFlags::empty(), Some(Box::new(port)));
        let about = About::default();
        self.push(Node { id, kind, name, file: None, extent, owner: None, unit, flags, port, about })
    }

    fn push(&mut self, mut node: Node) -> NodeIndex {
        let ordinal = self.taken.entry(xxhash_rust::xxh3::xxh3_128(node.id.as_bytes())).or_default();
        *ordinal += 1;
        if *ordinal > 1 {
            node.id = format!("{}::{ordinal}", node.id);
        }
        self.graph.nodes.push(node);
        NodeIndex::new(self.graph.nodes.len() - 1)
    }
}
