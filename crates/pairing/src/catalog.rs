//! Numbers for everything that shapes name, so that pairing a trace compares no text.
//!
//! Invariant: numbers depend on the order in which shapes came, so they may group things but never
//! decide between them.

use std::hash::Hash;
use std::sync::Arc;

use blastline_model::observed::{
    CodeHint, Datastore, Exception, Operation, Party, ReleaseId, ServiceName, Topic,
};
use blastline_model::topics::RABBITMQ;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::shape::{Code, Kind, MessageStep, Path, Resource, Shape, Subject, Text, UNNAMED_TOPIC};

const UNNAMED_PEER: &str = "(unnamed)";

/// One end of an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum End {
    Operation { service: u32, operation: u32 },
    Other(u32),
}

/// How well a span names a request. Of a request's spans, the highest names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Specificity {
    Nothing,
    Name,
    Path,
    /// With its count of segments: a mounted router may report only its own part of the route.
    Route(u8),
    /// With its length: one spelling may lack the package.
    Rpc(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Local,
    Server,
    Consumer(MessageStep),
    Outgoing(Layer),
}

/// What an outgoing span knows. One under a span of a higher layer is only its transport.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layer {
    Bare,
    Peer,
    Http,
    Rpc,
    Query,
    Upkeep,
    Send,
}

/// A shape, as pairing needs it.
#[derive(Debug)]
pub(crate) struct Traits {
    /// Of the encoded shape: the same in every process, so it may break ties.
    pub hash: u64,
    pub service: u32,
    pub environment: Option<u32>,
    pub deployment: u32,
    pub release: Option<ReleaseId>,
    pub kind: Kind,
    pub role: Role,
    pub synthetic: bool,
    /// The operation that the span serves, consumes or asks for.
    pub operation: u32,
    pub specificity: Specificity,
    /// Equal for a client's and a server's spelling of one route or RPC, and for an RPC and its path.
    pub endpoint: Option<u64>,
    /// For a message that is sent with a routing key: the operation of a consumer that knows only the exchange.
    pub exchange: Option<u32>,
    /// The operation that the span is if it starts a trace without serving a request.
    pub job: u32,
    /// The topic, datastore or peer; for a server, the caller that a log names.
    pub other: Option<End>,
    pub tables: Vec<End>,
    pub code: Option<u32>,
    pub exception: Option<u32>,
}

pub(crate) struct Interner<T> {
    values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Build {
    pub service: u32,
    pub environment: Option<u32>,
    pub version: Option<String>,
    pub revision: Option<String>,
}

pub(crate) struct Catalog {
    traits: Vec<Traits>,
    by_hash: FxHashMap<u64, Option<u32>>,
    pub services: Interner<ServiceName>,
    pub environments: Interner<String>,
    pub deployments: Interner<Build>,
    pub code: Interner<CodeHint>,
    pub exceptions: Interner<Arc<Exception>>,
    /// With whether a framework declared the route.
    operations: Interner<(Operation, bool)>,
    others: Interner<Party>,
    pub unknown_operation: u32,
    pub outside: End,
    pub unknown_caller: End,
}

impl Default for Catalog {
    fn default() -> Self {
        let (mut operations, mut others) = (Interner::default(), Interner::default());
        Self {
            unknown_operation: operations.intern((Operation::Unknown, false)),
            outside: End::Other(others.intern(Party::Outside)),
            unknown_caller: End::Other(others.intern(Party::UnknownCaller)),
            operations,
            others,
            traits: Vec::new(),
            by_hash: FxHashMap::default(),
            services: Interner::default(),
            environments: Interner::default(),
            deployments: Interner::default(),
            code: Interner::default(),
            exceptions: Interner::default(),
        }
    }
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.by_hash.len()
    }

    pub fn traits(&self, number: u32) -> &Traits {
        &self.traits[number as usize]
    }

