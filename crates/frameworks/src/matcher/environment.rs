//! The environment variables that code reads.

use blastline_model::code::{Expr, Role};
use blastline_model::{EdgeKind, Key, NodeKind};
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;

use super::calls::{Call, first_open};
use super::{Matcher, Outbound};
use crate::flow::{HOLE, Point};
use crate::format::actions::settings::SettingAction;
use crate::format::{Action, Arg};
use crate::rulebook::Subject;

/// Whether a name is written as variables are by custom.
pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_uppercase())
        && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_settings(&mut self, call: &Call, action: &'a SettingAction) {
        match action {
            SettingAction::ReadEnv { name } => self.read_environment(call, name),
            // These select objects and types.
            SettingAction::Environment {} | SettingAction::Settings {} => {}
        }
    }

    fn read_environment(&mut self, call: &Call, name: &'a Arg) {
        for call in self.instances_for(call, &[Some(name)]) {
            for name in self.texts(&call, name) {
                // A decorator's text is the setting's value, and its first hint is the setting's name.
                let setting = name.hints.iter().find(|it| is_variable_name(it)).copied().unwrap_or_default();
                self.note_variable(
                    call.outermost(),
                    if call.decorates(self.program).is_some() { setting } else { &name.text },
                );
            }
        }
    }

    /// `env.NAME` or `env["NAME"]`, where `env` is the environment.
    pub(super) fn environment_member(&mut self, at: At) {
        let (program, expression) = (self.program, self.program.expression(at));
        let (Expr::Member { object, .. } | Expr::Index { object, .. }) = expression.form else { return };
        let is_candidate = program.name_of(at).is_none_or(is_variable_name)
            || program.name_of(at.to(object)).is_some_and(|name| self.rules.has(program, at.file, name));
        if !is_candidate
            || !matches!(expression.role, Role::Value | Role::Plumbing)
            || !self.is_environment(at.to(object))
        {
            return;
        }
        let Expr::Index { indexes, .. } = expression.form else {
            return self.note_variable(at, program.name_of(at).unwrap_or_default());
        };
        for key in program.items(at.file, indexes).map(Point::from) {
            let open = first_open(&self.tracer.spell_for(&key, Some([at; 2])));
            for point in open.map_or(vec![key.clone()], |open| self.tracer.assume(&key, open)) {
                let reader = point.context.assumptions().last().map_or(at, |(_, given)| given.at);
                self.tracer
                    .spell_for(&point, None)
                    .iter()
                    .for_each(|name| self.note_variable(reader, &name.text));
            }
        }
    }

    /// A class whose base fills its fields from the environment.
    pub(super) fn settings_class(&mut self, class: Def) {
        let program = self.program;
        for field in
            program.hierarchy.own_members(class).filter(|&it| program.def(it).kind == NodeKind::Field)
        {
            let (need, at) = (
                Key::Env { name: program.def(field).name.to_uppercase() }.into(),
                program.def(field).extent.name,
            );
            self.wiring.outbound.push(Outbound { from: field.into(), at, kind: EdgeKind::References, need });
        }
    }

    fn is_environment(&mut self, at: At) -> bool {
        let mut subjects = self.own_subjects(&at.into());
        if let Value::Outside(outside) = self.tracer.evaluator.value(at) {
            subjects.push(Subject::Outside((*outside).clone()));
        }
        subjects.iter().any(|it| {
            self.is_selected(it, at, |it| matches!(it, Action::Settings(SettingAction::Environment {})))
        })
    }

    fn note_variable(&mut self, at: At, name: &str) {
        if !name.is_empty() && !name.contains(HOLE) {
            // Where a setting's name has sections, its variable's has `__` between them.
            self.leave(at, EdgeKind::References, Key::Env { name: name.replace(':', "__") }.into());
        }
    }
}
