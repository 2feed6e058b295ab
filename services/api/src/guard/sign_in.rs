//! How a browser gets in: a form takes a token, and gives a cookie.
//!
//! Invariant: a token is never in a URL, nor in the cookie. The cookie only reads, scripts cannot
//! see it, any replica knows it, and it ends with its token or when its browser signs out.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Extension, Json};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use blastline_engine::Engine;
use blastline_engine::access::{Credential, Grant, SESSION_SECONDS, TokenScope};
use bytes::Bytes;
use sha2::{Digest, Sha256};
use url::form_urlencoded;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::origin::text;
use super::{Denial, Guard};
use crate::{ApiError, ErrorBody};

const COOKIE: &str = "blastline_session";
const MAX_FORM_BYTES: usize = 16 << 10;
const FORM: &str = include_str!("sign_in.html");
/// A browser keeps a URL's fragment through a redirect, but only if the form's action has it.
const SCRIPT: &str = "document.forms[0].action += location.hash";

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(login_form, login))
        .routes(routes!(logout))
        .routes(routes!(whoami))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
}

/// The caller's token: its name, scopes and repositories.
#[utoipa::path(
    get,
    path = "/api/v1/whoami",
    tag = "access",
    responses((status = OK, body = Grant), (status = UNAUTHORIZED, body = ErrorBody))
)]
async fn whoami(Extension(grant): Extension<Arc<Grant>>) -> Json<Grant> {
    Json(Grant::clone(&grant))
}

/// The sign-in form.
#[utoipa::path(
    get,
    path = "/login",
    tag = "access",
    responses(
        (status = SEE_OTHER, description = "To the page, for a browser that may read it already"),
        (status = UNAUTHORIZED, description = "The form"),
    )
)]
async fn login_form(Extension(guard): Extension<Arc<Guard>>, head: Parts) -> Response {
    match guard.gate.admit(&head, Some(TokenScope::Read)).await {
        Ok(_) => Redirect::to("/").into_response(),
        Err(Denial::Stranger(_)) => show_form(StatusCode::UNAUTHORIZED, "/", ""),
        Err(denial) => show_form(denial.status(), "/", denial.message()),
    }
}

/// Signs a browser in. The form's fields are `token`, and `next`, the path to go on to.
#[utoipa::path(
    post,
    path = "/login",
    tag = "access",
    request_body(content = String, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = SEE_OTHER, description = "It sets a cookie that reads"),
        (status = UNAUTHORIZED, description = "The form again"),
    )
)]
async fn login(Extension(guard): Extension<Arc<Guard>>, head: Parts, form: Bytes) -> Response {
    let field = |name| form_urlencoded::parse(&form).find(|field| field.0 == name).unwrap_or_default().1;
    let (secret, next) = (field("token"), field("next"));
    let (secret, next) = (secret.trim(), own_path(&next));
    if let Err(denial) = guard.gate.check(Credential::Token(secret), Some(TokenScope::Read)).await {
        return show_form(denial.status(), next, denial.message());
    }
    let session = match guard.gate.access.keyring.open_session(secret) {
        Ok(session) => session,
        Err(cause) => return ApiError::from(cause).into_response(),
    };
    let is_secure = guard.gate.access.tls.is_some()
        || text(&head, header::ORIGIN).is_some_and(|it| it.starts_with("https:"));
    let cookie = cookie(&session, SESSION_SECONDS) + if is_secure { "; Secure" } else { "" };
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

/// Signs a browser out, and ends its session on every replica.
#[utoipa::path(
    post,
    path = "/logout",
    tag = "access",
    responses(
        (status = SEE_OTHER, description = "It clears the cookie"),
        (status = SERVICE_UNAVAILABLE, description = "It clears the cookie, but could not store the session's end"),
    )
)]
async fn logout(Extension(guard): Extension<Arc<Guard>>, head: Parts) -> Response {
    let ended = guard.gate.access.keyring.end_session(session(&head).unwrap_or_default()).await;
    let next = match ended {
        Ok(()) => Redirect::to("/").into_response(),
        Err(cause) => {
            tracing::warn!("cannot store the end of a session: {cause}");
            let problem = "This browser is signed out, but the store could not record it. \
                A copy of its cookie may work until its token is revoked.";
            show_form(StatusCode::SERVICE_UNAVAILABLE, "/", problem)
        }
    };
    ([(header::SET_COOKIE, cookie("", 0))], next).into_response()
}

/// `Lax`, so that a link in a pull request opens signed in.
fn cookie(value: &str, seconds: u32) -> String {
    format!("{COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax")
}

pub(super) fn session(head: &Parts) -> Option<&str> {
    let lines = head.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}

/// A refusal, as the form where a person has opened a page without a token.
pub(super) fn offer(head: &Parts, refusal: ApiError) -> Response {
    let response = refusal.into_response();
    let is_page =
        head.method == Method::GET && text(head, header::ACCEPT).is_some_and(|it| it.contains("text/html"));
    let next = own_path(head.uri.path_and_query().map_or("/", |wanted| wanted.as_str()));
    match response.status() {
        status @ StatusCode::UNAUTHORIZED if is_page => show_form(status, next, ""),
        status @ StatusCode::SERVICE_UNAVAILABLE if is_page => {
            show_form(status, next, "The store is unavailable. Reload this page to try again.")
        }
        _ => response,
    }
}

/// The path if it stays on this server, else the front page.
fn own_path(path: &str) -> &str {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && path.starts_with('/') && !path.starts_with("//") && path != "/login" { path } else { "/" }
}

fn show_form(status: StatusCode, next: &str, problem: &str) -> Response {
    let escape = |text: &str| {
        let entity = |letter: char| match letter {
            '&' | '<' | '>' | '"' | '{' => format!("&#{};", u32::from(letter)),
            _ => letter.to_string(),
        };
        text.chars().map(entity).collect::<String>()
    };
    let page = FORM
        .replace("{script}", SCRIPT)
        .replace("{problem}", &escape(problem))
        .replace("{next}", &escape(next));
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'; form-action 'self'; frame-ancestors 'none'",
        BASE64_STANDARD.encode(Sha256::digest(SCRIPT))
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::WWW_AUTHENTICATE, "Bearer"),
    ];
    (status, headers, Html(page)).into_response()
}
