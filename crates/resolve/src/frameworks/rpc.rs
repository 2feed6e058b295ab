//! RPC servers and clients, told by the names that generators give their stubs.
//!
//! The stubs may be checked in or not, and the contract may be in this repository or not. With the
//! contract, a name is confirmed and completed. Without it, the name must come from generated code.

use blastline_model::code::{Expr, Role, Traits};
use blastline_model::frameworks::{Arg, Stubs};
use blastline_model::{EdgeKind, Key, NodeKind, paths};

use super::calls::Call;
use super::{Endpoint, Matcher, Outbound};
use crate::contracts::{full_name, looks_generated, packages_of, squeezed};
use crate::evaluate::Meaning;
use crate::flow::{Origin, Point};
use crate::program::{At, Def, Program};
use crate::value::Value;

/// gRPC's own health service, whose contract few repositories hold.
const HEALTH: (&str, &str, &[&str]) = ("Health", "grpc.health.v1.Health", &["Check", "Watch"]);

/// The names that lead to something generated, and what says where it was generated from.
struct Trail<'a> {
    names: Vec<&'a str>,
    clues: Vec<&'a str>,
    /// The checked-in stubs that it is in.
    stubs: Option<u32>,
}

#[derive(Clone, PartialEq)]
struct Service {
    /// With its package, when that is known.
    name: String,
    /// Its RPCs, when they are known.
    methods: Option<Vec<String>>,
}

/// Each service, with the members of one of its implementations.
#[derive(Default)]
pub(super) struct Served(Vec<(Service, Vec<(String, Vec<Def>)>)>);

