//! coverage.py's data file and JSON report, in which a *context* says which test ran a line.
//!
//! ```text
//! tests/test_cart.py::test_total[0]|run     from pytest-cov; also `|setup` and `|teardown`
//! tests.test_cart.test_total                from `dynamic_context = test_function`
//! linux|tests.test_cart.test_total          either, after a context of the whole run
//! ```

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use blastline_model::testing::CoveredLines;
use futures_util::TryStreamExt;
use serde::Deserialize;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use crate::Error;

pub(crate) const REMEDY: &str = "record it with `pytest --cov --cov-context=test` or with `dynamic_context = \
    test_function`, and give `coverage json` the option --show-contexts";

pub(crate) async fn from_data(path: &Path) -> Result<CoveredLines, Error> {
    let options = SqliteConnectOptions::new().filename(path).read_only(true).immutable(true);
    let mut data = options.row_buffer_size(4096).disable_statement_logging().connect().await?;
    let mut report = CoveredLines::new();

    let lines = "SELECT f.path, c.context, b.numbits FROM line_bits b \
        JOIN file f ON f.id = b.file_id JOIN context c ON c.id = b.context_id";
    let rows = sqlx::query_as::<_, (String, String, Vec<u8>)>(lines).fetch(&mut data);
    rows.try_for_each(|(file, context, bits)| {
        let is_set = |line: &u32| bits[*line as usize / 8] >> (line % 8) & 1 == 1;
        add(&mut report, &file, &context, (0..(bits.len() as u32).saturating_mul(8)).filter(is_set));
        std::future::ready(Ok(()))
    })
    .await?;

    // With `branch`, it keeps the steps between lines in their place. One out of a function ends below zero.
    let steps = "SELECT f.path, c.context, group_concat(DISTINCT a.tono) FROM arc a \
        JOIN file f ON f.id = a.file_id JOIN context c ON c.id = a.context_id \
        WHERE a.tono > 0 GROUP BY a.file_id, a.context_id";
    let rows = sqlx::query_as::<_, (String, String, String)>(steps).fetch(&mut data);
    rows.try_for_each(|(file, context, lines)| {
        add(&mut report, &file, &context, lines.split(',').filter_map(|it| it.parse().ok()));
        std::future::ready(Ok(()))
    })
    .await?;
    data.close().await?;
    Ok(report)
}

pub(crate) fn from_json(text: impl BufRead) -> Result<CoveredLines, Error> {
    #[derive(Deserialize)]
    struct Report {
        files: BTreeMap<String, File>,
    }
    #[derive(Deserialize)]
    struct File {
        executed_lines: Vec<u32>,
        contexts: Option<BTreeMap<u32, Vec<String>>>,
    }

    let mut report = CoveredLines::new();
    for (path, file) in serde_json::from_reader::<_, Report>(text)?.files {
        let Some(contexts) = file.contexts else {
            add(&mut report, &path, "", file.executed_lines);
            continue;
        };
        for (line, contexts) in contexts {
            contexts.iter().for_each(|context| add(&mut report, &path, context, [line]));
        }
    }
    Ok(report)
}

fn add(report: &mut CoveredLines, file: &str, context: &str, lines: impl IntoIterator<Item = u32>) {
    let set_up = context.strip_suffix("|setup").or(context.strip_suffix("|teardown"));
    let name = set_up.or(context.strip_suffix("|run")).unwrap_or(context);
    // A parameter may hold a bar too.
    let name = name.split_once('|').filter(|(start, _)| !start.contains("::")).map_or(name, |it| it.1);
    let executed = report.entry(file.to_owned()).or_default().entry(name.to_owned()).or_default();
    if set_up.is_some() { executed.set_up.extend(lines) } else { executed.lines.extend(lines) }
}
