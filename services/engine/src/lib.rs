//! The use cases: one small type each, which holds only what it needs.
//!
//! Invariant: every front end gets its answer from one of these, so they cannot disagree. None writes
//! a graph or an observation itself: the [`Indexer`] and [`Traces`] do.

pub mod access;
pub mod archive;
mod backup;
mod change;
pub mod doctor;
pub mod enrich;
mod explore;
pub mod generations;
mod impact;
pub mod inventory;
mod models;
mod overview;
mod regressions;
mod selection;
mod sides;
mod snapshots;
mod suspects;
mod targets;
pub mod test_coverage;
mod walker;
mod work_tree;

use std::path::Path;
use std::sync::Arc;

pub use blastline_common::{
    CONFIG_FILE, Config, Error, Links, Progress, Result, STORE_FOLDER, Settings, Silent, parse_toml,
};
use blastline_common::{Clock, Jobs, boxed};
use blastline_index::Indexer;
pub use blastline_index::identity;
pub use blastline_index::workspace::{check_git, check_repo_name, default_name, find_root, is_root};
use blastline_store::Store;
pub use blastline_store::{Location, OnLoss};
pub use blastline_traces as traces;
use blastline_traces::Traces;

use self::access::Tokens;
use self::archive::Exporter;
pub use self::backup::{Backup, back_up};
use self::change::Clones;
pub use self::change::{Changes, compare_for_server, patch_text};
use self::enrich::Enricher;
use self::explore::Corpora;
pub use self::explore::{Explorer, Histories};
use self::generations::Timeline;
pub use self::impact::Impacts;
use self::inventory::Inventory;
pub use self::models::ModelExplainer;
pub use self::overview::{CoverageRequest, Overview};
use self::regressions::LatestRegressions;
pub use self::regressions::RegressionFinder;
use self::selection::LastAtlas;
pub use self::selection::{TestSelector, TestsRequest};
pub use self::sides::{clean_text, config_at};
use self::snapshots::Snapshots;
use self::suspects::LastRanges;
pub use self::suspects::SuspectFinder;
use self::test_coverage::CoverageImporter;
use self::walker::Walker;
pub use self::work_tree::{WorkTree, localise};

/// Hands out the use cases of one store and one root, as in `engine.changes().judge(&request)`.
/// Clones share everything.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// Gives the engine a method for each part that it keeps, and one that puts each use case together.
macro_rules! wiring {
    (
        parts { $($seen:vis $part:ident: $kind:ty,)+ }
        use_cases { $($name:ident: $case:ident { $($need:ident),+ },)+ }
    ) => {
        struct Parts {
            $($part: $kind,)+
        }

        impl Engine {
            $($seen fn $part(&self) -> &$kind { &self.0.$part })+
            $(pub fn $name(&self) -> $case { $case { $($need: self.$need().to_owned()),+ } })+
        }
    };
}

wiring! {
    parts {
        pub indexer: Indexer,
        pub traces: Traces,
        pub jobs: Jobs,
        store: Store,
        clock: Clock,
        snapshots: Snapshots,
        latest_regressions: Arc<LatestRegressions>,
        walker: Walker,
        corpora: Arc<Corpora>,
        clones: Arc<Clones>,
        last_atlas: Arc<LastAtlas>,
        last_ranges: Arc<LastRanges>,
    }
    use_cases {
        histories: Histories { store, indexer, corpora },
        impacts: Impacts { snapshots, walker },
        changes: Changes { store, indexer, snapshots, walker, histories, clones },
        tests: TestSelector { snapshots, changes, last_atlas },
        test_coverage: CoverageImporter { store, clock, indexer, snapshots },
        suspects: SuspectFinder { store, indexer, snapshots, walker, changes, last_ranges },
        explorer: Explorer { snapshots, walker, corpora, histories },
        overview: Overview { store, clock, snapshots, walker },
        timeline: Timeline { store, snapshots },
        exporter: Exporter { store, indexer, histories },
        inventory: Inventory { store, clock, indexer, traces, snapshots },
        tokens: Tokens { store, clock },
        regressions: RegressionFinder { store, snapshots, suspects, latest_regressions },
        enricher: Enricher { indexer },
        work_tree: WorkTree { store, indexer, jobs, snapshots },
        models: ModelExplainer { indexer },
    }
}

impl Engine {
    #[boxed]
    pub async fn open(mut settings: Settings) -> Result<Self> {
        settings.root = match settings.root.canonicalize() {
            Ok(root) if root.is_dir() => root,
            Ok(_) => return Err(Error::Invalid(format!("{} is not a folder", settings.root.display()))),
            Err(cause) => return Err(Error::unreadable(&settings.root, &cause)),
        };
        let config = Config::load(&settings.root)?;
        let store = Store::open_with(&settings.location(), settings.on_loss).await?;
        store.warnings().iter().for_each(|warning| settings.progress.warn(warning));
        let mut indexer = Indexer::new(settings, config, store);
        indexer.take_own_name().await;
        Ok(Self::assemble(indexer))
    }

    /// An engine for the repository at `root`, on this one's store. Closing either closes both.
    /// From now on this one judges the repository's patches on that clone.
    ///
    /// Its `blastline.toml` decides only how its own files are read and its own changes judged. Its
    /// name, its store and what the store keeps are the server's to choose.
    pub fn for_checkout(&self, root: &Path, name: &str) -> Result<Self> {
        let root = root.canonicalize().map_err(|cause| Error::unreadable(root, &cause))?;
        let (generations, traces) = (self.config().generations, self.config().traces.clone());
        let config = Config { repo: None, generations, traces, ..Config::load(&root)? };
        self.clones().add(name, &root);
        let own = self.indexer().settings();
        let settings = Settings {
            root,
            repo: Some(name.to_owned()),
            // Named, so that it counts as shared and no other repository is taken for an old copy.
            store: Some(own.location()),
            downgrade: true,
            progress: Arc::new(Silent),
            ..own.clone()
        };
        Ok(Self::assemble(Indexer::new(settings, config, self.store().clone())))
    }

    fn assemble(indexer: Indexer) -> Self {
        let (settings, store) = (indexer.settings(), indexer.store().clone());
        let (clock, jobs) = (Clock(settings.now), Jobs::new(store.clone()));
        let walker = Walker { cap: settings.walk_cap, gaps: Arc::default() };
        let traces = Traces::new(settings, indexer.config().traces.clone(), store.clone(), jobs.clone());
        let snapshots = Snapshots::new(&indexer);
        let (corpora, clones, last_atlas, last_ranges) = Default::default();
        Self(Arc::new(Parts {
            indexer,
            traces,
            jobs,
            store,
            clock,
            snapshots,
            latest_regressions: Arc::default(),
            walker,
            corpora,
            clones,
            last_atlas,
            last_ranges,
        }))
    }

    pub fn root(&self) -> &Path {
        self.indexer().root()
    }

    pub fn config(&self) -> &Config {
        self.indexer().config()
    }

    #[boxed]
    pub async fn close(&self) {
        self.store().close().await;
    }
}
