//! RPC spans: one service and method, however they are spelled.

use blastline_pairing::{Kind, Subject, Text};

use crate::attributes::{Attribute, Attributes, part};
use crate::span::Span;

/// Packages whose names really start with `grpc.`, which elsewhere is a prefix that a library adds.
const GRPC_PACKAGES: [&str; 5] = ["health.", "reflection.", "channelz.", "testing.", "examples."];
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
    let is_name = |text: &str, also: u8| {
        !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == also)
    };
    (is_name(&name[start..slash], b'.') && is_name(&name[slash + 1..], b'_'))
        .then(|| (part(name, |name| &name[start..slash]), part(name, |name| &name[slash + 1..])))
}

/// Protobuf's style starts a service with a capital, which tells it from a file such as `index.php`.
fn looks_like_rpc(service: &str, method: &str) -> bool {
    let capital = |name: &str| name.starts_with(|first: char| first.is_ascii_uppercase());
    service
        .rsplit_once('.')
        .map_or_else(|| capital(service) && capital(method), |(_, service)| capital(service))
}
