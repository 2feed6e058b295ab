//! `--server`: the same questions, put to a running `blastline serve`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use blastline_api::ErrorBody;
use blastline_engine::Error;
use blastline_model::report::Scope;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::header::{AUTHORIZATION, EXPECT};
use ureq::http::{HeaderValue, Request, Response, StatusCode, Uri};
use ureq::middleware::MiddlewareNext;
use ureq::{Agent, Body, SendBody};

use crate::output::note;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Remote {
    base: String,
    /// The host and port, which unlike the URL can hold no password.
    shown: String,
    agent: Agent,
}

pub fn scope_pairs(scope: &Scope) -> impl Iterator<Item = (&'static str, String)> {
    let (window, now) = (scope.window.map(|it| it.to_string()), scope.now.map(|it| it.to_rfc3339()));
    let pairs = [("env", scope.env.clone()), ("window", window), ("now", now), ("at", scope.at.clone())];
    pairs.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

impl Remote {
    pub fn new(url: &str, token: Option<&str>, ca_cert: Option<&Path>) -> Result<Self> {
        let base = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let uri = base.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let Some((uri, authority)) = uri.as_ref().and_then(|uri| Some((uri, uri.authority()?))) else {
            bail!("--server takes a URL such as http://127.0.0.1:7700");
        };
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_await_100(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT));
        if let Some(token) = token.map(str::trim).filter(|token| !token.is_empty()) {
            if !blastline_tls::is_loopback(authority.host()) && base.starts_with("http:") {
                note("warning: the token is sent in the clear; give --server an https:// URL");
            }
            let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
                .map_err(|_| anyhow!("the token holds a character that no token has"))?;
            bearer.set_sensitive(true);
            // A redirect must not carry the token, or an upload, somewhere else.
            config = config.max_redirects(0).middleware(
                move |mut request: Request<SendBody>, next: MiddlewareNext| {
                    request.headers_mut().insert(AUTHORIZATION, bearer.clone());
                    next.handle(request)
                },
            );
        }
        let shown = authority.as_str().rsplit('@').next().unwrap_or_default().to_owned();
        let agent = blastline_tls::client(config, uri, ca_cert).map_err(Error::Failed)?;
        Ok(Self { base: base.trim_end_matches('/').to_owned(), shown, agent })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str, scope: &Scope) -> Result<T> {
        self.get_with(route, scope_pairs(scope))
    }

    pub fn get_with<'a, T: DeserializeOwned>(
        &self,
        route: &str,
        pairs: impl IntoIterator<Item = (&'a str, String)>,
    ) -> Result<T> {
        self.answer(self.agent.get(self.url(route)).query_pairs(pairs).call())
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T> {
        self.answer(self.agent.post(self.url(route)).send_json(body))
    }

    pub fn upload<T: DeserializeOwned>(
        &self,
        route: &str,
        query: Option<(&str, String)>,
        file: File,
    ) -> Result<T> {
        let request = self.agent.post(self.url(route)).query_pairs(query);
        // Otherwise a refusal would show as a broken pipe.
        let request = request.header(EXPECT, "100-continue");
        self.answer(request.content_type("application/octet-stream").send(file))
    }

    pub fn put<T: DeserializeOwned>(&self, route: &str, force: bool, file: File) -> Result<T> {
        let request = self.agent.put(self.url(route)).query("force", force.to_string());
        self.answer(
            request.header(EXPECT, "100-continue").content_type("application/octet-stream").send(file),
        )
    }

    pub fn delete<T: DeserializeOwned>(&self, route: &str, force: bool) -> Result<T> {
        self.answer(self.agent.delete(self.url(route)).query_pairs(force.then_some(("force", "true"))).call())
    }

    pub fn download(&self, route: &str, query: Option<(&str, String)>, mut to: &File) -> Result<u64> {
        let mut body = self.body(self.agent.get(self.url(route)).query_pairs(query).call())?;
        std::io::copy(&mut body, &mut to)
            .with_context(|| format!("cannot save the answer from {}", self.shown))
    }

    pub fn name(&self) -> &str {
        &self.shown
    }

    fn url(&self, route: &str) -> String {
        format!("{}/api/v1/{route}", self.base)
    }

    fn answer<T: DeserializeOwned>(&self, response: Result<Response<Body>, ureq::Error>) -> Result<T> {
        serde_json::from_reader(self.body(response)?)
            .with_context(|| format!("cannot read the answer from {}", self.shown))
    }

    /// The body of a success.
    fn body(&self, response: Result<Response<Body>, ureq::Error>) -> Result<impl Read + use<>> {
        let response = response.map_err(|cause| {
            let hint = if blastline_tls::is_unknown_authority(&cause) {
                "; name its authority with --ca-cert"
            } else {
                ""
            };
            anyhow!("cannot reach the server at {}: {cause}{hint}", self.shown)
        })?;
        let (status, body) = (response.status(), BufReader::new(response.into_body().into_reader()));
        if status.is_success() {
            return Ok(body);
        }
        let Ok(ErrorBody { error: message, suggestions }) = serde_json::from_reader(body) else {
            bail!("{} answered {status}; is it a Blastline API?", self.shown);
        };
        Err(match status {
            StatusCode::NOT_FOUND => Error::NotFound { message, suggestions },
            StatusCode::CONFLICT => Error::Ambiguous { message, suggestions },
            StatusCode::UNAUTHORIZED => {
                Error::Failed(format!("{message}; set BLASTLINE_TOKEN, or give --token"))
            }
            _ => Error::Failed(message),
        }
        .into())
    }
}

/// A name as one segment of a route.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}
