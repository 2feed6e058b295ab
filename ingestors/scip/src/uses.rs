//! The second pass: what a document's references and relationships say.

use blastline_model::answers::{
    FileAnswers, Finding, Landing, NodeKey, SiteAnswer, Verdict, sites_at, sites_in,
};
use blastline_model::graph::{NodeFlags, NodeIndex, Outcome, Position, Site};
use blastline_model::{EdgeKind, NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};
use scip::types::SymbolRole;

use crate::Page;
use crate::definitions::{Defined, Definitions};
use crate::read::Occurrence;
use crate::symbol::is_local;

/// What one occurrence refers to.
enum Meaning {
    Node(Defined),
    Other(Verdict),
}

pub(crate) struct Uses<'a> {
    page: &'a Page<'a>,
    definitions: &'a Definitions,
    /// Where each of the document's local symbols is defined.
    locals: FxHashMap<&'a str, Position>,
    pub answers: FileAnswers,
    /// The findings whose ends are both in the graph, and the number of the others.
    pub found: (FxHashSet<(NodeIndex, EdgeKind, NodeIndex)>, u64),
}

impl<'a> Uses<'a> {
    pub fn read(page: &'a Page<'a>, definitions: &'a Definitions) -> Self {
        let locals = page.occurrences().filter(|(it, _)| it.is_definition() && is_local(&it.symbol));
        let locals = locals.map(|(it, position)| (it.symbol.as_str(), position)).collect();
        let outline = page.outlined.as_ref().map(|it| it.outline.clone());
        let answers = FileAnswers { digest: page.digest, outline, ..FileAnswers::default() };
        let mut uses = Self { page, definitions, locals, answers, found: Default::default() };

        let is_use = |it: &Occurrence| !it.is_definition() && !it.has(SymbolRole::ForwardDefinition);
        let references: Vec<_> = page.occurrences().filter(|(it, _)| is_use(it)).collect();
        let sites = page.file.map_or(&[][..], |file| sites_in(page.tree.graph, file));
        for group in references.chunk_by(|left, right| left.1 == right.1) {
            match sites_at(sites, group[0].1) {
                [] => group.iter().for_each(|&(occurrence, position)| uses.read_unseen(occurrence, position)),
                rows => uses.read_site(rows, group.iter().map(|(occurrence, _)| *occurrence)),
            }
        }
        uses.read_relationships();
        uses.read_exports();
        uses.answers.sort();
        uses
    }

    fn read_site(&mut self, rows: &[Site], occurrences: impl Iterator<Item = &'a Occurrence>) {
        let (mut keys, mut other) = (Vec::new(), Verdict::Unknown);
        for occurrence in occurrences {
            match self.meaning(&occurrence.symbol, rows) {
                Meaning::Node(node) => keys.push(node.key),
                Meaning::Other(verdict) => other = other.max(verdict),
            }
        }
        let verdict = if keys.is_empty() { other } else { Verdict::nodes(keys) };
        let is_news =
            rows[0].outcome != Outcome::External || !matches!(verdict, Verdict::Outside | Verdict::Local);
        if is_news && verdict != Verdict::Unknown {
            self.answers.sites.push(SiteAnswer {
                position: rows[0].position,
                lookup: rows[0].lookup,
                verdict,
            });
        }
    }

    /// `rows` are the resolver's guesses at the occurrence.
    fn meaning(&self, symbol: &str, rows: &[Site]) -> Meaning {
        let (page, tree) = (self.page, self.page.tree);
        let mut guesses = rows.iter().filter_map(|row| match row.outcome {
            Outcome::Resolved(node) => Some(node),
            _ => None,
        });
        if is_local(symbol) {
            return match page.file.zip(self.locals.get(symbol)) {
                // Without a site, only a nested definition is worth the look.
                Some((file, &at)) if rows.is_empty() && tree.locator.named_at(file, at).is_none() => {
                    Meaning::Other(Verdict::Local)
                }
                Some((file, &at)) => match tree.locator.land(file, at, page.text) {
                    Landing::Node(node) => Meaning::Node(Defined::parsed(tree, node)),
                    Landing::Local => Meaning::Other(Verdict::Local),
                    Landing::Unclear => Meaning::Other(Verdict::Unknown),
                },
                None => Meaning::Other(Verdict::Unknown),
            };
        }

        let candidates = self.definitions.nodes(symbol);
        if !candidates.is_empty() {
            let guessed = candidates.iter().find(|it| guesses.clone().any(|guess| it.node == Some(guess)));
            return guessed
                .copied()
                .or_else(|| self.only(candidates))
                .map_or(Meaning::Other(Verdict::Unknown), Meaning::Node);
        }
        if self.definitions.is_local(symbol) {
            return Meaning::Other(Verdict::Local);
        }
        // A symbol of the index's own package whose definition is missing says nothing against a guess.
        let Some(global) =
            page.symbols.global(symbol).filter(|it| !self.definitions.packages.contains(&it.package))
        else {
            return Meaning::Other(Verdict::Unknown);
        };
        // A package elsewhere in this repository is foreign to the index, but not to the graph.
        let in_package = |&node: &NodeIndex| {
            let path = tree.graph.node(node).file.map(|file| &tree.graph.file(file).path);
            path.zip(tree.packages.get(&global.package))
                .is_some_and(|(path, folder)| paths::inside(folder, path).is_some())
        };
        match guesses.find(in_package) {
            Some(guess) if global.path().contains(&tree.graph.node(guess).name.as_str()) => {
                Meaning::Node(Defined::parsed(tree, guess))
            }
            Some(_) => Meaning::Other(Verdict::Unknown),
            None => Meaning::Other(global.shared_name().map_or(Verdict::Outside, Verdict::Package)),
        }
    }

