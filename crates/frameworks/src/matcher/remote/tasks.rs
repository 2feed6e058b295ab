//! Tasks: functions that a queue runs, each on a topic of its own.

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::graph::GapCause;
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::value::Value;
use rustc_hash::FxHashMap;

use super::reading::{calls_in, mentions};
use crate::flow::{HOLE, Point};
use crate::format::actions::work::{NamedAfter, WorkAction};
use crate::format::{Arg, Model};
use crate::matcher::Matcher;
use crate::matcher::brokers::topic;
use crate::matcher::calls::Call;
use crate::matcher::messaging::name_in;

struct Task<'a> {
    def: Def,
    system: &'a str,
    name: String,
    senders: &'a [String],
}

#[derive(Default)]
pub(super) struct Tasks<'a> {
    declared: Vec<Task<'a>>,
    /// Where each function is enqueued, with what names it unless it is declared.
    enqueued: Vec<(At, &'a str, Def, NamedAfter)>,
    /// Tasks that are enqueued by the dotted path of their function, each with its system.
    paths: Vec<(&'a str, String)>,
}

pub(super) fn name_after(program: &Program<'_>, def: Def, named_after: NamedAfter) -> String {
    let name = program.def(def).name.to_string();
    match (named_after, program.owner(def).map(|it| &program.def(it).name)) {
        (NamedAfter::Module, _) => {
            let modules = std::iter::successors(program.modules.of(def.file, None), |&it| {
                program.modules.get(it).parent
            });
            let packages = modules.map(|it| program.modules.get(it));
            let packages = packages.take_while(|it| !it.parts.is_empty() && !it.name.is_empty());
            packages.fold(name, |inner, package| format!("{}.{inner}", package.name))
        }
        (NamedAfter::Type, Some(owner)) => owner.to_string(),
        (NamedAfter::Member, Some(owner)) => format!("{owner}.{name}"),
        _ => name,
    }
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn declare_task(&mut self, call: &Call, action: &'a WorkAction) {
        let WorkAction::Task { system, name, named_after, senders, calls_enqueue } = action else { return };
        let program = self.program;
        let Some(def) = call.decorates(program).filter(|&it| !program.def(it).kind.is_type()) else { return };
        let given = self.texts(call, name).iter().find_map(|it| name_in(it, system));
        let name = given.unwrap_or_else(|| name_after(program, def, *named_after));
        for &at in self.tracer.usage.callers(def).iter().filter(|_| *calls_enqueue) {
            self.send_message(at, system, &name);
        }
        let place = (def.file, program.expression(call.point.at).at);
        self.consume_at(place, topic(system, &name), &[def]);
        self.remote.tasks.declared.push(Task { def, system, name, senders });
    }

    pub(super) fn register_tasks(&mut self, call: &Call, model: &'a Model, action: &'a WorkAction) {
        let WorkAction::Worker { system, tasks, name, named_after } = action else { return };
        let (program, given) = (self.program, self.known_text(call, name.as_ref()));
        let points = self.pick(call, tasks);
        // A test's worker says nothing of where a task runs.
        for point in points.iter().filter(|it| !program.source(it.at.file).code.is_test) {
            let named = |def: Def| {
                (given.clone().unwrap_or_else(|| name_after(program, def, *named_after)), vec![def])
            };
            let mut members: Vec<_> = self.work_at(point, call).into_iter().map(named).collect();
            if members.is_empty() {
                let values = self.implementations(point);
                members = values.iter().flat_map(|it| self.members_served(model, it)).collect();
            }
            for (name, handlers) in members {
                let Some(&def) = handlers.first().filter(|_| !name.is_empty()) else { continue };
                self.consume_at(program.place_of(def), topic(system, &name), &handlers);
                self.remote.tasks.declared.push(Task { def, system, name, senders: &[] });
            }
        }
    }

    /// The functions that an argument stands for. A lambda that only calls one stands for that.
    pub(super) fn work_at(&mut self, point: &Point, call: &Call) -> Vec<Def> {
        let (program, mut found) = (self.program, Vec::new());
        for def in self.functions(point, 0) {
            let bodies = program.values(def).filter(|_| program.def(def).name.is_empty());
            let bodies: Vec<_> = bodies.filter_map(|it| Call::at(program, it.into())).collect();
            let called: Vec<_> = bodies.iter().filter_map(|it| self.method_called(it, call)).collect();
            found.extend(if called.is_empty() { vec![def] } else { called });
        }
        found
    }

    /// In `Enqueue<Mailer>(it => it.Send())`, only the type argument says what `it` is.
    fn method_called(&mut self, body: &Call, outer: &Call) -> Option<Def> {
        self.own_callee(body).or_else(|| {
            let class = self.class_named_at(*self.program.type_arguments(outer.point.at).first()?)?;
            self.own_member(&Value::object(class, Vec::new()), self.program.name_of(body.callee)?)
        })
    }

    pub(super) fn enqueue_task(
        &mut self,
        call: &Call,
        system: &'a str,
        task: &'a Arg,
        named_after: NamedAfter,
    ) {
        let undecided = |this: &mut Self, call: &Call| {
            this.pick(call, task).iter().find_map(|it| this.tracer.step_to_open(it))
        };
        for call in self.instances(call, &undecided) {
            let (at, points) = (call.outermost(), self.pick(&call, task));
            let mut defs: Vec<_> = points.iter().flat_map(|it| self.work_at(it, &call)).collect();
            let (is_function, program) = (!defs.is_empty(), self.program);
            defs.retain(|&it| !program.def(it).name.is_empty());
            self.remote.tasks.enqueued.extend(defs.into_iter().map(|def| (at, system, def, named_after)));
            for name in if is_function { Vec::new() } else { self.texts_at(&points, None) } {
                match name.text.contains(HOLE) {
                    true => self.gap(at, GapCause::Destination, &format!("a task's name ({system})")),
                    false => self.send_message(at, system, &name.text),
                }
                if matches!(named_after, NamedAfter::Module) && !self.is_test(at) {
                    self.remote.tasks.paths.push((system, name.text));
                }
            }
        }
    }

    pub(super) fn enqueue_through(&mut self, proxy: &Call, system: &'a str) {
        let program = self.program;
        for call in calls_in(program, proxy.point.at.file) {
            for source in self.tracer.sources(&call.callee.into()) {
                if let (Expr::Member { object, .. }, Some(name)) =
                    (program.form(source.at), program.name_of(source.at))
                    && self
                        .tracer
                        .sources(&source.to(source.at.to(object)))
                        .iter()
                        .any(|it| it.at == proxy.point.at)
                {
                    // The type argument says which function it is, wherever its worker is.
                    let offered = program
                        .type_arguments(proxy.point.at)
                        .first()
                        .map(|&it| self.tracer.evaluator.value(it));
                    match offered
                        .and_then(|it| self.own_member(&it, name))
                        .filter(|&it| program.def(it).name == name)
                    {
                        Some(def) => self.remote.tasks.enqueued.push((
                            call.point.at,
                            system,
                            def,
                            NamedAfter::Function,
                        )),
                        None => self.send_message(call.point.at, system, name),
                    }
                }
            }
        }
    }

    pub(super) fn bind_function(&mut self, call: &Call, system: &'a str, consumes: &str, produces: &str) {
        let (program, Some(def)) = (self.program, call.decorates(self.program)) else { return };
        let [taken, sent] = [consumes, produces]
            .map(|key| self.setting_values(def.file, &key.replace("{}", &program.def(def).name)).join(","));
        sent.split(',').for_each(|name| self.send_message(call.point.at, system, name.trim()));
        for name in taken.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            let given = program.values(def).flat_map(|it| self.functions(&it.into(), 1));
            let handlers = given.filter(|&it| !program.def(it).name.is_empty()).chain([def]).collect();
            self.receive_message(call.point.at, system, name, handlers);
        }
    }

    pub(super) fn finish_tasks(&mut self) {
        let (program, Tasks { declared, enqueued, paths }) =
            (self.program, std::mem::take(&mut self.remote.tasks));
        let mut by_def = FxHashMap::<Def, Vec<&Task<'a>>>::default();
        declared.iter().for_each(|task| by_def.entry(task.def).or_default().push(task));
        for (at, system, def, named_after) in enqueued {
            let task = by_def.get(&def).into_iter().flatten().find(|it| it.system == system);
            let name = task.map_or_else(|| name_after(program, def, named_after), |it| it.name.clone());
            if task.is_none() && !self.is_test(at) {
                self.consume_at(program.place_of(def), topic(system, &name), &[def]);
            }
            self.send_message(at, system, &name);
        }
        self.consume_by_path(&paths);
        let mut senders: Vec<&str> = declared.iter().flat_map(|it| it.senders).map(String::as_str).collect();
        senders.sort_unstable();
        senders.dedup();
        let uses =
            if senders.is_empty() { Vec::new() } else { mentions(program, |it| senders.contains(&it)) };
        for at in uses.into_iter().filter(|&it| program.expression(it).role != Role::Written) {
            let (Expr::Member { object, .. }, Some(name)) = (program.form(at), program.name_of(at)) else {
                continue;
            };
            let sent = self.tracer.evaluator.meanings(at.to(object)).first().and_then(Meaning::def);
            for task in sent.and_then(|it| by_def.get(&it)).into_iter().flatten() {
                if task.senders.iter().any(|it| it == name) {
                    self.send_message(at, task.system, &task.name);
                }
            }
        }
    }

    fn consume_by_path(&mut self, paths: &[(&'a str, String)]) {
        let (program, mut by_name) = (self.program, FxHashMap::<&str, Vec<_>>::default());
        for it in paths {
            by_name.entry(it.1.rsplit('.').next().unwrap_or_default()).or_default().push(it);
        }
        let files = program.files().filter(|_| !paths.is_empty());
        for (def, definition) in files.flat_map(|(file, source)| source.definitions(file)) {
            for (system, path) in by_name.get(definition.name.as_str()).into_iter().flatten().copied() {
                if definition.parent.is_none() && name_after(program, def, NamedAfter::Module) == *path {
                    self.consume_at(program.place_of(def), topic(system, path), &[def]);
                }
            }
        }
    }

    /// The bodies that run for some functions: their own, or for one that has none, its overrides'.
    pub(in crate::matcher) fn bodies_of(&self, defs: &[Def]) -> Vec<Def> {
        let (program, mut bodies) = (self.program, Vec::new());
        for &def in defs {
            let overrides =
                self.tracer.usage.overrides(def).iter().copied().filter(|&it| !program.is_test(it));
            let overrides: Vec<_> = overrides.filter(|_| program.def(def).is(Traits::ABSTRACT)).collect();
            bodies.extend(if overrides.is_empty() { vec![def] } else { overrides });
        }
        bodies
    }
}
