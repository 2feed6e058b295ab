//! Reads reports of which lines each test ran: LCOV, and coverage.py's data file or JSON.
//!
//! Invariant: a report is read whole or not at all. Half of one would say that tests ran less than they did.

mod contexts;
mod lcov;
mod places;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use blastline_model::testing::CoveredLines;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use places::{Hints, Placement};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is not LCOV, nor coverage.py's data file or JSON report")]
    UnknownFormat,
    #[error("line {line}: {reason}")]
    Lcov { line: usize, reason: String },
    #[error("it is not coverage.py's JSON report: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is not a sound data file of coverage.py 5 or later: {0}")]
    Data(#[from] sqlx::Error),
    #[error("it names no test; {0}")]
    NoTests(&'static str),
    #[error("none of its files is in this repository; the first is `{0}`")]
    OtherTree(String),
    #[error("its files fit both `{0}` and `{1}`; say which with --folder")]
    WhichFolder(String, String),
}

/// Reads a report, in whichever format it is. `test` names the test of a report that names none.
pub async fn read(path: &Path, test: Option<&str>) -> Result<CoveredLines, Error> {
    let mut file = BufReader::new(File::open(path)?);
    let is_database = file.fill_buf()?.starts_with(b"SQLite format 3\0");
    let (mut report, remedy) =
        if is_database { (contexts::from_data(path).await?, contexts::REMEDY) } else { read_text(file)? };
    let names_tests = report.values().flat_map(|tests| tests.keys()).any(|name| !name.is_empty());
    match test {
        _ if names_tests => {}
        None => return Err(Error::NoTests(remedy)),
        Some(test) => {
            for tests in report.values_mut() {
                let unnamed = tests.remove("");
                tests.extend(unnamed.map(|executed| (test.to_owned(), executed)));
            }
        }
    }
    Ok(report)
}

/// The report, and what to do if it names no test.
fn read_text(bytes: impl Read) -> Result<(CoveredLines, &'static str), Error> {
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
    match text.fill_buf()?.trim_ascii_start() {
        [] => Err(Error::Empty),
        [b'{', ..] => Ok((contexts::from_json(text)?, contexts::REMEDY)),
        _ => Ok((lcov::read(text)?, lcov::REMEDY)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_text_panics_or_gives_a_record_that_was_not_ended(
            text in r"((TN:|SF:|DA:|FN:|FNDA:|FNL:|FNA:|end_of_record|é|\{)?[0-9a,.-]{0,12}\r?\n?){0,12}"
        ) {
            if let Ok((report, _)) = super::read_text(text.as_bytes()) {
                prop_assert!(report.len() <= text.matches("end_of_record").count());
            }
        }
    }
}
