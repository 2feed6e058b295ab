//! The keys of settings files that code reads, and the settings that are kept in code.

use blastline_model::code::{Expr, Role};
use blastline_model::graph::Position;
use blastline_model::settings::placeholders;
use blastline_model::{EdgeKind, Key, Need};
use blastline_resolve::frameworks::{Holder, Outbound};
use blastline_resolve::program::At;
use blastline_resolve::seats::Seat;

use super::Matcher;
use super::calls::Call;
use crate::flow::{HOLE, Point};
use crate::format::actions::settings::SettingAction;
use crate::format::{Action, Arg, Rule};

/// How deep in an annotation's lists and inner annotations placeholders are sought.
const MAX_DEPTH: u8 = 4;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_settings(&mut self, call: &Call, rule: &'a Rule, action: &'a SettingAction) {
        match action {
            SettingAction::ReadEnv { name, optional } => self.read_environment(call, name, *optional),
            SettingAction::ReadSetting { name, default, under, optional } => {
                let has_default = *optional || !self.pick(call, default.as_ref()).is_empty();
                let under = under.as_ref().map(|it| format!("{it}:")).unwrap_or_default();
                self.read_setting(call, rule, (&under, name), has_default, default.is_some());
            }
            SettingAction::SettingsSection { name } if !self.is_taken_apart(call) => {
                self.read_setting(call, rule, ("", name), true, true);
            }
            SettingAction::Placeholders {} => {
                let arguments: Vec<_> = call.arguments(self.program).collect();
                arguments.iter().for_each(|it| self.read_placeholders(call, rule, it, MAX_DEPTH));
            }
            SettingAction::BindSettings(binding) => self.bind_settings(call, rule, binding),
            SettingAction::Proxy(proxy) => self.proxy(call, proxy),
            SettingAction::ServiceName { name, project } => self.name_service(call, name, project),
            // The others select objects and types.
            _ => {}
        }
    }

    /// What a key says to the code of a file, in the default profile. Only what is known in full is given.
    pub(super) fn setting_values(&mut self, file: u32, key: &str) -> Vec<String> {
        let values = self.tracer.spell_setting(file, key, false).into_iter().map(|it| it.text);
        values.filter(|it| !it.contains(HOLE)).collect()
    }

    /// `names_default` says that the rule tells where a default is, so that no other argument is one.
    fn read_setting(
        &mut self,
        call: &Call,
        rule: &Rule,
        (under, name): (&str, &'a Arg),
        has_default: bool,
        names_default: bool,
    ) {
        for call in self.instances_for(call, &[Some(name)]) {
            let section = call.receiver(self.program).map(|it| self.tracer.section(&it)).unwrap_or_default();
            for name in self.texts(&call, name) {
                let is_required = !has_default && (names_default || self.has_no_default(&call, &name.text));
                self.note_read(&call, Some(rule), &format!("{section}{under}{}", name.text), is_required);
            }
        }
    }

    /// Whether a section is at once asked for a key, or bound to a type. It is then not read as a whole.
    fn is_taken_apart(&mut self, section: &Call) -> bool {
        let (program, at) = (self.program, section.point.at);
        let outer = match program.seat(at) {
            Seat::In(outer) => {
                section.later(program).next().or_else(|| Call::at(program, at.to(outer).into()))
            }
            _ => None,
        };
        let is_setting = |it: &Action| matches!(it, Action::Settings(_)).then_some(());
        let mut expressions = program.code(at.file).expressions.iter().skip(at.id.get()).take(8);
        outer.is_some_and(|outer| self.action(&outer, is_setting).is_some())
            || expressions.any(|it| matches!(it.form, Expr::Index { object, .. } if object == at.id))
    }

    fn read_placeholders(&mut self, call: &Call, rule: &Rule, value: &Point, depth: u8) {
        let program = self.program;
        for source in self.tracer.sources(value) {
            match program.form(source.at) {
                Expr::Text(text) => {
                    for (name, is_required) in placeholders(program.code(source.at.file).text(text)) {
                        self.note_read(call, Some(rule), name, is_required);
                    }
                }
                Expr::List(parts) | Expr::Concat(parts) | Expr::Call { arguments: parts, .. }
                    if depth > 0 =>
                {
                    for part in program.items(source.at.file, parts) {
                        self.read_placeholders(call, rule, &source.to(part), depth - 1);
                    }
                }
                _ => {}
            }
        }
    }

    /// `config["A:B"]`, where `config` holds the settings or one of their sections.
    pub(super) fn settings_key(&mut self, at: At) {
        let program = self.program;
        let (Expr::Index { object, indexes }, Role::Value) = (program.form(at), program.expression(at).role)
        else {
            return;
        };
        let Some(key) = program.items(at.file, indexes).next() else { return };
        if !self.rules.models(program, at.file).any(|it| it.line_of("settings_object") > 1) {
            return;
        }
        let is_holder = |it: &Action| {
            matches!(
                it,
                Action::Settings(SettingAction::SettingsObject {} | SettingAction::SettingsSection { .. })
            )
        };
        let Some(rule) = self.rule_of_object(at.to(object), is_holder) else { return };
        let section = self.tracer.section(&at.to(object).into());
        for (reader, name) in self.keys_at(at, key) {
            let (from, place) = (Holder::around(program, reader), program.expression(reader).at);
            self.note_reader(from, place, Some(rule), &format!("{section}{name}"), self.is_relied_on(at));
        }
    }

    /// Ties the code that reads a setting to the variables that set it.
    pub(super) fn setting_in_code(&mut self, at: At) {
        let Some(setters) = self.tracer.setters(at) else { return };
        self.rule_of_object(setters.object, |it| {
            matches!(it, Action::Settings(SettingAction::SettingsInCode { .. }))
        });
        setters.variables.iter().for_each(|&it| self.tie(at, EdgeKind::References, it, setters.rule));
    }

    /// A parameter's setting is read by the fields that it is stored in, and by its function if that does more.
    pub(super) fn note_read(&mut self, call: &Call, rule: Option<&Rule>, name: &str, is_required: bool) {
        let (program, at) = (self.program, call.outermost());
        let (mut readers, mut uses) = (Vec::new(), 0);
        if let Some((function, place)) = call.decorates_parameter(program) {
            let (code, wanted) = (program.code(function.file), program.def(function).parameters.get(place));
            let is_it = |form: Expr| matches!(form, Expr::Local(it) if Some(&it) == wanted);
            uses = code.expressions.iter().filter(|it| is_it(it.form)).count();
            for &(target, _) in code.assignments.iter().filter(|it| is_it(code.expression(it.1).form)) {
                let fields = self.tracer.evaluator.meanings(function.at(target));
                readers.extend(fields.iter().find_map(|it| it.def()).map(Holder::from));
            }
        }
        if readers.is_empty() || readers.len() < uses {
            readers.push(call.annotated(program).map_or(Holder::around(program, at), Holder::from));
        }
        for reader in readers {
            self.note_reader(reader, program.expression(at).at, rule, name, is_required);
        }
    }

    /// Without a rule, only the environment is read.
    pub(super) fn note_reader(
        &mut self,
        from: Holder,
        at: Position,
        rule: Option<&Rule>,
        name: &str,
        is_required: bool,
    ) {
        if name.is_empty() || name.contains(HOLE) {
            return;
        }
        // Where a setting's name has sections, its variable's has `__` between them.
        let mut need = Need::from(Key::Env { name: name.replace(':', "__") });
        need.hints.extend(rule.map(|rule| rule.label.to_string()));
        let kind = if is_required { EdgeKind::DependsOn } else { EdgeKind::References };
        self.wiring.outbound.push(Outbound { from, at, kind, need });
    }
}
