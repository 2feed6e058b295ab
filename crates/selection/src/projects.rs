//! One repository's files, as a language's `project` hook sees them.

use blastline_model::NodeKind;
use blastline_model::stored::{StoredNode, Tie};
use blastline_model::testing::{Project, ProjectFiles, Setup};

use crate::atlas::{Graph, path_of, repo_of};

struct Repository<'a> {
    graph: &'a Graph,
    number: u32,
}

impl Graph {
    /// Which runner runs a test file, and from where.
    pub fn project(&self, file: &StoredNode) -> Option<Project> {
        Some((self.testing(file)?.project)(&Repository { graph: self, number: repo_of(file) }, path_of(file)))
    }

    /// The same for the examples in a file's documentation, if any runner runs them.
    pub fn examples_project(&self, file: &StoredNode) -> Option<Project> {
        (self.testing(file)?.examples)(&Repository { graph: self, number: repo_of(file) }, path_of(file))
    }
}

impl ProjectFiles for Repository<'_> {
    fn has_file(&self, path: &str) -> bool {
        self.graph.file(self.number, path).is_some()
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        self.graph.files_in(self.number, folder).map(|it| path_of(it).to_owned()).collect()
    }

    fn setup(&self, path: &str) -> &Setup {
        self.graph.notes.get(&self.number).and_then(|it| it.setups.get(path)).unwrap_or(Setup::NONE)
    }

    fn definitions(&self, path: &str) -> Vec<&StoredNode> {
        self.graph.file(self.number, path).into_iter().flat_map(|it| self.graph.definitions(it)).collect()
    }

    fn declares(&self, manifest: &str, name: &str) -> bool {
        let manifest = self.graph.file(self.number, manifest);
        manifest.is_some_and(|it| self.graph.definitions(it).any(|it| it.name == name))
    }

    fn published_name(&self, manifest: &str) -> Option<String> {
        let graph = self.graph;
        let is_published = |it: &&StoredNode| {
            it.kind == NodeKind::Package && graph.hops(it.vertex).iter().any(|hop| hop.tie == Tie::Serves)
        };
        Some(graph.definitions(graph.file(self.number, manifest)?).find(is_published)?.name.to_string())
    }
}
