//! Where a store is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    /// A folder of SQLite files.
    Folder(PathBuf),
    Postgres(String),
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(text.to_owned())),
            Some((scheme, _)) => Err(format!("expected a folder or a postgres:// URL, not {scheme}://")),
            None if text.is_empty() => Err("expected a folder or a postgres:// URL".to_owned()),
            None => Ok(Self::Folder(text.into())),
        }
    }
}

/// Leaves out a URL's credentials and parameters, since this goes into messages and logs.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(formatter),
            Self::Postgres(url) => {
                let rest = url.split_once("://").map_or("", |(_, rest)| rest);
                let rest = rest.split_once('?').map_or(rest, |(rest, _)| rest);
                write!(formatter, "postgres://{}", rest.rsplit_once('@').map_or(rest, |(_, place)| place))
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_never_shown() {
        for url in ["postgres://ann:secret@db:5432/shop", "postgresql://db:5432/shop?password=secret"] {
            assert_eq!(url.parse::<Location>().unwrap().to_string(), "postgres://db:5432/shop");
        }
    }
}
