//! Calls on a parameter that only its customary name shows to be a library's, as in `res.json(order)`.

use blastline_model::code::{BindingKind, Expr};
use blastline_resolve::program::receiver;

use crate::format::actions::callbacks::CallbackAction;
use crate::format::actions::templates::TemplateAction;
use crate::format::{Action, Model, Rule};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;

impl<'a> Matcher<'_, 'a> {
    /// The rules that select a call by `on_untyped`.
    pub(in crate::matcher) fn matches_untyped(&mut self, call: &Call) -> Vec<(&'a Model, &'a Rule)> {
        let program = self.program;
        let first = call.earlier(program).last().map_or(call.callee, |it| it.callee);
        let parameter = receiver(program, first).filter(|&at| match program.form(at) {
            Expr::Local(local) => {
                let binding = program.binding(at.file, local);
                matches!(binding.kind, BindingKind::Parameter { .. }) && binding.declared.is_none()
            }
            _ => false,
        });
        let names = parameter.and_then(|it| program.name_of(it)).zip(program.name_of(call.callee));
        let Some((parameter, method)) = names else { return Vec::new() };
        let is_selected = |rule: &Rule| match &rule.action {
            Action::Callbacks(CallbackAction::CallsBack(how)) => how.on_untyped.has(parameter),
            Action::Templates(TemplateAction::Renders { on_untyped, .. }) => on_untyped.has(parameter),
            _ => false,
        };
        let models = self.rules.models(program, call.callee.file);
        let rules = models.flat_map(|model| model.rules.iter().map(move |rule| (model, rule)));
        let mut matches: Vec<_> = rules.filter(|it| is_selected(it.1)).collect();
        matches.retain(|(_, rule)| rule.selector.call.iter().any(|it| it.last == method));
        if !matches.is_empty() && self.own_callee(call).is_some() {
            return Vec::new();
        }
        matches.iter().for_each(|(model, rule)| self.note(model, rule.line, call.callee));
        matches
    }
}
