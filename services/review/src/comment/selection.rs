//! The tests to run.
//!
//! Invariant: a command is shown whole or not at all, since a part of one would run the wrong tests.

use blastline_graph::words::{count, number};
use blastline_selection::Selection;

use super::Page;
use crate::markup::{block, code, link, prose};

/// Commands may take this many bytes for each row that a list may have.
const BYTES_A_ROW: usize = 160;
/// More than this is folded.
const UNFOLDED_BYTES: usize = 300;

impl Page<'_> {
    pub(super) fn tests(&mut self, selection: &Selection) {
        if selection.files.is_empty() {
            return;
        }
        let widened = selection.tests.iter().filter(|test| test.widening.is_some()).count();
        let (selected, files) = (number(selection.tests.len() as u64), count(selection.files.len(), "file"));
        let mut verdict = format!("{selected} of {}, in {files}.", count(selection.suite, "test"));
        if widened > 0 {
            verdict.push_str(&format!(
                " That includes {} with no known path from the change, just in case.",
                number(widened as u64)
            ));
        }
        let elsewhere = selection.files.iter().filter(|file| file.repo != self.report.repo).count();
        if elsewhere > 0 {
            verdict.push_str(&format!(
                " The commands leave out {} in other repositories.",
                count(elsewhere, "file")
            ));
        }
        self.blocks.extend(["#### Tests to run".to_owned(), verdict]);

        let runs = selection.runs.iter().filter(|run| run.repo == self.report.repo);
        let mut room = self.length * BYTES_A_ROW;
        let fits = |command: &String| room.checked_sub(command.len()).map(|left| room = left).is_some();
        let (shown, left): (Vec<_>, Vec<_>) = runs.map(|run| run.shell_line("")).partition(fits);
        match block("sh", &shown) {
            _ if shown.is_empty() => {}
            commands if commands.len() <= UNFOLDED_BYTES => self.blocks.push(commands),
            commands => self.fold(&format!("Commands ({})", shown.len()), commands),
        }
        if !left.is_empty() {
            let (missing, command) = (count(left.len(), "test command"), self.command("tests --commands"));
            self.blocks.push(format!("There is no room here for {missing}; {command} prints them all."));
        }
    }

    pub(super) fn test_details(&mut self, selection: &Selection) {
        self.table(
            ("Tests", "test"),
            &["Test", "Why it runs without a known path"],
            &selection.tests,
            |page, test| {
                let url = page.sources.any(page.report, Some(&test.repo), &test.file, Some(test.line));
                let widening = test.widening.and_then(|at| selection.widenings.get(at as usize));
                let name = format!("{}<br>{}", link(code(&test.title()), url), code(&test.file));
                vec![name, widening.map(|it| prose(&it.reason)).unwrap_or_default()]
            },
        );
    }
}
