//! The ways in which a definition may be run that the graph has no edge for.

use blastline_graph::Seed;
use blastline_graph::words::count;
use blastline_model::graph::{GapCause, NodeFlags};
use blastline_model::stored::{Mention, StoredNode};
use blastline_model::testing::{Loading, Testing};
use blastline_model::unseen::Sign;
use blastline_model::{NodeKind, paths};

use super::{SelectionStep, Touch, Walk};
use crate::atlas::{path_of, repo_of};
use crate::loading::Sight;
use crate::{Widening, WideningKind};

impl<'a> Walk<'a> {
    /// Notes a doubt, unless the way here already rests on one.
    pub(super) fn doubt(
        &mut self,
        at: Option<usize>,
        kind: WideningKind,
        (file, line): (&str, Option<u32>),
        reason: impl FnOnce() -> String,
    ) -> Option<usize> {
        at.and_then(|at| self.steps[at].widening).or_else(|| {
            self.widenings.push(Widening {
                kind,
                reason: reason(),
                file: Some(file.to_owned()),
                line,
                tests: 0,
            });
            Some(self.widenings.len() - 1)
        })
    }

    pub(super) fn doubt_at(
        &mut self,
        at: usize,
        kind: WideningKind,
        node: &StoredNode,
        why: &str,
    ) -> Option<usize> {
        self.doubt(Some(at), kind, (path_of(node), Some(node.line)), || {
            format!("`{}` {why}", node.qualified_name())
        })
    }

    pub(super) fn follow_doubts(&mut self, at: usize, node: &'a StoredNode) {
        let Some(language) = self.graph.testing(node).filter(|_| !node.kind.is_operation()) else { return };
        let step = self.steps[at];
        // What a macro makes of a module's statements has no name in the graph.
        if let (NodeKind::Module, true, Some(file)) = (node.kind, node.is_test(), self.graph.file_of(node)) {
            let widening = self.doubt_at(at, WideningKind::Unread, node, "may hold tests that a macro makes");
            return self.queue(SelectionStep { widening, ..self.after(at, file.vertex, Touch::Run) });
        }
        if !self.atlas.suite.under(node.vertex).is_empty() || node.flags.contains(NodeFlags::TEST_CASE) {
            return;
        }
        if step.by_type && !node.kind.is_type() {
            return;
        }
        self.doubt_mentions(at, node, language);
        if node.flags.contains(NodeFlags::SET_UP) {
            return;
        }
        let (owner, is_used) = (self.graph.owner(node), self.graph.is_used(node));
        let sign = self.graph.called_unseen.get(&node.vertex).copied();
        let is_variable = matches!(node.kind, NodeKind::Variable | NodeKind::Constant);
        match owner {
            _ if is_variable && language.loading != Loading::Nothing => {
                let is_for_effect = !is_used && (node.is_test() || node.name == "_");
                if step.calls_change || is_for_effect {
                    let widening = self.doubt_at(
                        at,
                        WideningKind::ImportTime,
                        node,
                        "is computed when its file is loaded",
                    );
                    self.reach_loaders(at, node, widening, false);
                }
            }
            Some(owner) if node.kind.is_callable() && owner.kind != NodeKind::Module => {
                let is_constructor = node.name == owner.name;
                let is_reachable = !(language.is_private)(&node.name);
                // The index gives a method that the repository calls no sign, unless it says that it overrides.
                // Of an entity, a model says which methods its library calls.
                let may_override = language.has_unmarked_overrides
                    && is_reachable
                    && !self.graph.is_handler(node)
                    && !owner.flags.contains(NodeFlags::MAPPED)
                    && self.graph.lineage(owner).iter().any(|base| base.kind == NodeKind::StandIn);
                let is_implicit =
                    is_constructor || may_override || sign.is_some() || self.graph.is_called_by_name(node);
                if is_implicit || !is_used && is_reachable {
                    let why = format!("may be called for whoever has a `{}`", owner.name);
                    let widening = self.doubt_at(at, WideningKind::ImplicitCall, node, &why);
                    let touch = if owner.kind.is_type() { Touch::Values } else { Touch::Used };
                    self.queue(SelectionStep { widening, ..self.after(at, owner.vertex, touch) });
                }
            }
            _ if is_used || node.kind.changes_owner() => {}
            _ => self.doubt_unused(at, node, language),
        }
        // Outside code needs a value to reach a member, or a type that tests use and that only extends
        // one of its own. For anything else, loading the file is enough.
        let is_member = !node.kind.is_type() && owner.is_some_and(|it| it.kind != NodeKind::Module);
        let needs_value = is_member || is_used && sign == Some(Sign::OutsideBase);
        let is_explained = step.touch == Touch::Values && self.graph.serves_endpoints(node);
        if sign.is_some() && !needs_value && !is_explained {
            let widening = self.doubt_at(
                at,
                WideningKind::ImplicitCall,
                node,
                "may be used from outside the indexed code",
            );
            self.reach_loaders(at, node, widening, true);
        }
    }

    /// A definition that nothing names is dead, or is called by a runner or framework.
    fn doubt_unused(&mut self, at: usize, node: &'a StoredNode, language: &Testing) {
        let why = match language.program_tests {
            _ if !language.finds_unused_code => return,
            Some(folder) if node.flags.contains(NodeFlags::ENTRY_POINT) => {
                return self.doubt_program(at, node, folder);
            }
            _ if language.extends_outside_types && node.kind == NodeKind::Method => {
                "is a method of a type from outside"
            }
            _ if (language.is_special)(&node.name) => "is called by the language",
            // The index keeps no signs for test code.
            _ if node.is_test()
                && (self.steps[at].touch != Touch::Changed || node.first_line < node.line) =>
            {
                "is test code that no test names"
            }
            _ => return,
        };
        let widening = self.doubt_at(at, WideningKind::ImplicitCall, node, why);
        self.reach_loaders(at, node, widening, true);
    }

