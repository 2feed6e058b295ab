//! Keeps web pages away from a server that listens on loopback.
//!
//! A page can point its own host name at 127.0.0.1, or post across origins. Its requests still
//! carry its name, in `Host` or `Origin`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::ApiError;

/// Whether a host, without its port, can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    host == "localhost"
        || host.ends_with(".localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

pub(crate) async fn only_local(request: Request, next: Next) -> Response {
    if is_local(&request) {
        return next.run(request).await;
    }
    let message = "this server listens on loopback, and answers only a local Host and Origin";
    ApiError::new(StatusCode::FORBIDDEN, message).into_response()
}

fn is_local(request: &Request) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST).or(request.uri().authority().map(Authority::as_str));
    let origin =
        header(header::ORIGIN).map(|origin| origin.split_once("://").map_or("", |(_, authority)| authority));
    host.into_iter()
        .chain(origin)
        .all(|authority| authority.parse::<Authority>().is_ok_and(|it| is_loopback(it.host())))
}
