//! The few attributes that are read, under their old and current names.

use std::borrow::Cow;

use blastline_pairing::Text;

use crate::redact;

/// Longer names are cut, which also bounds what is stored.
const MAX_TEXT_BYTES: usize = 256;
/// Room for the longest credentials, such as a signed token in place of a password.
const MAX_READ_BYTES: usize = 8 << 10;

/// Declares each attribute with its names, the preferred first.
macro_rules! attributes {
    ($($attribute:ident: $($rank:literal $name:literal),+;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Attribute { $($attribute),+ }

        const COUNT: usize = [$(Attribute::$attribute),+].len();

        impl Name {
            #[inline]
            pub fn of(key: &[u8]) -> Option<Self> {
                match key {
                    $($($name => Some(Self { attribute: Attribute::$attribute, rank: $rank }),)+)+
                    _ => None,
                }
            }
        }
    };
}

attributes! {
    Service: 0 b"service.name";
    Namespace: 0 b"service.namespace";
    Version: 0 b"service.version";
    Environment: 0 b"deployment.environment.name", 1 b"deployment.environment";
    Revision: 0 b"vcs.ref.head.revision", 1 b"vcs.repository.ref.revision";

    Method: 0 b"http.request.method", 1 b"http.method";
    Status: 0 b"http.response.status_code", 1 b"http.status_code";
    Route: 0 b"http.route", 1 b"url.template", 2 b"next.route";
    Path: 0 b"url.path", 1 b"http.target", 2 b"http.path";
    Url: 0 b"url.full", 1 b"http.url", 2 b"http.uri";
    UserAgent: 0 b"user_agent.original", 1 b"http.user_agent", 2 b"user_agent";
    SyntheticAgent: 0 b"user_agent.synthetic.type";
    // Micrometer's. Keys as plain as these say HTTP only when they come together.
    PlainMethod: 0 b"method";
    PlainRoute: 0 b"uri";
    PlainStatus: 0 b"status";

    PeerService: 0 b"service.peer.name", 1 b"peer.service";
    PeerNamespace: 0 b"service.peer.namespace";
    Host: 0 b"server.address", 1 b"net.peer.name", 2 b"peer.hostname", 3 b"http.host",
        4 b"client.name", 5 b"clientName";
    Port: 0 b"server.port", 1 b"net.peer.port", 2 b"peer.port";
    Cluster: 0 b"upstream_cluster.name", 1 b"upstream_cluster";
    Address: 0 b"network.peer.address", 1 b"net.sock.peer.addr", 2 b"net.peer.ip", 3 b"peer.address", 4 b"peer.ipv4";

    RpcSystem: 0 b"rpc.system.name", 1 b"rpc.system";
    RpcService: 0 b"rpc.service";
    RpcMethod: 0 b"rpc.method", 1 b"grpc.method";
    RpcStatus: 0 b"rpc.status_code", 1 b"rpc.response.status_code", 2 b"rpc.grpc.status_code", 3 b"grpc.status_code";

    Broker: 0 b"messaging.system";
    Destination: 0 b"messaging.destination.template", 1 b"messaging.destination.name", 2 b"messaging.destination",
        3 b"messaging.source.name", 4 b"message_bus.destination", 5 b"rabbit.exchange", 6 b"jms.queue",
        7 b"jms.topic";
    KafkaTopic: 0 b"kafka.topic";
    CeleryTask: 0 b"celery.task_name";
    RoutingKey: 0 b"messaging.rabbitmq.destination.routing_key", 1 b"messaging.rabbitmq.routing_key",
        2 b"rabbit.routing_key";
    RabbitQueue: 0 b"rabbit.queue";
    QueueUrl: 0 b"aws.sqs.queue.url", 1 b"aws.queue_url", 2 b"aws.queue.url";
    BullQueue: 0 b"bullmq.queue.name";
    MessageTypes: 0 b"messaging.masstransit.message_types", 1 b"nservicebus.enclosed_message_types";
    UntypedInput: 0 b"messaging.masstransit.input_address";
    MessageId: 0 b"messaging.message.id", 1 b"messaging.message_id";
    Temporary: 0 b"messaging.destination.temporary", 1 b"messaging.temp_destination";
    Anonymous: 0 b"messaging.destination.anonymous";
    Step: 0 b"messaging.operation.type", 1 b"messaging.operation", 2 b"messaging.operation.name";
    MessageCount: 0 b"messaging.batch.message_count";

    DbSystem: 0 b"db.system.name", 1 b"db.system", 2 b"db.type";
    DbName: 0 b"db.namespace", 1 b"db.name", 2 b"db.redis.database_index", 3 b"db.instance";
    DbUrl: 0 b"db.connection_string", 1 b"db.url";
    DbTable: 0 b"db.collection.name", 1 b"db.sql.table", 2 b"db.mongodb.collection", 3 b"db.cassandra.table";
    DbStatement: 0 b"db.query.text", 1 b"db.statement";
    SqlStatement: 0 b"sql.query", 1 b"jdbc.query[0]";

    Function: 0 b"code.function.name";
    BareFunction: 0 b"code.function";
    FunctionOwner: 0 b"code.namespace";
    File: 0 b"code.file.path", 1 b"code.filepath";
    Line: 0 b"code.line.number", 1 b"code.lineno";

    Error: 0 b"error.type", 1 b"error";
    Marked: 0 b"blastline.synthetic";
}

/// One of an attribute's names.
#[derive(Debug, Clone, Copy)]
pub struct Name {
    attribute: Attribute,
    rank: u8,
}

impl From<Attribute> for Name {
    fn from(attribute: Attribute) -> Self {
        Self { attribute, rank: 0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// Not yet known to be UTF-8.
    Text(&'a [u8]),
    /// Also a boolean.
    Integer(i64),
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

pub struct Attributes<'a> {
    /// One bit an attribute, so that a span starts clean without the rest being written.
    present: u64,
    ranks: [u8; COUNT],
    values: [Value<'a>; COUNT],
}

const _: () = assert!(COUNT <= u64::BITS as usize);

impl Default for Attributes<'_> {
    fn default() -> Self {
        Self { present: 0, ranks: [0; COUNT], values: [Value::Integer(0); COUNT] }
    }
}

impl<'a> Attributes<'a> {
    pub fn clear(&mut self) {
        self.present = 0;
    }

    /// Empty text counts as absent.
    #[inline]
    pub fn set(&mut self, name: impl Into<Name>, value: Value<'a>) {
        let Name { attribute, rank } = name.into();
        let at = attribute as usize;
        if !matches!(value, Value::Text([])) && (!self.has(attribute) || rank <= self.ranks[at]) {
            self.present |= 1 << at;
            (self.ranks[at], self.values[at]) = (rank, value);
        }
    }

    #[inline]
    pub fn has(&self, attribute: Attribute) -> bool {
        self.present & (1 << attribute as usize) != 0
    }

    #[inline]
    fn get(&self, attribute: Attribute) -> Option<Value<'a>> {
        self.has(attribute).then(|| self.values[attribute as usize])
    }

    #[inline]
    pub fn bytes(&self, attribute: Attribute) -> Option<&'a [u8]> {
        if let Value::Text(bytes) = self.get(attribute)? { Some(bytes) } else { None }
    }

    /// The attribute as a name, without any secret that it holds.
    #[inline]
    pub fn text(&self, attribute: Attribute) -> Option<Text<'a>> {
        self.redacted(attribute, redact::name)
    }

    /// What `rule` keeps of the attribute, if anything.
    #[inline]
    pub fn redacted(
        &self,
        attribute: Attribute,
        rule: impl FnOnce(Text<'a>) -> Text<'a>,
    ) -> Option<Text<'a>> {
        let text = match self.get(attribute)? {
            Value::Text(bytes) => clean_with(bytes, rule),
            Value::Integer(number) => rule(number.to_string().into()),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    #[inline]
    pub fn integer(&self, attribute: Attribute) -> Option<i64> {
        match self.get(attribute)? {
            Value::Text(bytes) => str::from_utf8(bytes).ok()?.parse().ok(),
            Value::Integer(number) => Some(number),
        }
    }

    /// Whether the attribute is set, and neither false nor zero.
    #[inline]
    pub fn holds(&self, attribute: Attribute) -> bool {
        match self.get(attribute) {
            Some(Value::Text(bytes)) => bytes != b"0" && !bytes.eq_ignore_ascii_case(b"false"),
            Some(Value::Integer(number)) => number != 0,
            None => false,
        }
    }
}

/// Text that is safe to store and to print: bounded, UTF-8, and without control characters.
#[inline]
pub fn clean(bytes: &[u8]) -> Text<'_> {
    clean_with(bytes, |text| text)
}

/// The same, of what `rule` keeps. It sees the whole text, since a cut could hide what marks a secret.
#[inline]
pub fn clean_with<'a>(bytes: &'a [u8], rule: impl FnOnce(Text<'a>) -> Text<'a>) -> Text<'a> {
    let bytes = bytes[..bytes.len().min(MAX_READ_BYTES)].trim_ascii();
    let printable = bytes.iter().fold(true, |all, byte| all & (b' '..=b'~').contains(byte));
    let text = rule(match str::from_utf8(bytes) {
        Ok(text) if printable => Cow::Borrowed(text),
        _ => String::from_utf8_lossy(bytes).replace(char::is_control, " ").trim().to_owned().into(),
    });
    if text.len() <= MAX_TEXT_BYTES {
        return text;
    }
    part(&text, |text| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim_end())
}

/// A part of some text, borrowed if the text is.
pub fn part<'a>(text: &Text<'a>, choose: impl FnOnce(&str) -> &str) -> Text<'a> {
    match text {
        Cow::Borrowed(text) => Cow::Borrowed(choose(text)),
        Cow::Owned(text) => Cow::Owned(choose(text).to_owned()),
    }
}

pub fn lower_case(text: Text<'_>) -> Text<'_> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) { text.to_ascii_lowercase().into() } else { text }
}