impl<'a> Matcher<'_, 'a> {
    pub(super) fn stubs(&mut self, file: u32) {
        let (program, source) = (self.program, self.program.source(file));
        let Some(stubs) = source.rules.frameworks.iter().find_map(|it| it.stubs.as_ref()) else { return };
        for (def, definition) in source.definitions(file) {
            for &base in &definition.bases {
                if let Some(service) = self.service_at(&def.at(base).into(), stubs.bases, false) {
                    let class = self.tracer.evaluator.subject(def).unwrap_or(Value::object(def, Vec::new()));
                    self.serve(service, &class);
                }
            }
        }
        let imports_stubs = source.code.imports.iter().any(|it| looks_generated(&it.specifier));
        for (at, expression) in source.expressions(file) {
            let Some(name) = program
                .name_of(at)
                .filter(|_| expression.role != Role::Type && expression.role != Role::Plumbing)
            else {
                continue;
            };
            if let (Role::Callee(call), true) =
                (expression.role, stubs.registrars.iter().any(|it| service_in(it, name).is_some()))
            {
                self.register(at.to(call), stubs);
            } else if let Expr::Member { object, .. } = expression.form
                && (imports_stubs || spellings(name, stubs).any(|it| program.contracts.has_rpc(it)))
            {
                self.client_call(at, &at.to(object).into(), name, stubs);
            }
        }
    }

    fn register(&mut self, call: At, stubs: &Stubs) {
        let Some(call) = Call::at(self.program, call.into()) else { return };
        let Some(service) = self.service_at(&call.callee.into(), stubs.registrars, false) else { return };
        for argument in call.arguments(self.program).collect::<Vec<_>>() {
            self.implementations(&argument)
                .iter()
                .for_each(|implementation| self.serve(service.clone(), implementation));
        }
    }

    /// The objects and records that a value may be, seen through interfaces.
    fn implementations(&mut self, point: &Point) -> Vec<Value<'a>> {
        let mut values = vec![self.tracer.evaluator.value(point.at)];
        for origin in self.tracer.origins(point) {
            values.push(match origin {
                Origin::Expr(source) => self.tracer.evaluator.value(source.at),
                Origin::Module(module) => Value::Module(module),
                Origin::Def(_) => continue,
            });
        }
        values
    }

    pub(super) fn serve_described(&mut self, call: &Call, service: Arg, implementation: Arg) {
        let Some(stubs) =
            self.program.rules(call.callee.file).frameworks.iter().find_map(|it| it.stubs.as_ref())
        else {
            return;
        };
        let Some(service) =
            self.pick(call, service).iter().find_map(|it| self.service_at(it, stubs.descriptors, true))
        else {
            return;
        };
        for point in self.pick(call, implementation) {
            self.implementations(&point)
                .iter()
                .for_each(|implementation| self.serve(service.clone(), implementation));
        }
    }

    pub(super) fn serve_method(&mut self, call: &Call, service: Arg, method: Arg) {
        let (program, Some(def)) = (self.program, call.decorates(self.program)) else { return };
        let class = program.hierarchy.owner(program, def).map_or("", |class| &program.def(class).name);
        let mut given = |arg, default: &str| {
            self.texts(call, arg).into_iter().next().map_or(default.to_owned(), |it| it.text)
        };
        let (service, method) = (given(service, class), given(method, &program.def(def).name));
        let service =
            self.contract(&service, &[], def.file).unwrap_or(Service { name: service, methods: None });
        self.served.0.push((service, vec![(method, vec![def])]));
    }

    fn serve(&mut self, service: Service, implementation: &Value<'a>) {
        let (program, mut members) = (self.program, Vec::new());
        let framework = &blastline_model::frameworks::Framework::DEFAULT;
        match implementation {
            Value::Record(record) => {
                let Expr::Record(entries) = program.form(*record) else { return };
                for entry in program.items(record.file, entries) {
                    match (program.form(entry), program.name_of(entry)) {
                        (Expr::Spread(inner), _) => self
                            .implementations(&entry.to(inner).into())
                            .iter()
                            .filter(|it| *it != implementation)
                            .for_each(|it| {
                                if !matches!(it, Value::Record(other) if other >= record) {
                                    self.serve(service.clone(), it);
                                }
                            }),
                        (_, Some(name)) => members.push((
                            name.to_owned(),
                            self.handlers(&[entry.into()], framework).all().collect(),
                        )),
                        _ => {}
                    }
                }
            }
            Value::Object(object) => {
                let classes = self
                    .tracer
                    .evaluator
                    .ancestors(object)
                    .filter_map(|it| if let Value::Object(it) = it { Some(it.class) } else { None });
                let own = classes
                    .filter(|it| !program.source(it.file).is_stub && !program.source(it.file).is_prelude);
                let methods = own.flat_map(|class| program.hierarchy.own_members(class)).filter(|&def| {
                    let definition = program.def(def);
                    definition.kind.is_callable()
                        && !definition.is(Traits::PRIVATE | Traits::CONSTRUCTOR | Traits::ABSTRACT)
                        && !definition.name.starts_with('_')
                });
                members.extend(methods.map(|def| (program.def(def).name.to_string(), vec![def])));
            }
            Value::Module(module) => {
                let defs = program
                    .modules
                    .get(*module)
                    .parts
                    .iter()
                    .flat_map(|&(file, _)| program.source(file).definitions(file));
                members.extend(
                    defs.filter(|(_, it)| it.parent.is_none() && it.kind.is_callable())
                        .map(|(def, it)| (it.name.to_string(), vec![def])),
                );
            }
            _ => return,
        }
        self.served.0.push((service, members));
    }

    pub(super) fn finish_rpcs(&mut self) {
        let Served(mut served) = std::mem::take(&mut self.served);
        // A service whose RPCs are not known takes only the methods that no known one claims.
        served.sort_by_key(|(service, _)| service.methods.is_none());
        let mut claimed: Vec<(Def, Key, bool)> = Vec::new();
        for (service, members) in served {
            let mut done = Vec::new();
            for (name, handlers) in members {
                let (Some(method), Some(&first)) = (service.method(&name), handlers.first()) else {
                    continue;
                };
                let (is_known, key) =
                    (service.methods.is_some(), Key::Rpc { service: service.name.clone(), method });
                if done.contains(&key)
                    || claimed.iter().any(|it| it.0 == first && (it.1 == key || it.2 && !is_known))
                {
                    continue;
                }
                self.promote(handlers.iter().copied(), &name);
                let at = self.program.def(first).extent.name;
                for &handler in handlers.iter().filter(|_| service.name.contains('.') || is_known) {
                    let need = Key::Contract { name: key.to_string() }.into();
                    self.wiring.outbound.push(Outbound {
                        from: handler.into(),
                        at,
                        kind: EdgeKind::References,
                        need,
                    });
                }
                claimed.push((first, key.clone(), is_known));
                done.push(key.clone());
                let (handlers, is_test) =
                    (handlers.into_iter().map(Into::into).collect(), self.program.is_test(first));
                let endpoint = Endpoint {
                    kind: NodeKind::Rpc,
                    key,
                    file: first.file,
                    at,
                    holds_line: false,
                    is_test,
                    handlers,
                    middleware: Vec::new(),
                };
                self.wiring.endpoints.push(endpoint);
            }
        }
    }

    fn client_call(&mut self, at: At, client: &Point, name: &str, stubs: &Stubs) {
        let Some(service) = self.service_at(client, stubs.clients, true) else { return };
        let is_called = matches!(self.program.expression(at).role, Role::Callee(_));
        let method = spellings(name, stubs)
            .find_map(|it| service.method(it))
            .filter(|_| is_called || service.methods.is_some());
        // Without its contract, only a method straight on the client can be told from a result's.
        let is_direct = service.methods.is_some()
            || self.trails(client).iter().any(|trail| {
                trail
                    .names
                    .last()
                    .is_some_and(|last| stubs.clients.iter().any(|it| service_in(it, last).is_some()))
            });
        if let Some(method) = method.filter(|_| is_direct) {
            let key = Key::Rpc { service: service.name, method };
            self.leave(at, EdgeKind::References, Key::Contract { name: key.to_string() }.into());
            self.leave(at, EdgeKind::Requests, key.into());
        }
    }

    /// The service whose stub `point` is. With `anywhere`, any name on the way to it may say so.
    fn service_at(&mut self, point: &Point, patterns: &[&str], anywhere: bool) -> Option<Service> {
        self.trails(point).into_iter().find_map(|trail| {
            let places = (0..trail.names.len()).rev().take(if anywhere { usize::MAX } else { 1 });
            let named = places.flat_map(|place| patterns.iter().map(move |pattern| (place, pattern)));
            let named = named.filter_map(|(place, pattern)| {
                let (qualifier, pattern) = pattern.rsplit_once('.').unwrap_or(("", pattern));
                let before = place.checked_sub(1).map_or(trail.clues.first(), |it| trail.names.get(it));
                let name = service_in(pattern, trail.names[place])
                    .filter(|_| before.map_or(qualifier.is_empty(), |it| it.ends_with(qualifier)))?;
                let is_loaded = trail.names.get(place + 1) == Some(&"service");
                Some((name, (pattern == "{}") == is_loaded || !qualifier.is_empty()))
            });
            let named: Vec<_> = named.collect();
            let declared =
                named.iter().find_map(|(name, _)| self.contract(name, &trail.clues, point.at.file));
            let mut marked = named.iter().filter(|(_, is_marked)| *is_marked);
            declared.or_else(|| marked.find_map(|(name, _)| uncontracted(self.program, name, &trail)))
        })
    }

    fn contract(&self, name: &str, clues: &[&str], from: u32) -> Option<Service> {
        let program = self.program;
        let (def, _) = program.contracts.find(program, name, true, clues, from)?;
        let methods = program.hierarchy.own_members(def).map(|it| program.def(it).name.to_string()).collect();
        Some(Service { name: full_name(program, def), methods: Some(methods) })
    }

    fn trails(&mut self, point: &Point) -> Vec<Trail<'a>> {
        let program = self.program;
        let in_stubs = |def: Def| {
            let source = program.source(def.file);
            let mut names: Vec<_> =
                program.outward(Some(def)).map(|it| program.def(it).name.as_str()).collect();
            names.reverse();
            source.is_stub.then(|| Trail {
                names,
                clues: vec![source.path, paths::folder(source.path), &source.code.package],
                stubs: Some(def.file),
            })
        };
        let value = self.tracer.evaluator.value(point.at);
        let mut named = self
            .tracer
            .evaluator
            .meanings(point.at)
            .iter()
            .filter_map(Meaning::def)
            .filter(|&it| program.def(it).kind != NodeKind::Field)
            .collect::<Vec<_>>();
        named.extend(
            value
                .choices()
                .iter()
                .filter_map(|it| if let Value::Object(object) = it { Some(object.class) } else { None }),
        );
        let mut trails: Vec<_> = named.into_iter().filter_map(in_stubs).collect();
        let mut outsides = self.outsides(point);
        if trails.is_empty()
            && outsides.is_empty()
            && (!value.is_known() || matches!(value, Value::Object(_)))
        {
            for source in self.tracer.sources(point).into_iter().filter(|it| it.at != point.at) {
                match self.tracer.evaluator.value(source.at) {
                    Value::Object(object) => trails.extend(in_stubs(object.class)),
                    _ => outsides.extend(self.outsides(&source)),
                }
            }
        }
        // Names on something that cannot be followed at all are still worth trying against the contracts.
        let chain = std::iter::successors(Some(point.at), |&at| {
            if let Expr::Member { object, .. } = program.form(at) { Some(at.to(object)) } else { None }
        });
        let mut written: Vec<_> = chain.filter_map(|at| program.name_of(at)).collect();
        written.reverse();
        if trails.is_empty() && outsides.is_empty() && !value.is_known() && written.last() == Some(&"service")
        {
            trails.push(Trail { clues: written.clone(), names: written, stubs: None });
        }
        for outside in outsides {
            let clues = packages_of(program, &outside)
                .filter(|it| !it.is_empty())
                .chain(outside.names.iter().copied())
                .collect();
            trails.push(Trail { names: outside.names.to_vec(), clues, stubs: None });
        }
        trails
    }
}

