//! Tokens, and what they allow.
//!
//! Invariant: a secret is kept nowhere. It leaves [`Tokens::create`] once, and is known
//! afterwards only by its digest. It is 256 random bits, so a fast hash is enough.

mod keyring;
mod session;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use blastline_store::access::StoredToken;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use keyring::{Credential, Keyring};
pub use session::SESSION_SECONDS;

use crate::{Clock, Error, Result, Store, boxed};

/// Lets people and secret scanners tell a token by sight.
const PREFIX: &str = "blt_";
const MAX_NAME_BYTES: usize = 64;
/// As a token's repository, it stands for all of them.
pub const ALL_REPOS: &str = "*";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenScope {
    /// Asking questions.
    Read,
    /// Sending spans.
    Ingest,
    /// Uploading and removing repositories.
    Write,
}

impl TokenScope {
    pub const ALL: [Self; 3] = [Self::Read, Self::Ingest, Self::Write];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Ingest => "ingest",
            Self::Write => "write",
        }
    }
}

impl fmt::Display for TokenScope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for TokenScope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let found = Self::ALL.into_iter().find(|scope| scope.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or("expected read, ingest or write")
    }
}

/// What a caller may do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    /// The token's name. Null where the server needs no token.
    pub name: Option<String>,
    /// No scope includes another.
    pub scopes: BTreeSet<TokenScope>,
    /// The repositories that `write` is limited to. A `*` at the end matches any rest of a name.
    pub repos: Vec<String>,
}

impl Grant {
    pub fn everything() -> Self {
        Self { name: None, scopes: TokenScope::ALL.into(), repos: vec![ALL_REPOS.to_owned()] }
    }

    pub fn may_write(&self, repo: &str) -> bool {
        let covers =
            |pattern: &String| pattern.strip_suffix('*').map_or(pattern == repo, |it| repo.starts_with(it));
        self.scopes.contains(&TokenScope::Write) && self.repos.iter().any(covers)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Token {
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

impl From<StoredToken> for Token {
    fn from(StoredToken { name, scopes, repos, created_at, expires_at, .. }: StoredToken) -> Self {
        let time = |seconds| DateTime::from_timestamp_secs(seconds).unwrap_or_default();
        let scopes = scopes.iter().filter_map(|scope| scope.parse().ok()).collect();
        let grant = Grant { name: Some(name), scopes, repos };
        Self { grant, created_at: time(created_at), expires_at: expires_at.map(time) }
    }
}

/// It has no `Debug`, so that it cannot be logged by accident.
#[derive(Serialize)]
pub struct NewToken {
    #[serde(rename = "token")]
    pub secret: String,
    #[serde(flatten)]
    pub details: Token,
}

/// Makes, lists and revokes a store's tokens.
pub struct Tokens {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
}

impl Tokens {
    #[boxed]
    pub async fn create(&self, grant: Grant, lifetime: Option<TimeDelta>) -> Result<NewToken> {
        check(&grant).map_err(Error::Invalid)?;
        let secret = format!("{PREFIX}{}", session::random_hex()?);
        let now = self.clock.now();
        let stored = StoredToken {
            name: grant.name.unwrap_or_default(),
            digest: keyring::token_digest(&secret).into(),
            session_digest: session::session_digest(&secret).into(),
            scopes: grant.scopes.iter().map(TokenScope::to_string).collect(),
            repos: grant.repos,
            created_at: now.timestamp(),
            expires_at: lifetime.map(|lifetime| now.timestamp() + lifetime.num_seconds()),
        };
        if !self.store.add_token(stored.clone()).await? {
            let name = stored.name;
            return Err(Error::Invalid(format!(
                "there is a token named `{name}`; revoke it, or choose another name"
            )));
        }
        Ok(NewToken { secret, details: stored.into() })
    }

    #[boxed]
    pub async fn list(&self) -> Result<Vec<Token>> {
        Ok(self.store.tokens().await?.into_iter().map(Token::from).collect())
    }

    #[boxed]
    pub async fn revoke(&self, name: &str) -> Result<Token> {
        if let Some(removed) = self.store.remove_token(name).await? {
            return Ok(removed.into());
        }
        // What was given may be the secret itself, which must not be repeated.
        let message = "no token has that name; `blastline token list` shows them".to_owned();
        Err(Error::NotFound { message, suggestions: Vec::new() })
    }
}

fn check(Grant { name, scopes, repos }: &Grant) -> Result<(), String> {
    let name = name.as_deref().unwrap_or_default();
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.@/".contains(letter);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_plain) {
        return Err(format!("a token's name is 1 to {MAX_NAME_BYTES} letters, digits, or any of - _ . @ /"));
    }
    if let Some(repo) = repos.iter().find(|repo| repo.is_empty() || repo.trim_end_matches('*').contains('*'))
    {
        return Err(format!("`{repo}` names no repository; a `*` may stand only at the end"));
    }
    match (scopes.contains(&TokenScope::Write), repos.is_empty()) {
        _ if scopes.is_empty() => Err("a token needs a scope: read, ingest or write".to_owned()),
        (true, true) => {
            Err("`write` is limited to repositories: name them with --repo, or give --repo '*'".to_owned())
        }
        (false, false) => {
            Err("--repo limits only the scope `write`; `read` sees every repository".to_owned())
        }
        _ => Ok(()),
    }
}
