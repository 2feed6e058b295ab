//! Lays stored answers over the resolver's graph.

use rustc_hash::{FxHashMap, FxHashSet};

use super::judge::{agrees, overrules};
use super::table::constructed_by;
use super::{Digest, FileAnswers, Finding, NodeKey, NodeTable, Producer, Symbol, Verdict, outline, sites_in};
use crate::graph::{
    CodeGraph, EdgeFlags, Extent, FileIndex, Node, NodeFlags, NodeIndex, Outcome, Position, Relation, Site,
    UnitIndex,
};
use crate::{EdgeKind, Key, NodeKind, Port, Provenance};

type Place = (FileIndex, Position);

/// Applies those of `answers`, each with its producer and path, that still hold. `digest_of` gives a
/// file's present digest, or `None` when it is gone.
pub fn apply(
    graph: &mut CodeGraph,
    mut answers: Vec<(Producer, String, FileAnswers)>,
    digest_of: impl Fn(&str) -> Option<Digest>,
) {
    if answers.is_empty() {
        return;
    }
    answers.sort_by(|left, right| (left.0, &left.1).cmp(&(right.0, &right.1)));

    let parsed = graph.files.len();
    let (mut current, mut changed_outlines) = (Vec::new(), Vec::new());
    for (producer, path, answers) in answers {
        let Some(digest) = digest_of(&path) else { continue };
        let file = graph.files[..parsed].binary_search_by(|file| file.path.cmp(&path)).map(FileIndex::new);
        match (file, &answers.outline, digest == answers.digest) {
            (Ok(file), None, true) => current.push((producer, file, answers)),
            (Err(_), Some(it), true) => current.push((producer, outline::add(graph, &path, it), answers)),
            (Err(_), Some(it), false) => changed_outlines.push(outline::add_changed(graph, &path, it)),
            _ => {}
        }
    }

    let mut table = NodeTable::new(graph);
    for (node, keys) in changed_outlines {
        keys.into_iter().for_each(|key| table.alias(key, node));
    }
    for (_, file, answers) in &mut current {
        table.retain_holding(graph, sites_in(graph, *file), answers);
    }
    let stand_ins = stand_ins(graph);
    let mut overlay = Overlay { graph, table, stand_ins, producer: Producer::Lsp, rebased: Vec::new() };
    for group in current.chunk_by(|left, right| left.0 == right.0) {
        overlay.producer = group[0].0;
        overlay.lay(&group.iter().map(|(_, file, answers)| (*file, answers)).collect::<Vec<_>>());
    }
}

fn stand_ins(graph: &CodeGraph) -> FxHashMap<(Option<UnitIndex>, Key), NodeIndex> {
    let needs = graph.nodes.iter().enumerate().filter_map(|(place, node)| match node.port.as_deref()? {
        Port::Needs(need) => Some(((node.unit, need.key.clone()), NodeIndex::new(place))),
        Port::Serves(_) | Port::Forwards(_) => None,
    });
    needs.collect()
}

struct Overlay<'a> {
    graph: &'a mut CodeGraph,
    table: NodeTable,
    stand_ins: FxHashMap<(Option<UnitIndex>, Key), NodeIndex>,
    producer: Producer,
    /// Types whose base an answer changed.
    rebased: Vec<NodeIndex>,
}

/// What an answer does to a guess.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Confirmed,
    Refuted,
}

