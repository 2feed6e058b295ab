//! What each route of the API needs.
//!
//! Invariant: a `GET` changes nothing, and needs `read` unless it is listed here. Any other method
//! is refused unless it is listed here.

use axum::http::Method;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// No token. The route tells nothing, or checks a secret of its own.
    Open,
    AnyToken,
    Read,
    Write(Owner),
}

/// Whose data a write changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// The repository that the path's `{repo}` names.
    InPath,
    /// The repository that the server runs in.
    Server,
    Everyone,
}

/// Method, the path as it was registered, and need.
const ROUTES: &[(&str, &str, Need)] = &[
    ("GET", "/healthz", Need::Open),
    ("GET", "/readyz", Need::Open),
    ("GET", "/login", Need::Open),
    ("POST", "/login", Need::Open),
    ("POST", "/logout", Need::Open),
    ("POST", "/api/v1/webhooks/{forge}", Need::Open),
    ("GET", "/api/v1/whoami", Need::AnyToken),
    ("POST", "/api/v1/name", Need::AnyToken),
    ("POST", "/api/v1/impact", Need::Read),
    ("POST", "/api/v1/lenses", Need::Read),
    ("POST", "/api/v1/tests", Need::Read),
    ("POST", "/api/v1/pictures/change", Need::Read),
    ("POST", "/api/v1/change", Need::Read),
    ("POST", "/mcp", Need::Read),
    ("DELETE", "/mcp", Need::Read),
    ("POST", "/api/v1/scip", Need::Write(Owner::Server)),
    ("PUT", "/api/v1/repos/{repo}", Need::Write(Owner::InPath)),
    ("DELETE", "/api/v1/repos/{repo}", Need::Write(Owner::InPath)),
    ("POST", "/api/v1/repos/{repo}/test-coverage", Need::Write(Owner::InPath)),
    ("DELETE", "/api/v1/repos/{repo}/test-coverage", Need::Write(Owner::InPath)),
    ("DELETE", "/api/v1/retired/{service}", Need::Write(Owner::Everyone)),
];

pub(super) fn need(method: &Method, route: &str) -> Option<Need> {
    let method = if method == Method::HEAD { "GET" } else { method.as_str() };
    let listed = ROUTES.iter().find(|&&(listed, path, _)| listed == method && path == route);
    listed.map(|&(.., need)| need).or((method == "GET").then_some(Need::Read))
}
