//! LCOV's trace files.
//!
//! ```text
//! TN:test_total        the test, for every record up to the next `TN`
//! SF:src/cart.js
//! FN:3,total           a function's line; since LCOV 2.2, `FNL:0,3`
//! FNDA:1,total         its calls; since LCOV 2.2, `FNA:0,1,total`
//! DA:4,1               a line, and how often it ran
//! end_of_record
//! ```

use std::collections::HashMap;
use std::io::BufRead;

use blastline_model::testing::{CoveredLines, Executed};

use crate::Error;

pub(crate) const REMEDY: &str = "put `TN:NAME` before each test's records, or give --test NAME";

/// What is known of one file, before its `end_of_record`.
#[derive(Default)]
struct Record {
    path: String,
    lines: Vec<u32>,
    /// The lines of functions, by their names or numbers. Anonymous ones may share a name.
    declared: HashMap<String, Vec<u32>>,
    called: Vec<String>,
}

#[derive(Default)]
struct Reader {
    report: CoveredLines,
    test: String,
    record: Option<Record>,
}

pub(crate) fn read(text: impl BufRead) -> Result<CoveredLines, Error> {
    let (mut reader, mut line, mut has_begun) = (Reader::default(), 0, false);
    for bytes in text.split(b'\n') {
        line += 1;
        let bytes = bytes?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        if !has_begun && !text.starts_with("TN:") && !text.starts_with("SF:") {
            return Err(Error::UnknownFormat);
        }
        has_begun = true;
        reader.take(text).map_err(|reason| Error::Lcov { line, reason })?;
    }
    match reader.record {
        Some(open) => {
            Err(Error::Lcov { line, reason: format!("it ends in the middle of the record of {}", open.path) })
        }
        None => Ok(reader.report),
    }
}

impl Reader {
    fn take(&mut self, text: &str) -> Result<(), String> {
        let (key, value) = text.split_once(':').unwrap_or((text, ""));
        let (first, rest) = value.split_once(',').unwrap_or((value, ""));
        let (second, third) = rest.split_once(',').unwrap_or((rest, ""));
        match (key, &mut self.record) {
            ("TN" | "SF", Some(open)) => return Err(format!("the record of {} has no end", open.path)),
            ("TN", None) => value.trim().clone_into(&mut self.test),
            ("SF", None) => self.record = Some(Record { path: value.trim().to_owned(), ..Record::default() }),
            ("end_of_record", Some(_)) => self.end_record(),
            ("DA", Some(open)) => {
                let line = number(first)?;
                open.lines.extend(has_run(second)?.then_some(line));
            }
            ("FN", Some(open)) => {
                // Since LCOV 2 its last line may stand before the name.
                let name = if number(second).is_ok() && !third.is_empty() { third } else { rest };
                open.declared.entry(name.to_owned()).or_default().push(number(first)?);
            }
            ("FNL", Some(open)) => open.declared.entry(first.to_owned()).or_default().push(number(second)?),
            ("FNDA", Some(open)) => open.called.extend(has_run(first)?.then(|| rest.to_owned())),
            ("FNA", Some(open)) => open.called.extend(has_run(second)?.then(|| first.to_owned())),
            // Branches, totals, and whatever a later version adds.
            (_, Some(_)) if text.contains(':') && key.bytes().all(|it| it.is_ascii_uppercase()) => {}
            (_, Some(_)) => return Err(format!("`{}` is not LCOV", excerpt(text))),
            (_, None) => return Err(format!("expected `TN:` or `SF:`, and found `{}`", excerpt(text))),
        }
        Ok(())
    }

    fn end_record(&mut self) {
        let Some(Record { path, lines, mut declared, called }) = self.record.take() else { return };
        let Executed { lines: all, functions, .. } =
            self.report.entry(path).or_default().entry(self.test.clone()).or_default();
        all.extend(lines);
        functions.extend(called.iter().filter_map(|name| declared.remove(name)).flatten());
    }
}

fn number(text: &str) -> Result<u32, String> {
    text.trim().parse().map_err(|_| format!("`{}` is not a line's number", excerpt(text)))
}

/// A count may be too large for an integer, or have overflowed below zero.
fn has_run(count: &str) -> Result<bool, String> {
    let parsed = count.trim().parse::<f64>().map_err(|_| format!("`{}` is not a count", excerpt(count)));
    Ok(parsed? != 0.0)
}

fn excerpt(text: &str) -> String {
    text.chars().take(40).flat_map(char::escape_debug).collect()
}
