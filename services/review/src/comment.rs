//! The comment: the verdict and what to do about it, the gravest findings, and all else folded.
//!
//! Invariant: it fits GitHub's limit whatever the change's size, and names all that it leaves out.
//! Every name, line and link has a bound, so only lists need to shrink.

mod details;
mod findings;
mod graph;
mod radius;
mod selection;
mod summary;

use blastline_change::ChangeReport;
use blastline_graph::words::{count, list, number};
use blastline_impact::render::figures;
use blastline_model::report::Node;
use blastline_selection::Selection;

use self::radius::Radius;
use crate::forge::Marker;
use crate::markup::{code, link, prose, row};
use crate::{Review, Sources};

/// GitHub counts characters, which are never more than bytes. GitLab allows more.
pub const MAX_COMMENT_BYTES: usize = 65_536;
/// How long a list may be, in the order in which lengths are tried.
const LENGTHS: [usize; 5] = [25, 12, 5, 2, 0];
/// Lists shrink to keep a comment within this, but not below [`SHORTEST_USEFUL`] unless they must.
const READABLE_BYTES: usize = 16_384;
const SHORTEST_USEFUL: usize = 2;

impl Review {
    /// Markdown that ends in the marker.
    pub fn comment(&self, marker: &Marker) -> String {
        let (radius, marker) = (Radius::new(&self.report.impact), marker.line());
        let mut comment = String::new();
        for length in LENGTHS {
            let (report, sources) = (&self.report, &self.sources);
            let page = Page { report, sources, radius: &radius, length, blocks: Vec::new(), cut: Vec::new() };
            comment = format!("{}\n\n{marker}\n", page.write(&self.tests));
            if comment.len() <= if length > SHORTEST_USEFUL { READABLE_BYTES } else { MAX_COMMENT_BYTES } {
                break;
            }
        }
        comment
    }
}

struct Page<'a> {
    report: &'a ChangeReport,
    sources: &'a Sources,
    radius: &'a Radius<'a>,
    length: usize,
    /// Paragraphs, tables and the like, which blank lines will part.
    blocks: Vec<String>,
    /// What did not fit, such as `4,900 changed files`.
    cut: Vec<String>,
}

impl Page<'_> {
    fn write(mut self, tests: &Selection) -> String {
        self.blocks.push(self.summary());
        self.findings();
        self.tests(tests);
        if let Some(graph) = graph::draw(self.radius, &self.report.findings) {
            self.fold("How the change spreads", graph);
        }
        let unfolded = self.blocks.len();
        self.history();
        self.details(tests);
        self.omissions();
        let details = self.blocks.split_off(unfolded).join("\n\n");
        self.fold("Details: endpoints, gaps, code, tests, owners and rules", details);
        self.footer();
        self.blocks.join("\n\n")
    }

    fn omissions(&mut self) {
        if !self.cut.is_empty() {
            let (cut, command) = (list(&self.cut, usize::MAX - 1), self.command("impact --all"));
            self.blocks.push(format!(
                "To keep this comment short, it leaves out {cut}. {command} lists everything."
            ));
        }
    }

    fn footer(&mut self) {
        let commits = match (&self.report.base, &self.report.head) {
            (Some(base), Some(head)) => format!("{} against {}; ", code(short(head)), code(short(base))),
            _ => String::new(),
        };
        self.blocks
            .push(format!("<sub>{commits}{}</sub>", prose(&figures::basis(&self.report.impact.basis))));
    }

    /// How to ask about this change at a terminal.
    fn command(&self, verb: &str) -> String {
        let (base, head) = (self.report.base.as_deref(), self.report.head.as_deref());
        let range = [base, head].into_iter().flatten().map(short).collect::<Vec<_>>().join("...");
        code(&format!("blastline {verb}{}{range}", if range.is_empty() { "" } else { " --diff " }))
    }

    /// As many items as a list may have. The rest are counted as cut.
    fn fit<'b, T>(&mut self, items: &'b [T], noun: &str) -> &'b [T] {
        let (shown, rest) = items.split_at(items.len().min(self.length));
        if !rest.is_empty() {
            self.cut.push(count(rest.len(), noun));
        }
        shown
    }

    /// `title` must hold no name: Markdown is not read there.
    fn fold(&mut self, title: &str, content: String) {
        self.blocks.push(format!("<details><summary>{title}</summary>\n\n{content}\n\n</details>"));
    }

    /// A folded table, without the columns that are empty in every row.
    fn table<T>(
        &mut self,
        (title, noun): (&str, &str),
        columns: &[&str],
        items: &[T],
        cells: impl Fn(&Self, &T) -> Vec<String>,
    ) {
        let rows: Vec<_> = self.fit(items, noun).iter().map(|item| cells(self, item)).collect();
        if rows.is_empty() {
            return;
        }
        let used: Vec<_> =
            (0..columns.len()).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
        let line = |cell: &dyn Fn(usize) -> String| row(&used.iter().map(|&at| cell(at)).collect::<Vec<_>>());
        let mut lines = vec![line(&|at| columns[at].to_owned()), line(&|_| ":--".to_owned())];
        lines.extend(rows.iter().map(|cells| line(&|at| cells[at].clone())));
        let part = if rows.len() < items.len() { format!("{} of ", rows.len()) } else { String::new() };
        self.fold(&format!("{title} ({part}{})", number(items.len() as u64)), lines.join("\n"));
    }

    /// A node's name, as a link to its line.
    fn name(&self, node: &Node) -> String {
        link(code(&node.name), self.url(node))
    }

    fn url(&self, node: &Node) -> Option<String> {
        let file = node.file.as_ref()?;
        match self.radius.is_removed(node) {
            true => self.sources.own(self.report, file, node.line, true),
            false => self.sources.any(self.report, node.repo.as_deref(), file, node.line),
        }
    }

    /// `path:LINE` as a link, after the repository's name if it is another.
    fn place(&self, repo: Option<&str>, file: &str, line: Option<u32>) -> String {
        let other = repo.filter(|&repo| repo != self.report.repo).map(|repo| format!("{repo}:"));
        let text = format!("{}{}", other.unwrap_or_default(), at_line(file, line));
        link(code(&text), self.sources.any(self.report, repo, file, line))
    }

    /// A link to a sample trace, or else its id to search for.
    fn trace(&self, ids: &[String]) -> Option<String> {
        let id = ids.first()?;
        Some(match self.sources.configured.trace_url(id) {
            url @ Some(_) => link("trace".to_owned(), url),
            None => format!("trace {}", code(id)),
        })
    }
}

fn at_line(file: &str, line: Option<u32>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}

fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// `a`, `b` and 3 more.
fn names(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    list(names.into_iter().map(|name| code(name.as_ref())), most)
}
