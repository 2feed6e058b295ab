//! The commands that sharpen the graph with a language server or a SCIP index.

use anyhow::Result;
use blastline_engine::Engine;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

#[derive(clap::Subcommand)]
pub enum Ingest {}

/// The options that `index` gains.
#[derive(clap::Args)]
pub struct IndexArguments {}

pub async fn run(_context: &Context, command: Command) -> Result<()> {
    match command {}
}

pub async fn ingest(_context: &Context, command: Ingest) -> Result<()> {
    match command {}
}

/// Runs once `index` has published `repo`, whose files are at the engine's root.
pub async fn after_index(
    _context: &Context,
    _engine: &Engine,
    _repo: &str,
    _arguments: IndexArguments,
) -> Result<()> {
    Ok(())
}
