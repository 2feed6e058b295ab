//! Chooses the provisions that may answer each ask.

use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::receivers::may_be;
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::asks::{Ask, Socket};
use super::provisions::Provision;
use crate::matcher::Matcher;
use crate::matcher::identities::Identity;

/// What a container puts in one socket.
pub(super) struct Binding<'a> {
    pub socket: Socket,
    pub at: At,
    pub rule: SmolStr,
    pub objects: Vec<Value<'a>>,
    /// Whether it can be no other.
    pub is_complete: bool,
    /// Whether its declared type alone leads to just those objects, so that its uses need no look.
    pub is_plain: bool,
    /// The factories that make it, and the code that binds it, each with the flags of an edge to it.
    pub makers: Vec<(Holder, EdgeFlags, SmolStr)>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn choose_providers(&mut self, asks: Vec<Ask<'a>>) -> Vec<Binding<'a>> {
        let provisions = std::mem::take(&mut self.injection.provisions);
        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        for provision in &provisions {
            provision.keys.iter().for_each(|key| by_key.entry(key.clone()).or_default().push(provision));
        }
        let mut bindings = Vec::new();
        for ask in &asks {
            let all = by_key.get(&ask.key).map_or(&[][..], Vec::as_slice);
            let candidates = self.candidates_for(ask, all);
            let (chosen, is_by_name) = self.preferred(ask, candidates);
            bindings.extend(self.binding_of(ask, &chosen, is_by_name, &by_key));
        }
        bindings
    }

    /// Those that are in the same program as the ask, and fit its type arguments.
    fn candidates_for<'v>(&mut self, ask: &Ask<'a>, all: &[&'v Provision<'a>]) -> Vec<&'v Provision<'a>> {
        let mut found = all.to_vec();
        found.retain(|it| !self.is_test(it.at) || self.is_test(ask.at) && it.at.file == ask.at.file);
        found.retain(|it| self.family_at(it.at) == self.family_at(ask.at));
        // Services that share no code may still spell a string alike, or use the same library.
        let is_near = |it: &&Provision<'a>| self.unit_at(it.at.file) == self.unit_at(ask.at.file);
        let is_scattered =
            found.windows(2).any(|it| self.unit_at(it[0].at.file) != self.unit_at(it[1].at.file));
        match ask.key {
            Identity::Outside(_) => found.retain(is_near),
            Identity::Text(_) if is_scattered && found.iter().any(is_near) => found.retain(is_near),
            _ => {}
        }
        if let Value::Object(wanted) = &ask.wanted
            && !wanted.arguments().is_empty()
        {
            let evaluator = &mut self.tracer.evaluator;
            let mut fits =
                |it: &Value<'a>| !matches!(it, Value::Object(it) if !may_be(evaluator, it.class, wanted));
            found.retain(|it| !it.supply.is_complete || it.supply.objects.iter().any(&mut fits));
        }
        found
    }

    /// Those that names and marks leave, and whether they were singled out.
    fn preferred<'v>(
        &self,
        ask: &Ask<'a>,
        mut found: Vec<&'v Provision<'a>>,
    ) -> (Vec<&'v Provision<'a>>, bool) {
        if ask.marks.has_unknown_name {
            return (found, false);
        } else if !ask.marks.names.is_empty() {
            found.retain(|it| {
                it.marks.has_unknown_name || ask.marks.names.iter().any(|name| self.goes_by(it, name))
            });
            return (found, true);
        }
        found.retain(|it| !it.only_by_name || it.marks.names.is_empty());
        // Each service that uses a library answers its asks anew, so only a preference in the ask's own
        // unit settles the choice.
        let is_settled = |it: &Provision<'a>| {
            !it.marks.is_conditional && self.unit_at(it.at.file) == self.unit_at(ask.at.file)
        };
        let own_name = Identity::Text(ask.own_name.to_owned());
        let has_primary = found.iter().any(|it| it.marks.is_primary);
        let is_preferred = |it: &Provision<'a>| match has_primary {
            true => it.marks.is_primary,
            false => !it.only_by_name && self.goes_by(it, &own_name),
        };
        let is_chosen = !ask.takes_all && found.iter().any(|it| is_preferred(it) && is_settled(it));
        found.retain(|it| !is_chosen || is_preferred(it));
        (found, is_chosen && has_primary)
    }

    fn goes_by(&self, provision: &Provision<'a>, name: &Identity<'a>) -> bool {
        let own =
            provision.annotated.filter(|_| !provision.only_by_name).map(|it| &self.program.def(it).name);
        provision.marks.names.contains(name)
            || matches!((own, name), (Some(own), Identity::Text(name)) if own.eq_ignore_ascii_case(name))
    }

    fn binding_of(
        &mut self,
        ask: &Ask<'a>,
        chosen: &[&Provision<'a>],
        is_by_name: bool,
        by_key: &FxHashMap<Identity<'a>, Vec<&Provision<'a>>>,
    ) -> Option<Binding<'a>> {
        let (program, rule) = (self.program, chosen.first()?.rule.clone());
        let is_open = self.injection.open.contains(&self.family_at(ask.at)) && ask.marks.names.is_empty();
        let mut is_complete = ask.is_sure && !ask.takes_all && !is_open && !self.is_test(ask.at);
        let (mut objects, mut makers) = (Vec::new(), Vec::new());
        for provision in chosen {
            // What is given as a class may be another key, which stands for what is provided under it.
            let keys = provision.supply.objects.iter().filter_map(|it| self.identity_of_type(it));
            let aliased =
                keys.filter(|it| provision.is_keyed && *it != ask.key).filter_map(|it| by_key.get(&it));
            let aliased = aliased.flatten().filter(|it| it.is_keyed && !self.is_test(it.at));
            for it in aliased.chain([provision]) {
                is_complete &= it.supply.is_complete;
                objects.extend(it.supply.objects.iter().cloned());
                makers.extend(it.supply.factory.map(|def| (def.into(), EdgeFlags::empty(), it.rule.clone())));
                let binder = Holder::around(program, it.at);
                makers
                    .extend(it.annotated.is_none().then(|| (binder, EdgeFlags::FROM_SEED, it.rule.clone())));
            }
        }
        let wanted = ask.wanted.class();
        let subtypes = wanted.map_or(&[][..], |it| program.hierarchy.subtypes(it));
        let subtypes: Vec<_> = subtypes.iter().copied().filter(|&it| !program.is_test(it)).collect();
        if !is_by_name && !chosen.iter().any(|it| it.is_keyed) {
            // Beside a provider that is always there, a second one would make the ask ambiguous.
            let may_be_absent = chosen.iter().all(|it| it.marks.is_conditional);
            let is_marked = |class: Def| !program.def(class).decorators.is_empty();
            let unexplained = subtypes
                .iter()
                .filter(|&&it| (may_be_absent || is_marked(it)) && self.may_be_provided_unseen(it));
            objects.extend(unexplained.map(|&it| Value::object(it, Vec::new())));
        }
        let classes: FxHashSet<_> = classes_among(&objects).collect();
        let is_declared = |it: &Value<'a>| matches!(it, Value::Object(it) if Some(it.class) == wanted || subtypes.contains(&it.class));
        // Where a type must name its interfaces, one that does not is no implementation but a mistaken rule.
        let rules = program.rules(ask.at.file);
        if wanted.is_some() && rules.subtypes_override && !rules.dynamic_types {
            is_complete &= objects.iter().all(is_declared);
            objects.retain(is_declared);
        }
        let spares = is_complete && subtypes.iter().any(|it| !classes.contains(it));
        let is_plain = ask.takes_all || !spares && objects.iter().all(is_declared);
        Some(Binding { socket: ask.socket, at: ask.at, rule, objects, is_complete, is_plain, makers })
    }

    /// A class that no rule provides and no code makes is dead, or else provided in a way that is not read.
    fn may_be_provided_unseen(&self, class: Def) -> bool {
        let program = self.program;
        program.def(class).kind != NodeKind::Interface
            && !self.injection.built.contains_key(&class)
            && program.hierarchy.subtypes(class).is_empty()
            && self.is_left_to_container(class)
    }

    /// A fake that a test's annotation provides is used by the test class around it, or else by any in its
    /// unit that asks the container for something.
    pub(super) fn tie_fakes(&mut self, asks: &[Ask<'a>]) {
        let program = self.program;
        let outermost =
            |def: Def| program.outward(Some(def)).filter(|&it| program.def(it).kind.is_type()).last();
        let askers = asks.iter().filter(|it| self.is_test(it.at));
        let mut askers: Vec<_> = askers.filter_map(|it| outermost(program.around(it.at).next()?)).collect();
        askers.sort_unstable();
        askers.dedup();
        let fakes = self.injection.provisions.iter().filter(|it| self.is_test(it.at));
        let fakes: Vec<_> = fakes.filter_map(|it| Some((it.annotated?, it.at, it.rule.clone()))).collect();
        for (fake, at, rule) in fakes {
            let has_tests = |&class: &Def| {
                let mut members = program.hierarchy.own_members(class);
                members.any(|it| program.def(it).is(blastline_model::code::Traits::TEST_CASE))
            };
            let near = askers.iter().copied().filter(|it| self.unit_at(it.file) == self.unit_at(fake.file));
            let users = outermost(fake)
                .filter(has_tests)
                .map_or_else(|| near.filter(has_tests).collect(), |it| vec![it]);
            for user in users {
                self.bind_to(user.into(), at, (EdgeKind::References, EdgeFlags::empty()), fake.into(), &rule);
            }
        }
    }
}

pub(super) fn classes_among<'v>(objects: &'v [Value<'_>]) -> impl Iterator<Item = Def> + 'v {
    let classes: Vec<_> = objects.iter().filter_map(Value::class).collect();
    classes.into_iter()
}
