//! A server's copy of the tokens.
//!
//! Invariant: a secret is called unknown only on the word of a reading that began after it was
//! presented, so a new token works at once, and an outage never looks like a wrong token. Once there
//! has been a token, one is needed for as long as the process lives.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::session::{Session, session_digest};
use super::{ALL_REPOS, Grant, Token, TokenScope, Tokens};
use crate::{Error, Result, Store, boxed};

/// How soon a revocation is noticed.
const READ_EVERY: Duration = Duration::from_secs(1);
const MIN_SECRET_BYTES: usize = 24;

pub(super) type Digest = [u8; 32];

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    Token(&'a str),
    Session(&'a str),
}

pub(super) fn token_digest(secret: &str) -> Digest {
    blake3::derive_key("blastline token digest", secret.as_bytes())
}

/// What a token, or any of its sessions, allows.
#[derive(Clone)]
struct Key {
    grant: Arc<Grant>,
    expires_at: Option<DateTime<Utc>>,
    /// The token's digest.
    token: Digest,
}

#[derive(Clone, Default)]
struct Keys(HashMap<Digest, Key>);

impl Keys {
    fn add(&mut self, token: Digest, session: Digest, grant: Grant, expires_at: Option<DateTime<Utc>>) {
        if grant.scopes.contains(&TokenScope::Read) {
            let reading =
                Grant { name: grant.name.clone(), scopes: [TokenScope::Read].into(), repos: Vec::new() };
            self.0.insert(session, Key { grant: Arc::new(reading), expires_at, token });
        }
        self.0.insert(token, Key { grant: Arc::new(grant), expires_at, token });
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Keyring(Arc<Shared>);

struct Shared {
    store: Store,
    given: Keys,
    keys: RwLock<Keys>,
    is_needed: AtomicBool,
    /// The sessions that ended here while the store could not be written, each with its expiry.
    ended_here: Mutex<HashMap<String, i64>>,
    /// When the last reading began, and whether it succeeded.
    reading: tokio::sync::Mutex<(Instant, bool)>,
}

impl Tokens {
    /// The store's tokens, which it goes on following, and the `given` ones: each a name, a secret
    /// and a scope, for all repositories.
    #[boxed]
    pub async fn keyring(&self, given: &[(String, String, TokenScope)]) -> Result<Keyring> {
        let mut keys = Keys::default();
        for (name, secret, _) in given {
            if secret.len() < MIN_SECRET_BYTES || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(Error::Invalid(format!(
                    "a secret in {name} must be at least {MIN_SECRET_BYTES} ASCII characters, without spaces"
                )));
            }
            let scopes = given.iter().filter(|other| other.1 == *secret).map(|other| other.2).collect();
            let mut grant = Grant { name: Some(name.clone()), scopes, repos: Vec::new() };
            grant.repos.extend(grant.scopes.contains(&TokenScope::Write).then(|| ALL_REPOS.to_owned()));
            keys.add(token_digest(secret), session_digest(secret), grant, None);
        }
        let keyring = Keyring(Arc::new(Shared {
            store: self.store.clone(),
            given: keys,
            keys: RwLock::default(),
            is_needed: AtomicBool::new(false),
            ended_here: Mutex::default(),
            reading: tokio::sync::Mutex::new((Instant::now(), true)),
        }));
        keyring.read().await?;
        let weak = Arc::downgrade(&keyring.0);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(READ_EVERY).await;
                let Some(shared) = weak.upgrade() else { return };
                Keyring(shared).catch_up().await;
            }
        });
        Ok(keyring)
    }
}

impl Keyring {
    pub fn is_needed(&self) -> bool {
        self.0.is_needed.load(SeqCst)
    }

    /// `None` for a secret that is unknown, revoked or expired, and for a session that has ended.
    #[boxed]
    pub async fn grant<'a>(&'a self, credential: Credential<'a>) -> Result<Option<Arc<Grant>>> {
        match credential {
            Credential::Token(secret) => Ok(self.key(token_digest(secret)).await?.map(|key| key.grant)),
            Credential::Session(text) => {
                let Some((session, grant)) = self.session(text).await? else { return Ok(None) };
                // The store is asked each time, so that a sign-out on any replica holds at once on all.
                let has_ended = self.0.store.has_session_ended(&session.id).await.map_err(|_| unsure())?;
                Ok((!has_ended && !self.ended_here().contains_key(&session.id)).then_some(grant))
            }
        }
    }

    /// What a browser may hold in place of this secret. It only reads, and the secret cannot be had from it.
    pub fn open_session(&self, secret: &str) -> Result<String> {
        Ok(Session::open(secret, Utc::now().timestamp())?.to_string())
    }

    /// Ends one session, on every replica. If the store cannot be written this fails, and ends it only here.
    #[boxed]
    pub async fn end_session<'a>(&'a self, text: &'a str) -> Result<()> {
        let Some((Session { id, expires_at, .. }, _)) = self.session(text).await? else { return Ok(()) };
        let now = Utc::now().timestamp();
        let stored = self.0.store.end_session(&id, expires_at, now).await;
        if stored.is_err() {
            let mut ended = self.ended_here();
            ended.retain(|_, expires_at| *expires_at > now);
            ended.insert(id, expires_at);
        }
        Ok(stored?)
    }

    fn ended_here(&self) -> MutexGuard<'_, HashMap<String, i64>> {
        self.0.ended_here.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The session, if a token that is still good opened it and it has not expired.
    async fn session(&self, text: &str) -> Result<Option<(Session, Arc<Grant>)>> {
        let session = Session::parse(text).filter(|it| Utc::now().timestamp() < it.expires_at);
        let Some(session) = session else { return Ok(None) };
        let key = self.key(session.digest()).await?.filter(|key| session.is_sealed_by(&key.token));
        Ok(key.map(|key| (session, key.grant)))
    }

    async fn key(&self, digest: Digest) -> Result<Option<Key>> {
        let find = || self.0.keys.read().unwrap_or_else(PoisonError::into_inner).0.get(&digest).cloned();
        if find().is_none() && !self.catch_up().await {
            return Err(unsure());
        }
        Ok(find().filter(|key| key.expires_at.is_none_or(|end| Utc::now() < end)))
    }

    /// Callers that wait together share one reading, so wrong tokens cannot flood the store.
    async fn catch_up(&self) -> bool {
        let asked = Instant::now();
        let mut reading = self.0.reading.lock().await;
        if reading.0 <= asked {
            *reading = (Instant::now(), self.read().await.is_ok());
        }
        reading.1
    }

    async fn read(&self) -> Result<()> {
        let mut keys = self.0.given.clone();
        for stored in self.0.store.tokens().await? {
            let digests =
                (Digest::try_from(&stored.digest[..]), Digest::try_from(&stored.session_digest[..]));
            let Token { grant, expires_at, .. } = stored.into();
            self.0.is_needed.store(true, SeqCst);
            if let (Ok(digest), Ok(session)) = digests {
                keys.add(digest, session, grant, expires_at);
            }
        }
        self.0.is_needed.fetch_or(!keys.0.is_empty(), SeqCst);
        *self.0.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
        Ok(())
    }
}

fn unsure() -> Error {
    Error::Busy("the token cannot be checked while the store is unavailable".to_owned())
}
