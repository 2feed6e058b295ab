//! The commands that take traces in and age them out.

use anyhow::Result;
use blastline_engine::Engine;

use crate::context::Context;
use crate::serve::Server;

#[derive(clap::Subcommand)]
pub enum Command {}

#[derive(clap::Subcommand)]
pub enum Ingest {}

#[derive(clap::Args)]
pub struct ServeArguments {}

pub async fn run(_context: &Context, command: Command) -> Result<()> {
    match command {}
}

pub async fn ingest(_context: &Context, command: Ingest) -> Result<()> {
    match command {}
}

/// Binds the receivers and adds their tasks to the server.
pub async fn serve(_engine: &Engine, _arguments: ServeArguments, _server: &mut Server) -> Result<()> {
    Ok(())
}
