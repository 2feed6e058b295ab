//! A selection, for people.

use blastline_graph::words::{count, list, number};
use blastline_impact::render::{Document, Style};

use crate::{Extent, SelectedTest, Selection, TestProvenance};

const MAX_ROWS: usize = 15;
const MAX_COMMAND_CHARS: usize = 160;

/// With `why`, every test is listed with its path. `folder` is where the reader's shell stands.
pub fn render(selection: &Selection, folder: &str, why: bool) -> Document {
    let mut document = Document::new(verdict(selection));
    let most = if why { usize::MAX } else { MAX_ROWS };
    if why {
        let rows = selection.tests.iter().map(|test| {
            let doubt = test.widening.and_then(|at| selection.widenings.get(at as usize));
            let doubt = doubt.map(|it| it.kind.to_string()).unwrap_or_default();
            vec![format!("{}:{}", test.file, test.line), test.title(), doubt, chain(test)]
        });
        let columns =
            [("Where", Style::Code), ("Test", Style::Code), ("Widened", Style::Words), ("Why", Style::Code)];
        document.table("", &columns, rows.collect());
    }
    let files = selection.files.iter().filter(|it| !why || it.extent == Extent::Unlisted).map(|file| {
        let tests: Vec<_> =
            selection.tests.iter().filter(|it| it.file == file.path && it.repo == file.repo).collect();
        let what = match file.extent {
            Extent::Whole if tests.len() > 3 => format!("all {}", count(tests.len(), "test")),
            Extent::Listed | Extent::Whole => list(tests.iter().map(|it| it.title()), 2),
            Extent::Unlisted => "the whole file".to_owned(),
        };
        vec![file.path.clone(), what]
    });
    let mut rows: Vec<_> = files.take(most).collect();
    if selection.files.len() > most {
        rows.push(vec![format!(
            "and {}; --why lists every test",
            count(selection.files.len() - most, "more file")
        )]);
    }
    document.table("", &[("File", Style::Code), ("Tests", Style::Words)], rows);

    let widenings = selection.widenings.iter().take(most).map(|it| {
        let place =
            it.file.as_ref().zip(it.line).map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
        vec![format!("+{}", number(it.tests.into())), format!("{}{place}", it.reason)]
    });
    document.table(
        "widened, because",
        &[("Tests", Style::Figure), ("Reason", Style::Words)],
        widenings.collect(),
    );

    let commands = selection.runs.iter().map(|run| {
        let line = run.shell_line(folder);
        let is_short = line.chars().count() <= MAX_COMMAND_CHARS;
        vec![if is_short { line } else { format!("# {} with a long list: use --commands", run.runner) }]
    });
    document.table("run", &[("Command", Style::Code)], commands.collect());
    document.notes("not known", selection.gaps.iter().map(|gap| gap.reason.clone()));
    document
}

/// One line that says how much is selected.
pub fn verdict(selection: &Selection) -> String {
    let what = match &selection.changed[..] {
        [only] => format!("`{}`", only.name),
        _ => "this change".to_owned(),
    };
    let (selected, suite) = (selection.tests.len(), count(selection.suite, "test"));
    if selection.files.is_empty() {
        return match selection.changed.is_empty() && selection.gaps.is_empty() {
            true => "no code changed, so there is no test to run".to_owned(),
            false => format!("none of {suite} is known to reach {what}: nothing will check it"),
        };
    }
    let (tests, files) = (number(selected as u64), count(selection.files.len(), "file"));
    let verdict = format!("run {tests} of {suite}, in {files}, for {what}");
    let widened = selection.tests.iter().filter(|it| it.widening.is_some()).count();
    let covered = selection.tests.iter().filter(|it| it.provenance == TestProvenance::Coverage).count();
    let [by_coverage, by_edges, in_case] =
        [covered, selected - covered - widened, widened].map(|it| number(it as u64));
    match (covered, widened) {
        (0, 0) => verdict,
        (0, _) => format!("{verdict}: {by_edges} by known edges, {in_case} in case"),
        _ => format!("{verdict}: {by_coverage} by coverage, {by_edges} by known edges, {in_case} in case"),
    }
}

/// `charge <- checkout <- test_pays`.
fn chain(test: &SelectedTest) -> String {
    let names = test.path.iter().map(|id| id.split("::").nth(1).or(id.split(':').nth(1)).unwrap_or(id));
    names.collect::<Vec<_>>().join(" <- ")
}
