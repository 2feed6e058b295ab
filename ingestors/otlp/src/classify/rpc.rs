//! RPC spans: one service and method, however they are spelled.

use blastline_pairing::{Kind, Subject, Text};

use crate::attributes::{Attribute, Attributes, part};
use crate::span::Span;

/// Packages whose names really start with `grpc.`, which elsewhere is a prefix that a library adds.
const GRPC_PACKAGES: [&str; 5] = ["health.", "reflection.", "channelz.", "testing.", "examples."];
/// How gRPC's own tracing starts a span's name. It sets no attribute, and in some languages no kind.
const SIDES: [(&str, Kind); 3] =
    [("Recv.", Kind::Server), ("Sent.", Kind::Client), ("Attempt.", Kind::Client)];
/// The codes that are a server's fault, with their names.
const SERVER_FAULTS: [(i64, &str); 6] = [
    (2, "UNKNOWN"),
    (4, "DEADLINE_EXCEEDED"),
    (12, "UNIMPLEMENTED"),
    (13, "INTERNAL"),
    (14, "UNAVAILABLE"),
    (15, "DATA_LOSS"),
];

pub fn subject<'a>(span: &Span<'a>, name: &Text<'a>) -> Option<Subject<'a>> {
    let attributes = &span.attributes;
    let says_rpc = attributes.has(Attribute::RpcSystem) || attributes.has(Attribute::RpcMethod);
    if !attributes.has(Attribute::RpcMethod)
        && let Some(rpc) = from_dotted_name(span, name)
    {
        return Some(rpc);
    }
    if !says_rpc && (span.kind == Kind::Internal || attributes.has(Attribute::Method)) {
        return None;
    }
    let method = attributes.text(Attribute::RpcMethod).filter(|method| method != "_OTHER");
    let stated = match (attributes.text(Attribute::RpcService), method) {
        (_, Some(method)) if method.contains('/') => split(&method),
        (Some(service), Some(method)) if service.contains('.') => {
            return Some(Subject::Rpc { service, method });
        }
        (Some(service), Some(method)) => Some((service, method)),
        _ => None,
    };
    let named = split(&part(name, without_prefix))
        .filter(|(service, method)| says_rpc || looks_like_rpc(service, method));
    let (service, method) = match (stated, named) {
        (Some(stated), Some(named)) if named.0.rsplit('.').next() == Some(&stated.0) => (named.0, stated.1),
        (stated, named) => stated.or(named)?,
    };
    Some(Subject::Rpc { service, method })
}

pub fn kind_in_name(name: &str) -> Option<Kind> {
    side(name).map(|(_, kind)| kind)
}

fn side(name: &str) -> Option<(&'static str, Kind)> {
    SIDES
        .into_iter()
        .find(|(start, _)| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

/// The RPC in `Recv.shop.v1.Catalog.PriceCart`, or in `shop.v1.Catalog.PriceCart` if the span has a kind.
fn from_dotted_name<'a>(span: &Span<'a>, name: &Text<'a>) -> Option<Subject<'a>> {
    let start = side(name).map_or(0, |(start, _)| start.len());
    let is_call = matches!(span.kind, Kind::Server | Kind::Client) && !span.attributes.has(Attribute::Method);
    if start == 0 && !is_call {
        return None;
    }
    let (service, method) = name[start..].rsplit_once(['.', '/'])?;
    let is_spelled_as_one = match start {
        0 => {
            !name.contains('/')
                && !is_capital(service)
                && looks_like_rpc(service, method)
                && is_capital(method)
        }
        // In Zipkin's lower case, `sent.order.mail` could be anything, unless it has a kind.
        _ => is_capital(name) || is_call || looks_like_rpc(service, method),
    };
    let dot = start + service.len();
    (is_spelled_as_one && is_name(service, b'.') && is_name(method, b'_')).then(|| Subject::Rpc {
        service: part(name, |name| &name[start..dot]),
        method: part(name, |name| &name[dot + 1..]),
    })
}

/// The RPC behind a POST to `/package.Service/Method`.
pub fn from_path<'a>(path: &Text<'a>, attributes: &Attributes<'_>) -> Option<Subject<'a>> {
    let (service, method) = split(path)?;
    let says_grpc = attributes.has(Attribute::RpcStatus)
        || attributes.has(Attribute::RpcSystem)
        || attributes.bytes(Attribute::UserAgent).is_some_and(|agent| agent.starts_with(b"grpc-"));
    (says_grpc || (service.contains('.') && looks_like_rpc(&service, &method)))
        .then_some(Subject::Rpc { service, method })
}

pub fn failed(attributes: &Attributes<'_>, serves: bool) -> bool {
    let Some(code) = attributes.text(Attribute::RpcStatus) else { return false };
    let is = |number: i64, name: &str| code.parse() == Ok(number) || code.eq_ignore_ascii_case(name);
    if serves { SERVER_FAULTS.iter().any(|&(number, name)| is(number, name)) } else { !is(0, "OK") }
}

fn without_prefix(name: &str) -> &str {
    let rest = name.strip_prefix("grpc.");
    rest.filter(|rest| !GRPC_PACKAGES.iter().any(|package| rest.starts_with(package))).unwrap_or(name)
}

fn split<'a>(name: &Text<'a>) -> Option<(Text<'a>, Text<'a>)> {
    let start = usize::from(name.starts_with('/'));
    let slash = start + name[start..].find('/')?;
    (is_name(&name[start..slash], b'.') && is_name(&name[slash + 1..], b'_'))
        .then(|| (part(name, |name| &name[start..slash]), part(name, |name| &name[slash + 1..])))
}

fn is_name(text: &str, also: u8) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == also)
}

fn is_capital(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}

/// Protobuf's style starts a service with a capital, which tells it from a file such as `index.php`.
/// Zipkin keeps no capitals, which leaves the version at the end of the package.
fn looks_like_rpc(service: &str, method: &str) -> bool {
    let Some((package, service)) = service.rsplit_once('.') else {
        return is_capital(service) && is_capital(method);
    };
    let version = package.rsplit_once(".v").map(|(_, version)| version).filter(|it| !it.contains('.'));
    is_capital(service) || version.is_some_and(|it| it.starts_with(|first: char| first.is_ascii_digit()))
}
