//! What the index writes down for the choice of tests alone.
//!
//! Invariant: the serde forms and the keys of a setup are stored, so none may change its meaning.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestNotes {
    /// By path, for the files that have one.
    pub setups: BTreeMap<String, Setup>,
    pub open_requests: Vec<OpenRequest>,
}

impl TestNotes {
    pub fn is_empty(&self) -> bool {
        self.setups.is_empty() && self.open_requests.is_empty()
    }
}

/// What one file says of how tests are built and started, in keys that its language chooses. It holds
/// names and paths, and never a command line, which may have a secret in it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup(BTreeSet<(SmolStr, String)>);

impl Setup {
    /// The key of a file whose documentation has examples that a runner can run.
    pub const EXAMPLES: &str = "examples";
    pub const NONE: &Self = &Self(BTreeSet::new());

    pub fn add(&mut self, key: &str, value: &str) {
        self.0.insert((key.into(), value.to_owned()));
    }

    /// Adds a key that needs no value, if it holds.
    pub fn mark(&mut self, key: &str, holds: bool) {
        if holds {
            self.add(key, "");
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|it| it.0 == key)
    }

    /// The values of a key, sorted.
    pub fn all(&self, key: &str) -> Vec<&str> {
        self.0.iter().filter(|it| it.0 == key).map(|it| it.1.as_str()).collect()
    }
}

/// Lines, by the path of their file.
pub type Lines = BTreeMap<String, BTreeSet<u32>>;

/// Requests of tests that are known too little to be edges.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenRequest {
    pub askers: Lines,
    /// The [numbers](Self::number_of) of the routes that they may be for. With `None`, they may be for
    /// any. With no number, they fit no route, and so run only middleware.
    pub among: Option<BTreeSet<u32>>,
}

impl OpenRequest {
    /// Stands for a route's name, since thousands of routes may fit one request.
    pub fn number_of(route: &str) -> u32 {
        xxhash_rust::xxh3::xxh3_64(route.as_bytes()) as u32
    }
}
