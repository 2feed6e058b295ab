//! Events inside one process: ties the code that emits one to the listeners that it runs.
//!
//! ```text
//! events.publish(new LoanOpened(id))        by type   runs `void take(LoanOpened event)`
//! bus.emit("packed", parcel)                by name   runs what `bus.on("packed", ..)` was given
//! ```
//!
//! An emitter calls its listeners, so a change to a listener reaches it. A listener also takes what its
//! emitter sends, so it is reported, as a last step, when the emitter itself is changed.

mod buses;
mod by_name;
mod by_type;

use blastline_model::EdgeKind;
use blastline_model::code::Traits;
use blastline_model::graph::EdgeFlags;
use blastline_resolve::evaluate::{Meaning, Want};
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use smol_str::SmolStr;

use self::by_name::NamedEmit;
use super::Matcher;
use super::calls::Call;
use super::identities::Identity;
use crate::format::actions::events::EventAction;
use crate::format::{Model, Rule};

#[derive(Default)]
pub(super) struct Events<'a> {
    listeners: Vec<Listener<'a>>,
    /// The calls that emit by type, each as its bus, its callee and its event.
    typed: Vec<(&'a str, At, At)>,
    named: Vec<NamedEmit<'a>>,
}

#[derive(Clone)]
struct Listener<'a> {
    bus: &'a str,
    at: At,
    rule: SmolStr,
    function: Def,
    /// The class that it is called on, if it may be inherited.
    class: Option<Def>,
    /// The types that it hears; none for all.
    types: Vec<Value<'a>>,
    /// The names that it hears; none for all.
    names: Vec<Identity<'a>>,
    /// The objects that it hears; none if that is not known.
    emitters: Vec<Identity<'a>>,
}

