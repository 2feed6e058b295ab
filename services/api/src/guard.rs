//! Who may do what.
//!
//! Invariant: every request on every port passes [`Gate::admit`] before any of its body is read, and
//! one that [`routes`] does not list reaches no handler.
//!
//! Checked by `server::access::every_route_needs_its_scope`.

mod limits;
mod origin;
mod routes;
pub(crate) mod sign_in;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use blastline_engine::Engine;
use blastline_engine::access::{ALL_REPOS, Credential, Grant, Keyring, TokenScope};
use blastline_review::follow::Follower;

use self::limits::Lanes;
pub use self::limits::Limits;
use self::routes::{Need, Owner};
use crate::otlp::refusals;
use crate::{ApiError, Tls};

/// How a server's ports are guarded.
#[derive(Clone)]
pub struct Access {
    pub keyring: Keyring,
    /// Names besides the local ones that a loopback port answers to while it needs no token.
    pub hosts: Vec<String>,
    pub tls: Option<Tls>,
    pub limits: Limits,
    /// Checks and takes the forges' webhooks.
    pub follower: Option<Arc<Follower>>,
}

impl Access {
    /// The store's tokens, if it has any, and no other set-up.
    pub async fn new(engine: &Engine) -> blastline_engine::Result<Self> {
        Ok(Self {
            keyring: engine.tokens().keyring(&[]).await?,
            hosts: Vec::new(),
            tls: None,
            limits: Limits::default(),
            follower: None,
        })
    }
}

