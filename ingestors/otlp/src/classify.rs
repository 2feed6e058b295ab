//! Says what a span is about, from its kind, name and attributes.

mod database;
mod destination;
mod http;
mod messaging;
mod micrometer;
mod rpc;
mod sql;
mod template;

use blastline_pairing::{Code, Kind, Path, Shape, Subject, Text};

use crate::attributes::{Attribute, Attributes, clean, clean_with, lower_case, part};
use crate::redact::{self, Locator};
use crate::rules::Synthetic;
use crate::span::{Span, Status};

/// Client spans that some libraries make for the steps of opening or using a connection.
const CONNECTION_STEPS: [&str; 11] = [
    "dns.lookup",
    "tcp.connect",
    "tls.connect",
    "ipc.connect",
    "connect",
    "CONNECT",
    "connection",
    "connection attempt",
    "tcp connection attempt",
    "result-set",
    "generated-keys",
];

pub fn shape<'a>(span: &Span<'a>, synthetic: &Synthetic) -> Shape<'a> {
    let attributes = &span.attributes;
    let name = clean(span.name);
    let subject = (messaging::subject(span, &name))
        .or_else(|| database::subject(span))
        .or_else(|| micrometer::subject(span, &name))
        .or_else(|| rpc::subject(span, &name))
        .or_else(|| http::subject(span, &name))
        .unwrap_or_else(|| Subject::Named(clean_with(span.name, template::name)));
    let kind = match (&subject, span.kind) {
        (Subject::Named(name), Kind::Client) if CONNECTION_STEPS.contains(&&**name) => Kind::Internal,
        (Subject::Http { .. }, Kind::Unset) if http::is_served(attributes) => Kind::Server,
        (Subject::Rpc { .. }, kind) => rpc::kind_in_name(&name).unwrap_or(kind),
        (_, kind) => kind,
    };
    let peer = match (kind, &subject) {
        (Kind::Server, _) => span.logged.flatten().map(|caller| clean_with(caller.as_bytes(), redact::name)),
        (Kind::Client, Subject::Named(_) | Subject::Http { .. } | Subject::Rpc { .. }) => peer(attributes),
        _ => None,
    };
    Shape {
        synthetic: is_synthetic(attributes, &subject, synthetic),
        kind,
        subject,
        peer,
        code: code(attributes),
    }
}

pub fn failed(span: &Span<'_>, kind: Kind) -> bool {
    let (attributes, serves) = (&span.attributes, kind != Kind::Client);
    match span.status {
        Status::Ok => false,
        Status::Error => true,
        Status::Unset => {
            attributes.holds(Attribute::Error)
                || (attributes.integer(Attribute::Status).or_else(|| micrometer::status(attributes)))
                    .is_some_and(|status| status >= if serves { 500 } else { 400 })
                || rpc::failed(attributes, serves)
        }
    }
}

fn is_synthetic(attributes: &Attributes<'_>, subject: &Subject<'_>, rules: &Synthetic) -> bool {
    let by_endpoint = match subject {
        Subject::Http { path: Path::Templated(path) | Path::Declared(path), .. } => rules.has_path(path),
        Subject::Rpc { service, method } => rules.has_rpc(service, method),
        _ => false,
    };
    by_endpoint
        || attributes.holds(Attribute::Marked)
        || (rules.defaults && attributes.has(Attribute::SyntheticAgent))
        || attributes.bytes(Attribute::UserAgent).is_some_and(|agent| rules.has_agent(agent))
}

/// Whom a client called, by the most telling name that it gives.
fn peer<'a>(attributes: &Attributes<'a>) -> Option<Text<'a>> {
    if let Some(namespace) = attributes.text(Attribute::PeerNamespace)
        && let Some(service) = attributes.redacted(Attribute::PeerService, redact::host)
    {
        return Some(format!("{service}.{namespace}").into());
    }
    // Istio names a cluster `outbound|80|subset|host`.
    let cluster =
        || Some(part(&attributes.text(Attribute::Cluster)?, |it| it.rsplit('|').next().unwrap_or(it)));
    let host = |attribute| attributes.redacted(attribute, redact::host);
    let address = (host(Attribute::PeerService))
        .or_else(|| host(Attribute::Host))
        .or_else(|| attributes.redacted(Attribute::Url, |url| part(&url, |url| Locator::of_url(url).host)))
        .or_else(cluster)
        .or_else(|| host(Attribute::Address))?;
    Some(lower_case(part(&address, |address| split_port(address).0)))
        .filter(|host| !host.is_empty() && host != "-")
}

fn split_port(address: &str) -> (&str, Option<i64>) {
    match address.rsplit_once(':') {
        Some((host, port))
            if (!host.contains(':') || host.ends_with(']'))
                && let Ok(port) = port.parse() =>
        {
            (host, Some(port))
        }
        _ => (address, None),
    }
}

/// A path keeps the `@` of a scope or a version, as in `node_modules/@shop/web`.
fn file(path: Text<'_>) -> Text<'_> {
    let is_path = !path.contains('=')
        && (path.starts_with("file:///") || !path.get(2..).is_some_and(|rest| rest.contains(':')));
    if is_path { path } else { redact::name(path) }
}

fn code<'a>(attributes: &Attributes<'a>) -> Code<'a> {
    let composed = || {
        let function = attributes.text(Attribute::BareFunction)?;
        let Some(owner) = attributes.text(Attribute::FunctionOwner) else { return Some(function) };
        Some(format!("{owner}.{function}").into())
    };
    Code {
        function: attributes.text(Attribute::Function).or_else(composed),
        file: attributes.redacted(Attribute::File, file),
        line: attributes.integer(Attribute::Line).and_then(|line| line.try_into().ok()),
    }
}
