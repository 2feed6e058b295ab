//! A repository's own registry of jobs, which runs them by name.
//!
//! ```text
//! const jobs = new JobClient([{ id: 'mail.welcome', handler: welcome }, ..])     registers
//! jobs.trigger({ name: 'mail.welcome' })                                         publishes mail.welcome
//! ```
//!
//! A registry is a class, or a file of functions, whose names speak of jobs. It counts only if it is handed
//! several named functions, and some call gives one of those names again.

use std::collections::BTreeMap;

use blastline_model::code::Expr;
use blastline_resolve::frameworks::Holder;
use blastline_resolve::program::{At, Def};
use blastline_resolve::value::Value;
use rustc_hash::FxHashSet;

use super::reading::{calls_in, has_any_word};
use crate::flow::{HOLE, Point};
use crate::format::Model;
use crate::matcher::Matcher;
use crate::matcher::brokers::Destination;
use crate::matcher::calls::{Call, first_open};
use crate::matcher::classes::public_methods;

/// The system of a registry's topics, since what carries its jobs is not known.
const SYSTEM: &str = "job";
/// The keys under which a record may hold a job's name.
const NAME_KEYS: &[&str] = &["id", "name", "type", "kind", "key", "event", "job", "jobName", "task"];

/// A call of one of a registry's functions.
pub(super) struct Use<'a> {
    registry: Holder,
    call: Call,
    model: &'a Model,
}

struct Job {
    at: At,
    /// All that it may be run by.
    names: Vec<String>,
    /// Where its function is given; nowhere if a decorator registers it.
    given: Vec<Point>,
    decorated: Option<Def>,
    /// Where the record that holds it is handed over.
    record: Option<At>,
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn registry_uses(&mut self, file: u32, model: &'a Model, words: &[String]) {
        let program = self.program;
        if words.is_empty() {
            return;
        }
        let speaks = |name: Option<&str>| name.is_some_and(|it| has_any_word(it, words));
        for call in calls_in(program, file) {
            let forms: Vec<_> = call.arguments(program).take(2).map(|it| program.form(it.at)).collect();
            let is_pair = matches!(forms[..], [Expr::Text(_), Expr::Definition(_) | Expr::Name(_)]);
            let receiver = call.receiver(program).and_then(|it| program.name_of(it.at));
            if forms.is_empty() || !(is_pair || speaks(program.name_of(call.callee)) || speaks(receiver)) {
                continue;
            }
            let callee = self.tracer.definition_meant(call.callee);
            let Some(callee) = callee.filter(|it| !program.source(it.file).is_prelude) else { continue };
            let class = Some(callee).filter(|&it| program.def(it).kind.is_type()).or(program.owner(callee));
            if class.into_iter().chain([callee]).any(|it| speaks(Some(program.def(it).name.as_str())))
                && !self.rules.describes(&mut self.tracer.evaluator, callee)
            {
                self.note(model, model.line_of("conventions"), call.callee);
                let registry = class.map_or(Holder { file: callee.file, def: None }, Holder::from);
                self.remote.registries.push(Use { registry, call, model });
            }
        }
    }

