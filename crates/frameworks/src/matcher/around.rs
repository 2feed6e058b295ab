//! Ties endpoints to the code that a framework runs around them.
//!
//! - A *wrapper* is a function, or an object's methods, that runs around a handler: a filter, a guard.
//! - A *registration* is code that a rule selects, and that says which wrappers run for which endpoints.
//! - A *layer* is what one registration comes to, once its wrappers are known.
//! - A layer is *attached* to a definition if it covers whatever endpoint uses that definition.
//!
//! ```text
//! registry.add(new Audit()).paths("/admin/**");     a layer of Audit.before, for the service's /admin routes
//!
//! @Guarded(Owner.class)                             a layer of Owner.allows, attached to Carts
//! class Carts { @Get("/cart") Cart show() {} }      so GET /cart has Owner.allows as middleware
//! ```
//!
//! Registrations are only collected while files are visited. They are read when every endpoint is known.

mod advice;
mod attributes;
mod cover;
mod guards;
mod layers;
mod limits;
mod placed;
mod pointcuts;
mod services;
mod wrappers;

use blastline_model::code::{Expr, Role};
use blastline_resolve::program::{At, Def};

use super::Matcher;
use super::calls::Call;
use crate::flow::Tracer;
use crate::format::actions::around::AroundAction;
use crate::format::{Action, Model, Rule};
use crate::rulebook::Subject;

#[derive(Default)]
pub(super) struct Around<'a> {
    registrations: Vec<Registration<'a>>,
    placed: placed::Placed,
}

#[derive(Clone)]
struct Registration<'a> {
    selected: Selected,
    /// The expression that stands for it.
    at: At,
    model: &'a Model,
    rule: &'a Rule,
    action: &'a AroundAction,
}

#[derive(Clone)]
enum Selected {
    Call(Call),
    Type(Def),
    Variable(Def),
    Object,
}

impl Registration<'_> {
    fn call(&self) -> Option<&Call> {
        if let Selected::Call(call) = &self.selected { Some(call) } else { None }
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_around(&mut self, call: &Call, model: &'a Model, rule: &'a Rule) {
        self.add_registration(Selected::Call(call.clone()), call.point.at, model, rule);
    }

    pub(super) fn act_around_type(&mut self, class: Def, model: &'a Model, rule: &'a Rule) {
        let Some(&base) = self.program.def(class).bases.first() else { return };
        let at = class.at(base);
        // A rule may select a type by several of its bases.
        let mut own = self.around.registrations.iter().rev().take_while(|it| it.at == at);
        if !own.any(|it| std::ptr::eq(it.rule, rule)) {
            self.add_registration(Selected::Type(self.subject_type(class)), at, model, rule);
        }
    }

    /// Finds the registrations of a file that are neither calls nor types.
    pub(super) fn around_values(&mut self, file: u32) {
        let (program, source, rules) = (self.program, self.program.source(file), self.rules);
        for (def, definition) in source.definitions(file).filter(|(_, it)| it.parent.is_none()) {
            for (model, rule) in rules.named(program, file, &definition.name) {
                if let Some(at) = program.values(def).next().filter(|_| !rule.selector.variable.is_empty()) {
                    self.note(model, rule.line, at);
                    self.add_registration(Selected::Variable(def), at, model, rule);
                }
            }
        }
        for (at, expression) in source.expressions(file) {
            if let Role::Callee(call) = expression.role {
                self.generated_registration(at.to(call));
            }
            let is_used = matches!(expression.role, Role::Value | Role::Written)
                && matches!(expression.form, Expr::Name(_) | Expr::Member { .. });
            if !is_used || !program.name_of(at).is_some_and(|name| rules.has(program, file, name)) {
                continue;
            }
            if !self.may_be_selected_object(at) {
                continue;
            }
            for outside in self.outsides(&at.into()) {
                for (model, rule) in rules.select(&mut self.tracer.evaluator, &Subject::Outside(outside)) {
                    if !rule.selector.object.is_empty() && matches!(rule.action, Action::Around(_)) {
                        self.note(model, rule.line, at);
                        self.add_registration(Selected::Object, at, model, rule);
                    }
                }
            }
        }
    }

    fn generated_registration(&mut self, at: At) {
        let (program, rules) = (self.program, self.rules);
        let Some(call) = Call::at(program, at.into()).filter(|it| self.may_match(it)) else { return };
        let class = call.receiver(program).and_then(|it| program.name_of(it.at));
        let Some((class, name)) = class.zip(program.name_of(call.callee)) else { return };
        for (model, rule) in rules.named(program, at.file, name) {
            if let Action::Around(AroundAction::Wraps(wraps)) = &rule.action
                && wraps.generated_suffix.as_ref().is_some_and(|it| class.ends_with(it))
            {
                self.note(model, rule.line, call.callee);
                self.act_around(&call, model, rule);
            }
        }
    }

    /// An object registers wrappers by being assigned them, or by standing beside them in a record.
    fn may_be_selected_object(&self, at: At) -> bool {
        self.program.expression(at).role == Role::Written || self.record_around(at).is_some()
    }

    fn add_registration(&mut self, selected: Selected, at: At, model: &'a Model, rule: &'a Rule) {
        if let Action::Around(action) = &rule.action {
            self.around.registrations.push(Registration { selected, at, model, rule, action });
        }
    }

    /// The type that a definition declares, or that a block adds to.
    fn subject_type(&self, class: Def) -> Def {
        let hierarchy = &self.program.hierarchy;
        hierarchy.subject_of(class).unwrap_or_else(|| hierarchy.whole(class))
    }

    pub(super) fn finish_around(&mut self) {
        let Around { registrations, placed } = std::mem::take(&mut self.around);
        let home = registrations.first().map_or(0, |it| it.at.file);
        self.tracer = Tracer::new(self.program, self.tracer.usage, self.rules, home);
        let mut cover = self.new_cover(placed);
        self.read_applications(&registrations, &mut cover);
        self.read_layers(&registrations, &mut cover);
        self.read_advice(&registrations, &mut cover);
        self.write_layers(&cover);
    }
}
