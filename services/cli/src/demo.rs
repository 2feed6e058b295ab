//! `blastline demo`.

use anyhow::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(_context: &Context, command: Command) -> Result<()> {
    match command {}
}
