//! What a whole file reaches: by being loaded, or by being read.

use blastline_model::stored::StoredNode;
use blastline_model::template::is_template;
use blastline_model::testing::{Loading, Testing, is_in_test_folder};
use blastline_model::{NodeKind, paths};

use super::{SelectionStep, Touch, Walk};
use crate::WideningKind;
use crate::atlas::{path_of, repo_of};

impl<'a> Walk<'a> {
    pub(super) fn reach_file(&mut self, at: usize, file: &'a StoredNode) {
        let (step, path) = (self.steps[at], path_of(file));
        let is_changed = step.touch == Touch::Changed;
        // A package among test data is code all the same to whoever imports it.
        let is_data = |it: &&Testing| (it.is_data)(path) && self.test_files_loading(file, false).is_empty();
        let Some(language) = self.graph.testing(file).filter(|it| !is_data(it)) else {
            // Edges lead from what a schema or a deployment declares, and to whatever renders a template.
            let is_unseen = self.graph.called_unseen.contains_key(&file.vertex);
            let is_rendered = is_template(path) && !is_unseen && self.graph.is_used(file);
            let is_understood = (is_rendered || self.graph.definitions(file).next().is_some())
                && self.graph.configured_by(path).is_none()
                && !is_in_test_folder(path);
            if is_changed && !is_understood || is_unseen {
                self.uncovered(Some(at), repo_of(file), path);
            }
            return;
        };
        if self.graph.configured_by(path).is_some() {
            return self.uncovered(Some(at), repo_of(file), path);
        }
        // Without statements of its own, a file's imports and options matter to its definitions alone.
        let mut definitions =
            self.graph.definitions(file).filter(|it| it.kind != NodeKind::Module).peekable();
        if is_changed && language.loading != Loading::Files && definitions.peek().is_some() {
            return definitions.for_each(|it| self.queue(self.after(at, it.vertex, Touch::Used)));
        }
        if self.round.is_remote && !file.is_test() {
            return;
        }
        let widening = match file.is_test() {
            true => step.widening,
            false => {
                let caller = step.from.and_then(|from| self.graph.node(self.steps[from].vertex));
                self.doubt(Some(at), WideningKind::ImportTime, (path, None), || match caller {
                    Some(caller) => format!("{path} uses `{}` when it is loaded", caller.name),
                    None => format!("the statements of {path} run when it is loaded"),
                })
            }
        };
        self.reach_loaders(at, file, widening, false);
    }

    /// Runs the test files that load a node's file. `is_live` says that something outside the graph
    /// would call it, so that a file which no import leads to is loaded in some other way.
    pub(super) fn reach_loaders(
        &mut self,
        at: usize,
        node: &'a StoredNode,
        widening: Option<usize>,
        is_live: bool,
    ) {
        let Some(file) = self.graph.file_of(node) else { return };
        let widening = widening.or(self.steps[at].widening);
        let key = if widening.is_none() {
            "sure"
        } else if is_live {
            "live"
        } else {
            ""
        };
        if self.round.doubted.insert((WideningKind::ImportTime, file.vertex, key)) {
            let files = self.test_files_loading(file, is_live || file.is_test());
            self.run_files(Some(at), widening, files);
        }
    }

    pub(super) fn test_files_loading(&self, file: &'a StoredNode, is_live: bool) -> Vec<&'a StoredNode> {
        let Some(language) = self.graph.testing(file) else { return Vec::new() };
        let (suite, loaders) = (&self.atlas.suite, &self.atlas.loaders);
        let files: Vec<_> = match language.loading {
            Loading::Nothing if file.is_test() && suite.runs(file.vertex) => vec![file],
            Loading::Nothing => Vec::new(),
            Loading::Files | Loading::Folders => {
                let loading = loaders.of([file.vertex]);
                self.test_files(None).filter(|it| loading.contains(&it.vertex)).collect()
            }
        };
        let is_loaded_unseen = match language.loading {
            Loading::Files => is_live && !language.loaded_first.has(paths::file_name(path_of(file))),
            Loading::Folders => false,
            Loading::Nothing => true,
        };
        if !files.is_empty() || !is_loaded_unseen {
            return files;
        }
        let dependents = loaders.dependents(file);
        self.test_files(self.graph.family(file)).filter(|it| dependents.hold(it)).collect()
    }

    fn test_files(&self, family: Option<&'static str>) -> impl Iterator<Item = &'a StoredNode> + use<'a> {
        let graph = self.graph;
        let files = self.atlas.suite.files.iter().filter_map(move |&file| graph.node(file));
        files.filter(move |file| family.is_none() || graph.family(file) == family)
    }

    pub(super) fn run_files(
        &mut self,
        from: Option<usize>,
        widening: Option<usize>,
        files: Vec<&'a StoredNode>,
    ) {
        let suite = &self.atlas.suite;
        for file in files.into_iter().filter(|file| suite.runs(file.vertex)) {
            let only_registers = from.is_some_and(|at| self.steps[at].only_registers);
            self.queue(SelectionStep {
                touch: Touch::Run,
                from,
                widening,
                only_registers,
                ..SelectionStep::changed(file)
            });
        }
    }

    /// A changed file that no edge leads from may be read by the code that lies nearest to it.
    pub(super) fn uncovered(&mut self, at: Option<usize>, repo: u32, path: &str) {
        let (graph, loaders) = (self.graph, &self.atlas.loaders);
        if graph.is_prose(path) {
            return;
        }
        let configured = graph.configured_by(path);
        let is_code = |file: &&StoredNode| graph.testing(file).is_some_and(|it| !(it.is_data)(path_of(file)));
        let is_root = |folder: &str| {
            let is_manifest = |it: &StoredNode| {
                it.unit.as_deref() == Some(folder) && graph.configured_by(path_of(it)).is_some()
            };
            folder.is_empty()
                || !is_in_test_folder(&format!("{folder}/")) && graph.files_in(repo, folder).any(is_manifest)
        };
        let mut folders = paths::upward(paths::folder(path));
        let folder = folders
            .find(|it| is_root(it) || graph.files_in(repo, it).any(|it| is_code(&it)))
            .unwrap_or_default();
        let is_for_tests = is_in_test_folder(path) && configured.is_none();
        let neighbours: Vec<_> = graph.files_in(repo, folder).collect();

        let loading =
            loaders.of(neighbours.iter().filter(|it| it.is_test() || !is_for_tests).map(|it| it.vertex));
        let unloaded = neighbours
            .iter()
            .find(|it| is_root(folder) || graph.testing(it).is_some_and(|it| it.loading == Loading::Nothing));
        let dependents = unloaded.filter(|_| !is_for_tests).map(|it| loaders.dependents(it));
        let is_own_data = neighbours
            .iter()
            .any(|test| graph.testing(test).is_some_and(|it| (it.owns_data)(path_of(test), path)));
        let is_affected = |file: &&StoredNode| {
            let is_below = repo_of(file) == repo && paths::inside(folder, path_of(file)).is_some();
            is_below && !is_own_data
                || loading.contains(&file.vertex)
                || dependents.as_ref().is_some_and(|it| it.hold(file))
        };
        let files = self.test_files(configured).filter(is_affected).collect();
        let widening = self.doubt(at, WideningKind::Uncovered, (path, None), || match (configured, folder) {
            (Some(_), _) => format!("{path} says how its project is built or tested"),
            (None, "") => format!("the graph does not show what reads {path}, so any code may"),
            (None, _) => format!("the graph does not show what reads {path}, so any code in {folder}/ may"),
        });
        self.run_files(at, widening, files);
    }
}
