//! The commands that describe the whole store.

use anyhow::{Result, bail};
use blastline_engine::Overview;
use blastline_impact::render;
use blastline_impact::render::graph::{self, MERMAID_EDGES};
use blastline_model::report::{Export, Length, Scope};
use serde::de::DeserializeOwned;

use crate::context::{Context, working_folder};
use crate::output::{self, Format};
use crate::{archive, generations, pictures};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the service map, and which folder each traced service was joined to
    Services(pictures::MapArguments),
    /// Show one service's operations, with what each calls and is called by
    Operations(pictures::ServiceArguments),
    /// Show where code and production disagree
    Drift(ScopeArguments),
    /// Count what the store holds, by kind, provenance and age
    Status {
        /// Count the code of this commit
        #[arg(long, value_name = "COMMIT")]
        at: Option<String>,
    },
    /// Print the whole graph as JSON, DOT, Mermaid or GraphML, or write one repository's as an archive
    Export {
        #[command(flatten)]
        scope: ScopeArguments,
        #[command(flatten)]
        archive: archive::ExportArguments,
    },
}

#[derive(clap::Args, Default)]
pub struct ScopeArguments {
    /// Answer from the code of this commit, branch or tag; REPO:COMMIT names its repository, and commas part several
    #[arg(long, value_name = "COMMIT")]
    at: Option<String>,
    /// Count only this environment's traffic
    #[arg(long, env = "BLASTLINE_ENV", value_name = "NAME")]
    env: Option<String>,
    /// Count traffic this far back, such as 15m, 2h, 7d or 4w [default: 30d]
    #[arg(long, env = "BLASTLINE_WINDOW", value_name = "LENGTH")]
    window: Option<Length>,
}

impl ScopeArguments {
    pub fn into_scope(self, context: &Context) -> Scope {
        Scope {
            env: self.env,
            window: self.window,
            now: context.globals.now,
            at: self.at.map(generations::commits),
        }
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Services(arguments) => pictures::services(context, arguments).await,
        Command::Operations(arguments) => pictures::operations(context, arguments).await,
        Command::Drift(scope) => {
            let drift = ask(context, "drift", scope, true, async |it, scope| it.drift(scope).await).await?;
            context.report(&drift, render::drift)
        }
        Command::Status { at } => {
            let status = ask(
                context,
                "status",
                ScopeArguments { at, ..ScopeArguments::default() },
                false,
                async |it, scope| it.status(scope).await,
            )
            .await?;
            context.report(&status, render::status)
        }
        Command::Export { scope, archive } if context.globals.format == Format::Archive => {
            archive::export(context, archive, scope.into_scope(context).at).await
        }
        Command::Export { .. } if matches!(context.globals.format, Format::Markdown | Format::Svg) => {
            bail!("the graph is exported only as JSON, DOT, Mermaid, GraphML or an archive")
        }
        Command::Export { scope, archive } => {
            archive.refuse()?;
            let export: Export =
                ask(context, "export", scope, true, async |it, scope| it.export(scope).await).await?;
            print_graph(context, &export)
        }
    }
}

fn print_graph(context: &Context, graph: &Export) -> Result<()> {
    if context.globals.format == Format::Mermaid && graph.edges.len() > MERMAID_EDGES {
        let edges = graph.edges.len();
        context.progress.warn(&format!(
            "Mermaid draws {MERMAID_EDGES} edges unless maxEdges is raised; these are {edges}"
        ));
    }
    match context.globals.format {
        Format::Dot => output::print_text(&graph::dot(graph)),
        Format::Mermaid => output::print_text(&graph::mermaid(graph)),
        Format::Graphml => output::print_text(&graph::graphml(graph)),
        _ => output::print_json(graph),
    }
}

/// Asks the server's route, or else the engine, after making its index current if `refresh` says so.
pub async fn ask<T: DeserializeOwned>(
    context: &Context,
    route: &str,
    scope: ScopeArguments,
    refresh: bool,
    question: impl AsyncFnOnce(&Overview, &Scope) -> blastline_engine::Result<T>,
) -> Result<T> {
    let scope = scope.into_scope(context);
    if let Some(remote) = context.remote()? {
        return remote.get(route, &scope);
    }
    let engine = context.engine().await?;
    if refresh {
        engine.work_tree().prepare(&working_folder()?).await?;
    }
    Ok(question(&engine.overview(), &scope).await?)
}