    /// `None` if the bytes are no shape.
    pub fn intern(&mut self, encoded: &[u8]) -> Option<u32> {
        let hash = xxh3_64(encoded);
        if let Some(&known) = self.by_hash.get(&hash) {
            return known;
        }
        let number = postcard::take_from_bytes(encoded).ok().map(|((resource, shape), rest)| {
            let exception = postcard::from_bytes(rest).ok().map(|it| self.exceptions.intern(Arc::new(it)));
            let traits = Traits { exception, ..self.describe(hash, resource, shape) };
            self.traits.push(traits);
            self.traits.len() as u32 - 1
        });
        self.by_hash.insert(hash, number);
        number
    }

    /// The party, and whether it is a declared route.
    pub fn party(&self, end: End) -> (Party, bool) {
        match end {
            End::Operation { service, operation } => {
                let (operation, declared) = self.operations.get(operation).clone();
                (Party::Operation { service: self.services.get(service).clone(), operation }, declared)
            }
            End::Other(number) => (self.others.get(number).clone(), false),
        }
    }

    fn describe(&mut self, hash: u64, resource: Resource<'_>, shape: Shape<'_>) -> Traits {
        let namespace = owned(&resource.namespace);
        let service = self.services.intern(ServiceName { name: resource.service.into(), namespace });
        let environment = resource.environment.map(|name| self.environments.intern(name.into()));
        let (version, revision) = (owned(&resource.version), owned(&resource.revision));
        let release = ReleaseId::named(self.services.get(service), version.as_deref(), revision.as_deref());
        let role = role_of(&shape);
        let (operation, specificity) = operation_of(&shape.subject);
        let other = self.other_end(&shape, role, &operation);
        let declared = matches!(specificity, Specificity::Route(_)) && !matches!(role, Role::Outgoing(_));
        Traits {
            hash,
            service,
            environment,
            deployment: self.deployments.intern(Build { service, environment, version, revision }),
            release,
            kind: shape.kind,
            role,
            synthetic: shape.synthetic,
            specificity,
            endpoint: endpoint_hash(&operation),
            operation: self.operations.intern((operation, declared)),
            exchange: exchange_of(&shape.subject).map(|it| self.operations.intern((it, false))),
            job: self.operations.intern((Operation::Job { name: job_name(&shape.subject) }, false)),
            other,
            tables: self.tables(&shape.subject),
            code: code_hint(&shape.code).map(|hint| self.code.intern(hint)),
            exception: None,
        }
    }

    fn other_end(&mut self, shape: &Shape<'_>, role: Role, operation: &Operation) -> Option<End> {
        let party = match (role, operation) {
            (Role::Local | Role::Outgoing(Layer::Bare | Layer::Upkeep), _) => return None,
            (Role::Server, _) => {
                let service =
                    self.services.intern(ServiceName { name: owned(&shape.peer)?, namespace: None });
                return Some(End::Operation { service, operation: self.unknown_operation });
            }
            (_, Operation::Consumer { topic }) => Party::Topic(topic.clone()),
            (Role::Outgoing(Layer::Query), _) => Party::Datastore(datastore_of(&shape.subject)?),
            _ => Party::Peer {
                name: owned(&shape.peer).unwrap_or_else(|| match operation {
                    Operation::Rpc { service, .. } => service.clone(),
                    _ => UNNAMED_PEER.to_owned(),
                }),
                operation: operation.key().map(|_| operation.clone()),
            },
        };
        Some(End::Other(self.others.intern(party)))
    }

    fn tables(&mut self, subject: &Subject<'_>) -> Vec<End> {
        let (Subject::Query { tables, .. }, Some(datastore)) = (subject, datastore_of(subject)) else {
            return Vec::new();
        };
        let table = |name: &Text<'_>| Party::Table { datastore: datastore.clone(), name: name.to_string() };
        tables.iter().map(|name| End::Other(self.others.intern(table(name)))).collect()
    }
}

fn owned(text: &Option<Text<'_>>) -> Option<String> {
    text.as_deref().map(str::to_owned)
}

