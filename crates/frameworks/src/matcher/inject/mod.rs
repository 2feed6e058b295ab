//! Dependency injection: which of a container's providers fills each place that asks for something.
//!
//! - A *provision* is one thing that a container can supply, under some keys.
//! - An *ask* is a field, a parameter or a call that a container fills.
//! - A class or function is *built* if a container makes or calls it.
//!
//! ```text
//! @Component("sms") class Sms implements Channel      provision   Sms, as Sms or Channel, named "sms"
//! @Component("mail") class Mail implements Channel
//!
//! Reminders(@Qualifier("sms") Channel channel)        ask         Channel named "sms": only Sms
//! void remind() { channel.send() }                    remind runs Sms.send, and is spared Mail.send
//! ```
//!
//! Invariant: an implementation is spared only if the container cannot supply it there, and nothing but
//! the container fills that place. What tests provide never narrows other code.

mod asks;
mod choice;
mod constructors;
mod marks;
mod provisions;
mod uses;

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::code::Traits;
use blastline_resolve::program::{At, Def};
use smol_str::SmolStr;

use self::provisions::Provision;
use super::Matcher;
use super::calls::Call;
use crate::format::Rule;
use crate::format::actions::inject::InjectAction;

#[derive(Default)]
pub(super) struct Injection<'a> {
    provisions: Vec<Provision<'a>>,
    /// The families of languages in which something is provided under keys that are not known.
    open: Vec<&'static str>,
    /// What a container makes or calls, each with the rule that says so.
    built: BTreeMap<Def, SmolStr>,
    /// The functions of which only some parameters are filled.
    partly_built: BTreeSet<Def>,
    /// The calls that ask.
    lookups: Vec<Call>,
    /// Factories and methods that run before an object of a class is handed out.
    initializers: Vec<(Def, Def, SmolStr)>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_injection(&mut self, call: &Call, rule: &'a Rule, action: &'a InjectAction) {
        let program = self.program;
        let (decorated, parameter) = (call.decorates(program), call.decorates_parameter(program));
        match action {
            InjectAction::Provides { .. } if parameter.is_none() => self.provide(call, rule),
            InjectAction::Asks { .. } => match (decorated, parameter) {
                (Some(def), _) => self.build(def, &rule.label),
                (_, Some((function, _))) if program.def(function).is(Traits::CONSTRUCTOR) => {
                    self.build(function, &rule.label)
                }
                (_, Some((function, _))) => _ = self.injection.partly_built.insert(function),
                _ => self.injection.lookups.push(call.clone()),
            },
            InjectAction::Initializes { .. } => {
                let method = decorated.and_then(|it| Some((it, program.owner(it)?, rule.label.clone())));
                self.injection.initializers.extend(method);
            }
            // A qualifier is read from the definition that it stands on.
            InjectAction::Provides { .. } | InjectAction::Qualifies { .. } => {}
        }
    }

    pub(super) fn injected_class(&mut self, class: Def, rule: &'a Rule, action: &'a InjectAction) {
        let InjectAction::Initializes { methods } = action else { return self.build(class, &rule.label) };
        let found = methods.iter().flat_map(|name| self.program.members(class, name));
        self.injection.initializers.extend(found.map(|it| (it, class, rule.label.clone())));
    }

    /// Notes that a container makes a class or calls a function. A constructor or a field stands for its class.
    pub(super) fn build(&mut self, def: Def, rule: &SmolStr) {
        let (program, definition) = (self.program, self.program.def(def));
        let is_part = definition.is(Traits::CONSTRUCTOR)
            || !definition.kind.is_callable() && !definition.kind.is_type();
        let built = if is_part { program.owner(def) } else { Some(program.hierarchy.whole(def)) };
        built.into_iter().for_each(|it| _ = self.injection.built.entry(it).or_insert_with(|| rule.clone()));
    }

    pub(super) fn finish_injection(&mut self) {
        let asks = self.all_asks();
        self.tie_fakes(&asks);
        let bindings = self.choose_providers(asks);
        self.apply_bindings(&bindings);
        self.tie_constructors();
    }

    /// Whether all that gives a function its arguments, or makes a class, is a container.
    fn is_left_to_container(&self, def: Def) -> bool {
        self.handwritten_calls(def).is_empty()
    }

    fn family_at(&self, at: At) -> &'static str {
        self.program.rules(at.file).family
    }
}
