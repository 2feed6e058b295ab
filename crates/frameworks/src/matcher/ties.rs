//! Adds the edges inside the repository that a framework's calls stand for. Each names its rule.

use blastline_model::EdgeKind;
use blastline_model::code::Traits;
use blastline_model::graph::EdgeFlags;
use blastline_resolve::frameworks::{Dispatch, Holder, Tie};
use blastline_resolve::program::{At, Def};
use smol_str::SmolStr;

use super::Matcher;
use crate::format::Rule;

impl Matcher<'_, '_> {
    /// Makes the code around `at` depend on a definition, as `rule` says it does.
    pub(super) fn tie(&mut self, at: At, kind: EdgeKind, to: Def, rule: &Rule) {
        self.tie_from(Holder::around(self.program, at), at, kind, to, rule);
    }

    /// The same, for an edge that starts elsewhere and is still shown at `at`.
    pub(super) fn tie_from(&mut self, from: Holder, at: At, kind: EdgeKind, to: Def, rule: &Rule) {
        let (at, rule) = (self.program.place(at), rule.label.clone());
        self.wiring.ties.push(Tie { from, to: to.into(), kind, flags: EdgeFlags::empty(), at, rule });
    }

    /// Adds an edge with flags. It is shown at `at` if that lies in `from`, and else at the name of `from`.
    pub(super) fn bind_to(
        &mut self,
        from: Holder,
        at: At,
        (kind, flags): (EdgeKind, EdgeFlags),
        to: Holder,
        rule: &SmolStr,
    ) {
        let def = from
            .def
            .map(|id| Def { file: from.file, id })
            .filter(|_| from != Holder::around(self.program, at));
        let place = def.map_or(self.program.place(at), |it| self.program.place_of(it));
        self.wiring.ties.push(Tie { from, to, kind, flags, at: place, rule: rule.clone() });
    }

    /// Makes the code around `at` call a method, on an object of one of these classes if any are given.
    pub(super) fn call_on(&mut self, at: At, method: Def, classes: &[Def], rule: &SmolStr) {
        let hierarchy = &self.program.hierarchy;
        let is_shared = self.program.owner(method).is_some_and(|it| !hierarchy.subtypes(it).is_empty());
        let flags = match classes {
            _ if !is_shared => EdgeFlags::empty(),
            [] => EdgeFlags::VIRTUAL,
            _ => EdgeFlags::KNOWN_RECEIVER,
        };
        if flags == EdgeFlags::KNOWN_RECEIVER
            && let Dispatch::On(known) =
                self.wiring.dispatches.entry((at, method)).or_insert(Dispatch::On(Vec::new()))
        {
            known.extend(classes);
        }
        self.bind_to(Holder::around(self.program, at), at, (EdgeKind::Calls, flags), method.into(), rule);
    }

    /// Makes nodes of the functions among `defs` that are written in place.
    pub(super) fn promote(&mut self, defs: impl IntoIterator<Item = Def>, name: &str) {
        for def in defs.into_iter().filter(|&def| self.program.def(def).is(Traits::HIDDEN)) {
            self.wiring.promoted.entry(def).or_insert_with(|| name.to_owned());
        }
    }
}
