//! Finds the function that a deployment file or API document names as a handler.

use blastline_model::graph::{CodeGraph, FileIndex, NodeFlags, NodeIndex};
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::code::Code;
use super::inventory::{nearest, prefer};

#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    /// The folder of the file that names the handler.
    pub from: &'a str,
    pub folder: &'a str,
    pub module: &'a str,
    pub name: &'a str,
}

/// The definitions that can be handlers: functions, and variables that hold wrapped ones.
pub(super) struct Handlers {
    by_name: FxHashMap<SmolStr, Vec<NodeIndex>>,
    top_level: FxHashMap<FileIndex, Vec<NodeIndex>>,
    /// Each file of code by its path without extension.
    modules: FxHashMap<String, FileIndex>,
}

fn path(graph: &CodeGraph, node: NodeIndex) -> &str {
    graph.node(node).file.map_or("", |file| &graph.file(file).path)
}

fn module_of(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(module, _)| module)
}

impl Handlers {
    pub fn of(code: &Code, graph: &CodeGraph) -> Self {
        let mut handlers = Self {
            by_name: FxHashMap::default(),
            top_level: FxHashMap::default(),
            modules: FxHashMap::default(),
        };
        for (index, node) in code.nodes(graph) {
            let Some(file) = node.file else { continue };
            if node.kind == NodeKind::File {
                handlers.modules.insert(module_of(&graph.file(file).path).to_owned(), file);
            } else if node.kind.is_callable() || matches!(node.kind, NodeKind::Variable | NodeKind::Constant)
            {
                handlers.by_name.entry(node.name.clone()).or_default().push(index);
                handlers.top_level.entry(file).or_default().extend(node.owner.is_none().then_some(index));
            }
        }
        handlers
    }

    pub fn find(&self, graph: &CodeGraph, wanted: Wanted<'_>) -> Vec<NodeIndex> {
        match paths::join(wanted.folder, wanted.module).and_then(|module| self.modules.get(&module)) {
            Some(&file) => self.exported_by(graph, file, wanted.name),
            None => self.by_module_name(graph, wanted),
        }
    }

    /// A file may export a function of another file, or under another name. Then any that it may be counts.
    fn exported_by(&self, graph: &CodeGraph, file: FileIndex, name: &str) -> Vec<NodeIndex> {
        let mut named = self.by_name.get(name).cloned().unwrap_or_default();
        if prefer(&mut named, |&node| graph.node(node).file == Some(file)) {
            prefer(&mut named, |&node| graph.node(node).owner.is_none());
            return named;
        }
        let imports = graph
            .relations
            .iter()
            .filter(|it| it.kind == EdgeKind::Imports && it.source == graph.file(file).node);
        let mut sources: Vec<_> =
            imports.filter_map(|import| Some((graph.node(import.target).file?, import))).collect();
        sources.retain(|&(source, import)| {
            import.notes.iter().any(|it| it == name)
                || paths::stem(&graph.file(source).path) == name
                || named.iter().any(|&node| graph.node(node).file == Some(source))
        });
        let files = sources.iter().map(|&(source, _)| source).chain(sources.is_empty().then_some(file));
        let mut found: Vec<_> =
            files.filter_map(|file| self.top_level.get(&file)).flatten().copied().collect();
        if !prefer(&mut found, |&node| graph.node(node).name == name) {
            prefer(&mut found, |&node| graph.node(node).name == "default");
        }
        found
    }

    /// A handler may name a class, a program or a built file, whose source lies in another folder.
    fn by_module_name(
        &self,
        graph: &CodeGraph,
        Wanted { from, folder, module, name }: Wanted<'_>,
    ) -> Vec<NodeIndex> {
        let mut found = self.by_name.get(name).cloned().unwrap_or_default();
        if !prefer(&mut found, |&node| paths::inside(folder, path(graph, node)).is_some()) {
            found.retain(|&node| paths::inside(from, path(graph, node)).is_some() && !module.is_empty());
        }
        let is_namesake = |&node: &NodeIndex| {
            let (path, owner) =
                (path(graph, node), graph.node(node).owner.map(|owner| graph.node(owner).name.as_str()));
            [Some(paths::stem(path)), Some(paths::file_name(paths::folder(path))), owner]
                .contains(&Some(paths::file_name(module)))
        };
        if !prefer(&mut found, is_namesake) {
            // A compiled program can be called anything.
            found
                .retain(|&node| module.is_empty() || graph.node(node).flags.contains(NodeFlags::ENTRY_POINT));
        }
        prefer(&mut found, |&node| module_of(path(graph, node)).ends_with(module));
        let mut found = nearest(from, found, |&node| paths::folder(path(graph, node)));
        // Overloads share a file.
        if found.iter().any(|&other| graph.node(other).file != graph.node(found[0]).file) {
            found.clear();
        }
        found
    }
}
