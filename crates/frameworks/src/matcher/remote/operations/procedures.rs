//! Procedures: functions in nested records, which a client calls as its own members.
//!
//! ```text
//! const folders = router({ create: guarded.input(Folder).mutation(() => ..) })
//! const app = router({ folder: folders })                  serves  trpc/folder.create
//! client.folder.create.useMutation()                       calls   trpc/folder.create
//! ```
//!
//! The client is typed by the whole router, so through it every caller would depend on every procedure. Those
//! names are made inert, and each procedure depends on what its own chain names: `guarded` and `Folder`.

use blastline_model::code::{BindingKind, Expr};
use blastline_model::{EdgeKind, Key, NodeKind};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{At, Def, Program, receiver};
use blastline_resolve::seats::Seat;
use rustc_hash::{FxHashMap, FxHashSet};

use super::rpc;
use crate::flow::{HOLE, Point};
use crate::format::actions::operations::OperationAction;
use crate::format::{Arg, Model, Rule};
use crate::matcher::calls::Call;
use crate::matcher::remote::reading::mentions;
use crate::matcher::{Matcher, paths};
use crate::rulebook::belongs;

const MAX_DEPTH: usize = 12;
/// How many members are visited in all, however the groups share them.
const MAX_MEMBERS: usize = 100_000;
/// How many expressions of one chain are searched for what it names.
const MAX_EXPRESSIONS: usize = 2000;

#[derive(Default)]
pub(super) struct Procedures<'a> {
    made: FxHashMap<At, (Call, &'a Model, &'a OperationAction)>,
    groups: Vec<(Call, &'a Arg)>,
    /// The paths under which procedures are also routes.
    prefixes: Vec<String>,
    pub servers: Vec<(At, &'a Rule)>,
}

/// A value in a group.
#[derive(Clone)]
struct Member<'a> {
    point: Point,
    /// The outermost group.
    root: At,
    keys: Vec<&'a str>,
    /// The groups that it is in.
    groups: Vec<At>,
}

/// The expressions that one is made of, itself included, but not the bodies of functions.
fn parts(program: &Program<'_>, whole: At) -> Vec<At> {
    let (mut found, mut next) = (vec![whole], 0);
    while let Some(&at) = found.get(next).filter(|_| next < MAX_EXPRESSIONS) {
        next += 1;
        match program.form(at) {
            Expr::Call { callee: first, arguments }
            | Expr::New { class: first, arguments }
            | Expr::Apply { generic: first, arguments } => {
                found.extend(program.items(at.file, arguments).chain([at.to(first)]))
            }
            Expr::Record(items) | Expr::List(items) | Expr::Concat(items) | Expr::Either(items) => {
                found.extend(program.items(at.file, items))
            }
            Expr::Member { object: inner, .. }
            | Expr::Entry { value: inner, .. }
            | Expr::Cast { value: inner, .. }
            | Expr::Spread(inner) => found.push(at.to(inner)),
            _ => {}
        }
    }
    found
}

/// The members that lead to one, itself first, also through locals that hold the start.
fn member_chain(program: &Program<'_>, member: At) -> Vec<At> {
    let before = |&at: &At| {
        let mut object = receiver(program, at)?;
        if let Expr::Local(local) = program.form(object) {
            let binding = program.binding(at.file, local);
            object = at.to(binding.value.filter(|_| binding.kind == BindingKind::Variable)?);
        }
        receiver(program, object).map(|_| object)
    };
    std::iter::successors(Some(member), before).take(MAX_DEPTH).collect()
}

