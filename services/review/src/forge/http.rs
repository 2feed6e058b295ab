//! Requests to a forge: paging, redirects and rate limits.
//!
//! Invariant: the token goes only to the origin of the API's URL, whatever an answer points at.
//! Reads are tried again here. Writes are not: their caller must first look again at what is there.

use std::cell::Cell;
use std::time::Duration;

use blastline_graph::words;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use url::Url;

use super::{Error, Kind, Result, Settings};
use crate::Secret;
use crate::markup::log_line;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 128 << 20;
const MAX_PAGES: usize = 200;
const MAX_REDIRECTS: usize = 3;
/// Faults that one use of the forge outlasts, with a wait that doubles from a second.
const MAX_FAULTS: u32 = 3;
/// What GitHub asks for when a limit names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Client {
    kind: Kind,
    /// Ends in `/`.
    api: Url,
    token: Secret,
    agent: Agent,
    patience: Cell<Duration>,
    faults: Cell<u32>,
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let api = Url::parse(&format!("{}/", settings.api.trim().trim_end_matches('/'))).ok();
        let is_plain =
            |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
        let Some(api) = api.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)) else {
            let name = settings.kind.name();
            return Err(Error::Failed(format!(
                "{name}'s API needs an http or https URL with no password or query"
            )));
        };
        if HeaderValue::from_str(settings.token.expose()).is_err() {
            return Err(Error::Failed(
                "the forge's token holds a line break or control character".to_owned(),
            ));
        }
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("blastline/", env!("CARGO_PKG_VERSION")));
        let uri = api.as_str().parse::<Uri>().map_err(|cause| Error::Failed(format!("{api}: {cause}")))?;
        let agent =
            blastline_tls::client(config, &uri, settings.ca_file.as_deref()).map_err(Error::Failed)?;
        Ok(Self {
            kind: settings.kind,
            api,
            token: settings.token.clone(),
            agent,
            patience: Cell::new(settings.patience),
            faults: Cell::new(0),
        })
    }

    pub(super) fn get(&self, route: &str) -> Result<Value> {
        let url = self.follow(&self.api, route)?;
        Ok(self.persist(|| self.exchange(&Method::GET, &url, None))?.into_body())
    }

    pub(super) fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Value> {
        Ok(self.exchange(&method, &self.follow(&self.api, route)?, body)?.into_body())
    }

    /// The items of every page, up to the first that is not wanted.
    pub(super) fn list(
        &self,
        route: &str,
        query: &str,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>> {
        let first = self.follow(&self.api, format!("{route}?per_page=100&{query}").trim_end_matches('&'))?;
        let (mut url, mut items) = (first.clone(), Vec::new());
        for _ in 0..MAX_PAGES {
            let (parts, body) = self.persist(|| self.exchange(&Method::GET, &url, None))?.into_parts();
            let Value::Array(page) = body else {
                return Err(Error::Failed(format!("{} is not a list", url.path())));
            };
            let whole = items.len() + page.len();
            items.extend(page.into_iter().take_while(&is_wanted));
            // Behind a proxy GitLab's links may name another host, so its page numbers come first.
            let number = header(&parts.headers, "x-next-page").and_then(|text| text.parse::<u64>().ok());
            url = match (number, next_link(&parts.headers)) {
                _ if items.len() < whole => return Ok(items),
                (Some(number), _) => self.follow(&first, &format!("{first}&page={number}"))?,
                (None, Some(link)) => self.follow(&url, link)?,
                (None, None) => return Ok(items),
            };
        }
        Err(Error::Failed(format!("{} has more than {MAX_PAGES} pages", first.path())))
    }

    /// Tries until the outcome is final, or patience ends.
    pub(super) fn persist<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let (cause, wait) = match attempt() {
                Err(Error::Later { cause, wait: Some(wait) }) => (cause, wait.max(Duration::from_secs(1))),
                Err(Error::Later { cause, .. }) if self.faults.get() == MAX_FAULTS => {
                    return Err(Error::Failed(cause));
                }
                Err(Error::Later { cause, .. }) => {
                    (cause, Duration::from_secs(1 << self.faults.replace(self.faults.get() + 1)))
                }
                outcome => return outcome,
            };
            let shown = words::duration(TimeDelta::from_std(wait).unwrap_or(TimeDelta::MAX));
            let Some(left) = self.patience.get().checked_sub(wait) else {
                return Err(Error::Failed(format!("{cause}; waiting {shown} more would take too long")));
            };
            self.patience.set(left);
            tracing::warn!("{cause}; trying again in {shown}");
            std::thread::sleep(wait);
        }
    }

    fn follow(&self, from: &Url, link: &str) -> Result<Url> {
        from.join(link).ok().filter(|url| url.origin() == self.api.origin()).ok_or_else(|| {
            let (name, origin) = (self.kind.name(), self.api.origin().ascii_serialization());
            Error::Failed(format!("{name} pointed away from {origin}, and the token goes nowhere else"))
        })
    }

    /// A renamed repository answers with a redirect.
    fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Response<Value>> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let (parts, text) = self.call(method, &url, body)?.into_parts();
            match header(&parts.headers, "location").filter(|_| parts.status.is_redirection()) {
                Some(location) => url = self.follow(&url, location)?,
                None if parts.status.is_success() => {
                    return Ok(Response::from_parts(parts, serde_json::from_str(&text).unwrap_or_default()));
                }
                None => return Err(self.refusal(method, &url, parts.status, &parts.headers, &text)),
            }
        }
        Err(Error::Failed(format!("{} redirects too often", url.path())))
    }

    fn call(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Response<String>> {
        let request = Request::builder().method(method).uri(url.as_str());
        let request = match self.kind {
            Kind::GitHub => request
                .header("authorization", format!("Bearer {}", self.token.expose()))
                .header("accept", "application/vnd.github+json"),
            Kind::GitLab => request.header("private-token", self.token.expose()),
        };
        let exchange = || {
            let response = match body {
                Some(body) => self
                    .agent
                    .run(request.header("content-type", "application/json").body(body.to_string())?)?,
                None => self.agent.run(request.body(())?)?,
            };
            let (parts, mut body) = response.into_parts();
            let text = body.with_config().limit(MAX_ANSWER_BYTES).lossy_utf8(true).read_to_string()?;
            Ok(Response::from_parts(parts, text))
        };
        exchange().map_err(|fault: ureq::Error| {
            let cause = format!("cannot reach {}: {fault}", self.api.origin().ascii_serialization());
            if blastline_tls::is_unknown_authority(&fault) {
                let remedy = "add its authority to the system's store, or name it in BLASTLINE_FORGE_CA_CERT \
                              (`ca_cert` for a followed forge)";
                Error::Failed(format!("{cause}; {remedy}"))
            } else if blastline_tls::is_bad_certificate(&fault) {
                Error::Failed(cause)
            } else {
                Error::Later { cause, wait: None }
            }
        })
    }

    fn refusal(
        &self,
        method: &Method,
        url: &Url,
        status: StatusCode,
        headers: &HeaderMap,
        text: &str,
    ) -> Error {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let said = json["message"].as_str().or(json["error"].as_str()).unwrap_or(text);
        let said: String = said.trim().replace(self.token.expose(), "(token)").chars().take(200).collect();
        let (name, code, path) = (self.kind.name(), status.as_u16(), url.path());
        let cause = log_line(&format!("{name} answered {code} to {method} {path}: {said}"));
        match (code, limit_wait(status, headers, &said, Utc::now())) {
            (_, wait @ Some(_)) | (408 | 500.., wait) => Error::Later { cause, wait },
            (401, _) => Error::Failed(format!("{cause}; the token is wrong or has expired")),
            (403, _) => Error::Forbidden(cause),
            (404, _) => Error::NotFound(cause),
            _ => Error::Failed(cause),
        }
    }
}

