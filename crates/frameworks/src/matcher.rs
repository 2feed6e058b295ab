//! Acts on the rules that match, and so finds endpoints and what leaves for other services.

mod annotations;
mod around;
mod binding;
mod brokers;
mod callbacks;
mod callees;
mod calls;
mod classes;
mod clients;
mod compose;
mod data;
mod documents;
mod environment;
mod events;
mod file_routes;
mod handlers;
mod identities;
mod inject;
mod messaging;
mod mounts;
pub(crate) mod paths;
mod proxies;
mod remote;
mod routers;
mod routes;
mod rpc;
mod settings;
mod stubs;
mod templates;
mod testing;
mod ties;
mod wildcards;

use std::cell::RefCell;
use std::sync::PoisonError;

use blastline_model::code::Expr;
use blastline_model::graph::GapCause;
use blastline_model::{EdgeKind, Need};
use blastline_resolve::frameworks::{Endpoint, Holder, Interpreter, Outbound, Wiring};
use blastline_resolve::program::{At, Def, Program};
use blastline_resolve::usage::Usage;
use rustc_hash::FxHashSet;

use self::calls::Call;
use self::routers::Routers;
use crate::explain::Notes;
use crate::flow::Tracer;
use crate::format::{Action, Model, ModelId};
use crate::rulebook::Rulebook;

/// A router handed to a callback is only known once the call that hands it over is matched.
const MAX_ROUNDS: usize = 8;

pub(crate) struct Interpretation<'p, 'a> {
    pub program: &'p Program<'a>,
    pub usage: &'p Usage,
    pub rules: Rulebook<'a>,
    pub notes: Option<&'a Notes<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Match {
    pub model: ModelId,
    /// The line of the rule or table in its model.
    pub rule: u32,
    /// The file and the line that it matched.
    pub place: (u32, u32),
}

struct Matcher<'p, 'a> {
    program: &'p Program<'a>,
    tracer: Tracer<'p, 'a>,
    rules: &'p Rulebook<'a>,
    routers: Routers<'a>,
    around: around::Around<'a>,
    messaging: brokers::Messaging<'a>,
    served: rpc::Served,
    callbacks: callbacks::Callbacks<'a>,
    templates: templates::Templates,
    remote: remote::Remote<'a>,
    injection: inject::Injection<'a>,
    events: events::Events<'a>,
    data: data::Data<'a>,
    testing: testing::Testing<'a>,
    wiring: Wiring,
    /// Nothing above changes while this is empty, which is why a file with no match can be left out.
    matched: FxHashSet<Match>,
    /// The functions of which it was asked whether they are handed a router.
    asked: RefCell<Vec<Def>>,
}

impl Interpreter for Interpretation<'_, '_> {
    fn digest(&self) -> u64 {
        self.rules.digest
    }

    fn survey(&self, file: u32) -> Option<Vec<Def>> {
        let (mut matcher, source) = (Matcher::new(self, file), self.program.source(file));
        if !source.is_stub && !source.rules.declares_contracts {
            matcher.visit(&[file], true);
        }
        let mut asked = matcher.asked.into_inner();
        asked.sort_unstable();
        asked.dedup();
        matcher.matched.is_empty().then_some(asked)
    }

    /// Starts again whenever a function in an idle file turns out to be handed a router.
    fn find(&self, mut idle: Vec<Option<Vec<Def>>>) -> Wiring {
        self.rules.bound.get_or_init(|| Matcher::new(self, 0).bound_fields(&idle));
        let mut matcher = loop {
            let files: Vec<_> =
                (0..).zip(&idle).filter(|(_, idle)| idle.is_none()).map(|(file, _)| file).collect();
            let mut matcher = Matcher::new(self, 0);
            let mut unmatched = matcher.visit(&files, false);
            for _ in 0..MAX_ROUNDS {
                if !std::mem::take(&mut matcher.routers.has_new_callbacks) {
                    break;
                }
                unmatched.retain(|call| !matcher.act(call));
            }
            let is_handed =
                |asked: &mut Vec<Def>| asked.iter().any(|it| matcher.routers.handed.contains_key(it));
            if idle.iter_mut().filter_map(|idle| idle.take_if(is_handed)).count() == 0 {
                break matcher;
            }
        };
        matcher.place_routes();
        matcher.finish_routes();
        matcher.finish_callbacks();
        matcher.finish_templates();
        matcher.finish_remote();
        matcher.finish_tests();
        matcher.finish_data();
        matcher.finish_injection();
        matcher.finish_events();
        matcher.finish_around();
        matcher.note_silent_frameworks();
        matcher.name_rules();
        if let Some(notes) = self.notes {
            let calls = notes.line.map(|(file, line)| matcher.callees_on(file, line)).unwrap_or_default();
            *notes.found.lock().unwrap_or_else(PoisonError::into_inner) =
                (matcher.matched.into_iter().collect(), calls);
        }
        matcher.wiring
    }
}

impl<'p, 'a> Matcher<'p, 'a> {
    fn new(&Interpretation { program, usage, ref rules, .. }: &'p Interpretation<'_, 'a>, home: u32) -> Self {
        Self {
            program,
            tracer: Tracer::new(program, usage, rules, home),
            rules,
            routers: Routers::default(),
            around: around::Around::default(),
            messaging: brokers::Messaging::default(),
            served: rpc::Served::default(),
            callbacks: callbacks::Callbacks::default(),
            templates: templates::Templates::default(),
            remote: remote::Remote::default(),
            injection: inject::Injection::default(),
            events: events::Events::default(),
            data: data::Data::default(),
            testing: testing::Testing::default(),
            wiring: Wiring::default(),
            matched: FxHashSet::default(),
            asked: RefCell::default(),
        }
    }