fn role_of(shape: &Shape<'_>) -> Role {
    match (&shape.subject, shape.kind) {
        (Subject::Message { step: MessageStep::Send, .. }, _) => Role::Outgoing(Layer::Send),
        (Subject::Message { step: MessageStep::Upkeep, .. }, _) => Role::Outgoing(Layer::Upkeep),
        (Subject::Message { step, .. }, _) => Role::Consumer(*step),
        (Subject::Query { .. }, _) => Role::Outgoing(Layer::Query),
        (_, Kind::Server) => Role::Server,
        (Subject::Rpc { .. }, Kind::Client) => Role::Outgoing(Layer::Rpc),
        (Subject::Http { .. }, Kind::Client) => Role::Outgoing(Layer::Http),
        (_, Kind::Client) if shape.peer.is_some() => Role::Outgoing(Layer::Peer),
        (_, Kind::Client) => Role::Outgoing(Layer::Bare),
        _ => Role::Local,
    }
}

fn operation_of(subject: &Subject<'_>) -> (Operation, Specificity) {
    let small = |count: usize| count.min(u8::MAX.into()) as u8;
    match subject {
        Subject::Named(name) => (Operation::Named { name: name.to_string() }, Specificity::Name),
        Subject::Http { method, path } => {
            let route = |path: &str| Operation::Route { method: method.to_string(), path: path.to_owned() };
            match path {
                Path::Absent => (Operation::Named { name: method.to_string() }, Specificity::Name),
                Path::Unmatched => (Operation::Unmatched, Specificity::Path),
                Path::Templated(path) => (route(path), Specificity::Path),
                Path::Declared(path) => {
                    (route(path), Specificity::Route(small(path.trim_end_matches('/').matches('/').count())))
                }
            }
        }
        Subject::Rpc { service, method } => (
            Operation::Rpc { service: service.to_string(), method: method.to_string() },
            Specificity::Rpc(small(service.len())),
        ),
        Subject::Message { system, topic, .. } => {
            let specificity = if topic == UNNAMED_TOPIC { Specificity::Nothing } else { Specificity::Name };
            (
                Operation::Consumer { topic: Topic { system: owned(system), name: topic.to_string() } },
                specificity,
            )
        }
        Subject::Query { .. } => (Operation::Unknown, Specificity::Nothing),
    }
}

fn exchange_of(subject: &Subject<'_>) -> Option<Operation> {
    let Subject::Message { step: MessageStep::Send, system, topic } = subject else { return None };
    let (exchange, _) = topic.split_once(':').filter(|_| system.as_deref() == Some(RABBITMQ))?;
    Some(Operation::Consumer { topic: Topic { system: owned(system), name: exchange.to_owned() } })
}

fn endpoint_hash(operation: &Operation) -> Option<u64> {
    let spelling = match operation {
        Operation::Rpc { service, method } => format!("POST /{service}/{method}"),
        Operation::Route { method, path } => format!("{method} {path}"),
        _ => return None,
    };
    let mut segments: Vec<_> =
        spelling.split('/').map(|it| if it.contains('{') { "{}" } else { it }).collect();
    if let ["POST ", service, _] = &mut segments[..] {
        *service = service.rsplit('.').next()?;
    }
    Some(xxh3_64(segments.join("/").as_bytes()))
}

fn job_name(subject: &Subject<'_>) -> String {
    match subject {
        Subject::Named(name) => name.to_string(),
        Subject::Http { method, path: Path::Templated(path) | Path::Declared(path) } => {
            format!("call {method} {path}")
        }
        Subject::Http { method, .. } => format!("call {method}"),
        Subject::Rpc { service, method } => format!("call {service}/{method}"),
        Subject::Message { topic, .. } => format!("send {topic}"),
        Subject::Query { system, .. } => format!("query {system}"),
    }
}

fn datastore_of(subject: &Subject<'_>) -> Option<Datastore> {
    let Subject::Query { system, host, name, .. } = subject else { return None };
    Some(Datastore { system: system.to_string(), host: owned(host), name: owned(name) })
}

fn code_hint(code: &Code<'_>) -> Option<CodeHint> {
    (code.function.is_some() || code.file.is_some()).then(|| CodeHint {
        function: owned(&code.function),
        file: owned(&code.file),
        line: code.line,
    })
}