impl Overlay<'_> {
    fn lay(&mut self, files: &[(FileIndex, &FileAnswers)]) {
        let verdicts: FxHashMap<Place, &Verdict> = files
            .iter()
            .flat_map(|&(file, answers)| {
                answers.sites.iter().map(move |it| ((file, it.position), &it.verdict))
            })
            .collect();
        let mut relations = std::mem::take(&mut self.graph.relations);
        let overrides = relations.iter().filter(|it| it.kind == EdgeKind::Overrides);
        let guessed: FxHashSet<_> = overrides.map(|it| (it.source, it.target)).collect();
        let guesses = std::mem::take(&mut self.graph.sites);
        let mut fates = FxHashMap::default();
        for rows in guesses.chunk_by(|left, right| (left.file, left.position) == (right.file, right.position))
        {
            let place = (rows[0].file, rows[0].position);
            match verdicts.get(&place).and_then(|verdict| self.settle(rows, verdict)) {
                Some(fate) => _ = fates.insert(place, fate),
                None => self.graph.sites.extend_from_slice(rows),
            }
        }
        for &(file, answers) in files {
            answers.findings.iter().for_each(|finding| self.add_finding(file, finding));
            answers.exports.iter().for_each(|(key, symbol)| self.export(*key, symbol));
        }
        let overrides_lost = self.follow_new_bases();

        let found: FxHashSet<_> =
            self.graph.relations.iter().map(|it| (it.source, it.kind, it.target)).collect();
        let fate_of = |graph: &CodeGraph, it: &Relation| match it.kind {
            // What a guess implies shares its fate: a call of a class's constructor, or a type's use of
            // its field's type. An edge to another package rests on the import instead.
            EdgeKind::Calls | EdgeKind::References if it.at.is_some() => {
                graph.node(it.target).file.and(fates.get(&it.at?).copied())
            }
            _ if found.contains(&(it.source, it.kind, it.target)) => Some(Fate::Confirmed),
            EdgeKind::Overrides if overrides_lost.contains(&it.source) => Some(Fate::Refuted),
            _ => None,
        };
        relations.retain(|relation| match fate_of(self.graph, relation) {
            None => true,
            Some(Fate::Refuted) => false,
            Some(Fate::Confirmed) => {
                self.graph
                    .relations
                    .push(Relation { provenance: self.producer.provenance(), ..relation.clone() });
                !self.replaces(relation.provenance)
            }
        });
        relations.append(&mut self.graph.relations);
        self.graph.relations = relations;
        self.widen_for_new_overrides(&guessed);
    }

    /// The uses of a method were narrowed to the overrides that the resolver knew. One more undoes that.
    fn widen_for_new_overrides(&mut self, known: &FxHashSet<(NodeIndex, NodeIndex)>) {
        let overrides = self.graph.relations.iter().filter(|it| it.kind == EdgeKind::Overrides);
        let bases: FxHashSet<_> =
            overrides.filter(|it| !known.contains(&(it.source, it.target))).map(|it| it.target).collect();
        for site in &mut self.graph.sites {
            if matches!(site.outcome, Outcome::Resolved(target) if bases.contains(&target)) {
                site.flags -= EdgeFlags::RECEIVER;
            }
        }
    }

    /// A language server's edge takes the place of the guess that it confirms; SCIP's stands beside it.
    fn replaces(&self, guess: Provenance) -> bool {
        self.producer == Producer::Lsp && guess == Provenance::AstInferred
    }

    /// Writes the rows that one name has after its answer. `None` when the answer changes nothing.
    fn settle(&mut self, rows: &[Site], verdict: &Verdict) -> Option<Fate> {
        let is_known_foreign =
            rows[0].outcome == Outcome::External && matches!(verdict, Verdict::Local | Verdict::Outside);
        if is_known_foreign || *verdict == Verdict::Unknown {
            return None;
        }
        let targets = self.table.targets(verdict);
        if rows.iter().any(|row| targets.iter().any(|&target| agrees(self.graph, &self.table, row, target))) {
            // Rows that the answer does not name stay: a compiler sees one platform's twin only.
            for row in rows {
                let is_confirmed = targets.iter().any(|&target| agrees(self.graph, &self.table, row, target));
                if !(is_confirmed && self.replaces(row.provenance)) {
                    self.graph.sites.push(row.clone());
                }
                if is_confirmed {
                    self.graph.sites.push(Site { provenance: self.producer.provenance(), ..row.clone() });
                }
            }
            for target in targets {
                let is_new = !rows.iter().any(|row| agrees(self.graph, &self.table, row, target));
                if is_new && self.graph.node(target).name == rows[0].name {
                    self.retarget(rows, target);
                }
            }
            return Some(Fate::Confirmed);
        }

        if !rows.iter().all(|row| overrules(self.graph, row, &targets)) {
            return None;
        }
        if let Verdict::Package(symbol) = verdict {
            let stand_in = self.stand_in(rows[0].source, symbol);
            self.retarget(rows, stand_in);
        } else if targets.is_empty() {
            // A local may hold any function, so a call of one that was unresolved stays so.
            let outcome = if *verdict == Verdict::Local && rows[0].outcome == Outcome::Unresolved {
                Outcome::Unresolved
            } else {
                Outcome::External
            };
            self.graph.sites.push(Site { outcome, ..rows[0].clone() });
        }
        targets.into_iter().for_each(|target| self.retarget(rows, target));
        if matches!(rows[0].kind, EdgeKind::Extends | EdgeKind::Implements) {
            self.rebased.push(rows[0].source);
        }
        Some(Fate::Refuted)
    }

    /// Adds a row to `target` for each source of `rows`.
    fn retarget(&mut self, rows: &[Site], target: NodeIndex) {
        let provenance = self.producer.provenance();
        let node = self.graph.node(target);
        let class = constructed_by(self.graph, node).filter(|_| rows[0].name != node.name);
        let target = class.unwrap_or(target);
        let constructor = (rows[0].kind == EdgeKind::Calls
            && self.graph.node(target).kind == NodeKind::Class)
            .then(|| {
                let mut methods = self.table.methods(self.graph, target);
                methods.find(|&it| constructed_by(self.graph, self.graph.node(it)).is_some())
            })
            .flatten();

        let mut sources = FxHashSet::default();
        for row in rows.iter().filter(|row| sources.insert(row.source)) {
            let (kind, dispatch) = self.use_of(row.kind, target, row.exact);
            let flags = (row.flags - EdgeFlags::VIRTUAL - EdgeFlags::RECEIVER) | dispatch;
            self.graph.sites.push(Site {
                outcome: Outcome::Resolved(target),
                kind,
                flags,
                provenance,
                ..row.clone()
            });
            let user = self.graph.node(row.source);
            let holder = user
                .owner
                .filter(|_| user.kind == NodeKind::Field && row.flags.contains(EdgeFlags::TYPE_ONLY));
            let implied = [
                constructor.map(|constructor| Relation::new(row.source, EdgeKind::Calls, constructor)),
                holder.map(|holder| Relation::new(holder, EdgeKind::References, target)),
            ];
            let (flags, at) = (flags - EdgeFlags::VIRTUAL, Some((row.file, row.position)));
            self.graph.relations.extend(implied.into_iter().flatten().map(|it| Relation {
                provenance,
                flags,
                at,
                ..it
            }));
        }
    }

    /// The kind and flags of a use, now that its target is known.
    fn use_of(&self, kind: EdgeKind, target: NodeIndex, exact: bool) -> (EdgeKind, EdgeFlags) {
        let node = self.graph.node(target);
        let kind = match (kind, node.kind) {
            (EdgeKind::References | EdgeKind::Accesses, NodeKind::Field) => EdgeKind::Accesses,
            (EdgeKind::Accesses, other) if other != NodeKind::Method => EdgeKind::References,
            _ => kind,
        };
        let is_virtual = matches!(kind, EdgeKind::Calls | EdgeKind::References | EdgeKind::Accesses)
            && node.kind == NodeKind::Method
            && !exact
            && constructed_by(self.graph, node).is_none();
        (kind, if is_virtual { EdgeFlags::VIRTUAL } else { EdgeFlags::empty() })
    }

    fn add_finding(&mut self, file: FileIndex, finding: &Finding) {
        let Some(source) = self.table.get(finding.source) else { return };
        let targets = match &finding.target {
            Verdict::Package(symbol) => vec![self.stand_in(source, symbol)],
            other => self.table.targets(other),
        };
        for target in targets.into_iter().filter(|&target| target != source) {
            let (kind, flags) = self.use_of(finding.kind, target, false);
            let is_use = matches!(kind, EdgeKind::Calls | EdgeKind::References | EdgeKind::Accesses);
            self.graph.relations.push(Relation {
                provenance: self.producer.provenance(),
                flags,
                at: is_use.then_some((file, finding.position)),
                ..Relation::new(source, kind, target)
            });
        }
    }

    /// Gives the methods of each rebased type the `overrides` edges that its new bases imply, which a
    /// server without implementation requests cannot. Returns those methods: their guesses are void.
    fn follow_new_bases(&mut self) -> FxHashSet<NodeIndex> {
        let mut methods = FxHashSet::default();
        if !self.rebased.is_empty() {
            self.table.read_bases(self.graph);
        }
        for subtype in std::mem::take(&mut self.rebased) {
            // Embedding in a struct overrides nothing.
            if self.graph.node(subtype).kind != NodeKind::Class {
                continue;
            }
            let all: Vec<_> = self.table.methods(self.graph, subtype).collect();
            let (own, inherited): (Vec<_>, Vec<_>) =
                all.iter().partition(|&&it| self.graph.node(it).owner == Some(subtype));
            for method in own {
                let node = self.graph.node(method);
                let overridden = inherited.iter().filter(|&&it| self.graph.node(it).name == node.name);
                let overridden: Vec<_> =
                    overridden.filter(|_| constructed_by(self.graph, node).is_none()).copied().collect();
                self.graph.relations.extend(overridden.into_iter().map(|base| Relation {
                    provenance: self.producer.provenance(),
                    ..Relation::new(method, EdgeKind::Overrides, base)
                }));
                methods.insert(method);
            }
        }
        methods
    }

    fn export(&mut self, key: NodeKey, symbol: &Symbol) {
        if let Some(node) = self.table.get(key) {
            self.graph.nodes[node.get()].port.get_or_insert_with(|| Box::new(Port::Serves(symbol.key())));
        }
    }

    /// The node at which edges from `user`'s unit to another package's symbol end.
    fn stand_in(&mut self, user: NodeIndex, symbol: &Symbol) -> NodeIndex {
        let (unit, key) = (self.graph.node(user).unit, symbol.key());
        *self.stand_ins.entry((unit, key.clone())).or_insert_with(|| {
            let folder = unit.map_or("", |unit| &self.graph.units[unit.get()].folder);
            self.graph.nodes.push(Node {
                id: format!(
                    "{}:{folder}::{key}::{}::{}",
                    self.graph.repo,
                    NodeKind::StandIn,
                    symbol.ecosystem
                ),
                kind: NodeKind::StandIn,
                name: key.to_string().into(),
                file: None,
                extent: Extent::default(),
                owner: None,
                unit,
                flags: NodeFlags::empty(),
                port: Some(Box::new(Port::Needs(key.into()))),
                about: Default::default(),
            });
            NodeIndex::new(self.graph.nodes.len() - 1)
        })
    }
}