    /// The one candidate, or the one in this file.
    fn only(&self, candidates: &[Defined]) -> Option<Defined> {
        if let [only] = candidates {
            return Some(*only);
        }
        let mut here = candidates.iter().filter(|it| it.file == self.page.key);
        here.next().filter(|_| here.next().is_none()).copied()
    }

    /// A reference where syntax saw no site, which is every reference of a file that is not parsed.
    fn read_unseen(&mut self, occurrence: &Occurrence, position: Position) {
        let (page, tree) = (self.page, self.page.tree);
        let (word, rest) = (page.text.word(position), page.text.around(position).1);
        let (source, source_node) = match (page.file, &page.outlined) {
            // At the top of a file stand its imports and exports, which are not uses.
            (Some(file), _) => match tree.locator.enclosing(file, position) {
                Some(node) if tree.locator.named_at(file, position).is_none() => {
                    (NodeKey::of(&tree.graph.node(node).id), Some(node))
                }
                _ => return,
            },
            (None, outlined) => {
                let node = outlined.as_ref().and_then(|it| it.enclosing(occurrence.range));
                (node.map_or(page.key, |node| page.key_of(node)), None)
            }
        };
        let is_called = page.text.is_called(position);

        let (kind, target, target_node) = match self.meaning(&occurrence.symbol, &[]) {
            // rust-analyzer marks an overloaded operator, and the spaces around it.
            _ if rest.starts_with(char::is_whitespace) => return,
            Meaning::Node(target) if target.key == source => return,
            Meaning::Node(target) if is_called || (word.is_empty() && target.kind.is_callable()) => {
                (EdgeKind::Calls, Verdict::nodes([target.key]), target.node)
            }
            Meaning::Node(target) if source == page.key => {
                (EdgeKind::Imports, Verdict::nodes([target.file]), None)
            }
            Meaning::Node(target) => (EdgeKind::References, Verdict::nodes([target.key]), target.node),
            Meaning::Other(target @ Verdict::Package(_)) if page.file.is_none() && source != page.key => {
                (if is_called { EdgeKind::Calls } else { EdgeKind::References }, target, None)
            }
            Meaning::Other(_) => return,
        };
        self.add(Finding { position, source, kind, target, shape: None }, source_node.zip(target_node));
    }

    fn read_relationships(&mut self) {
        let page = self.page;
        let declared = page.document.symbols.iter().flat_map(|symbol| {
            let bases = symbol.relationships.iter().filter(|it| it.is_implementation);
            bases.map(|base| (symbol.symbol.clone(), base.symbol.clone()))
        });
        for (source, target) in declared.chain(self.rust_implementations()) {
            let (Meaning::Node(source), Meaning::Node(target)) =
                (self.meaning(&source, &[]), self.meaning(&target, &[]))
            else {
                continue;
            };
            let kind = match (source.kind, target.kind) {
                _ if source.key == target.key => continue,
                (NodeKind::Method | NodeKind::Function | NodeKind::Field, NodeKind::Method) => {
                    EdgeKind::Overrides
                }
                (NodeKind::Interface, NodeKind::Interface) => continue,
                (concrete, NodeKind::Interface | NodeKind::Type) if concrete.is_type() => {
                    EdgeKind::Implements
                }
                (subtype, base) if subtype.is_type() && base.is_type() => EdgeKind::Extends,
                _ => continue,
            };
            let ends = source.node.zip(target.node);
            let shape = ends.map(|(source, target)| page.tree.table.shape(page.tree.graph, source, target));
            let target = Verdict::nodes([target.key]);
            self.add(
                Finding { position: Position::default(), source: source.key, kind, target, shape },
                ends,
            );
        }
    }

    /// rust-analyzer writes no relationships, but a method's symbol names its block's type and trait,
    /// and the block's header, just above, refers to both.
    fn rust_implementations(&self) -> Vec<(String, String)> {
        let mut pairs = Vec::new();
        let mut latest_types: FxHashMap<String, &str> = FxHashMap::default();
        for occurrence in &self.page.document.occurrences {
            let Some(global) = self.page.symbols.global(&occurrence.symbol) else { continue };
            if occurrence.symbol.ends_with('#') && global.implemented().is_none() {
                latest_types.insert(global.last().name.clone(), &occurrence.symbol);
            } else if occurrence.is_definition()
                && let Some((subject, Some(base))) = global.implemented()
                && let Some(&base) = latest_types.get(base)
            {
                pairs.push((occurrence.symbol.clone(), format!("{base}{}().", global.last().name)));
                pairs.extend(latest_types.get(subject).map(|&subject| (subject.to_owned(), base.to_owned())));
            }
        }
        pairs
    }

    fn read_exports(&mut self) {
        let page = self.page;
        for occurrence in page.document.occurrences.iter().filter(|it| it.is_definition()) {
            let Some(symbol) = page.symbols.global(&occurrence.symbol).and_then(|it| it.shared_name()) else {
                continue;
            };
            let is_test = |it: &Defined| {
                it.node.is_some_and(|node| page.tree.graph.node(node).flags.contains(NodeFlags::TEST))
            };
            let own = self
                .definitions
                .nodes(&occurrence.symbol)
                .iter()
                .filter(|it| it.file == page.key && !is_test(it));
            self.answers.exports.extend(own.map(|it| (it.key, symbol.clone())));
        }
        self.answers.exports.sort_unstable();
        self.answers.exports.dedup();
    }

    fn add(&mut self, finding: Finding, ends: Option<(NodeIndex, NodeIndex)>) {
        match ends {
            Some((source, target)) => _ = self.found.0.insert((source, finding.kind, target)),
            None => self.found.1 += 1,
        }
        self.answers.findings.push(finding);
    }
}
