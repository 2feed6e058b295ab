//! `blastline suspects`.

use anyhow::Result;
use blastline_change::suspects::{Suspects, SuspectsRequest, render};
use blastline_engine::find_root;

use crate::context::{Context, working_folder};
use crate::queries::ScopeArguments;
use crate::remote::scope_pairs;

#[derive(clap::Args)]
pub struct Arguments {
    /// What fails: an endpoint such as "POST /checkout", an id, or any other target
    #[arg(value_name = "ENDPOINT")]
    endpoint: String,
    /// Look at the commits after this revision or deployed version [default: between the last two deployed revisions]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// With --since, the last commit to look at [default: the latest]
    #[arg(long, value_name = "REV", requires = "since")]
    until: Option<String>,
    /// List at most this many commits [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    #[command(flatten)]
    scope: ScopeArguments,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let Arguments { endpoint, since, until, limit, scope } = arguments;
    let (scope, folder) = (scope.into_scope(context), working_folder()?);
    anyhow::ensure!(
        scope.at.is_none(),
        "`suspects` takes no --at; name the commits with --since and --until"
    );
    let root = find_root(&folder);
    let report: Suspects = match context.remote()? {
        Some(remote) => {
            // A server without a clone knows commits only by their ids.
            let id = |revision: Option<String>| {
                revision.map(|it| blastline_engine::generations::commit_ids(&it, &root))
            };
            let limit = limit.map(|it| it.to_string());
            let own = [
                ("endpoint", Some(endpoint)),
                ("since", id(since)),
                ("until", id(until)),
                ("repo", Some(crate::naming::repo_to_ask(&remote, &root, None)?)),
                ("limit", limit),
            ];
            let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
            remote.get_with("suspects", own.chain(scope_pairs(&scope)))?
        }
        None => {
            let engine = context.engine_at(&root).await?;
            engine.work_tree().prepare(&folder).await?;
            let repo = Some(engine.indexer().name_to_ask().await?);
            let (env, window, now) = (scope.env, scope.window, scope.now);
            engine
                .suspects()
                .rank(&SuspectsRequest { endpoint, since, until, repo, limit, env, window, now })
                .await?
        }
    };
    context.report(&report, render)
}
