//! Ties code to the members that a library runs for it: serialisers, validators, forms and the like.
//!
//! ```text
//! [[calls_back]]                 func show(w) { json.Marshal(order) }
//! call = "Marshal"
//! value = "arg 0"                `classes` finds that the value is an `Order`
//! members = "MarshalJSON"        `members` finds its fields, the type `Money` of one, and that type's
//! fields = "public"              `MarshalJSON`
//! deep = true                    `show` is tied to each
//! ```

mod classes;
mod declarations;
mod exposed;
mod members;
mod names;
mod pages;
mod untyped;

use std::rc::Rc;

use blastline_model::code::Traits;
use blastline_model::graph::{EdgeFlags, Position};
use blastline_model::{EdgeKind, Key, NodeKind, paths};
use blastline_resolve::frameworks::{Holder, Tie};
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Matcher;
use super::calls::Call;
use crate::format::Rule;
use crate::format::actions::callbacks::{CallbackAction, CallsBack, Side};

/// A definition that is used, and whether an override of it may be instead.
pub(super) type Used = (Def, bool);

#[derive(Default)]
pub(super) struct Callbacks<'a> {
    /// What each rule, by its address, runs on each type.
    run: FxHashMap<(usize, Def), Rc<[Used]>>,
    tied: FxHashSet<(Holder, Def)>,
    registered: Vec<pages::Registered<'a>>,
}

/// The edge by which `from` uses a definition, of the kind that suits that.
pub(super) fn use_of(
    program: &Program<'_>,
    (from, at): (Holder, (u32, Position)),
    (def, is_virtual): Used,
    rule: &SmolStr,
) -> Tie {
    let definition = program.def(def);
    let kind = match definition.kind {
        _ if definition.is(Traits::GETTER | Traits::SETTER) => EdgeKind::Accesses,
        NodeKind::Field => EdgeKind::Accesses,
        kind if kind.is_callable() => EdgeKind::Calls,
        _ => EdgeKind::References,
    };
    let flags = if is_virtual { EdgeFlags::VIRTUAL } else { EdgeFlags::empty() };
    Tie { from, to: def.into(), kind, flags, at, rule: rule.clone() }
}

