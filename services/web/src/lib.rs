//! The web page: static files that ask the API.
//!
//! Invariant: what is served here holds no data, and loads nothing from another origin. Its policy
//! allows no inline script or style, and no markup from a string except the server's own pictures.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use xxhash_rust::xxh3::xxh3_64;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types picture";

macro_rules! carry {
    ($($path:literal,)+) => {
        &[$((concat!("/assets/", $path), include_str!(concat!("../assets/", $path)))),+]
    };
}

const ASSETS: &[(&str, &str)] = carry![
    "address.js",
    "api.js",
    "base.css",
    "chart.css",
    "chart.js",
    "diff.js",
    "dom.js",
    "evidence.js",
    "format.js",
    "icon.svg",
    "links.js",
    "main.js",
    "offers.js",
    "parts.js",
    "path.js",
    "problem.js",
    "reach.js",
    "search.js",
    "shell.js",
    "table.js",
    "viewer.css",
    "viewer.js",
    "viewport.js",
    "views.css",
    "views/connections.js",
    "views/coverage.js",
    "views/drift.js",
    "views/incident.js",
    "views/ingestion.js",
    "views/map.js",
    "views/operation.js",
    "views/radius.js",
    "views/regressions.js",
    "views/service.js",
    "views/start.js",
    "views/suspects.js",
    "views/welcome.js",
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let others = [
        ("/", include_str!("../index.html")),
        ("/assets/palette.css", blastline_picture::PALETTE),
        ("/assets/picture.css", blastline_picture::RULES),
    ];
    ASSETS.iter().copied().chain(others).fold(Router::new(), |router, (path, body)| {
        router.route(path, get(async move |headers: HeaderMap| serve(path, body, &headers)))
    })
}

/// A browser checks its copy each time, so a new release shows at once.
fn serve(path: &str, body: &'static str, request: &HeaderMap) -> Response {
    let tag = format!("\"{:016x}\"", xxh3_64(body.as_bytes()));
    let content_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    let known = request.get(header::IF_NONE_MATCH).and_then(|value| value.to_str().ok());
    match known.is_some_and(|tags| tags.contains(&tag)) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, body).into_response(),
    }
}