impl Service {
    /// The RPC that a language spells as `name`.
    fn method(&self, name: &str) -> Option<String> {
        match &self.methods {
            Some(methods) => methods.iter().find(|method| squeezed(method) == squeezed(name)).cloned(),
            None => {
                let capitalised = name.split('_').flat_map(|word| {
                    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1))
                });
                Some(capitalised.collect())
                    .filter(|_| !matches!(name, "close" | "Close" | "clone" | "connect" | "new"))
            }
        }
    }
}

/// A service whose contract is not in the repository. Checked-in stubs hold its RPCs' full names.
fn uncontracted(program: &Program<'_>, name: &str, trail: &Trail<'_>) -> Option<Service> {
    if name == HEALTH.0 && trail.clues.iter().any(|clue| clue.contains("health")) {
        return Some(Service {
            name: HEALTH.1.to_owned(),
            methods: Some(HEALTH.2.iter().map(|&it| it.to_owned()).collect()),
        });
    }
    let texts = trail.stubs.into_iter().flat_map(|file| &program.code(file).texts);
    let rpcs = texts.filter_map(|text| text.strip_prefix('/')?.split_once('/'));
    let rpcs: Vec<_> = rpcs.filter(|(service, _)| service.rsplit('.').next() == Some(name)).collect();
    if let Some((service, _)) = rpcs.first() {
        return Some(Service {
            name: (*service).to_owned(),
            methods: Some(rpcs.iter().map(|it| it.1.to_owned()).collect()),
        });
    }
    let is_generated = trail.stubs.is_some()
        || trail.clues.iter().take(trail.clues.len() - trail.names.len()).any(|it| looks_generated(it));
    let is_library = trail.clues.first().is_some_and(|it| {
        it.starts_with("google.golang.org/grpc") || it.contains("opentelemetry") || *it == "grpc"
    });
    (is_generated && !is_library).then(|| Service { name: name.to_owned(), methods: None })
}

/// The service in a name that fits a pattern such as `New{}Client`.
fn service_in<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    let (before, after) = pattern.split_once("{}")?;
    name.strip_prefix(before)?.strip_suffix(after).filter(|service| service.starts_with(char::is_uppercase))
}

/// A member's name without each suffix that its generator may have added, and then as it is.
fn spellings<'n>(name: &'n str, stubs: &'n Stubs) -> impl Iterator<Item = &'n str> {
    stubs.suffixes.iter().filter_map(move |suffix| name.strip_suffix(suffix)).chain([name])
}
