//! Spells what a setting says in a unit.
//!
//! A deployment may give a service another address than its files do, so a host inside the system is
//! spelled as a hole, with the hint `//host`. Linking then weighs it with the other hints.
//!
//! ```text
//! stock.url: http://stock:8080/v1     "${stock.url}/items"  ->  HOLE/v1/items, hint `//stock`
//! ```

use blastline_model::code::{BindingKind, Expr};
use blastline_model::secrets;
use blastline_model::settings::{Piece, is_variable_name, pieces};
use blastline_resolve::program::{At, Def, receiver};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::text::joined;
use super::{HOLE, Point, Spelling, Tracer};
use crate::format::actions::settings::SettingAction;
use crate::format::{Action, Rule, TextFunction};
use crate::rulebook::Subject;

const MAX_SECTION_DEPTH: usize = 6;

/// The settings that each field is filled from, each with the file that says so.
pub(crate) type BoundFields = FxHashMap<Def, Vec<(u32, String)>>;

impl<'a> Tracer<'_, 'a> {
    /// What a variable or key says to the code of a file; nothing if it is not set. With `profiles`, also
    /// in those other than the default.
    pub fn spell_setting(&mut self, file: u32, name: &str, profiles: bool) -> Vec<Spelling<'a>> {
        let program = self.program;
        let mut all: Vec<Spelling<'a>> = Vec::new();
        for value in program.settings.values(program.source(file).unit, name, profiles) {
            let spelled = value.map(|value| self.bounded(|this| this.spell_value(file, value)));
            for one in spelled.filter(|it| !it.is_empty()).unwrap_or_else(Spelling::hole) {
                match all.iter_mut().find(|it| it.text == one.text) {
                    Some(same) => same.hints.extend(one.hints),
                    None => all.push(one),
                }
            }
        }
        all
    }

    fn spell_value(&mut self, file: u32, value: &'a str) -> Vec<Spelling<'a>> {
        let Some(start) = value.find("//") else { return self.expand(file, value) };
        let end = value[start + 2..].find('/').map_or(value.len(), |length| start + 2 + length);
        let place = &value[start..end];
        let host = place[2..].split(':').next().unwrap_or_default();
        if host.contains('$') || secrets::is_public(host) && !secrets::is_in_cluster(host) {
            return self.expand(file, value.trim_start_matches("//"));
        }
        let hints = vec![&place[..2 + host.len()]];
        let unknown = Spelling { hints, ..Spelling::of(&HOLE.to_string()) };
        joined([vec![unknown], self.expand(file, &value[end..])])
    }

    /// Fills in `${name}` and `${name:default}`, with which strings name settings.
    pub(super) fn expand(&mut self, file: u32, text: &'a str) -> Vec<Spelling<'a>> {
        if !text.contains("${") {
            return vec![Spelling::of(text)];
        }
        let each = pieces(text).into_iter().map(|piece| match piece {
            Piece::Text(text) => vec![Spelling::of(text)],
            Piece::Placeholder { name, default } => {
                let mut values = self.spell_setting(file, name, true);
                // A default that starts with `#` is an expression.
                if let Some(default) =
                    default.filter(|it| values.is_empty() && !it.is_empty() && !it.starts_with('#'))
                {
                    values = self.bounded(|this| this.expand(file, default));
                }
                let mut values = if values.is_empty() { Spelling::hole() } else { values };
                values.iter_mut().for_each(|it| it.hints.extend(name.split('.').filter(|it| !it.is_empty())));
                values
            }
        });
        joined(each.collect::<Vec<_>>())
    }

    /// A variable that is a member of the environment, or a key of an imported file.
    pub(super) fn spell_member(&mut self, at: At) -> Vec<Spelling<'a>> {
        let program = self.program;
        let (Some(object), Some(name)) = (receiver(program, at), program.name_of(at)) else {
            return Vec::new();
        };
        if is_variable_name(name)
            && self.object_rule(object, |it| matches!(it, SettingAction::Environment {})).is_some()
        {
            return self.spell_setting(at.file, name, true);
        }
        match self.evaluator.value(at) {
            Value::Outside(outside) if outside.package.ends_with(".json") => {
                self.spell_setting(outside.file, &outside.names.join("."), true)
            }
            _ => Vec::new(),
        }
    }

    /// What settings fill a field with.
    pub(super) fn spell_bound(&mut self, field: Def) -> Vec<Spelling<'a>> {
        let names = self.rules.bound.get().and_then(|bound| bound.get(&field));
        names.into_iter().flatten().flat_map(|(file, name)| self.spell_setting(*file, name, true)).collect()
    }

    /// The annotation that gives a setting to the parameter that is named at `at`.
    pub(super) fn annotated_parameter(&self, at: At) -> Option<At> {
        let Expr::Local(local) = self.program.form(at) else { return None };
        let binding = self.program.binding(at.file, local);
        let mut decorators = self.program.items(at.file, binding.decorators);
        let is_parameter = matches!(binding.kind, BindingKind::Parameter { .. });
        decorators.find(|&it| is_parameter && self.text_function(it) == Some(TextFunction::Setting))
    }

    /// The section of the settings that a value stands for, with a last `:`. Empty if it is none.
    pub fn section(&mut self, point: &Point) -> String {
        let (program, mut point, mut section) = (self.program, point.clone(), String::new());
        for _ in 0..MAX_SECTION_DEPTH {
            let Value::Outside(outside) = self.evaluator.value(point.at) else { break };
            if !outside.names.last().is_some_and(|name| self.rules.has(program, point.at.file, name)) {
                break;
            }
            let sources = self.sources(&point);
            let Some((call, (callee, arguments))) =
                sources.first().and_then(|it| Some((it, program.invocation(it.at)?)))
            else {
                break;
            };
            let is_section = |it: &SettingAction| matches!(it, SettingAction::SettingsSection { .. });
            let (Some(_), Some(name)) =
                (self.object_rule(callee, is_section), program.items(call.at.file, arguments).next())
            else {
                break;
            };
            let name = self.bounded(|this| this.spell_for(&call.to(name), None));
            section = format!("{}:{section}", name.first().map_or("\0", |it| it.text.as_str()));
            let Some(outer) = receiver(program, callee) else { break };
            point = call.to(outer);
        }
        section
    }

    /// The wanted rule among those that select what is named at `at`, from a library.
    pub(super) fn object_rule(&mut self, at: At, is_wanted: fn(&SettingAction) -> bool) -> Option<&'a Rule> {
        self.program.name_of(at).filter(|name| self.rules.has(self.program, at.file, name))?;
        let Value::Outside(outside) = self.evaluator.value(at) else { return None };
        let selected = self.rules.select(&mut self.evaluator, &Subject::Outside((*outside).clone()));
        let mut rules = selected.into_iter().map(|(_, rule)| rule);
        rules.find(|rule| matches!(&rule.action, Action::Settings(action) if is_wanted(action)))
    }
}
