//! Gives every declared resource its node.

use blastline_model::declared::{Reference, Resource, ResourceIndex};
use blastline_model::graph::{EdgeFlags, FileIndex, NodeFlags, NodeIndex, Position, Relation};
use blastline_model::{EdgeKind, FileFacts, NodeKind, paths};
use rustc_hash::FxHashMap;

use crate::builder::{GraphBuilder, NewNode};

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub node: NodeIndex,
    pub file: FileIndex,
    pub resource: &'a Resource,
    /// Its owner, or its file's node.
    pub parent: NodeIndex,
}

pub(super) struct Inventory<'a> {
    pub files: &'a [FileFacts],
    /// In the order of their nodes, which follow one another.
    pub entries: Vec<Entry<'a>>,
    first_of_file: Vec<usize>,
    members: FxHashMap<NodeIndex, Vec<NodeIndex>>,
}

impl<'a> Inventory<'a> {
    pub fn add_to(builder: &mut GraphBuilder, files: &'a [FileFacts]) -> Self {
        let mut inventory =
            Self { files, entries: Vec::new(), first_of_file: Vec::new(), members: FxHashMap::default() };
        for (place, facts) in files.iter().enumerate() {
            inventory.first_of_file.push(inventory.entries.len());
            for resource in &facts.declarations.resources {
                inventory.add(builder, FileIndex::new(place), resource);
            }
        }
        inventory
    }

    fn add(&mut self, builder: &mut GraphBuilder, file: FileIndex, resource: &'a Resource) {
        let owner = resource.owner.map(|owner| self.declared(file, owner));
        let prefix =
            owner.map(|it| format!("{}.", it.resource.name)).filter(|it| !resource.name.starts_with(it));
        let qualified = prefix.unwrap_or_default() + &resource.name;
        let node = builder.add(NewNode {
            file,
            kind: resource.kind,
            name: &resource.name,
            qualified: &qualified,
            disambiguator: owner.map_or(resource, |it| it.resource).qualifier.as_deref().unwrap_or(""),
            extent: resource.extent,
            owner: owner.map(|owner| owner.node),
            flags: NodeFlags::empty(),
            serves: resource.serves.clone(),
        });
        // Where deployment files lie says nothing of which service they are about.
        let is_in_its_unit = resource.kind.is_operation()
            || matches!(resource.kind, NodeKind::ApiOperation | NodeKind::Schema | NodeKind::StyleRule);
        if !is_in_its_unit {
            builder.graph.nodes[node.get()].unit = None;
        }
        let parent = owner.map_or(builder.file_node(file), |owner| owner.node);
        self.members.entry(parent).or_default().push(node);
        self.entries.push(Entry { node, file, resource, parent });
    }

    pub fn declared(&self, file: FileIndex, index: ResourceIndex) -> Entry<'a> {
        self.entries[self.first_of_file[file.get()] + index.get()]
    }

    /// `None` for a node of code or a file.
    pub fn entry(&self, node: NodeIndex) -> Option<Entry<'a>> {
        self.entries.get(node.get().checked_sub(self.entries.first()?.node.get())?).copied()
    }

    /// The members of a resource, or the top-level resources of a file's node.
    pub fn members(&self, parent: NodeIndex) -> impl Iterator<Item = Entry<'a>> {
        self.members.get(&parent).into_iter().flatten().filter_map(|&member| self.entry(member))
    }

    pub fn top_level(&self, file: FileIndex) -> impl Iterator<Item = Entry<'a>> {
        let start = self.first_of_file[file.get()];
        let entries = &self.entries[start..start + self.files[file.get()].declarations.resources.len()];
        entries.iter().copied().filter(|entry| entry.resource.owner.is_none())
    }

    pub fn references(&self) -> impl Iterator<Item = (FileIndex, &'a Reference)> {
        let of_file = |(place, facts): (usize, &'a FileFacts)| {
            facts.declarations.references.iter().map(move |reference| (FileIndex::new(place), reference))
        };
        self.files.iter().enumerate().flat_map(of_file)
    }

    pub fn path(&self, file: FileIndex) -> &'a str {
        &self.files[file.get()].path
    }

    pub fn folder(&self, file: FileIndex) -> &'a str {
        paths::folder(self.path(file))
    }

    /// The first of `places` at which there is a file.
    pub fn find_file(&self, places: &[String]) -> Option<FileIndex> {
        places.iter().find_map(|path| {
            self.files.binary_search_by(|facts| facts.path.cmp(path)).ok().map(FileIndex::new)
        })
    }
}

impl Entry<'_> {
    pub fn place(&self) -> (FileIndex, u32) {
        (self.file, self.resource.extent.first_line)
    }
}

/// A relation that the line `at` gives rise to.
pub(super) fn relation(
    source: NodeIndex,
    kind: EdgeKind,
    target: NodeIndex,
    (file, line): (FileIndex, u32),
) -> Relation {
    Relation { at: Some((file, Position { line, column: 0 })), ..Relation::new(source, kind, target) }
}

pub(super) fn last_step(relation: Relation) -> Relation {
    Relation { flags: relation.flags | EdgeFlags::LAST_STEP, ..relation }
}

/// Those of `candidates` that share the most of `folder`, the very same folder being nearest.
pub(super) fn nearest<'p, T>(
    folder: &str,
    mut candidates: Vec<T>,
    folder_of: impl Fn(&T) -> &'p str,
) -> Vec<T> {
    let closeness = |candidate: &T| {
        let other = folder_of(candidate);
        (
            folder.split('/').zip(other.split('/')).take_while(|(ours, theirs)| ours == theirs).count(),
            folder == other,
        )
    };
    let best = candidates.iter().map(closeness).max();
    candidates.retain(|candidate| Some(closeness(candidate)) == best);
    candidates
}

/// Keeps those of `candidates` that are `wanted`, if any is. Says whether any was.
pub(super) fn prefer<T>(candidates: &mut Vec<T>, wanted: impl Fn(&T) -> bool) -> bool {
    let any = candidates.iter().any(&wanted);
    if any {
        candidates.retain(wanted);
    }
    any
}
