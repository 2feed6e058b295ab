//! The environment variables that code reads.

use blastline_model::code::{BindingKind, Expr, Role};
pub(super) use blastline_model::settings::is_variable_name;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::At;
use blastline_resolve::seats::Seat;
use blastline_resolve::value::Value;

use super::Matcher;
use super::calls::{Call, first_open};
use crate::flow::Point;
use crate::format::actions::settings::SettingAction;
use crate::format::{Action, Arg, Rule, TextFunction};
use crate::rulebook::Subject;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn read_environment(&mut self, call: &Call, name: &'a Arg, optional: bool) {
        for call in self.instances_for(call, &[Some(name)]) {
            for name in self.texts(&call, name) {
                // An annotation's text may be the variable's value, which has the variable's name as a hint.
                let hinted = name.hints.iter().find(|it| is_variable_name(it));
                let hinted = hinted.filter(|_| call.decorates(self.program).is_some());
                let name = hinted.copied().unwrap_or(&name.text);
                let is_required = !optional && self.has_no_default(&call, name);
                self.note_read(&call, None, name, is_required);
            }
        }
    }

    /// `env.NAME` or `env["NAME"]`, where `env` is the environment.
    pub(super) fn environment_member(&mut self, at: At) {
        let (program, expression) = (self.program, self.program.expression(at));
        let (Expr::Member { object, .. } | Expr::Index { object, .. }) = expression.form else { return };
        let is_candidate = program.name_of(at).is_none_or(is_variable_name)
            || program.name_of(at.to(object)).is_some_and(|name| self.rules.has(program, at.file, name));
        let is_environment = |it: &Action| matches!(it, Action::Settings(SettingAction::Environment {}));
        if !is_candidate
            || !matches!(expression.role, Role::Value | Role::Plumbing)
            || self.rule_of_object(at.to(object), is_environment).is_none()
        {
            return;
        }
        let reads = match expression.form {
            Expr::Index { indexes, .. } => {
                program.items(at.file, indexes).flat_map(|key| self.keys_at(at, key)).collect()
            }
            _ => vec![(at, program.name_of(at).unwrap_or_default().to_owned())],
        };
        for (reader, name) in reads {
            let is_required = self.is_relied_on(at) && self.is_relied_on(reader);
            self.note_reader(
                Holder::around(program, reader),
                program.expression(reader).at,
                None,
                &name,
                is_required,
            );
        }
    }

    /// What `key` may say in the lookup at `at`, each with the code that asks for it, which may be a caller.
    pub(super) fn keys_at(&mut self, at: At, key: At) -> Vec<(At, String)> {
        let (key, mut keys) = (Point::from(key), Vec::new());
        let open = first_open(&self.tracer.spell_for(&key, Some([at; 2])));
        for point in open.map_or(vec![key.clone()], |open| self.tracer.assume(&key, open)) {
            let reader = point.context.assumptions().last().map_or(at, |(_, given)| given.at);
            keys.extend(self.tracer.spell_for(&point, None).into_iter().map(|name| (reader, name.text)));
        }
        keys
    }

    /// The wanted rule that selects the object at `at`.
    pub(super) fn rule_of_object(&mut self, at: At, is_wanted: fn(&Action) -> bool) -> Option<&'a Rule> {
        let mut subjects = self.own_subjects(&at.into());
        if let Value::Outside(outside) = self.tracer.evaluator.value(at) {
            subjects.push(Subject::Outside((*outside).clone()));
        }
        let subject = subjects.into_iter().find(|it| self.is_selected(it, at, is_wanted))?;
        let rules = self.rules.select(&mut self.tracer.evaluator, &subject);
        rules.into_iter().map(|(_, rule)| rule).find(|rule| is_wanted(&rule.action))
    }

    /// A default follows the name, in the call itself or in that of the helper that makes it.
    pub(super) fn has_no_default(&mut self, call: &Call, name: &str) -> bool {
        let program = self.program;
        let calls = [Some(call.clone()), Call::at(program, call.outermost().into())];
        calls.iter().flatten().all(|call| {
            let last = call.arguments(program).next_back();
            let ends_in_name =
                last.is_none_or(|it| self.tracer.spell_for(&it, None).iter().any(|it| it.text == name));
            let mut later = call.later(program);
            let falls_back =
                later.any(|it| self.tracer.text_function(it.point.at) == Some(TextFunction::OrElse));
            ends_in_name && !falls_back && self.is_relied_on(call.point.at)
        })
    }

    /// Whether a value is used as it is, and not only tested, or given up for another when it is missing.
    pub(super) fn is_relied_on(&self, at: At) -> bool {
        let (program, code) = (self.program, self.program.code(at.file));
        match program.seat(at) {
            Seat::In(outer) => !matches!(program.form(at.to(outer)), Expr::Either(_)),
            Seat::Nowhere => {
                let holder = code.bindings.iter().position(|it| it.value == Some(at.id));
                let is_replaced = |place| {
                    code.bindings
                        .iter()
                        .any(|it| matches!(it.kind, BindingKind::Update(of) if of.get() == place))
                };
                holder.is_some_and(|place| !is_replaced(place))
                    || code.assignments.iter().any(|it| it.1 == at.id)
                    || code.items.contains(&at.id)
            }
            _ => true,
        }
    }
}