    pub(super) fn finish_registries(&mut self) {
        let (program, uses) = (self.program, std::mem::take(&mut self.remote.registries));
        let (mut registries, mut others) = (BTreeMap::<Holder, (Vec<Job>, &'a Model)>::new(), Vec::new());
        let mut registering = FxHashSet::default();
        for Use { registry, call, model } in uses {
            let jobs = if self.is_test(call.point.at) { Vec::new() } else { self.jobs_given(&call) };
            if jobs.is_empty() {
                others.push(call.point.at);
            } else {
                registering.insert(call.point.at);
                registries.entry(registry).or_insert_with(|| (Vec::new(), model)).0.extend(jobs);
            }
        }
        // A helper around a library that a model knows has made its consumers already.
        let subscribed = self.messaging.subscriptions.iter().map(|it| it.destination.clone());
        let mut taken: FxHashSet<_> = subscribed
            .filter_map(|it| if let Destination::Named(name) = it { Some(name) } else { None })
            .collect();
        for (registry, (mut jobs, model)) in registries {
            jobs.retain(|job| job.names.iter().all(|it| !taken.contains(it)));
            if jobs.len() < 2 {
                continue;
            }
            let functions = match registry.def {
                Some(id) => public_methods(program, Def { file: registry.file, id }),
                None => program.source(registry.file).definitions(registry.file).map(|it| it.0).collect(),
            };
            let calls = functions.into_iter().flat_map(|it| self.tracer.usage.callers(it)).chain(&others);
            let mut calls: Vec<_> = calls.copied().filter(|it| !registering.contains(it)).collect();
            calls.sort_unstable();
            calls.dedup();
            let triggered = self.trigger_jobs(&calls, &jobs);
            for job in jobs.into_iter().filter(|_| !triggered.is_empty()) {
                let name = job.names.iter().find(|it| triggered.contains(*it)).or(job.names.first());
                let handlers = self.handlers(&job.given, model).all().chain(job.decorated).collect();
                job.given.iter().for_each(|it| self.make_inert(it.at));
                self.wiring.inert_records.extend(job.record);
                taken.extend(name.cloned());
                self.receive_message(job.at, SYSTEM, name.map_or("", String::as_str), handlers);
            }
        }
    }

    /// Publishes from the calls that give a job's name, and returns the names that were given.
    fn trigger_jobs(&mut self, calls: &[At], jobs: &[Job]) -> FxHashSet<String> {
        let (program, mut triggered) = (self.program, FxHashSet::default());
        let known: FxHashSet<_> = jobs.iter().flat_map(|it| &it.names).collect();
        let names = |this: &mut Self, call: &Call| {
            let Some(first) = call.arguments(program).next() else { return Vec::new() };
            let mut points = this.name_entries(&first, 0);
            points.extend(points.is_empty().then_some(first));
            this.texts_at(&points, Some(call.users()))
        };
        for call in calls.iter().filter_map(|&it| Call::at(program, it.into())) {
            let undecided = |this: &mut Self, call: &Call| {
                let relayed = call.arguments(program).next().and_then(|it| this.tracer.step_to_open(&it));
                relayed.or_else(|| first_open(&names(this, call)))
            };
            for call in self.instances(&call, &undecided) {
                for name in names(self, &call).into_iter().filter(|it| known.contains(&it.text)) {
                    self.send_message(call.outermost(), SYSTEM, &name.text);
                    triggered.insert(name.text);
                }
            }
        }
        triggered
    }

    /// The entries of a record that may hold a job's name, and of the records in it down to `depth`.
    fn name_entries(&mut self, record: &Point, depth: u8) -> Vec<Point> {
        let mut found = Vec::new();
        for entry in self.entries_written(record) {
            let name = self.program.name_of(entry.at).unwrap_or_default();
            if NAME_KEYS.iter().any(|it| it.eq_ignore_ascii_case(name)) {
                found.push(entry);
            } else if depth > 0 {
                found.extend(self.name_entries(&entry, depth - 1));
            }
        }
        found
    }

    /// The entries of the records and struct literals that a value may be.
    pub(super) fn entries_written(&mut self, record: &Point) -> Vec<Point> {
        let (program, mut found) = (self.program, Vec::new());
        for source in self.tracer.sources(record) {
            let (Expr::Record(entries) | Expr::New { arguments: entries, .. }) = program.form(source.at)
            else {
                continue;
            };
            for entry in program.items(source.at.file, entries).map(|it| source.to(it)) {
                match program.form(entry.at) {
                    Expr::Entry { .. } => found.push(entry),
                    Expr::Spread(_) => {
                        let inner = self.tracer.sources(&entry).into_iter().filter_map(|it| {
                            match program.form(it.at) {
                                Expr::Record(parts) => {
                                    Some(program.items(it.at.file, parts).map(move |part| it.to(part)))
                                }
                                _ => None,
                            }
                        });
                        found.extend(
                            inner.flatten().filter(|it| matches!(program.form(it.at), Expr::Entry { .. })),
                        );
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// What a call registers: a name and a function, records that hold both, or a table from one to the other.
    fn jobs_given(&mut self, call: &Call) -> Vec<Job> {
        let (program, at) = (self.program, call.point.at);
        let arguments: Vec<_> = call.arguments(program).collect();
        let known = |this: &mut Self, points: &[Point]| -> Vec<String> {
            let texts = this.texts_at(points, None).into_iter().map(|it| it.text);
            texts.filter(|it| !it.is_empty() && !it.contains(HOLE)).collect()
        };
        let functions = |this: &mut Self, points: &[Point]| -> Vec<Point> {
            let is_function = |it: &&Point| matches!(this.tracer.evaluator.value(it.at), Value::Function(..));
            points.iter().filter(is_function).cloned().collect()
        };
        let Some((first, rest)) = arguments.split_first() else { return Vec::new() };
        let (given, decorated) = (functions(self, rest), call.decorates(program));
        if !given.is_empty() || decorated.is_some() {
            let names = known(self, std::slice::from_ref(first));
            return Vec::from_iter((names.len() == 1).then_some(Job {
                at,
                names,
                given,
                decorated,
                record: None,
            }));
        }
        let mut jobs = Vec::new();
        for argument in &arguments {
            let records = self.tracer.items_or_self(argument);
            for record in &records {
                let entries = self.entries_written(record);
                let given = functions(self, &entries);
                if given.len() > 1 && given.len() == entries.len() {
                    jobs.extend(given.into_iter().map(|it| {
                        let names = Vec::from_iter(program.name_of(it.at).map(str::to_owned));
                        Job { at: it.at, names, given: vec![it], decorated: None, record: Some(record.at) }
                    }));
                } else if let Some(at) = given.first().map(|it| it.at) {
                    let names = self.name_entries(record, 1);
                    let names = known(self, &names);
                    jobs.extend((!names.is_empty()).then_some(Job {
                        at,
                        names,
                        given,
                        decorated: None,
                        record: Some(record.at),
                    }));
                }
            }
        }
        // A loop over the records may hand each of them to the registry again.
        jobs.dedup_by_key(|it| it.at);
        jobs
    }
}