impl<'a> Matcher<'_, 'a> {
    pub(super) fn note_procedures(&mut self, call: &Call, model: &'a Model, action: &'a OperationAction) {
        let (program, at) = (self.program, call.point.at);
        match action {
            OperationAction::ProcedureGroup { members } => {
                self.remote.operations.procedures.groups.push((call.clone(), members))
            }
            OperationAction::ProcedureClient {} => {
                program.type_arguments(at).into_iter().for_each(|it| self.make_inert(it))
            }
            OperationAction::ProcedureRoutes { prefix } if !self.is_test(at) => {
                let mut points = self.pick(call, prefix);
                if let (Seat::In(mount), true) = (program.seat(at), points.is_empty()) {
                    let mount = Call::at(program, at.to(mount).into());
                    points.extend(mount.and_then(|it| it.arguments(program).next()).filter(|it| it.at != at));
                }
                let mut prefixes: Vec<_> =
                    self.texts_at(&points, None).into_iter().map(|it| it.text).collect();
                prefixes.extend(prefixes.is_empty().then(String::new));
                self.remote.operations.procedures.prefixes.extend(prefixes);
            }
            OperationAction::Procedure { .. } => {
                self.remote.operations.procedures.made.insert(at, (call.clone(), model, action));
            }
            _ => {}
        }
    }

    pub(super) fn finish_procedures(&mut self, procedures: Procedures<'a>) {
        let mut served = FxHashMap::default();
        for (member, made) in self.members_of_groups(&procedures) {
            let (call, model, action) = &procedures.made[&made];
            let OperationAction::Procedure { service, handler, route } = *action else { continue };
            let (points, name) = (self.pick(call, handler), member.keys.join("."));
            let handlers: Vec<_> = self.handlers(&points, model).all().collect();
            let needs = self.named_in_chain(made, &member, &handlers);
            let place = self.program.place(member.point.at);
            self.promote(handlers.iter().copied(), member.keys.last().copied().unwrap_or_default());
            let routes = self.routes_of_procedure(call, route, &procedures.prefixes);
            let routes = routes.into_iter().map(|key| (NodeKind::Route, key));
            for (kind, key) in routes.chain([(NodeKind::Rpc, rpc(service, &name))]) {
                self.add_entry_point(kind, key, place, &handlers).middleware.extend(&needs);
            }
            // Spans name the one route that all procedures share, so its traffic must be reached too.
            for &(server, rule) in &procedures.servers {
                handlers.iter().for_each(|&it| self.tie(server, EdgeKind::References, it, rule));
            }
            served.insert(name, (*model, service.as_str()));
        }
        if !served.is_empty() {
            self.call_procedures(&served);
        }
    }

    /// Each procedure under the groups that no other holds, with the call that makes it.
    fn members_of_groups(&mut self, procedures: &Procedures<'a>) -> Vec<(Member<'a>, At)> {
        let program = self.program;
        let groups: FxHashMap<_, _> = procedures.groups.iter().map(|it| (it.0.point.at, it)).collect();
        let (mut found, mut nested) = (Vec::new(), FxHashSet::default());
        let roots = procedures.groups.iter().rev().map(|(call, _)| call.point.clone());
        let root = |point: Point| Member { root: point.at, point, keys: Vec::new(), groups: Vec::new() };
        let mut pending: Vec<_> = roots.map(root).collect();
        for _ in 0..MAX_MEMBERS {
            let Some(member) = pending.pop() else { break };
            if member.keys.len() + member.groups.len() > 2 * MAX_DEPTH {
                continue;
            }
            for source in self.tracer.sources(&member.point) {
                if procedures.made.contains_key(&source.at) {
                    found.push((member.clone(), source.at));
                } else if let Some((group, members)) = groups.get(&source.at) {
                    if member.groups.contains(&source.at) {
                        continue;
                    }
                    nested.extend(
                        (source.at != member.root && !self.is_test(member.root)).then_some(source.at),
                    );
                    let groups = [&member.groups[..], &[source.at]].concat();
                    let inner = self.pick(group, *members).into_iter();
                    pending.extend(inner.map(|point| Member {
                        point,
                        groups: groups.clone(),
                        ..member.clone()
                    }));
                } else if let Expr::Record(entries) = program.form(source.at) {
                    for entry in program.items(source.at.file, entries).rev() {
                        let keys = member.keys.iter().copied().chain(program.name_of(entry)).collect();
                        pending.push(Member { point: source.to(entry), keys, ..member.clone() });
                    }
                } else {
                    continue;
                }
                self.make_inert(member.point.at);
            }
        }
        found.retain(|(member, _)| !nested.contains(&member.root) && !member.keys.is_empty());
        found
    }

    /// What a procedure depends on besides its handlers: what its chain names, and the variables that declare it.
    fn named_in_chain(&mut self, made: At, member: &Member<'a>, handlers: &[Def]) -> Vec<Def> {
        let (program, mut found) = (self.program, Vec::new());
        let variable_at =
            |at: At| program.around(at).next().filter(|&it| !program.def(it).kind.is_callable());
        for at in parts(program, made) {
            if matches!(
                program.form(at),
                Expr::Name(_) | Expr::Member { .. } | Expr::Local(_) | Expr::Definition(_)
            ) {
                found.extend(self.tracer.evaluator.meanings(at).iter().filter_map(Meaning::def));
                self.wiring.inert.extend(variable_at(made).map(|_| at));
            }
        }
        found.extend(member.groups.iter().chain([&made]).filter_map(|&at| variable_at(at)));
        found.retain(|it| !program.source(it.file).is_prelude && !handlers.contains(it));
        found.sort_unstable();
        found.dedup();
        self.promote(found.iter().copied().filter(|&it| program.def(it).kind.is_callable()), "middleware");
        found
    }

    fn routes_of_procedure(&mut self, call: &Call, way: &[String], prefixes: &[String]) -> Vec<Key> {
        let (program, Some((link, keys))) = (self.program, way.split_first()) else { return Vec::new() };
        let links = call.earlier(program).filter(|it| program.name_of(it.callee) == Some(link.as_str()));
        let mut records: Vec<_> = links.filter_map(|it| it.arguments(program).next()).collect();
        for key in keys {
            records = self.values_under(&records, key);
        }
        let [methods, written] = ["method", "path"].map(|key| {
            let points = self.values_under(&records, key);
            self.texts_at(&points, None)
        });
        let (Some(method), Some(path)) =
            (methods.first().and_then(|it| paths::verb_in(&it.text)), written.first())
        else {
            return Vec::new();
        };
        let known = prefixes.iter().map(|it| it.trim_start_matches(HOLE));
        let whole = known.map(|prefix| paths::template(&paths::join(prefix, &path.text)));
        whole.map(|path| Key::Http { method: method.to_owned(), path }).collect()
    }

    fn values_under(&mut self, records: &[Point], key: &str) -> Vec<Point> {
        let sources: Vec<_> = records.iter().flat_map(|it| self.tracer.sources(it)).collect();
        sources.iter().filter_map(|it| self.tracer.entry(it, key)).collect()
    }

    /// Finds the members that spell a procedure's keys on something from the library.
    fn call_procedures(&mut self, served: &FxHashMap<String, (&'a Model, &'a str)>) {
        let program = self.program;
        let last_keys: FxHashSet<_> = served.keys().filter_map(|it| it.rsplit('.').next()).collect();
        for at in mentions(program, |name| last_keys.contains(name)) {
            let chain = member_chain(program, at);
            let names: Vec<_> = chain.iter().rev().filter_map(|&it| program.name_of(it)).collect();
            for (start, &first) in chain.iter().rev().enumerate() {
                let name = names.get(start..).unwrap_or_default().join(".");
                let (Some(&(model, service)), Some(client)) = (served.get(&name), receiver(program, first))
                else {
                    continue;
                };
                let mut is_of_library =
                    |at: At| self.outsides(&at.into()).iter().any(|it| belongs(model, it.package));
                // The keys start at the client, and not at something taken from it.
                let above = (start > 0).then(|| receiver(program, chain[chain.len() - start])).flatten();
                if is_of_library(client) && !above.is_some_and(is_of_library) {
                    self.leave(at, EdgeKind::Requests, rpc(service, &name).into());
                    break;
                }
            }
        }
    }
}