/// How long a rate limit asks us to wait, if this refusal is one. GitHub also gives 403 for a
/// missing permission.
fn limit_wait(status: StatusCode, headers: &HeaderMap, said: &str, now: DateTime<Utc>) -> Option<Duration> {
    if !matches!(status.as_u16(), 403 | 429 | 503) {
        return None;
    }
    // The forge's clock, since its times are.
    let now = header(headers, "date").and_then(http_time).unwrap_or(now.timestamp());
    let until = |time: i64| Duration::from_secs(time.saturating_sub(now).max(0).unsigned_abs());
    let either = |name: &str| header(headers, &format!("x-{name}")).or_else(|| header(headers, name));
    let after = header(headers, "retry-after")
        .and_then(|text| text.parse().ok().map(Duration::from_secs).or_else(|| http_time(text).map(until)));
    let is_spent = either("ratelimit-remaining") == Some("0");
    let reset = either("ratelimit-reset").filter(|_| is_spent).and_then(|text| text.parse().ok()).map(until);
    let is_limit = is_spent || status == StatusCode::TOO_MANY_REQUESTS || said.contains("rate limit");
    after.or(reset).or(is_limit.then_some(DEFAULT_WAIT))
}

fn http_time(text: &str) -> Option<i64> {
    DateTime::parse_from_rfc2822(text).ok().map(|time| time.timestamp())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn next_link(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all("link").into_iter().filter_map(|value| value.to_str().ok());
    let is_next =
        |about: &str| about.split([';', ',']).any(|it| matches!(it.trim(), "rel=\"next\"" | "rel=next"));
    links
        .flat_map(|links| links.split('<'))
        .filter_map(|link| link.split_once('>'))
        .find(|it| is_next(it.1))
        .map(|it| it.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn a_limit_waits_as_it_is_told_and_a_missing_permission_does_not() {
        let wait = |status, pairs: &[_], said| {
            let now = DateTime::from_timestamp(1000, 0).unwrap();
            limit_wait(StatusCode::from_u16(status).unwrap(), &headers(pairs), said, now)
                .map(|it| it.as_secs())
        };
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        assert_eq!(wait(403, &[("retry-after", "7"), spent[0], spent[1]], ""), Some(7));
        assert_eq!(wait(403, &spent, ""), Some(30));
        assert_eq!(wait(403, &[("date", "Thu, 01 Jan 1970 00:17:00 GMT"), spent[0], spent[1]], ""), Some(10));
        assert_eq!(wait(429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], ""), Some(20));
        assert_eq!(wait(429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1005")], ""), Some(5));
        assert_eq!(wait(429, &[], "Retry later"), Some(60));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), spent[1]], "Resource not accessible"), None);
        assert_eq!(wait(404, &spent, ""), None);
    }

    #[test]
    fn the_next_link_is_found_among_others() {
        let link = r#"<http://a/?page=1>; rel="prev", <http://a/?ids=1,2&page=3>; rel="next", <http://a/>; rel="last""#;
        assert_eq!(next_link(&headers(&[("link", link)])), Some("http://a/?ids=1,2&page=3"));
        assert_eq!(next_link(&headers(&[("link", r#"<http://a/?next>; rel="prev""#)])), None);
    }
}
