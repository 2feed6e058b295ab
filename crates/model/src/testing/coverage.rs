//! What tests were seen to run: as lines in a coverage tool's report, and as definitions in the store.
//!
//! Invariant: the serde forms are stored, so no field may change its meaning.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A test that no import has named for this long is dropped by the next.
const MAX_AGE: TimeDelta = TimeDelta::days(90);

/// By the path of each file, then by the name of each test, as a tool spells them. What ran outside
/// any test has the empty name.
pub type CoveredLines = BTreeMap<String, BTreeMap<String, Executed>>;

/// What one test ran of one file. Each list is in any order, and may repeat a line.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Executed {
    pub lines: Vec<u32>,
    /// The lines at which the functions that it called are declared.
    pub functions: Vec<u32>,
    /// The lines that it ran in its set-up, whose results later tests may share.
    pub set_up: Vec<u32>,
}

impl Executed {
    pub fn add(&mut self, more: Self) {
        self.lines.extend(more.lines);
        self.functions.extend(more.functions);
        self.set_up.extend(more.set_up);
    }
}

/// One repository's coverage. Ids lack the repository's name, which a server may choose for itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestCoverage {
    /// An id is here once for each version of it that some test ran.
    pub definitions: Vec<CoveredDefinition>,
    pub tests: Vec<CoveredTest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct CoveredDefinition {
    pub id: String,
    /// Of its length and of what it uses, so that most edits show.
    pub digest: u32,
    /// Whether it also ran outside a test's own body, so that other tests may rest on it.
    pub is_shared: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CoveredTest {
    pub id: String,
    /// The id of the class or block that it ran in.
    pub scope: Option<String>,
    /// As for a definition. Null if its name in the report fitted other tests too.
    pub digest: Option<u32>,
    pub imported_at: DateTime<Utc>,
    /// Places in `definitions`.
    pub ran: Vec<u32>,
}

impl TestCoverage {
    /// Whether every place is one of its definitions.
    pub fn is_sound(&self) -> bool {
        self.tests.iter().flat_map(|it| &it.ran).all(|&place| (place as usize) < self.definitions.len())
    }

    /// Adds the tests of an earlier import that this one does not name.
    pub fn laid_over(self, earlier: Self, now: DateTime<Utc>) -> Self {
        let named: BTreeSet<_> = self.tests.iter().map(|it| (it.id.clone(), it.scope.clone())).collect();
        let Self { definitions, mut tests } = earlier;
        tests.retain(|it| {
            now - it.imported_at <= MAX_AGE && !named.contains(&(it.id.clone(), it.scope.clone()))
        });

        let (mut both, mut places) = (Self::default(), FxHashMap::default());
        for Self { definitions, tests } in [self, Self { definitions, tests }] {
            let mut moved = vec![None; definitions.len()];
            for mut test in tests {
                let ran = test.ran.iter().filter_map(|&old| {
                    let (old, definition) = (old as usize, definitions.get(old as usize)?);
                    Some(*moved[old].get_or_insert_with(|| {
                        *places.entry(definition.clone()).or_insert_with(|| {
                            both.definitions.push(definition.clone());
                            both.definitions.len() as u32 - 1
                        })
                    }))
                });
                test.ran = ran.collect();
                both.tests.push(test);
            }
        }
        both
    }
}
