//! Keeps other sites' pages away.
//!
//! A page can point its own host name at 127.0.0.1, or post across origins. Its requests still
//! carry its name, in `Host` or `Origin`.

use axum::http::header::{self, AsHeaderName};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use blastline_tls::is_loopback;

/// What exporters call this machine from a container, or when they copy a listening address. No
/// site can own these names.
const LOCAL_ALIASES: [&str; 4] = ["host.docker.internal", "host.containers.internal", "0.0.0.0", "[::]"];

/// Whether `Host` and `Origin` both name this machine, or one of `hosts`.
pub(super) fn is_local(head: &Parts, hosts: &[String]) -> bool {
    let names = || LOCAL_ALIASES.into_iter().chain(hosts.iter().map(String::as_str));
    let is_ours = |host: &str| is_loopback(host) || names().any(|name| name.eq_ignore_ascii_case(host));
    let mut authorities = host(head).into_iter().chain(origin(head));
    authorities.all(|authority| authority.parse::<Authority>().is_ok_and(|it| is_ours(it.host())))
}

/// Whether a browser sent this for a page of another origin, and it is more than following a link.
/// The browser's own verdict comes first, since a proxy may have rewritten `Host`.
pub(super) fn is_forged(head: &Parts) -> bool {
    !head.method.is_safe()
        && match text(head, "sec-fetch-site") {
            Some(site) => !matches!(site, "same-origin" | "none"),
            None => {
                origin(head).is_some_and(|it| !host(head).is_some_and(|host| host.eq_ignore_ascii_case(it)))
            }
        }
}

fn host(head: &Parts) -> Option<&str> {
    text(head, header::HOST).or(head.uri.authority().map(Authority::as_str))
}

fn origin(head: &Parts) -> Option<&str> {
    text(head, header::ORIGIN).map(|origin| origin.split_once("://").map_or("", |(_, authority)| authority))
}

pub(super) fn text(head: &Parts, name: impl AsHeaderName) -> Option<&str> {
    head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