    /// The tests in this folder of a program's unit may start it.
    fn doubt_program(&mut self, at: usize, main: &'a StoredNode, folder: &str) {
        let folder = paths::join(main.unit.as_deref().unwrap_or_default(), folder).unwrap_or_default();
        let widening =
            self.doubt_at(at, WideningKind::ImplicitCall, main, "is a program that tests may start");
        let files: Vec<_> = self.graph.files_below(repo_of(main), &folder).collect();
        self.run_files(Some(at), widening, files);
    }

    fn doubt_mentions(&mut self, at: usize, node: &'a StoredNode, language: &Testing) {
        let mut mentions = self.graph.mentions(&node.name).peekable();
        // A special method of an unknown receiver is rarely this one, whose type is followed anyway.
        let is_member = node.owner.is_some();
        // Nor is a `get` or a `login` likely to be the handler of that name, which its framework calls.
        if mentions.peek().is_none()
            || is_member && (language.is_special)(&node.name)
            || self.graph.is_handler(node)
        {
            return;
        }
        // Where packages are folders, an import always resolves.
        let is_local =
            (language.is_private)(&node.name) || !is_member && language.loading == Loading::Folders;
        let dependents = self.atlas.loaders.dependents(node);
        let can_see = |file: &StoredNode| {
            let is_beside = paths::folder(path_of(file)) == paths::folder(path_of(node));
            self.graph.family(file) == self.graph.family(node)
                && dependents.hold(file)
                && (file.is_test() || !node.is_test() || language.has_inline_tests)
                && (is_beside || !is_local)
        };
        let mut found: Vec<_> = mentions.filter(|(file, _)| can_see(file)).collect();
        if language.loading == Loading::Files && !found.is_empty() {
            self.keep_those_in_reach(node, &mut found);
        }
        if found.is_empty() || !self.dispatches(at, node) {
            return;
        }
        let uses: u32 = found.iter().map(|(_, it)| it.calls + it.other_uses).sum();
        found.retain(|(file, _)| {
            self.round.doubted.insert((WideningKind::Unresolved, file.vertex, &node.name))
        });
        let Some(&(first, mention)) = found.first() else { return };
        let widening =
            self.doubt(Some(at), WideningKind::Unresolved, (path_of(first), Some(mention.line)), || {
                format!("{} of `{}` could not be resolved", count(uses, "use"), node.name)
            });
        for (file, mention) in found {
            for user in self.possible_users(file, mention) {
                self.queue(SelectionStep { widening, ..self.after(at, user.vertex, Touch::Used) });
            }
        }
    }

    /// Any code may be handed a value, and call its methods. But a test has only what it loads, a function is
    /// named by the files that load it, and the helpers of a test class are for that class.
    fn keep_those_in_reach(&mut self, node: &StoredNode, mentions: &mut Vec<(&StoredNode, &Mention)>) {
        let (graph, atlas) = (self.graph, self.atlas);
        let (Some(home), owner) = (graph.file_of(node), graph.owner(node)) else { return };
        if let Some(class) = owner.filter(|it| atlas.suite.is_test_class(it)) {
            let lineage = graph.lineage(class);
            return mentions.retain(|(file, _)| lineage.iter().any(|it| it.file == file.file));
        }
        let may_be_handed = owner.is_some() || !graph.is_used(node);
        let loading =
            self.round.loading.entry(home.vertex).or_insert_with(|| atlas.loaders.of([home.vertex]));
        mentions.retain(|(file, _)| loading.contains(&file.vertex) || may_be_handed && !file.is_test());
    }

    /// The store keeps a name's first line in each file, so later uses may be in any function below it.
    fn possible_users(&self, file: &'a StoredNode, mention: &Mention) -> Vec<&'a StoredNode> {
        let first = self.graph.holder(file, mention.line).unwrap_or(file);
        let is_mixed = mention.calls > 0 && mention.other_uses > 0;
        let later = self.graph.definitions(file).filter(|it| {
            mention.calls + mention.other_uses > 1
                && it.kind.is_callable()
                && (is_mixed || it.last_line >= mention.line)
        });
        [first].into_iter().chain(later).collect()
    }

    /// What was not read may use anything that its file can see.
    pub(super) fn doubt_unread(&mut self, seeds: &[&Seed]) {
        let graph = self.graph;
        let changed: Vec<_> = seeds.iter().filter_map(|seed| graph.file_of(&seed.node)).collect();
        let sight = Sight::new(graph, &self.atlas.loaders, &changed);
        for (file, gap) in graph.gaps.iter().filter(|(_, gap)| gap.cause == GapCause::Unread) {
            if let Some(file) = graph.node(*file).filter(|it| sight.holds(it)) {
                let place = (path_of(file), Some(gap.line));
                let widening =
                    self.doubt(None, WideningKind::Unread, place, || format!("{}: {}", place.0, gap.reason));
                let holder = graph.holder(file, gap.line).filter(|it| it.kind.is_callable()).unwrap_or(file);
                self.queue(SelectionStep {
                    touch: Touch::Used,
                    calls_change: false,
                    widening,
                    ..SelectionStep::changed(holder)
                });
            }
        }
    }
}
