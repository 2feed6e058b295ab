//! Tokens, and the browser sessions that were ended.
//!
//! Invariant: only digests reach the store, so a copy of it lets nobody in.

use crate::sql::{FromRow, Row, Schema, Session};
use crate::{Result, Store, values};

/// Of `tokens.db`. In PostgreSQL the tables are made by the graph's migrations.
pub(crate) const SCHEMA: Schema = Schema {
    name: "tokens",
    migrations: &[
        ("0001_tokens", include_str!("../../../migrations/sqlite/tokens/0001_tokens.sql"), ""),
        ("0002_turned_away", include_str!("../../../migrations/sqlite/tokens/0002_turned_away.sql"), ""),
    ],
};

/// The name of the token that takes the place of lost ones.
pub const LOST_TOKENS: &str = "lost-tokens";
pub const LOST_TOKENS_ADVICE: &str = "a server stays closed: make new ones with `blastline token create`, \
    or if it needs none, run `blastline token revoke lost-tokens`";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredToken {
    pub name: String,
    pub digest: Vec<u8>,
    pub session_digest: Vec<u8>,
    pub scopes: Vec<String>,
    pub repos: Vec<String>,
    /// In seconds since 1970.
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

impl StoredToken {
    /// No secret matches it. It keeps a server asking for tokens, where an empty table would open it.
    pub(crate) fn for_lost() -> Self {
        let (digest, session_digest, scopes, repos) = Default::default();
        let (name, created_at) = (LOST_TOKENS.to_owned(), chrono::Utc::now().timestamp());
        Self { name, digest, session_digest, scopes, repos, created_at, expires_at: None }
    }
}

const COLUMNS: &str = "name, digest, session_digest, scopes, repos, created_at, expires_at";

impl FromRow for StoredToken {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            name: row.get(0)?,
            digest: row.get(1)?,
            session_digest: row.get(2)?,
            scopes: serde_json::from_str(&row.get::<String>(3)?)?,
            repos: serde_json::from_str(&row.get::<String>(4)?)?,
            created_at: row.get(5)?,
            expires_at: row.get(6)?,
        })
    }
}

impl Store {
    /// By name.
    pub async fn tokens(&self) -> Result<Vec<StoredToken>> {
        read(&mut self.tokens.session().await?).await
    }

    /// Gives `false`, and changes nothing, if the name is taken.
    pub async fn add_token(&self, token: StoredToken) -> Result<bool> {
        add(&mut self.tokens.session().await?, token).await
    }

    pub async fn remove_token(&self, name: &str) -> Result<Option<StoredToken>> {
        let sql = format!("DELETE FROM tokens WHERE name = $1 RETURNING {COLUMNS}");
        self.tokens.session().await?.optional(&sql, values![name]).await
    }

    /// Also forgets the ended sessions that have expired by `now`. Times are seconds since 1970.
    pub async fn end_session(&self, id: &str, expires_at: i64, now: i64) -> Result<()> {
        let mut session = self.tokens.session().await?;
        let sql = "INSERT INTO ended_sessions (id, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        session.execute(sql, values![id, expires_at]).await?;
        session.execute("DELETE FROM ended_sessions WHERE expires_at < $1", values![now]).await.map(drop)
    }

    pub async fn has_session_ended(&self, id: &str) -> Result<bool> {
        let sql = "SELECT count(*) FROM ended_sessions WHERE id = $1";
        Ok(self.tokens.session().await?.one::<(i64,)>(sql, values![id]).await?.0 > 0)
    }
}

pub(crate) async fn read(session: &mut Session) -> Result<Vec<StoredToken>> {
    let mut tokens: Vec<StoredToken> = session.all(&format!("SELECT {COLUMNS} FROM tokens"), []).await?;
    tokens.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tokens)
}

pub(crate) async fn add(session: &mut Session, token: StoredToken) -> Result<bool> {
    let StoredToken { name, digest, session_digest, scopes, repos, created_at, expires_at } = token;
    let (scopes, repos) = (serde_json::to_string(&scopes)?, serde_json::to_string(&repos)?);
    let sql =
        format!("INSERT INTO tokens ({COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING");
    let row = values![name, digest, session_digest, scopes, repos, created_at, expires_at];
    Ok(session.execute(&sql, row).await? == 1)
}
