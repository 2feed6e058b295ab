//! Matches framework rows against resolved calls, and finds endpoints and what leaves for other services.

mod annotations;
mod brokers;
mod calls;
mod clients;
mod compose;
mod environment;
mod file_routes;
mod handlers;
mod messaging;
mod mounts;
mod paths;
mod routers;
mod routes;
mod rows;
mod rpc;
mod stubs;

use blastline_model::code::{DefId, Expr};
use blastline_model::frameworks::Action;
use blastline_model::graph::Position;
use blastline_model::{EdgeKind, Key, Need, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use calls::Call;
use routers::Routers;
use rows::Rows;

use crate::flow::{Tracer, Usage};
use crate::program::{At, Def, Program};

/// A router handed to a callback is only known once the call that hands it over is matched.
const MAX_ROUNDS: usize = 8;

/// A definition, or with none the file itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Holder {
    pub file: u32,
    pub def: Option<DefId>,
}

impl From<Def> for Holder {
    fn from(def: Def) -> Self {
        Self { file: def.file, def: Some(def.id) }
    }
}

impl Holder {
    pub fn around(program: &Program<'_>, at: At) -> Self {
        Self { file: at.file, def: program.expression(at).within }
    }
}

pub(crate) struct Endpoint {
    pub kind: NodeKind,
    pub key: Key,
    pub file: u32,
    pub at: Position,
    /// Whether its line declares it, so that a change there is a change to it.
    pub holds_line: bool,
    pub is_test: bool,
    pub handlers: Vec<Holder>,
    pub middleware: Vec<Def>,
}

/// An edge that ends at a key.
pub(crate) struct Outbound {
    pub from: Holder,
    pub at: Position,
    pub kind: EdgeKind,
    pub need: Need,
}

#[derive(Default)]
pub(crate) struct Wiring {
    pub endpoints: Vec<Endpoint>,
    pub outbound: Vec<Outbound>,
    /// Queues, each with the exchange that feeds it.
    pub bindings: Vec<(Key, Key)>,
    /// Functions written in place that are nodes after all, with the names to give those that have none.
    pub promoted: FxHashMap<Def, String>,
    /// The names by which handlers are registered.
    pub registrations: FxHashSet<At>,
    pub gaps: Vec<(At, String)>,
}

struct Matcher<'p, 'a> {
    program: &'p Program<'a>,
    tracer: Tracer<'p, 'a>,
    rows: Rows,
    routers: Routers,
    messaging: brokers::Messaging,
    served: rpc::Served,
    wiring: Wiring,
}

pub(crate) fn find(program: &Program<'_>, usage: &Usage) -> Wiring {
    let mut matcher = Matcher {
        program,
        tracer: Tracer::new(program, usage, 0),
        rows: Rows::new(program),
        routers: Routers::default(),
        messaging: brokers::Messaging::default(),
        served: rpc::Served::default(),
        wiring: Wiring::default(),
    };
    let files = || program.files().filter(|(_, source)| !source.is_stub && !source.rules.declares_contracts);
    let mut unmatched = Vec::new();
    for (file, _) in files() {
        matcher.tracer = Tracer::new(program, usage, file);
        matcher.annotated(file);
        matcher.file_routes(file);
        matcher.stubs(file);
    }
    for (file, source) in files() {
        matcher.tracer = Tracer::new(program, usage, file);
        matcher.module_settings(file);
        source.definitions(file).for_each(|(def, _)| matcher.settings_class(def));
        for (at, expression) in source.expressions(file) {
            if matches!(expression.form, Expr::Member { .. } | Expr::Index { .. }) {
                matcher.environment_member(at);
            }
            if let Some(call) =
                Call::at(program, at.into()).filter(|call| matcher.rows.may_match(program, call))
                && !matcher.act(&call)
            {
                unmatched.push(call);
            }
        }
    }
    for _ in 0..MAX_ROUNDS {
        if !std::mem::take(&mut matcher.routers.has_new_callbacks) {
            break;
        }
        unmatched.retain(|call| !matcher.act(call));
    }
    matcher.finish_routes();
    matcher.finish_messaging();
    matcher.finish_rpcs();
    matcher.wiring
}

impl Matcher<'_, '_> {
    /// Does what the rows that match a call say. False if none does.
    fn act(&mut self, call: &Call) -> bool {
        let matches = self.matches(call);
        for &(framework, action) in &matches {
            match action {
                Action::Router { .. } | Action::Group { .. } | Action::Wrap { .. } => {
                    _ = self.routers_made_by(call, framework, action)
                }
                Action::Include { .. } => self.include(call, framework, action),
                Action::Route { .. } => self.route(call, framework, action),
                Action::Methods(verb) => self.limit_held(call, verb),
                Action::Use { .. } => self.mount(call, framework, action),
                Action::Cover { middleware, routes } => self.cover(call, framework, middleware, routes),
                Action::Listen(handler) => self.listen(call, framework, handler),
                Action::Resource { .. } => self.resource(call, framework, action),
                Action::UnitPrefix(prefix) => self.unit_prefix(call, prefix),
                Action::Request { verb, url } => self.request(call, framework, verb, url),
                Action::ReadEnv(name) => self.read_environment(call, name),
                Action::Publish { system, topic, routing_key } => {
                    self.publish(call, system, topic, routing_key)
                }
                Action::Subscribe { system, topic, handler } => {
                    self.subscribe(call, framework, system, topic, handler)
                }
                Action::Bind { .. } => self.bind_queue(call, action),
                Action::Deliver(handler) => self.deliver(call, framework, handler),
                Action::Task { system, name, senders } => self.task(call, system, name, senders),
                Action::Serve { service, implementation } => {
                    self.serve_described(call, service, implementation)
                }
                Action::ServeMethod { service, method } => self.serve_method(call, service, method),
                // These are read from the definitions and requests that they belong to.
                Action::Mapping { .. } | Action::Path(..) | Action::Guard(_) | Action::ClientType { .. } => {}
                Action::Client { .. }
                | Action::Declare(_)
                | Action::Environment
                | Action::Settings
                | Action::ResourceMethod { .. } => {}
            }
        }
        !matches.is_empty()
    }

    fn leave(&mut self, from: At, kind: EdgeKind, need: Need) {
        let at = self.program.expression(from).at;
        self.wiring.outbound.push(Outbound { from: Holder::around(self.program, from), at, kind, need });
    }

    /// Says that `what` could not be read. What tests do is not worth saying.
    fn gap(&mut self, at: At, what: &str) {
        if !self.is_test(at) {
            self.wiring.gaps.push((at, format!("{what} is not known until the program runs")));
        }
    }

    fn is_test(&self, at: At) -> bool {
        self.program.code(at.file).is_test
            || self.program.around(at).next().is_some_and(|def| self.program.is_test(def))
    }
}
