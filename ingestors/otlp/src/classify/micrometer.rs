//! The spans of Micrometer Tracing, which do not follow OpenTelemetry's conventions.
//!
//! | Span | Attributes |
//! |---|---|
//! | `http get /users/{id}` | `method=GET`, `uri=/users/{id}`, `status=200`, `http.url=/shop/users/7` |
//! | `task reports.send` | `code.namespace=shop.Reports`, `code.function=send` |

use blastline_pairing::{Kind, Path, Subject, Text};

use super::{http, template};
use crate::attributes::{Attribute, Attributes, part};
use crate::span::Span;

pub fn subject<'a>(span: &Span<'a>, name: &str) -> Option<Subject<'a>> {
    let attributes = &span.attributes;
    if name.starts_with("task ") {
        return scheduled_task(attributes);
    }
    if span.kind == Kind::Internal || attributes.has(Attribute::Method) || !is_http(attributes) {
        return None;
    }
    let method = http::method_named(attributes.bytes(Attribute::PlainMethod)?);
    Some(Subject::Http { method: method.into(), path: path(span) })
}

pub fn status(attributes: &Attributes<'_>) -> Option<i64> {
    attributes.integer(Attribute::PlainStatus).filter(|_| is_http(attributes))
}

fn is_http(attributes: &Attributes<'_>) -> bool {
    [Attribute::PlainMethod, Attribute::PlainRoute, Attribute::PlainStatus]
        .into_iter()
        .all(|it| attributes.has(it))
}

/// Named after its class, as in code, and not after its bean.
fn scheduled_task<'a>(attributes: &Attributes<'a>) -> Option<Subject<'a>> {
    let (owner, method) =
        (attributes.text(Attribute::FunctionOwner)?, attributes.text(Attribute::BareFunction)?);
    Some(Subject::Named(format!("{}.{method}", owner.rsplit(['.', '$']).next()?).into()))
}

fn path<'a>(span: &Span<'a>) -> Path<'a> {
    let attributes = &span.attributes;
    let requested = http::requested_path(attributes);
    // With no route, `uri` is a word such as `UNKNOWN`. A client's is whatever its code gave, ids and all.
    let is_route =
        |uri: &Text<'_>| uri.starts_with('/') && (span.kind == Kind::Server || template::has_parameter(uri));
    let declared = attributes.redacted(Attribute::PlainRoute, |uri| {
        if is_route(&uri) { template::route_in_name(uri) } else { "".into() }
    });
    let declared = declared.map(|route| match &requested {
        Some(requested) => under_its_prefix(route, requested),
        None => route,
    });
    http::best_path(declared, requested, status(attributes))
}

/// A server's route lacks its context path, and a client's lacks the path of its base URL. The request has both.
fn under_its_prefix<'a>(route: Text<'a>, requested: &Text<'a>) -> Text<'a> {
    let segments = |path: &str| path.split('/').filter(|segment| !segment.is_empty()).count();
    let missing = segments(requested).saturating_sub(segments(&route));
    if missing == 0 || route.contains("...}") {
        return route;
    }
    let end = requested.match_indices('/').nth(missing).map_or(requested.len(), |(at, _)| at);
    let prefix = template::path(part(requested, |path| &path[..end]));
    format!("{prefix}{}", route.trim_end_matches('/')).into()
}
