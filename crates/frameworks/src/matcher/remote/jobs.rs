//! Jobs: functions that run on a schedule, or when a platform invokes them.

use blastline_model::{Key, NodeKind, paths};
use blastline_resolve::program::Def;
use blastline_resolve::value::Value;

use super::tasks::name_after;
use crate::format::Model;
use crate::format::actions::work::{NamedAfter, WorkAction};
use crate::matcher::Matcher;
use crate::matcher::calls::Call;
use crate::matcher::classes::public_methods;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn schedule_job(&mut self, call: &Call, model: &'a Model, action: &'a WorkAction) {
        let WorkAction::Job { name, schedule, handler } = action else { return };
        let program = self.program;
        let undecided = |this: &mut Self, call: &Call| {
            this.pick(call, handler).iter().find_map(|it| this.tracer.step_to_open(it))
        };
        for call in self.instances(call, &undecided) {
            let points = self.pick(&call, handler);
            let work: Vec<_> = points.iter().flat_map(|it| self.work_at(it, &call)).collect();
            let mut handlers: Vec<_> = call.annotated(program).into_iter().chain(work).collect();
            for def in self.handlers(&points, model).all() {
                handlers.extend((!handlers.contains(&def)).then_some(def));
            }
            if handlers.is_empty() {
                continue;
            }
            let at = call.outermost();
            let named = handlers.iter().find(|&&it| !program.def(it).name.is_empty());
            let name = self.known_text(&call, name.as_ref());
            let name =
                name.or(named.map(|&it| name_after(program, it, NamedAfter::Member))).unwrap_or_else(|| {
                    let schedule =
                        self.known_text(&call, schedule.as_ref()).unwrap_or_else(|| "job".to_owned());
                    format!("{} {schedule}", paths::stem(program.source(at.file).path))
                });
            let (place, handlers) = (program.place(at), self.bodies_of(&handlers));
            let is_declared_apart = call.annotated(program).is_none();
            self.add_entry_point(NodeKind::Job, Key::Job { name }, place, &handlers).holds_line =
                is_declared_apart;
        }
    }

    /// A class that others derive from is no job itself.
    pub(super) fn job_class(&mut self, class: Def, model: &'a Model) {
        let (program, instance) = (self.program, Value::object(class, Vec::new()));
        let methods = model.handler_methods.iter().filter_map(|name| self.own_member(&instance, name));
        let methods: Vec<_> = methods.collect();
        if !methods.is_empty() && program.hierarchy.subtypes(class).iter().all(|&it| program.is_test(it)) {
            let key = Key::Job { name: program.def(class).name.to_string() };
            let (place, members) = (program.place_of(class), self.with_overriding(class, methods));
            self.add_entry_point(NodeKind::Job, key, place, &members);
        }
    }

    /// An inherited method runs the class's own overrides, which is all that tells its subclasses apart.
    fn with_overriding(&self, class: Def, mut methods: Vec<Def>) -> Vec<Def> {
        if methods.iter().all(|&it| self.program.owner(it) != Some(class)) {
            methods.extend(public_methods(self.program, class));
        }
        methods
    }
}
