//! The operations that got worse with a version, from counts by five minutes. No I/O.
//!
//! | Step | Module | Gives |
//! |---|---|---|
//! | 1 | `rollouts` | When each version of a service began to serve, and which one it followed |
//! | 2 | `compare` | For one operation and one rollout, whether its errors or its latency rose |
//! | 3 | [`Search`] | Those rises that chance does not explain, given how many were looked for |
//! | 4 | `blame` | One regression for each operation, with the rollout that is likeliest at fault |
//!
//! Invariant: a deployment that could not be judged is a gap, so no regression never means that nothing
//! was compared. That the search stays quiet when nothing changed is checked by
//! `regressions::simulation` in the integration tests.

mod blame;
mod chance;
mod compare;
mod describe;
mod operations;
mod render;
mod report;
mod rollouts;
mod sample;
mod search;
mod series;
mod unanswered;

pub use blame::Finding;
pub use describe::describe;
pub use operations::Operations;
pub use render::render;
pub use report::{
    Figures, Mark, Measure, Point, Regression, Regressions, RegressionsRequest, Release, Rollout, Series,
    SeriesRequest, State, VersionFigures,
};
pub use search::{Outcome, Search, ServiceCounts};
pub use series::series;
