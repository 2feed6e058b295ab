//! All SQL, for SQLite and PostgreSQL.
//!
//! Invariant: each query is written once, against [`sql::Session`], and the same tests run on both.

pub mod access;
mod backup;
mod error;
mod expired;
mod folder;
pub mod graph;
mod health;
mod integrity;
pub mod leases;
mod location;
pub mod observations;
mod part;
mod postgres;
mod refusals;
pub mod sql;

use std::path::Path;
use std::sync::Arc;

pub use backup::copy_files;
pub use error::{Error, Result};
pub use folder::holds_store;
pub use integrity::file_faults;
pub use location::Location;
pub use part::{Loss, OnLoss, Part};

use sql::Database;

/// The code graph, the observations and the tokens. Cloning shares the connections.
#[derive(Debug, Clone)]
pub struct Store {
    graph: Database,
    observations: Database,
    tokens: Database,
    warnings: Vec<String>,
    /// Holds the files, if they are an upgraded copy of a read-only store's.
    copy: Option<Arc<tempfile::TempDir>>,
}

impl Store {
    /// Opens the store, creating or upgrading it as needed. If any part is newer, none is touched.
    pub async fn open(location: &Location) -> Result<Self> {
        Self::open_with(location, OnLoss::Refuse).await
    }

    pub async fn open_with(location: &Location, on_loss: OnLoss) -> Result<Self> {
        let opened = match location {
            Location::Folder(folder) => Box::pin(folder::open(folder, on_loss)).await,
            Location::Postgres(url) => Box::pin(postgres::open(url, on_loss)).await,
        };
        opened.map_err(|cause| Error::Open { location: location.to_string(), cause: Box::new(cause) })
    }

    /// What the user should be told of how the store was opened.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Waits for every connection to close, which folds SQLite's logs back into its files.
    pub async fn close(&self) {
        tokio::join!(self.graph.close(), self.observations.close(), self.tokens.close());
        if let Some(copy) = &self.copy {
            _ = std::fs::remove_dir_all(copy.path());
        }
    }

    /// Touches no file until it is asked something.
    fn in_folder(folder: &Path, is_read_only: bool) -> Self {
        let [graph, observations, tokens] =
            Part::ALL.map(|part| Database::sqlite(&folder.join(part.file()), is_read_only));
        Self { graph, observations, tokens, warnings: Vec::new(), copy: None }
    }

    fn part(&self, part: Part) -> &Database {
        match part {
            Part::Graph => &self.graph,
            Part::Observations => &self.observations,
            Part::Tokens => &self.tokens,
        }
    }
}
