//! Keys: the names by which an edge leaves a service or a repository.
//!
//! A stored edge never points into another repository. It ends at a stand-in node that *needs* a
//! key, and linking later joins the stand-in to the nodes that *serve* that key, wherever they are.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::forward::Forward;
use crate::manifest::Ecosystem;

/// The method of a route whose code does not name one.
pub const ANY_METHOD: &str = "ANY";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// `method` is upper case or [`ANY_METHOD`]. `path` starts with `/`; `{name}` in it stands for
    /// one segment or part of one, and a last `{name...}` for all the remaining segments.
    Http {
        method: String,
        path: String,
    },
    /// `service` lacks its package when no declaration or stub gives one. `method` may then also
    /// be spelled as the language does (`placeOrder`, `place_order`).
    Rpc {
        service: String,
        method: String,
    },
    /// A Protobuf declaration by full name: `shop.v1.Money`, `shop.v1.Money.units`, `shop.v1.Stock/Reserve`.
    Contract {
        name: String,
    },
    /// An absent system matches any.
    Topic {
        system: Option<String>,
        name: String,
    },
    Package {
        ecosystem: Ecosystem,
        name: String,
    },
    /// A definition as other packages name it: the module as imported, then a dotted name in it.
    Symbol {
        ecosystem: Ecosystem,
        module: String,
        name: String,
    },
    /// In lower case, without its schema.
    Table {
        name: String,
    },
    /// An environment variable, or a key or section of a settings file.
    Env {
        name: String,
    },
    /// Work that a schedule or a platform starts. Nothing needs one.
    Job {
        name: String,
    },
    /// Both in lower case.
    Column {
        table: String,
        name: String,
    },
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http { method, path } => write!(formatter, "{method} {path}"),
            Self::Rpc { service, method } => write!(formatter, "{service}/{method}"),
            Self::Column { table, name } => write!(formatter, "{table}.{name}"),
            Self::Symbol { module, name, .. } => write!(formatter, "{module}.{name}"),
            Self::Contract { name }
            | Self::Topic { name, .. }
            | Self::Package { name, .. }
            | Self::Table { name }
            | Self::Job { name }
            | Self::Env { name } => formatter.write_str(name),
        }
    }
}

impl Key {
    /// A word for the key's family, which keeps the ids of like-named stand-ins apart.
    pub fn family(&self) -> &str {
        match self {
            Self::Http { .. } => "http",
            Self::Rpc { .. } => "rpc",
            Self::Contract { .. } => "contract",
            Self::Topic { system, .. } => system.as_deref().unwrap_or("topic"),
            Self::Package { .. } => "package",
            Self::Symbol { .. } => "symbol",
            Self::Table { .. } => "table",
            Self::Column { .. } => "column",
            Self::Env { .. } => "env",
            Self::Job { .. } => "job",
        }
    }
}

/// How a node takes part in linking.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Port {
    Serves(Key),
    Needs(Need),
    /// It passes some requests on.
    Forwards(Box<Forward>),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Need {
    pub key: Key,
    /// The host that an HTTP client names outright, without its port.
    pub host: Option<String>,
    /// The variables that hold the unknown start of a URL, such as `CART_URL` or `cartBase`, and as
    /// `//cart` the host that a setting gives it. Of a setting, the rule that reads it.
    pub hints: Vec<String>,
}

impl From<Key> for Need {
    fn from(key: Key) -> Self {
        Self { key, host: None, hints: Vec::new() }
    }
}
