//! The commits behind a regression.

use blastline_change::suspects::{CommitRange, SuspectsRequest};
use blastline_model::report::{Gap, GapKind};
use blastline_regression::{Regression, RegressionsRequest};

use crate::{Error, Result, SuspectFinder};

/// Gives it at most `most` suspects. Commits that cannot be found are a gap, since the regression stands.
pub(super) async fn add(
    finder: &SuspectFinder,
    regression: &mut Regression,
    most: u32,
    request: &RegressionsRequest,
) -> Result<()> {
    let rollout = &regression.deployment;
    // A rollback's suspects are the commits that it took away.
    let (older, newer) =
        if rollout.rollback { (&rollout.to, &rollout.from) } else { (&rollout.from, &rollout.to) };
    let (since, until) = (older.commit().cloned(), newer.commit().cloned());
    let latest = SuspectsRequest {
        endpoint: regression.operation.id.to_string(),
        limit: Some(most),
        // A deployment's own spans may name no environment, where its callers' do.
        env: request.env.clone().or(rollout.env.clone()),
        now: request.now,
        ..SuspectsRequest::default()
    };
    // Asked nothing more, the finder knows which services were deployed, and leaves out the others' commits.
    // But it looks only at each service's latest deployment.
    let is_this_one = |range: &CommitRange| {
        (&range.since, &range.until) == (&since, &until) || (&range.until, &range.since) == (&since, &until)
    };
    let found = match finder.rank(&latest).await {
        Ok(found) if !found.ranges.iter().any(is_this_one) => {
            finder.rank(&SuspectsRequest { since, until, ..latest }).await
        }
        outcome => outcome,
    };
    match found {
        Ok(found) => {
            regression.gaps = found.gaps;
            regression.suspects = found.suspects;
        }
        Err(cause @ (Error::Invalid(_) | Error::NotFound { .. } | Error::Ambiguous { .. })) => {
            regression.gaps.push(Gap::new(GapKind::Unknown, format!("no commit was examined: {cause}")));
        }
        Err(cause) => return Err(cause),
    }
    Ok(())
}