impl<'a> Listener<'a> {
    fn new(bus: &'a str, at: At, rule: SmolStr, function: Def) -> Self {
        let (types, names, emitters) = Default::default();
        Self { bus, at, rule, function, class: None, types, names, emitters }
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn act_on_events(
        &mut self,
        call: &Call,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a EventAction,
    ) {
        match action {
            EventAction::Emits { event: Some(event), bus, .. } => {
                let (bus, events) = (bus.as_deref().unwrap_or(&model.name), self.pick(call, event));
                self.events.typed.extend(events.iter().map(|it| (bus, call.callee, it.at)));
            }
            EventAction::Emits { name, per_receiver, bus, .. } => {
                self.emit_by_name(call, bus.as_deref().unwrap_or(&model.name), name.as_ref(), *per_receiver)
            }
            EventAction::Listens { name, .. } => {
                for call in self.instances_for(call, &[name.as_ref()]) {
                    self.add_listeners(&call, model, rule, action);
                }
            }
        }
    }

    fn add_listeners(&mut self, call: &Call, model: &'a Model, rule: &'a Rule, action: &'a EventAction) {
        let EventAction::Listens { event, name, handler, per_receiver, emitter, .. } = action else { return };
        let program = self.program;
        let mut defs = Vec::from_iter(call.decorates(program));
        for point in self.pick(call, handler) {
            let functions = self.listening_functions(&point);
            self.wiring.registrations.extend((!functions.is_empty()).then_some(point.at));
            defs.extend(functions);
        }
        defs.extend(program.around(call.callee).next().filter(|_| defs.is_empty() && handler.is_none()));

        let mut types = Vec::new();
        for point in self.pick(call, event) {
            let items = self.tracer.items_written(&point).unwrap_or_else(|| vec![point.clone()]);
            types.extend(items.iter().map(|it| self.tracer.evaluator.instance(it.at)));
        }
        let names: Option<Vec<_>> = self.pick(call, name).iter().map(|it| self.identities(it)).collect();
        let names = names.unwrap_or_default().concat();
        let mut objects = self.pick(call, emitter);
        objects.extend(call.receiver(program).filter(|_| *per_receiver));
        let emitters = self.emitters_at(&objects);

        let title = names.iter().find_map(|it| if let Identity::Text(text) = it { Some(text) } else { None });
        let title = title.filter(|it| !it.contains(crate::flow::HOLE));
        self.promote(defs.iter().copied(), &title.map_or("(listener)".to_owned(), |it| format!("on {it}")));
        for def in defs {
            for mut listener in self.listeners_in(def, call.callee, model, rule, action) {
                if !types.is_empty() || name.is_some() {
                    listener.types.clone_from(&types);
                }
                self.events.listeners.push(Listener {
                    names: names.clone(),
                    emitters: emitters.clone(),
                    ..listener
                });
            }
        }
    }

    /// The functions that a handler may be, also where it is bound to an object.
    fn listening_functions(&mut self, point: &crate::flow::Point) -> Vec<Def> {
        let mut functions = self.functions(point, 2);
        if let (true, Value::Function(def, _)) = (functions.is_empty(), self.tracer.evaluator.value(point.at))
        {
            functions.push(def);
        }
        functions.retain(|&it| self.is_of_repository(it));
        functions
    }

    /// A class that listens because of its base.
    pub(super) fn listening_class(
        &mut self,
        class: Def,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a EventAction,
    ) {
        let program = self.program;
        let is_template =
            !program.def(class).type_parameters.is_empty() && !program.hierarchy.subtypes(class).is_empty();
        if let Some(base) = program.bases(class).next().filter(|_| !is_template) {
            let listeners = self.listeners_in(class, base, model, rule, action);
            self.events.listeners.extend(listeners);
            self.build(class, &rule.label);
        }
    }

    /// A function, or a class's listening methods, each hearing the type of its first parameter.
    fn listeners_in(
        &mut self,
        def: Def,
        at: At,
        model: &'a Model,
        rule: &'a Rule,
        action: &'a EventAction,
    ) -> Vec<Listener<'a>> {
        let EventAction::Listens { methods, bus, .. } = action else { return Vec::new() };
        let (program, bus) = (self.program, bus.as_deref().unwrap_or(&model.name));
        let class = program.def(def).kind.is_type().then(|| program.hierarchy.whole(def));
        let meanings: Vec<_> = match class {
            Some(class) => {
                let object = Value::object(class, Vec::new());
                methods
                    .iter()
                    .flat_map(|name| self.tracer.evaluator.member(&object, name, Want::Anything))
                    .collect()
            }
            None => vec![Meaning::of(def)],
        };
        let mut listeners = Vec::new();
        for meaning in meanings {
            let Meaning::Def(found) = meaning else { continue };
            let definition = program.def(found.def);
            let has_no_body = class.is_some() && definition.is(Traits::ABSTRACT);
            if self.is_of_repository(found.def) && !has_no_body {
                let types = vec![found.substitution.apply(&self.first_parameter_type(found.def))];
                listeners.push(Listener {
                    class,
                    types,
                    ..Listener::new(bus, at, rule.label.clone(), found.def)
                });
            }
        }
        listeners
    }

    fn first_parameter_type(&mut self, function: Def) -> Value<'a> {
        let declared = self.program.parameter_types(function).first().copied().flatten();
        declared.map_or(Value::Unknown, |it| self.tracer.evaluator.instance(it))
    }

    pub(super) fn finish_events(&mut self) {
        let Events { listeners, typed, named } = std::mem::take(&mut self.events);
        self.deliver_by_type(&typed, &listeners);
        listeners.iter().for_each(|listener| self.deliver_by_name(&named, listener));
        self.deliver_on_own_buses();
    }

    /// Makes the code around `at` run a listener. With `feeds`, it also makes what that listener takes.
    fn run_listener(&mut self, at: At, listener: &Listener<'a>, feeds: bool) {
        let (function, is_test) = (listener.function, self.is_test(at));
        if self.program.is_test(function) && (!is_test || at.file != function.file) {
            return;
        }
        self.call_on(at, function, listener.class.as_slice(), &listener.rule);
        if feeds && !is_test {
            let edge = (EdgeKind::References, EdgeFlags::FROM_SEED | EdgeFlags::LAST_STEP);
            self.bind_to(
                function.into(),
                listener.at,
                edge,
                Holder::around(self.program, at),
                &listener.rule,
            );
        }
    }
}
