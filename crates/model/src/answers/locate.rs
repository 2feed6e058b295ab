//! Finds the node that a compiler means by a place in a file.

use rustc_hash::FxHashMap;

use super::{Text, is_word_character, sites_at, sites_in};
use crate::NodeKind;
use crate::graph::{CodeGraph, FileIndex, Node, NodeIndex, Outcome, Position};

/// What stands at a place that a compiler gave as a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    Node(NodeIndex),
    /// A local, a parameter, or a member of a type that has no name.
    Local,
    /// Nothing that settles the question. Compilers answer with the import itself when they cannot
    /// find its module, and that is no evidence against a guess.
    Unclear,
}

pub struct Locator<'a> {
    graph: &'a CodeGraph,
    files: FxHashMap<&'a str, FileIndex>,
    /// Each file's definitions, sorted by where their names stand.
    definitions: Vec<Vec<NodeIndex>>,
    /// For each file and line, the innermost definition there.
    innermost: Vec<Vec<NodeIndex>>,
}

/// Whether a compiler knows nodes of this kind. Routes, tables and the like are ours alone.
fn is_code(kind: NodeKind) -> bool {
    kind.is_callable()
        || kind.is_type()
        || matches!(
            kind,
            NodeKind::Module
                | NodeKind::Field
                | NodeKind::EnumValue
                | NodeKind::Variable
                | NodeKind::Constant
        )
}

impl<'a> Locator<'a> {
    pub fn new(graph: &'a CodeGraph) -> Self {
        let mut definitions = vec![Vec::new(); graph.files.len()];
        for (place, node) in graph.nodes.iter().enumerate() {
            if let Some(file) = node.file.filter(|_| is_code(node.kind)) {
                definitions[file.get()].push(NodeIndex::new(place));
            }
        }
        let paint = |(file, nodes): (&crate::graph::GraphFile, &mut Vec<NodeIndex>)| {
            let mut lines = vec![file.node; graph.node(file.node).extent.last_line as usize + 1];
            // Outer definitions first, so that inner ones paint over them.
            nodes.sort_by_key(|&node| {
                let extent = graph.node(node).extent;
                (extent.first_line, u32::MAX - extent.last_line, extent.name)
            });
            for &node in nodes.iter() {
                let extent = graph.node(node).extent;
                let held =
                    lines.iter_mut().take(extent.last_line as usize + 1).skip(extent.first_line as usize);
                held.for_each(|line| *line = node);
            }
            nodes.sort_by_key(|&node| graph.node(node).extent.name);
            lines
        };
        let innermost = graph.files.iter().zip(&mut definitions).map(paint).collect();
        let files = graph.files.iter().enumerate().map(|(at, file)| (file.path.as_str(), FileIndex::new(at)));
        Self { graph, files: files.collect(), definitions, innermost }
    }

    pub fn file(&self, path: &str) -> Option<FileIndex> {
        self.files.get(path).copied()
    }

    pub fn definitions(&self, file: FileIndex) -> &[NodeIndex] {
        &self.definitions[file.get()]
    }

    /// The definition whose name starts exactly here.
    pub fn named_at(&self, file: FileIndex, position: Position) -> Option<NodeIndex> {
        let nodes = self.definitions(file);
        let place = nodes.binary_search_by_key(&position, |&node| self.graph.node(node).extent.name);
        place.ok().map(|place| nodes[place])
    }

    /// The innermost definition around a position; `None` at the top of the file.
    pub fn enclosing(&self, file: FileIndex, position: Position) -> Option<NodeIndex> {
        let mut found = *self.innermost[file.get()].get(position.line as usize)?;
        loop {
            let node = self.graph.node(found);
            let name = node.extent.name;
            if node.kind == NodeKind::File || node.file != Some(file) {
                return None;
            }
            if node.extent.holds(position.line) && (name.line != position.line || name <= position) {
                return Some(found);
            }
            found = node.owner?;
        }
    }

    /// What is defined at `position` of `file`, whose text is `text`.
    pub fn land(&self, file: FileIndex, position: Position, text: &Text) -> Landing {
        // A compiler that counts a BOM points a little way into the first line's names.
        let (before, _) = text.around(position);
        let position =
            Position { column: before.trim_end_matches(is_word_character).len() as u32, ..position };

        if let Some(node) =
            self.named_at(file, position).or_else(|| self.declared_again(file, position, text))
        {
            return Landing::Node(node);
        }
        // `{ charge }` defines a property and uses a function at once. Calling the one runs the other.
        if let [site, ..] = sites_at(sites_in(self.graph, file), position) {
            return match site.outcome {
                Outcome::Resolved(node) => Landing::Node(node),
                _ => Landing::Unclear,
            };
        }
        let mut words = text.line(position.line).unwrap_or_default().split(|it| !is_word_character(it));
        let imports = words.any(|word| matches!(word, "import" | "require" | "use"));
        if imports || self.enclosing(file, position).is_none() { Landing::Unclear } else { Landing::Local }
    }

    /// The node for a declaration that is not the one that the graph keeps: an overload's signature,
    /// a second assignment to a field, or the keyword of a function without a name.
    fn declared_again(&self, file: FileIndex, position: Position, text: &Text) -> Option<NodeIndex> {
        let word = text.word(position);
        if matches!(word, "default" | "export" | "function" | "class" | "async") {
            let starting = *self.innermost[file.get()].get(position.line as usize)?;
            let node = self.graph.node(starting);
            return (node.kind != NodeKind::File && node.extent.name.line == position.line)
                .then_some(starting);
        }
        let (before, _) = text.around(position);
        let scope = self.enclosing(file, position);
        let fits = |node: &Node| match node.kind {
            NodeKind::Field => {
                before.ends_with('.') && scope.is_some_and(|it| self.graph.node(it).owner == node.owner)
            }
            kind if kind.is_callable() => node.owner == scope && !before.contains('('),
            _ => node.owner == scope && scope.is_none() && !before.contains('('),
        };
        let mut same_name = self.definitions(file).iter().filter(|&&node| self.graph.node(node).name == word);
        same_name.find(|&&node| fits(self.graph.node(node))).copied()
    }
}
