//! `blastline regressions`.

use anyhow::Result;
use blastline_engine::find_root;
use blastline_model::report::{Length, Scope};
use blastline_regression::{Regressions, RegressionsRequest, render};

use crate::context::{Context, working_folder};
use crate::remote::scope_pairs;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only those of this service's operations, or that came with its deployments
    #[arg(long, value_name = "NAME")]
    service: Option<String>,
    /// List at most this many regressions [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// List at most this many commits for each; 0 looks for none [default: 3]
    #[arg(long, value_name = "N")]
    suspects: Option<u32>,
    /// Count only this environment's traffic
    #[arg(long, env = "BLASTLINE_ENV", value_name = "NAME")]
    env: Option<String>,
    /// Look at the deployments this far back, such as 15m or 2h [default and most: 2d]
    #[arg(long, env = "BLASTLINE_WINDOW", value_name = "LENGTH")]
    window: Option<Length>,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let (Arguments { service, limit, suspects, env, window }, now) = (arguments, context.globals.now);
    let report: Regressions = match context.remote()? {
        Some(remote) => {
            let text = |number: Option<u32>| number.map(|it| it.to_string());
            let own = [("service", service), ("limit", text(limit)), ("suspects", text(suspects))];
            let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
            remote.get_with("regressions", own.chain(scope_pairs(&Scope { env, window, now, at: None })))?
        }
        None => {
            let folder = working_folder()?;
            let engine = context.engine_at(&find_root(&folder)).await?;
            engine.work_tree().prepare(&folder).await?;
            engine
                .regressions()
                .find(&RegressionsRequest { service, limit, suspects, env, window, now })
                .await?
        }
    };
    context.report(&report, render)
}
