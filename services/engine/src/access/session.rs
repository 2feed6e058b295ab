//! What a browser holds in place of a token: `PROOF.ID.EXPIRY.SEAL`.
//!
//! The *proof* is derived from the token, and the store has only its digest, so a copy of the store
//! cannot make a session. The *seal* covers the id and the expiry. Its key is the token's digest, which
//! no browser has, so whoever holds an ended session cannot make another from it.
//!
//! Invariant: opening a session writes nothing, so it works on a read-only store. Only its end is stored.

use std::fmt;

use super::keyring::{Digest, token_digest};
use crate::{Error, Result};

pub const SESSION_SECONDS: u32 = 30 * 86_400;

pub(super) struct Session {
    proof: String,
    pub id: String,
    /// In seconds since 1970.
    pub expires_at: i64,
    seal: blake3::Hash,
}

impl Session {
    /// A new session of the token with this secret.
    pub fn open(secret: &str, now: i64) -> Result<Self> {
        let (id, expires_at) = (random_hex()?, now + i64::from(SESSION_SECONDS));
        let seal = seal(&token_digest(secret), &id, expires_at);
        Ok(Self { proof: proof(secret), id, expires_at, seal })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.splitn(4, '.').collect();
        let [proof, id, expires_at, seal] = parts[..] else { return None };
        let (expires_at, seal) = (expires_at.parse().ok()?, blake3::Hash::from_hex(seal).ok()?);
        Some(Self { proof: proof.to_owned(), id: id.to_owned(), expires_at, seal })
    }

    /// The same for every session of one token. It is what [`session_digest`] gives.
    pub fn digest(&self) -> Digest {
        proof_digest(&self.proof)
    }

    /// Whether the token with this digest opened it. Hashes are compared in constant time.
    pub fn is_sealed_by(&self, token: &Digest) -> bool {
        self.seal == seal(token, &self.id, self.expires_at)
    }
}

impl fmt::Display for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}.{}", self.proof, self.id, self.expires_at, self.seal)
    }
}

/// By which the sessions of the token with this secret are known.
pub(super) fn session_digest(secret: &str) -> Digest {
    proof_digest(&proof(secret))
}

/// 256 random bits.
pub(super) fn random_hex() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|cause| Error::Failed(format!("no randomness: {cause}")))?;
    Ok(blake3::Hash::from_bytes(random).to_string())
}

fn proof(secret: &str) -> String {
    blake3::Hash::from_bytes(blake3::derive_key("blastline session", secret.as_bytes())).to_string()
}

fn proof_digest(proof: &str) -> Digest {
    blake3::derive_key("blastline session digest", proof.as_bytes())
}

fn seal(token: &Digest, id: &str, expires_at: i64) -> blake3::Hash {
    blake3::keyed_hash(token, format!("{id}.{expires_at}").as_bytes())
}
