//! Which service some generated code is for, told by the names that generators give their stubs.
//!
//! The stubs may be checked in or not, and the contract may be in this repository or not. With the
//! contract, a name is confirmed and completed. Without it, the name must come from generated code.

use blastline_model::code::Expr;
use blastline_model::names::{pascal_case, squeezed};
use blastline_model::{NodeKind, paths};
use blastline_resolve::contracts::{
    find_contract, full_name, is_library, looks_generated, names_own_package, packages_of,
};
use blastline_resolve::evaluate::Meaning;
use blastline_resolve::program::{Def, Program};
use blastline_resolve::value::Value;

use super::Matcher;
use crate::flow::Point;
use crate::format::{Model, Stubs};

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
pub(super) struct Service {
    /// With its package, when that is known.
    pub name: String,
    /// Its RPCs, when they are known.
    pub methods: Option<Vec<String>>,
    /// Its contract, when that is in the repository.
    pub declared: Option<Def>,
}

/// What a client has besides its RPCs: ways to make, set up and close it.
const PLUMBING: &[&str] =
    &["close", "clone", "connect", "new", "unwrap", "expect", "wait_for_ready", "waitForReady", "getChannel"];

fn is_plumbing(name: &str) -> bool {
    let is_option = ["with", "With", "new", "max_"].iter().any(|word| {
        name.strip_prefix(word)
            .is_some_and(|rest| !rest.starts_with(char::is_lowercase) || word.ends_with('_'))
    });
    is_option || PLUMBING.iter().any(|it| it.eq_ignore_ascii_case(name))
}

impl<'a> Matcher<'_, 'a> {
    /// Whether a value is a client itself, as opposed to something that one of its RPCs gave.
    pub(super) fn is_client(&mut self, point: &Point, stubs: &Stubs) -> bool {
        self.trails(point).iter().any(|trail| {
            let last = trail.names.iter().rfind(|name| !is_plumbing(name));
            last.is_some_and(|last| stubs.clients.iter().any(|it| service_in(it, last).is_some()))
        })
    }

    /// The service whose stub `point` is. With `anywhere`, any name on the way to it may say so.
    pub(super) fn service_at(
        &mut self,
        point: &Point,
        model: &Model,
        patterns: &[String],
        anywhere: bool,
    ) -> Option<Service> {
        let service = self.trails(point).into_iter().find_map(|trail| {
            let places = (0..trail.names.len()).rev().take(if anywhere { usize::MAX } else { 1 });
            let named = places.flat_map(|place| patterns.iter().map(move |pattern| (place, pattern)));
            let named: Vec<_> = named.filter_map(|(place, pattern)| trail.service(place, pattern)).collect();
            let declared =
                named.iter().find_map(|(name, _)| self.contract(name, &trail.clues, point.at.file));
            declared.or_else(|| {
                let guesses = named.iter().filter_map(|&(name, evidence)| {
                    uncontracted(self.program, name, &trail, evidence, point.at.file)
                });
                guesses.min_by_key(|it| it.methods.is_none())
            })
        });
        service.inspect(|_| self.note(model, model.line_of("stubs"), point.at))
    }

    pub(super) fn contract(&self, name: &str, clues: &[&str], from: u32) -> Option<Service> {
        let program = self.program;
        let (def, _) = find_contract(program, name, true, clues, from)?;
        let methods = program.hierarchy.own_members(def).map(|it| program.def(it).name.to_string()).collect();
        Some(Service { name: full_name(program, def), methods: Some(methods), declared: Some(def) })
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
                clues: vec![source.path, paths::folder(source.path), source.code.package],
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
                    // What makes a client may be generated without a type that says so.
                    Value::Unknown if program.invocation(source.at).is_some() => {
                        let maker =
                            program.invocation(source.at).map(|it| self.tracer.evaluator.meanings(it.0));
                        trails.extend(maker.iter().flatten().filter_map(Meaning::def).filter_map(in_stubs));
                        outsides.extend(self.outsides(&source));
                    }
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

impl<'a> Trail<'a> {
    /// The service that the name at `place` is for, if it fits `pattern`.
    fn service(&self, place: usize, pattern: &str) -> Option<(&'a str, Evidence)> {
        let name = service_in(pattern, self.names[place])?;
        let Some((qualifier, _)) = pattern.rsplit_once('.') else {
            // A bare name is a service only where a contract is loaded at run time.
            let is_loaded = self.names.get(place + 1) == Some(&"service")
                || self.names[0].starts_with("load") && place + 1 == self.names.len();
            let evidence = if (pattern == "{}") == is_loaded { Evidence::Some } else { Evidence::None };
            return Some((name, if looks_generated(pattern) { Evidence::Enough } else { evidence }));
        };
        let qualifier = qualifier.replace("{}", name);
        let Some(before) = place.checked_sub(1).map(|it| self.names[it]) else {
            // What comes before it is in an import of everything.
            return Some((name, Evidence::None));
        };
        let is_repeated =
            qualifier.starts_with(name) || squeezed(before) == squeezed(&format!("{name}{qualifier}"));
        before
            .ends_with(&qualifier)
            .then_some((name, if is_repeated { Evidence::Enough } else { Evidence::Some }))
    }
}

/// How much a name says, by its form, of being generated.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    None,
    Some,
    /// It holds the service's name twice, or a word that only generators use.
    Enough,
}

