//! `blastline ingest coverage`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use blastline_engine::find_root;
use blastline_engine::test_coverage::{CoverageFiles, CoverageReading, ForgottenCoverage, StoredCoverage};
use blastline_graph::words::{count, list, number, printable};
use serde::Serialize;

use crate::context::{Context, working_folder};
use crate::remote::segment;
use crate::upload::Workbench;

#[derive(clap::Args)]
pub struct Arguments {
    /// LCOV with a `TN:` for each test, or coverage.py's data file or JSON with contexts
    #[arg(value_name = "FILE", required_unless_present = "forget")]
    reports: Vec<PathBuf>,
    /// The test, class or test file that a report which names none is of
    #[arg(long, value_name = "NAME")]
    test: Option<String>,
    /// The folder that the reports were made in, from the repository's root [default: the one that fits]
    #[arg(long, value_name = "DIR")]
    folder: Option<String>,
    /// Drop all the repository's coverage, and read nothing
    #[arg(long, conflicts_with_all = ["reports", "test", "folder"])]
    forget: bool,
}

#[derive(Serialize)]
struct Imported {
    #[serde(flatten)]
    reading: CoverageReading,
    #[serde(flatten)]
    stored: StoredCoverage,
}

pub async fn ingest(context: &Context, arguments: Arguments) -> Result<()> {
    let Arguments { reports, test, folder, forget } = arguments;
    let bench = Workbench::open(context, context.settings(&find_root(&working_folder()?))).await?;
    let (importer, repo) = (bench.engine.test_coverage(), bench.engine.indexer().repo_name().await?);
    let (remote, route) = (context.remote()?, format!("repos/{}/test-coverage", segment(&repo)));
    if forget {
        let outcome: ForgottenCoverage = match remote {
            Some(remote) => remote.delete(&route, false)?,
            None => importer.forget(&repo).await?,
        };
        return context.print(&outcome, |it| match it.forgotten {
            true => format!("forgot the coverage of {repo}"),
            false => format!("{repo} has no coverage"),
        });
    }
    let (coverage, reading) = importer.read(&CoverageFiles { reports, test, folder }).await?;
    let stored = match remote {
        Some(remote) => remote.post(&route, &coverage)?,
        None => importer.keep(&reading.repo, coverage).await?,
    };
    context.print(&Imported { reading, stored }, describe)
}

fn describe(Imported { reading, stored }: &Imported) -> String {
    let (tests, functions) = (number(reading.tests as u64), count(reading.functions, "function"));
    let mut text = format!("{}: {tests} of {} ran {functions}", reading.repo, count(reading.suite, "test"));
    if stored.stored_tests > reading.tests {
        _ = write!(text, "; kept the earlier coverage of {} more", stored.stored_tests - reading.tests);
    }
    let skipped: [(Vec<_>, _, _); 3] = [
        (reading.unknown_tests.iter().collect(), "name", "of no known test"),
        (reading.changed.iter().collect(), "file", "edited since the report was written"),
        (reading.absent.iter().collect(), "file", "absent from the tree, or left out of the graph"),
    ];
    for (items, noun, why) in skipped.iter().filter(|it| !it.0.is_empty()) {
        let names = list(items.iter().map(|it| printable(it)), 5);
        _ = write!(text, "\nskipped {} {why}: {names}", count(items.len(), noun));
    }
    text
}
