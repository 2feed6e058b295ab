//! The `blastline` command: it parses, calls the engine and prints.

mod archive;
mod backup;
mod change;
mod context;
mod coverage;
mod demo;
mod doctor;
mod editor;
mod enrich;
mod explore;
mod generations;
mod help;
mod impact;
mod index;
mod inventory;
mod log;
mod manual;
mod mcp;
mod models;
mod naming;
mod output;
mod pictures;
mod progress;
mod queries;
mod regressions;
mod remote;
mod review;
mod selection;
mod serve;
mod suspects;
mod test_coverage;
mod tokens;
mod traces;
mod upload;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use context::{Context, Globals};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAILED_GATE: u8 = 1;
/// Bad input, or any other failure.
const FAILURE: u8 = 2;

/// What breaks if I change this?
///
/// Blastline walks from a changed line, through code and real traces, to the endpoints and
/// services that depend on it.
#[derive(Parser)]
#[command(name = "blastline", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Build or update a repository's graph
    Index(index::Arguments),
    /// Keep the graph current while files change
    Watch(watch::Arguments),
    /// Show what a change or an outage reaches
    Impact(impact::Arguments),
    /// Comment on a pull request with what it reaches
    Review(review::Arguments),
    /// Show the recent commits that could reach a failing endpoint
    Suspects(suspects::Arguments),
    /// Show the operations that got worse with a deployment, and the commits that may be why
    Regressions(regressions::Arguments),
    /// Show the tests to run for a change
    Tests(selection::Arguments),
    #[command(flatten)]
    Query(queries::Command),
    #[command(flatten)]
    Explore(explore::Command),
    /// Show which files were not read whole and why, and the share of references resolved
    Coverage(coverage::Arguments),
    /// Show the models of frameworks, and what each matched
    Models(models::Arguments),
    #[command(flatten)]
    Generations(generations::Command),
    /// Read a graph that `export --format archive` wrote
    Import(archive::ImportArguments),
    /// Check the store, the configuration and the language servers
    Doctor,
    /// Copy a SQLite store, even while a server writes to it
    Backup(backup::Arguments),
    /// Read traces, logs, a SCIP index or test coverage into the store
    #[command(subcommand)]
    Ingest(Ingest),
    /// Run the HTTP API and receive traces over OTLP
    Serve(serve::Arguments),
    /// Serve coding agents over MCP on stdio, indexing and watching the repository
    Mcp(mcp::Arguments),
    #[command(flatten)]
    Inventory(inventory::Command),
    /// Create, list and revoke a server's tokens
    #[command(subcommand)]
    Token(tokens::Command),
    #[command(flatten)]
    Editor(editor::Command),
    #[command(flatten)]
    Enrich(enrich::Command),
    #[command(flatten)]
    Traces(traces::Command),
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

#[derive(Subcommand)]
enum Ingest {
    #[command(flatten)]
    Traces(traces::Ingest),
    #[command(flatten)]
    Enrich(enrich::Ingest),
    /// Read which lines each test ran, for `blastline tests`
    Coverage(test_coverage::Arguments),
}

fn main() -> ExitCode {
    let matches = help::grouped(Arguments::command()).get_matches();
    let Arguments { command, globals } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    log::start(globals.log_format);

    let context = Context::new(globals);
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(async {
            let outcome = run(&context, command).await;
            context.close().await;
            outcome
        });
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error)
            if error.is::<change::GateFailed>()
                || error.is::<doctor::Unwell>()
                || error.is::<blastline_editor::NotShutDown>() =>
        {
            output::note(&error.to_string());
            ExitCode::from(FAILED_GATE)
        }
        Err(error) => {
            output::print_error(&error);
            ExitCode::from(FAILURE)
        }
    }
}

async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Index(arguments) => index::run(context, arguments).await,
        Command::Watch(arguments) => watch::run(context, arguments).await,
        Command::Impact(arguments) => impact::run(context, arguments).await,
        Command::Suspects(arguments) => suspects::run(context, arguments).await,
        Command::Regressions(arguments) => regressions::run(context, arguments).await,
        Command::Tests(arguments) => selection::run(context, arguments).await,
        Command::Explore(command) => explore::run(context, command).await,
        Command::Review(arguments) => review::run(context, arguments).await,
        Command::Query(command) => queries::run(context, command).await,
        Command::Coverage(arguments) => coverage::run(context, arguments).await,
        Command::Models(arguments) => models::run(context, arguments).await,
        Command::Generations(command) => generations::run(context, command).await,
        Command::Import(arguments) => archive::import(context, arguments).await,
        Command::Backup(arguments) => backup::run(context, arguments).await,
        Command::Manual(command) => manual::run(command, Arguments::command()),
        Command::Doctor => doctor::run(context).await,
        Command::Ingest(Ingest::Traces(command)) => traces::ingest(context, command).await,
        Command::Ingest(Ingest::Enrich(command)) => enrich::ingest(context, command).await,
        Command::Ingest(Ingest::Coverage(arguments)) => test_coverage::ingest(context, arguments).await,
        Command::Mcp(arguments) => mcp::run(context, arguments).await,
        Command::Serve(arguments) => serve::run(context, arguments).await,
        Command::Inventory(command) => inventory::run(context, command).await,
        Command::Token(command) => tokens::run(context, command).await,
        Command::Editor(command) => editor::run(context, command).await,
        Command::Enrich(command) => enrich::run(context, command).await,
        Command::Traces(command) => traces::run(context, command).await,
        Command::Demo(command) => demo::run(context, command).await,
    }
}
