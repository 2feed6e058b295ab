//! `blastline index`.

use std::path::PathBuf;

use anyhow::Result;
use blastline_engine::{Settings, find_root};

use crate::context::{Context, working_folder};
use crate::enrich;

#[derive(clap::Args)]
pub struct Arguments {
    /// The repository's root [default: the repository around the working folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The repository's name in ids [default: the git remote's, or else the folder's]
    #[arg(long, env = "BLASTLINE_REPO", value_name = "NAME")]
    repo: Option<String>,
    #[command(flatten)]
    enrich: enrich::IndexArguments,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<()> {
    context.refuse_server()?;
    let root = match arguments.folder {
        Some(folder) => folder,
        None => find_root(&working_folder()?),
    };
    let engine = context.open(Settings { repo: arguments.repo, ..context.settings(&root) }).await?;
    let report = engine.index().await?;
    if report.files == 0 {
        context.progress.warn(&format!("{} holds no file that Blastline reads", root.display()));
    }
    enrich::finish_index(context, &engine, report, arguments.enrich).await
}