/// Why a request is turned away.
#[derive(Debug)]
pub(crate) enum Denial {
    /// It has no valid token.
    Stranger(&'static str),
    Forbidden(String),
    /// Its token could not be checked.
    Unsure(String),
}

impl Denial {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Stranger(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unsure(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn code(&self) -> tonic::Code {
        match self {
            Self::Stranger(_) => tonic::Code::Unauthenticated,
            Self::Forbidden(_) => tonic::Code::PermissionDenied,
            Self::Unsure(_) => tonic::Code::Unavailable,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Stranger(message) => message,
            Self::Forbidden(message) | Self::Unsure(message) => message,
        }
    }
}

impl From<Denial> for ApiError {
    fn from(denial: Denial) -> Self {
        Self::new(denial.status(), denial.message())
    }
}

/// The guard of one port.
pub(crate) struct Gate {
    access: Access,
    is_loopback: bool,
}

impl Gate {
    pub fn new(access: Access, address: SocketAddr) -> Self {
        Self { access, is_loopback: address.ip().to_canonical().is_loopback() }
    }

    /// What the caller may do, which includes `scope` if one is given.
    pub async fn admit(&self, head: &Parts, scope: Option<TokenScope>) -> Result<Arc<Grant>, Denial> {
        self.check_origin(head)?;
        if !self.access.keyring.is_needed() {
            return Ok(Arc::new(Grant::everything()));
        }
        let credential =
            bearer(head).map(Credential::Token).or(sign_in::session(head).map(Credential::Session));
        let credential = credential.ok_or(Denial::Stranger("this server needs a bearer token"))?;
        self.check(credential, scope).await
    }

    async fn check(
        &self,
        credential: Credential<'_>,
        scope: Option<TokenScope>,
    ) -> Result<Arc<Grant>, Denial> {
        let grant =
            self.access.keyring.grant(credential).await.map_err(|it| Denial::Unsure(it.to_string()))?;
        let grant = grant.ok_or(Denial::Stranger(match credential {
            Credential::Token(_) => "the token is unknown, revoked or expired",
            Credential::Session(_) => "the session has ended",
        }))?;
        match scope.filter(|scope| !grant.scopes.contains(scope)) {
            Some(scope) => Err(forbid(&grant, &format!("lacks the scope `{scope}`"))),
            None => Ok(grant),
        }
    }

    fn check_origin(&self, head: &Parts) -> Result<(), Denial> {
        let (is_allowed, message) = if self.is_loopback && !self.access.keyring.is_needed() {
            let message = "this server listens on loopback, and answers only a local Host and Origin";
            (origin::is_local(head, &self.access.hosts), message)
        } else {
            (!origin::is_forged(head), "a page of another origin may not send this request")
        };
        is_allowed.then_some(()).ok_or_else(|| Denial::Forbidden(message.to_owned()))
    }
}

fn forbid(grant: &Grant, why: &str) -> Denial {
    Denial::Forbidden(format!("the token `{}` {why}", grant.name.as_deref().unwrap_or_default()))
}

fn bearer(head: &Parts) -> Option<&str> {
    let (scheme, secret) = head.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// The guard of the API's port.
pub(crate) struct Guard {
    gate: Gate,
    lanes: Lanes,
    engine: Engine,
}

impl Guard {
    pub fn new(engine: Engine, gate: Gate) -> Arc<Self> {
        Arc::new(Self { lanes: Lanes::new(gate.access.limits), gate, engine })
    }

    async fn admit(&self, head: &mut Parts, need: Option<Need>) -> Result<Arc<Grant>, ApiError> {
        let owner = match need {
            Some(Need::Open) => return Ok(self.gate.check_origin(head).map(|()| Arc::default())?),
            Some(Need::AnyToken) | None => return Ok(self.gate.admit(head, None).await?),
            Some(Need::Read) => return Ok(self.gate.admit(head, Some(TokenScope::Read)).await?),
            Some(Need::Write(owner)) => owner,
        };
        let grant = self.gate.admit(head, Some(TokenScope::Write)).await?;
        let repo = match owner {
            Owner::InPath => {
                let parameters = RawPathParams::from_request_parts(head, &()).await.ok();
                parameters.and_then(|all| Some(all.iter().find(|(name, _)| *name == "repo")?.1.to_owned()))
            }
            Owner::Server => Some(self.engine.indexer().repo_name().await?),
            Owner::Everyone => None,
        };
        match repo {
            _ if grant.repos.iter().any(|it| it == ALL_REPOS) => Ok(grant),
            Some(repo) if grant.may_write(&repo) => Ok(grant),
            Some(repo) => Err(forbid(&grant, &format!("may not write the repository `{repo}`")).into()),
            None => Err(forbid(&grant, "is limited to some repositories, and this concerns all").into()),
        }
    }
}

/// Admits, limits and logs a request. Handlers find the caller's [`Grant`] among its extensions.
pub(crate) async fn guard(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let (mut head, body) = request.into_parts();
    let (method, route) = (head.method.clone(), head.extensions.get::<MatchedPath>().cloned());
    let route = route.as_ref().map(MatchedPath::as_str);
    let need = routes::need(&method, route.unwrap_or(head.uri.path()));
    let admitted = guard.admit(&mut head, need).await;
    let token = admitted.as_ref().ok().and_then(|grant| grant.name.clone());
    let misdirected = refusals::at_api(guard.engine.traces().refusals(), &head);
    let mut response = match (admitted, need) {
        (Ok(grant), Some(need)) => {
            head.extensions.insert(grant);
            head.extensions.insert(guard.clone());
            guard.lanes.run(need, route, next.run(Request::from_parts(head, body))).await
        }
        (Ok(_), None) if route.is_some() => ApiError::wrong_method(&method).into_response(),
        (Ok(_), None) => misdirected
            .map_or_else(ApiError::no_route, |it| ApiError::new(StatusCode::NOT_FOUND, it))
            .into_response(),
        (Err(refusal), _) => sign_in::offer(&head, refusal),
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    log(&method, route, need, token, response.status(), started);
    response
}

/// Only the route's pattern is logged: a path, a query or a header might hold a secret.
fn log(
    method: &Method,
    route: Option<&str>,
    need: Option<Need>,
    token: Option<String>,
    status: StatusCode,
    started: Instant,
) {
    let is_notable = matches!(need, Some(Need::Write(_))) || matches!(status.as_u16(), 401 | 403);
    let (route, status, ms) =
        (route.unwrap_or("other"), status.as_u16(), started.elapsed().as_millis() as u64);
    if is_notable {
        tracing::info!(target: "blastline::request", %method, route, status, token, ms, "answered");
    } else {
        tracing::debug!(target: "blastline::request", %method, route, status, token, ms, "answered");
    }
}