impl Service {
    /// The RPC that a language spells as `name`.
    pub fn method(&self, name: &str) -> Option<String> {
        match &self.methods {
            Some(methods) => methods.iter().find(|method| squeezed(method) == squeezed(name)).cloned(),
            None => (!is_plumbing(name)).then(|| pascal_case(name)),
        }
    }
}

/// A service whose contract is not in the repository. Checked-in stubs hold its RPCs' full names.
fn uncontracted(
    program: &Program<'_>,
    name: &str,
    trail: &Trail<'_>,
    evidence: Evidence,
    from: u32,
) -> Option<Service> {
    if evidence == Evidence::None {
        return None;
    }
    if name == HEALTH.0 && trail.clues.iter().any(|clue| clue.to_ascii_lowercase().contains("health")) {
        return Some(Service {
            name: HEALTH.1.to_owned(),
            methods: Some(HEALTH.2.iter().map(|&it| it.to_owned()).collect()),
            declared: None,
        });
    }
    let texts = trail.stubs.into_iter().flat_map(|file| &program.code(file).texts);
    let rpcs = texts.filter_map(|text| text.strip_prefix('/')?.split_once('/'));
    let rpcs: Vec<_> = rpcs.filter(|(service, _)| service.rsplit('.').next() == Some(name)).collect();
    if let Some((service, _)) = rpcs.first() {
        return Some(Service {
            name: (*service).to_owned(),
            methods: Some(rpcs.iter().map(|it| it.1.to_owned()).collect()),
            declared: None,
        });
    }
    let names = if trail.stubs.is_some() { 0 } else { trail.names.len() };
    let imports = &trail.clues[..trail.clues.len().saturating_sub(names)];
    let is_loaded = trail.names.first().is_some_and(|it| it.starts_with("load"));
    let is_generated = trail.stubs.is_some()
        || imports.iter().any(|it| looks_generated(it) && (is_loaded || !is_library(it)));
    let is_standard = trail.names.first().is_some_and(|root| (program.rules(from).is_standard)(root));
    // A package that is generated from the repository's contracts holds no service but theirs.
    ((is_generated || evidence == Evidence::Enough && !is_standard) && !names_own_package(program, imports))
        .then(|| Service { name: name.to_owned(), methods: None, declared: None })
}

/// The service in a name that fits a pattern such as `New{}Client`.
pub(super) fn service_in<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    let (before, after) = pattern.rsplit('.').next()?.split_once("{}")?;
    name.strip_prefix(before)?.strip_suffix(after).filter(|service| service.starts_with(char::is_uppercase))
}

/// A member's name without each suffix that its generator may have added, and then as it is.
pub(super) fn spellings<'n>(name: &'n str, stubs: &'n Stubs) -> impl Iterator<Item = &'n str> {
    stubs.suffixes.iter().filter_map(move |suffix| name.strip_suffix(suffix.as_str())).chain([name])
}
