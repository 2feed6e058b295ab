//! Wrappers that are listed by name: in policies, in settings, and in the attributes of views.

use blastline_model::code::Expr;
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::cover::{Cover, Layer};
use super::layers::Reading;
use super::services::Units;
use super::wrappers::Sought;
use super::{Registration, Selected};
use crate::flow::{HOLE, Point};
use crate::format::actions::around::{AroundAction, Wraps};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

/// How deep in a setting's records and lists a key is sought.
const MAX_NESTING: u8 = 4;

/// Some values, and the wrappers among them.
type Listed = (Vec<Point>, Vec<Def>);

/// How surely a name means a policy, the least sure first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The policy's own name is not known.
    Unnamed,
    /// The name is part of its wrapper's.
    Spelled,
    Named,
}

pub(super) struct Policy<'a> {
    /// `None` where the library makes the name up, most often from the wrapper's own.
    name: Option<String>,
    values: Vec<Point>,
    /// The setting that holds it, if one does.
    variable: Option<Def>,
    /// A wrapper that no value names.
    wrapper: Option<Def>,
    /// The units that can ask for it.
    units: Units<'a>,
    /// What it was found to hold: as a whole, and under each key.
    known: FxHashMap<Option<&'a str>, Listed>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn policies(
        &mut self,
        registrations: &[Registration<'a>],
        cover: &Cover<'a>,
    ) -> Vec<Policy<'a>> {
        let (program, mut policies) = (self.program, Vec::new());
        for it in registrations {
            let AroundAction::Policy { name, default_name, with } = it.action else { continue };
            if self.is_test(it.at) {
                continue;
            }
            let variable = if let Selected::Variable(def) = it.selected { Some(def) } else { None };
            let own_name = variable.map(|def| program.def(def).name.as_str()).or(program.name_of(it.at));
            let mut each = Vec::new();
            match it.call() {
                Some(call) if name.is_some() => {
                    for call in self.instances_for(call, &[name.as_ref()]) {
                        let values = self.pick(&call, with);
                        let texts = self.texts(&call, name).into_iter().map(|it| it.text);
                        let mut names: Vec<_> = texts.filter(|it| !it.contains(HOLE)).map(Some).collect();
                        names.extend(names.is_empty().then_some(None));
                        each.extend(names.into_iter().map(|name| (name, values.clone())));
                    }
                }
                _ => {
                    let name = default_name.as_deref().or(own_name).unwrap_or_default();
                    each.push((Some(name.to_owned()), self.given_values(it, with.as_ref())));
                }
            }
            let wrapper = match it.selected {
                Selected::Type(class) => Some(class),
                Selected::Call(_) if with.is_none() => program.around(it.at).next(),
                _ => None,
            };
            let units = self.units_running(it.at, &cover.services);
            for (name, values) in each {
                policies.push(Policy {
                    name,
                    values,
                    variable,
                    wrapper,
                    units: units.clone(),
                    known: FxHashMap::default(),
                });
            }
        }
        policies
    }

    /// How surely a name means a policy, if it may at all.
    fn policy_fit(&self, policy: &Policy<'a>, name: &str) -> Option<Fit> {
        let program = self.program;
        let Some(own) = &policy.name else {
            let made = policy.values.iter().filter_map(|it| program.name_of(program.head_of(it.at)));
            let mut spellings = made.chain(policy.wrapper.map(|it| program.def(it).name.as_str()));
            let holds_name = spellings.any(|it| it.to_lowercase().contains(&name.to_lowercase()));
            return Some(if holds_name { Fit::Spelled } else { Fit::Unnamed });
        };
        (own == name).then_some(Fit::Named)
    }

    /// What the policies of a name hold, or hold under `key`, for the code of a registration.
    pub(super) fn policy_wrappers(
        &mut self,
        name: &str,
        key: Option<&'a str>,
        user: &Registration<'a>,
        policies: &mut [Policy<'a>],
    ) -> Listed {
        let (unit, mut all) = (self.program.source(user.at.file).unit_folder, Listed::default());
        let sought = Sought { model: user.model, members: &[] };
        let fits: Vec<_> =
            policies.iter().map(|it| self.policy_fit(it, name).filter(|_| it.units.contains(unit))).collect();
        let best = fits.iter().flatten().max();
        for (policy, _) in
            policies.iter_mut().zip(&fits).filter(|(_, fit)| best.is_some() && fit.as_ref() == best)
        {
            let (values, wrappers) = policy.known.entry(key).or_insert_with(|| {
                let values = match (key, policy.variable) {
                    (Some(key), Some(variable)) => self.values_keyed_in(variable, key),
                    _ => policy.values.clone(),
                };
                let mut wrappers = self.wrappers_at(&values, sought);
                // A function that is written in place builds the policy.
                for value in &values {
                    if let Expr::Definition(builder) = self.program.form(value.at) {
                        wrappers.extend(self.wrappers_in(value.at.def(builder), value, sought));
                        self.promote([value.at.def(builder)], "policy");
                    }
                }
                wrappers.extend(policy.variable.filter(|_| !values.is_empty()));
                wrappers.extend(policy.wrapper);
                (values, wrappers)
            });
            all.0.extend(values.iter().cloned());
            all.1.extend(wrappers.iter());
        }
        all
    }

    /// What a module's variable is given, and what its own file hands to its methods, as in `list.append(..)`.
    pub(super) fn values_of_variable(&mut self, variable: Def) -> Vec<Point> {
        let (program, mut values) = (self.program, self.tracer.held_by(variable));
        for (at, _) in program.source(variable.file).expressions(variable.file) {
            let Some((callee, arguments)) = program.invocation(at) else { continue };
            if receiver(program, callee).is_some_and(|it| self.is_within_variable(it, variable)) {
                values.extend(program.items(at.file, arguments).map(Point::from));
            }
        }
        values
    }

    /// Whether an expression is a module's variable, or something that is looked up in it.
    fn is_within_variable(&self, at: At, variable: Def) -> bool {
        let program = self.program;
        let outer = |&at: &At| {
            if let Expr::Index { object, .. } = program.form(at) { Some(at.to(object)) } else { None }
        };
        let root = std::iter::successors(Some(at), outer).last().unwrap_or(at);
        matches!(program.form(root), Expr::Name(_))
            && program.name_of(root) == Some(&program.def(variable).name)
    }

    /// The values under a key, at any depth, in a module's variable.
    pub(super) fn values_keyed_in(&mut self, variable: Def, key: &str) -> Vec<Point> {
        let (program, file, mut found) = (self.program, variable.file, Vec::new());
        for value in self.values_of_variable(variable) {
            self.seek_key(&value, key, MAX_NESTING, &mut found);
        }
        let is_entry = |at: At| {
            let Expr::Index { indexes, .. } = program.form(at) else { return false };
            let is_key = |it: At| program.literal(it) == Some(key);
            program.items(file, indexes).any(is_key) && self.is_within_variable(at, variable)
        };
        let assigned = program.code(file).assignments.iter().filter(|it| is_entry(variable.at(it.0)));
        found.extend(assigned.map(|it| Point::from(variable.at(it.1))));
        for (at, _) in program.source(file).expressions(file) {
            let Some((callee, arguments)) = program.invocation(at) else { continue };
            if receiver(program, callee).is_some_and(is_entry) {
                found.extend(program.items(file, arguments).map(Point::from));
            }
        }
        found
    }

    fn seek_key(&mut self, value: &Point, key: &str, nesting: u8, found: &mut Vec<Point>) {
        let (program, Some(nesting)) = (self.program, nesting.checked_sub(1)) else { return };
        for source in self.tracer.sources(value) {
            if let Some(entry) = self.tracer.entry(&source, key) {
                found.push(entry);
            } else if let Expr::Record(parts) | Expr::List(parts) | Expr::Tuple(parts) =
                program.form(source.at)
            {
                program
                    .items(source.at.file, parts)
                    .for_each(|it| self.seek_key(&source.to(it), key, nesting, found));
            }
        }
    }

    /// Attaches to a view, or to a decorated handler, one layer for each of a rule's attributes.
    pub(super) fn read_attributes(
        &mut self,
        it: &Registration<'a>,
        wraps: &'a Wraps,
        reading: &mut Reading<'a>,
        cover: &mut Cover<'a>,
    ) {
        let holder = match &it.selected {
            &Selected::Type(class) => Some(class),
            _ => it.call().and_then(|call| call.decorates(self.program)),
        };
        let Some(holder) = holder else { return };
        let sought = Sought { model: it.model, members: &wraps.members };
        for (attribute, key) in &wraps.attributes {
            let (values, wrappers) =
                match (self.attribute_of(holder, it.call(), attribute), &wraps.default_policy) {
                    (Some(values), _) => {
                        let wrappers = self.wrappers_at(&values, sought);
                        (values, wrappers)
                    }
                    (None, Some(policy)) => {
                        self.policy_wrappers(policy, Some(key), it, &mut reading.policies)
                    }
                    (None, None) => continue,
                };
            let (defs, guards) = (
                self.parts_of(&wrappers, wraps, reading),
                self.guards_among(&values, &wrappers, wraps.guards),
            );
            let layer = Layer {
                defs,
                guards,
                at: it.at,
                rule: it.rule,
                wraps: Some(wraps),
                attribute: Some(attribute),
            };
            let layer = cover.add(layer);
            cover.attach(layer, holder);
        }
        if it.call().is_some() || wraps.chosen_in.is_empty() {
            return;
        }
        for method in self.methods_named(holder, &wraps.chosen_in) {
            let wrappers = self.wrappers_in(method, &it.at.into(), sought);
            let (defs, guards) =
                (self.parts_of(&wrappers, wraps, reading), self.guards_among(&[], &wrappers, false));
            let layer =
                cover.add(Layer { defs, guards, at: it.at, rule: it.rule, wraps: None, attribute: None });
            cover.attach(layer, holder);
        }
    }

    /// `None` if it is not set, which differs from being set to nothing.
    fn attribute_of(&mut self, holder: Def, decorator: Option<&Call>, name: &'a str) -> Option<Vec<Point>> {
        let program = self.program;
        let Some(decorator) = decorator else {
            // A library's base that comes first hides nothing, since its attribute is the default.
            let field = self.class_and_bases(holder).into_iter().find_map(|class| {
                let meanings =
                    self.tracer.evaluator.member(&Value::object(class, Vec::new()), name, Want::Value);
                meanings
                    .iter()
                    .filter_map(Meaning::def)
                    .find(|&it| program.def(it).extent.holds(program.def(it).extent.first_line))
            })?;
            return Some(program.values(field).map(Point::from).collect());
        };
        let sibling = self.decorators(holder).into_iter().find(|it| program.name_of(it.callee) == Some(name));
        let keyword = self.tracer.entry(&decorator.point, name).map(|it| vec![it]);
        keyword.or_else(|| Some(sibling?.arguments(program).collect()))
    }
}
