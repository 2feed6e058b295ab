//! Definitions, files and endpoints by their words.
//!
//! Invariant: what `impact` would take the query for comes first.

use std::sync::Arc;

use blastline_graph::words::count;
use blastline_graph::{Seed, System, View};
use blastline_impact::render::{Document, Style};
use blastline_model::NodeKind;
use blastline_model::graph::{About, NodeFlags};
use blastline_model::report::{Basis, Length, Node, Page};
use blastline_model::stored::StoredNode;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::corpus::{Query, Symbols};
use crate::rank::shown;
use crate::{Pages, Question, render};

const SHOWN_DOC_CHARS: usize = 80;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchSymbols {
    /// A target, or words of a name, path or doc comment. The last may be unfinished
    #[serde(alias = "q")]
    pub query: String,
    /// List only these kinds of node
    #[serde(default)]
    #[arg(long, value_delimiter = ',')]
    pub kinds: Vec<NodeKind>,
    /// List only what is in this file or folder
    #[arg(long)]
    pub path: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SearchResults {
    /// What the query names as a target comes first, then those with it as their name, then the highest scores.
    #[serde(flatten)]
    pub page: Page<Hit>,
    #[serde(default)]
    pub reading: Reading,
    pub basis: Basis,
}

/// How `impact` would read the query.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// It names one thing: a definition, an endpoint, a file or a folder.
    Target,
    /// It names several, of which one must be chosen.
    Ambiguous,
    /// It names nothing.
    #[default]
    Words,
}

/// What the query names as a target.
pub struct Meanings {
    pub reading: Reading,
    pub nodes: Vec<StoredNode>,
}

impl Meanings {
    /// A file stands for its definitions. A folder of several files is no node, and gives none.
    pub fn new(reading: Reading, seeds: Vec<Seed>) -> Self {
        let (files, others): (Vec<_>, Vec<_>) =
            seeds.into_iter().map(|seed| seed.node).partition(|node| node.kind == NodeKind::File);
        let nodes = match files.len() {
            0 => others,
            1 => files,
            _ => Vec::new(),
        };
        Self { reading, nodes }
    }
}

/// What a search looks in.
pub struct Searched<'a> {
    pub system: &'a System,
    pub repos: &'a [Arc<Symbols>],
    /// Whether to list the endpoints, topics and datastores that only traces show.
    pub with_traces: bool,
    pub meanings: Meanings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    #[serde(flatten)]
    pub node: Node,
    /// Whether the query names it as a target.
    #[serde(default)]
    pub named: bool,
    /// Its BM25 score.
    pub score: f64,
    /// The start of its doc comment.
    pub doc: Option<String>,
    /// A function's cyclomatic complexity.
    pub complexity: Option<u16>,
}

impl SearchSymbols {
    pub fn answer(&self, searched: &Searched<'_>, window: Length, pages: &impl Pages) -> SearchResults {
        let (typed, system) = (self.query.trim(), searched.system);
        let repos = Vec::from_iter(searched.repos.iter().map(|it| &**it));
        let named: FxHashSet<_> = searched.meanings.nodes.iter().map(|node| node.vertex).collect();
        let (mut found, undescribed) = (Vec::new(), About::default());
        for (symbols, scores) in repos.iter().zip(Symbols::scores(&repos, &Query::open_ended(typed))) {
            let all = symbols.nodes.iter().zip(&symbols.about).zip(scores);
            let matches = all.filter(|&((node, _), score)| score > 0.0 || named.contains(&node.vertex));
            found.extend(matches.map(|((node, about), score)| (node, about, score)));
        }
        if searched.with_traces {
            let words: Vec<_> = typed.to_lowercase().split_whitespace().map(str::to_owned).collect();
            let traced = system.endpoints.iter().filter(|(vertex, _)| vertex.repo().is_none());
            let matches = traced.filter(|(vertex, endpoint)| {
                let name = system.nodes[*vertex].name.to_lowercase();
                let is_own = !endpoint.is_placeholder && endpoint.method_of.is_none();
                named.contains(*vertex) || is_own && words.iter().all(|word| name.contains(word.as_str()))
            });
            found.extend(matches.map(|(vertex, _)| (&system.nodes[vertex], &undescribed, 0.0)));
        }
        found.retain(|(node, ..)| self.admits(node) && !system.aliases.contains_key(&node.vertex));
        found.sort_by_cached_key(|&(node, _, score)| {
            let has_name = node.name.eq_ignore_ascii_case(typed);
            let is_minor = node.flags.intersects(NodeFlags::TEST | NodeFlags::BRIDGE);
            // Positive numbers are in the order of their bits.
            (
                !named.contains(&node.vertex),
                !has_name,
                has_name && is_minor,
                node.name != typed,
                std::cmp::Reverse(score.to_bits()),
                is_minor,
            )
        });
        let view = View::new(system, Vec::new());
        let page = pages.page_of(found, |(node, About { doc, complexity }, score)| Hit {
            node: view.node(node),
            named: named.contains(&node.vertex),
            score: shown(score),
            doc: (!doc.is_empty()).then(|| doc.to_string()),
            complexity: (*complexity > 0).then_some(*complexity),
        });
        SearchResults { page, reading: searched.meanings.reading, basis: view.basis(window) }
    }

    /// Whether a node is of the kinds, and in the file or folder, that were asked for.
    fn admits(&self, node: &StoredNode) -> bool {
        let folder =
            self.path.as_deref().unwrap_or_default().trim_start_matches("./").trim_end_matches(['/', '.']);
        let rest = node.file.as_deref().and_then(|file| file.strip_prefix(folder));
        (self.kinds.is_empty() || self.kinds.contains(&node.kind))
            && (folder.is_empty() || rest.is_some_and(|it| it.is_empty() || it.starts_with('/')))
    }
}

impl Question for SearchSymbols {
    type Answer = SearchResults;
    const ROUTE: &str = "search";
    const LIMIT: u32 = 20;

    fn targets(&mut self) -> Vec<&mut String> {
        Vec::new()
    }

    fn render(SearchResults { page, basis, .. }: &SearchResults) -> Document {
        let mut document = Document::new(count(page.total, "result"));
        let rows = page.items.iter().map(|Hit { node, doc, .. }| {
            let sentence =
                doc.as_deref().unwrap_or_default().split_inclusive(". ").next().unwrap_or_default();
            let mut doc: String = sentence.chars().take(SHOWN_DOC_CHARS).collect();
            doc.push_str(if doc.len() < sentence.len() { "..." } else { "" });
            vec![render::name(node), node.kind.to_string(), render::place(node, basis), doc]
        });
        let columns =
            [("Name", Style::Code), ("Kind", Style::Words), ("Where", Style::Code), ("Doc", Style::Words)];
        document.table("", &columns, rows.collect());
        let hint = (page.total == 0)
            .then(|| "names, paths and doc comments are searched, but not bodies".to_owned());
        render::finish(document, hint.into_iter().chain(render::more(page)), basis)
    }
}