    /// Acts on what the files declare and then on their calls. Returns the calls that might have matched.
    fn visit(&mut self, files: &[u32], until_found: bool) -> Vec<Call> {
        let (program, usage, mut unmatched) = (self.program, self.tracer.usage, Vec::new());
        for &file in files {
            self.tracer = Tracer::new(program, usage, self.rules, file);
            self.annotated(file);
            self.file_routes(file);
            self.generated_servers_in(file);
            self.rules.models(program, file).for_each(|model| self.proxy_files(file, model));
            self.rules.models(program, file).for_each(|model| self.stubs(file, model));
            self.follow_conventions(file);
            self.paths_in_tests(file);
        }
        for &file in files {
            self.tracer = Tracer::new(program, usage, self.rules, file);
            self.module_settings(file);
            self.provider_records(file);
            self.around_values(file);
            self.data_in(file);
            self.assigned_helpers(file);
            program.source(file).definitions(file).for_each(|(def, _)| self.act_on_type(def));
            for (at, expression) in program.source(file).expressions(file) {
                if until_found && !self.matched.is_empty() {
                    return unmatched;
                }
                if matches!(expression.form, Expr::Member { .. } | Expr::Index { .. }) {
                    self.environment_member(at);
                    self.settings_key(at);
                }
                self.setting_in_code(at);
                if let Some(call) = Call::at(program, at.into()).filter(|call| self.may_match(call))
                    && !self.act(&call)
                {
                    unmatched.push(call);
                }
            }
        }
        unmatched
    }

    /// Does what the rules that match a call say. False if none does.
    fn act(&mut self, call: &Call) -> bool {
        let mut matches = self.matches(call);
        if matches.is_empty() {
            matches = self.matches_untyped(call);
        }
        for &(model, rule) in &matches {
            match &rule.action {
                Action::Callbacks(action) => self.act_on_callbacks(call, rule, action),
                Action::Templates(action) => self.act_on_templates(call, rule, action),
                Action::Events(action) => self.act_on_events(call, model, rule, action),
                Action::Inject(action) => self.act_on_injection(call, rule, action),
                Action::Data(action) => self.act_on_data(call, model, rule, action),
                Action::Remote(action) => self.act_on_remote(call, model, action),
                Action::Around(_) => self.act_around(call, model, rule),
                Action::Routes(action) => self.act_on_routes(call, model, rule, action),
                Action::Settings(action) => self.act_on_settings(call, rule, action),
                Action::Operations(action) => self.act_on_operations(call, model, rule, action),
                Action::Testing(action) => self.act_on_testing(call, rule, action),
                Action::Work(action) => self.act_on_work(call, model, action),
            }
        }
        !matches.is_empty()
    }

    /// Does what the rules that select a type by its bases say.
    fn act_on_type(&mut self, class: Def) {
        for (model, rule, base) in self.matches_of_type(class) {
            match &rule.action {
                Action::Data(action) => self.data_type(class, &base, model, rule, action),
                Action::Routes(action) => self.route_class(class, model, action),
                Action::Callbacks(action) => self.type_calls_back(class, &base, rule, action),
                Action::Templates(action) => self.type_renders(class, rule, action),
                Action::Events(action) => self.listening_class(class, model, rule, action),
                Action::Inject(action) => self.injected_class(class, rule, action),
                Action::Around(_) => self.act_around_type(class, model, rule),
                Action::Settings(action) => self.settings_class(class, action),
                Action::Operations(action) => self.act_on_operation_type(class, action),
                Action::Work(action) => self.act_on_worker_type(class, model, rule, action),
                _ => {}
            }
        }
    }

    /// Notes that the rule or table on a line of a model matched the code at `at`.
    fn note(&mut self, model: &Model, rule: u32, at: At) {
        let place = (at.file, self.program.expression(at).at.line);
        self.matched.insert(Match { model: model.id, rule, place });
    }

    /// Gives endpoints and outbound edges, for their evidence, the rules that matched on their lines.
    fn name_rules(&mut self) {
        let Wiring { endpoints, outbound, rules, .. } = &mut self.wiring;
        let endpoints = endpoints.iter().map(|it| (it.file, it.at.line));
        let lines: FxHashSet<_> =
            outbound.iter().map(|it| (it.from.file, it.at.line)).chain(endpoints).collect();
        for Match { model, rule, place } in self.matched.iter().filter(|it| lines.contains(&it.place)) {
            let model = self.rules.models(self.program, place.0).find(|it| it.id == *model);
            let label = model.and_then(|model| {
                let (_, kind) = model.outline.iter().find(|(line, _)| line == rule)?;
                Some(smol_str::format_smolstr!("{}: {kind}", model.name))
            });
            rules.entry(*place).or_default().extend(label);
        }
        rules.values_mut().for_each(|labels| labels.sort_unstable());
    }

    fn leave(&mut self, from: At, kind: EdgeKind, need: Need) {
        let at = self.program.expression(from).at;
        self.wiring.outbound.push(Outbound { from: Holder::around(self.program, from), at, kind, need });
    }

    /// Says that `what` could not be read. What tests do is not worth saying.
    fn gap(&mut self, at: At, cause: GapCause, what: &str) {
        if !self.is_test(at) {
            self.wiring.gaps.push((at, cause, format!("{what} is not known until the program runs")));
        }
    }

    fn is_test(&self, at: At) -> bool {
        self.program.source(at.file).code.is_test
            || self.program.around(at).next().is_some_and(|def| self.program.is_test(def))
    }
}
