//! HTTP spans: a method, and the best path that the span has.

use blastline_pairing::{Kind, Path, Subject, Text};
use memchr::memchr3;

use super::{rpc, template};
use crate::attributes::{Attribute, Attributes, clean, clean_with, part};
use crate::redact::Locator;
use crate::span::Span;

const METHODS: [&str; 17] = [
    "GET",
    "POST",
    "PUT",
    "DELETE",
    "PATCH",
    "HEAD",
    "OPTIONS",
    "TRACE",
    "QUERY",
    "CONNECT",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
];
const OTHER_METHOD: &str = "_OTHER";

pub fn subject<'a>(span: &Span<'a>, name: &Text<'a>) -> Option<Subject<'a>> {
    let attributes = &span.attributes;
    let method = match attributes.bytes(Attribute::Method) {
        Some(method) => method_named(method),
        // Middleware carries `http.route` and names like a server's, but serves no request itself.
        None if span.kind == Kind::Internal => return None,
        None => match split_name(name) {
            (Some(method), path) if !path.is_empty() || has_location(attributes) => method,
            _ if attributes.has(Attribute::Route) => blastline_model::ANY_METHOD,
            _ => return None,
        },
    };
    let requested = requested_path(attributes);
    if method == "POST"
        && let Some(rpc) = requested.as_ref().and_then(|path| rpc::from_path(path, attributes))
    {
        return Some(rpc);
    }
    Some(Subject::Http { method: method.into(), path: path(attributes, name, requested) })
}

/// Whether the attributes are those that only a server sets.
pub fn is_served(attributes: &Attributes<'_>) -> bool {
    !attributes.has(Attribute::Url) && (attributes.has(Attribute::Route) || attributes.has(Attribute::Path))
}

fn has_location(attributes: &Attributes<'_>) -> bool {
    [Attribute::Route, Attribute::Path, Attribute::Url].into_iter().any(|attribute| attributes.has(attribute))
}

pub fn method_named(word: &[u8]) -> &'static str {
    known_method(word).unwrap_or(OTHER_METHOD)
}

fn known_method(word: &[u8]) -> Option<&'static str> {
    METHODS.into_iter().find(|method| word.eq_ignore_ascii_case(method.as_bytes()))
}

/// The method and path of a name such as `HTTP GET /users/:id`. The path may be empty.
fn split_name(name: &str) -> (Option<&'static str>, &str) {
    let name = name.strip_prefix("HTTP ").or_else(|| name.strip_prefix("http ")).unwrap_or(name);
    let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
    let method = known_method(first.as_bytes());
    let path = if method.is_some() { rest } else { name };
    (method, if path.starts_with('/') && !path.contains(' ') { path } else { "" })
}

fn path<'a>(attributes: &Attributes<'a>, name: &Text<'a>, requested: Option<Text<'a>>) -> Path<'a> {
    let named = || Some(part(name, |name| split_name(name).1)).filter(|path| !path.is_empty());
    let declared = (attributes.redacted(Attribute::Route, template::route))
        .or_else(|| named().filter(|path| template::has_parameter(path)).map(template::route_in_name));
    let requested = requested.or_else(|| Some(part(&named().filter(|_| declared.is_none())?, without_query)));
    best_path(declared, requested, attributes.integer(Attribute::Status))
}

pub fn best_path<'a>(
    declared: Option<Text<'a>>,
    requested: Option<Text<'a>>,
    status: Option<i64>,
) -> Path<'a> {
    match declared {
        // A route that catches everything says less than the path does.
        Some(route) if requested.is_none() || !template::catches_all(&route) => Path::Declared(route),
        _ if matches!(status, Some(404 | 405)) => Path::Unmatched,
        _ => requested.map_or(Path::Absent, |path| Path::Templated(template::path(path))),
    }
}

fn without_query(path: &str) -> &str {
    &path[..before_query(path.as_bytes()).len()]
}

fn before_query(target: &[u8]) -> &[u8] {
    &target[..memchr3(b'?', b'#', b';', target).unwrap_or(target.len())]
}

pub fn requested_path<'a>(attributes: &Attributes<'a>) -> Option<Text<'a>> {
    let target = attributes.bytes(Attribute::Path).or_else(|| attributes.bytes(Attribute::Url))?;
    let path = if target.starts_with(b"/") {
        clean(before_query(target))
    } else {
        clean_with(target, |url| part(&url, path_in_url))
    };
    (!path.is_empty()).then_some(path)
}

/// The scheme may be missing.
pub fn path_in_url(url: &str) -> &str {
    match Locator::of_url(url) {
        Locator { host, path: "" } if !host.is_empty() && url.contains("://") => "/",
        Locator { path, .. } => path,
    }
}