/// Where an edge from a call is shown: at the name that it calls.
pub(super) fn place(program: &Program<'_>, at: At) -> (u32, Position) {
    program.place(program.head_of(at))
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_callbacks(&mut self, call: &Call, rule: &'a Rule, action: &'a CallbackAction) {
        match action {
            CallbackAction::CallsBack(how) => match (call.decorates_parameter(self.program), how.of) {
                (Some((function, parameter)), _) => {
                    let classes = self.classes_taken(function, parameter, how);
                    self.run_on(function.into(), call.point.at, &classes, rule, how);
                }
                (None, Some(side)) => self.run_on_side(call, side, rule, how),
                (None, None) => self.run_on_value(call, rule, how),
            },
            CallbackAction::Pages(pages) => self.register_pages(call, rule, pages),
            CallbackAction::Names { name } => self.load_named(call, rule, name),
            // These select types.
            CallbackAction::Exposes { .. } | CallbackAction::Command { .. } => {}
        }
    }

    /// `base` is what the rule selected the class by.
    pub(super) fn type_calls_back(
        &mut self,
        class: Def,
        base: &Value<'a>,
        rule: &'a Rule,
        action: &'a CallbackAction,
    ) {
        match action {
            CallbackAction::CallsBack(how) if how.when_made => {
                for &made in self.tracer.usage.callers(class) {
                    self.run_on(Holder::around(self.program, made), made, &[class], rule, how);
                }
            }
            CallbackAction::CallsBack(how) if how.for_type_argument => {
                let (program, at) = (self.program, self.program.place_of(class));
                let selected: Vec<_> = rule.selector.subtype_of.iter().map(|it| it.last.clone()).collect();
                for base in program.bases(class).filter(|_| !program.is_test(class)) {
                    for subject in self.classes_declared(Some(base), &selected) {
                        for &(member, _) in self.members_run(class, how).iter() {
                            self.tie_once((subject.into(), at), (member, false), rule);
                        }
                    }
                }
            }
            CallbackAction::CallsBack(how) => {
                let (program, at) = (self.program, self.program.place_of(class));
                let above = self.own_lineage(class);
                for &(member, _) in self.members_run(class, how).iter() {
                    // A base that the rule selects too has its own ties, which `extends` passes on.
                    let owner = program.owner(member).filter(|it| *it != class && above.contains(it));
                    if !owner.is_some_and(|it| self.tracer.evaluator.lineage(it).contains(base)) {
                        self.tie_once((class.into(), at), (member, false), rule);
                    }
                }
            }
            CallbackAction::Exposes { model, members, all_fields } => {
                for model in self.types_in_field(class, model) {
                    self.expose(class, model, members, all_fields, rule);
                }
            }
            CallbackAction::Command { members } => self.add_command(class, members),
            // These select calls.
            CallbackAction::Pages(_) | CallbackAction::Names { .. } => {}
        }
    }

    /// A base that other commands share is none itself.
    fn add_command(&mut self, class: Def, members: &[String]) {
        let (program, name) = (self.program, &self.program.def(class).name);
        let is_base = program.hierarchy.subtypes(class).iter().any(|&it| program.def(it).name != *name);
        let handlers = self.members_exposed(class, members, false);
        if !is_base && !handlers.is_empty() {
            let name = paths::stem(program.source(class.file).path);
            self.offer_command(name, class, &handlers);
            let key = Key::Job { name: name.to_owned() };
            self.add_entry_point(NodeKind::Job, key, program.place_of(class), &handlers);
        }
    }

    pub(super) fn finish_callbacks(&mut self) {
        let declarations = self.declarations();
        self.serve_pages(&declarations);
        self.assume_given(&declarations);
        self.assume_named();
    }

    /// Where a helper is handed the value, each of its callers is tied to the type that it hands over.
    fn run_on_value(&mut self, call: &Call, rule: &'a Rule, how: &'a CallsBack) {
        let own = self.classes_given(call, how);
        self.run_on(Holder::around(self.program, call.point.at), call.point.at, &own.classes, rule, how);
        if own.open.is_none() {
            return;
        }
        for call in self.instances(call, &|this, call| this.classes_given(call, how).open) {
            let (mut classes, user) = (self.classes_given(&call, how).classes, call.outermost());
            classes.retain(|it| !own.classes.contains(it));
            self.run_on(Holder::around(self.program, user), user, &classes, rule, how);
        }
    }

    fn run_on_side(&mut self, call: &Call, side: Side, rule: &'a Rule, how: &'a CallsBack) {
        let (program, at) = (self.program, call.point.at);
        let functions: Vec<_> = match (&how.value, call.decorates(program)) {
            (Some(value), _) => self.pick(call, value).iter().flat_map(|it| self.functions(it, 2)).collect(),
            (None, Some(function)) => vec![function],
            (None, None) => {
                let classes = self.classes_expected(call);
                return self.run_on(Holder::around(program, at), at, &classes, rule, how);
            }
        };
        for function in functions.into_iter().filter(|&it| program.def(it).kind.is_callable()) {
            let parameters = 0..program.def(function).parameters.len();
            let classes: Vec<_> = match side {
                Side::Parameters => parameters.flat_map(|it| self.classes_taken(function, it, how)).collect(),
                Side::Result => self.classes_returned(function, how),
            };
            self.run_on(function.into(), at, &classes, rule, how);
        }
    }

    fn run_on(&mut self, from: Holder, at: At, classes: &[Def], rule: &Rule, how: &'a CallsBack) {
        let at = place(self.program, at);
        for &class in classes {
            self.members_run(class, how).iter().for_each(|&used| self.tie_once((from, at), used, rule));
        }
    }

    fn tie_once(&mut self, from: (Holder, (u32, Position)), used: Used, rule: &Rule) {
        if self.callbacks.tied.insert((from.0, used.0)) {
            self.wiring.ties.push(use_of(self.program, from, used, &rule.label));
        }
    }
}
