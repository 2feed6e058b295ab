//! `ingest coverage`: which functions each test ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blastline_coverage::{Hints, Placement};
use blastline_graph::words::list;
use blastline_model::paths;
use blastline_model::report::Scope;
use blastline_model::testing::CoveredLines;
pub use blastline_model::testing::TestCoverage;
use blastline_selection::{Matched, match_coverage};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::selection::read_atlas;
use crate::{Clock, Error, Indexer, Result, Snapshots, Store, boxed};

pub struct CoverageFiles {
    pub reports: Vec<PathBuf>,
    /// The test of each report that names none.
    pub test: Option<String>,
    /// The folder of the repository that they were made in. Inferred when absent.
    pub folder: Option<String>,
}

/// What some reports held.
#[derive(Debug, Serialize)]
pub struct CoverageReading {
    pub repo: String,
    pub tests: usize,
    /// How many tests the repository has.
    pub suite: usize,
    pub functions: usize,
    /// Names that fit no test.
    pub unknown_tests: Vec<String>,
    /// Files that were edited after the report was written. Nothing was taken for them.
    pub changed: BTreeSet<String>,
    /// Files of the reports that the repository lacks or leaves out.
    pub absent: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredCoverage {
    /// How many tests have coverage now, from this import and from earlier ones.
    pub stored_tests: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ForgottenCoverage {
    /// False if there was none.
    pub forgotten: bool,
}

/// Reads, keeps and forgets per-test coverage.
pub struct CoverageImporter {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) indexer: Indexer,
    pub(crate) snapshots: Snapshots,
}

impl CoverageImporter {
    /// Indexes the work tree, and reads reports against it.
    #[boxed]
    pub async fn read(&self, request: &CoverageFiles) -> Result<(TestCoverage, CoverageReading)> {
        let (progress, root) = (self.indexer.progress(), self.indexer.root());
        let mut reports = Vec::new();
        progress.start("reading coverage", Some(request.reports.len() as u64));
        for path in &request.reports {
            let report = blastline_coverage::read(path, request.test.as_deref()).await;
            reports.push((path, report.map_err(|cause| refuse(path, &cause))?));
            progress.advance(1);
        }

        let repo = self.indexer.index().await?.repo;
        let number = self.number_of(&repo).await?;
        let (mut reader, system) = self.snapshots.snapshot(&Scope::default()).await?;
        let atlas = read_atlas(&mut reader, &system, &[]).await?;
        drop(reader);

        progress.start("matching coverage to the graph", None);
        let mut tree = Tree::new(root, atlas.paths(number));
        let mut placed = Vec::new();
        for (path, report) in reports {
            placed.push(tree.place(path, report, request.folder.as_deref()).map_err(|it| refuse(path, &it))?);
        }
        let Tree { changed, absent, .. } = tree;
        let Matched { coverage, unknown_tests } =
            match_coverage(&atlas, number, &placed, !changed.is_empty(), self.clock.now());
        if coverage.tests.is_empty() {
            return Err(Error::Invalid(format!(
                "no name in the coverage is that of a test in {repo}: {}; a name is a test's, its class's or its file's",
                list(unknown_tests.iter().map(|it| format!("`{it}`")), 3)
            )));
        }
        let (tests, functions, suite) =
            (coverage.tests.len(), coverage.definitions.len(), atlas.count_tests(number));
        Ok((coverage, CoverageReading { repo, tests, suite, functions, unknown_tests, changed, absent }))
    }

    /// Replaces what is known of the tests that it names, and keeps the others'.
    #[boxed]
    pub async fn keep(&self, repo: &str, coverage: TestCoverage) -> Result<StoredCoverage> {
        if !coverage.is_sound() {
            return Err(Error::Invalid("a test's `ran` holds a place that `definitions` lacks".to_owned()));
        }
        let number = self.number_of(repo).await?;
        Ok(StoredCoverage {
            stored_tests: self.store.add_test_coverage(number, coverage, self.clock.now()).await?,
        })
    }

    #[boxed]
    pub async fn forget(&self, repo: &str) -> Result<ForgottenCoverage> {
        let number = self.number_of(repo).await?;
        Ok(ForgottenCoverage { forgotten: self.store.forget_test_coverage(number).await? })
    }

    async fn number_of(&self, repo: &str) -> Result<u32> {
        let head = self.store.read_graph().await?.head(repo).await?;
        head.map(|it| it.repository.number).ok_or_else(|| Error::NotFound {
            message: format!("no repository is called `{repo}`; index it first"),
            suggestions: Vec::new(),
        })
    }
}

fn refuse(report: &Path, cause: &blastline_coverage::Error) -> Error {
    Error::Invalid(format!("cannot use {}: {cause}", report.display()))
}

/// The work tree, and the files of reports that do not fit it.
struct Tree<'a> {
    root: &'a Path,
    /// Sorted.
    files: Vec<&'a str>,
    /// When the file that has gone unwritten longest was written.
    oldest: Option<SystemTime>,
    changed: BTreeSet<String>,
    absent: BTreeSet<String>,
}

impl<'a> Tree<'a> {
    fn new(root: &'a Path, mut files: Vec<&'a str>) -> Self {
        files.sort_unstable();
        let oldest = files.iter().filter_map(|it| written(&root.join(it))).min();
        Self { root, files, oldest, changed: BTreeSet::new(), absent: BTreeSet::new() }
    }

    /// The report at `path`, by the paths of the repository.
    fn place(
        &mut self,
        path: &Path,
        report: CoveredLines,
        folder: Option<&str>,
    ) -> Result<CoveredLines, blastline_coverage::Error> {
        let plain = |folder: &str| paths::join("", &folder.replace('\\', "/")).unwrap_or(folder.to_owned());
        let whole = path.canonicalize().ok();
        let beside = whole.as_deref().and_then(|it| it.parent()?.strip_prefix(self.root).ok()?.to_str());
        let (beside, folder, root) = (beside.map(plain), folder.map(plain), self.root.to_string_lossy());
        let hints = Hints { root: &root, beside: beside.as_deref(), folder: folder.as_deref() };
        let placement =
            Placement::find(&Vec::from_iter(report.keys().map(String::as_str)), &self.files, &hints)?;

        // In a checkout that is newer than the report, times tell nothing.
        let recorded = written(path).filter(|&it| Some(it) >= self.oldest);
        let mut placed = CoveredLines::new();
        for (reported, tests) in report {
            match placement.of(&reported).filter(|it| self.files.binary_search(&it.as_str()).is_ok()) {
                None => _ = self.absent.insert(reported),
                Some(file) if recorded.is_some() && written(&self.root.join(&file)) > recorded => {
                    self.changed.insert(file);
                }
                Some(file) => {
                    let known = placed.entry(file).or_default();
                    tests.into_iter().for_each(|(test, more)| known.entry(test).or_default().add(more));
                }
            }
        }
        Ok(placed)
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
