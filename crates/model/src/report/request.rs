//! What can be asked.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::observed::{INTERVALS_KEPT, Interval, RETENTION_DAYS, WINDOW_DAYS};
use crate::{EdgeKind, named_enum};

named_enum! {
    pub enum Direction as "direction" {
        /// What breaks if the targets change.
        Dependents = (0, "dependents"),
        /// What the targets need.
        Dependencies = (1, "dependencies"),
    }
}

/// Which code and which traffic count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    /// Count only this environment.
    pub env: Option<String>,
    /// How far back to count, such as `7d`. The default is 30 days.
    #[param(value_type = Option<String>)]
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
    /// Answer from the code of this commit. `REPO:COMMIT` names its repository, and commas part several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImpactRequest {
    /// Each a `path:LINE`, a path, a name, an endpoint or an id.
    #[serde(alias = "target", deserialize_with = "one_or_many")]
    pub targets: Vec<String>,
    /// Services to take as failing, with all their endpoints.
    #[serde(alias = "service", deserialize_with = "one_or_many")]
    pub services: Vec<String>,
    /// The repository in which to look for targets first.
    pub repo: Option<String>,
    /// `dependents` by default.
    pub direction: Option<Direction>,
    pub max_depth: Option<u32>,
    /// Cut the walk at about this many nodes. The default keeps a hub's answer to about a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_nodes: Option<u32>,
    /// Cross no edge of a lower confidence.
    pub min_confidence: Option<f64>,
    /// Cross only these kinds of edge; all when empty.
    pub edge_kinds: Vec<EdgeKind>,
    /// List at most this much code. Endpoints and services are always listed.
    pub limit: Option<u32>,
    /// The `next` of the answer before, to list the code that it omitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// Count only this environment.
    pub env: Option<String>,
    pub window: Option<Length>,
    /// Answer as of this time.
    pub now: Option<DateTime<Utc>>,
    /// Answer from the code of this commit. `REPO:COMMIT` names its repository, and commas part several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

impl ImpactRequest {
    pub fn new(targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { targets: targets.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn direction(&self) -> Direction {
        self.direction.unwrap_or(Direction::Dependents)
    }

    pub fn scope(&self) -> Scope {
        Scope { env: self.env.clone(), window: self.window, now: self.now, at: self.at.clone() }
    }
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Either {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::One(one) => vec![one],
        Either::Many(many) => many,
    })
}

/// In minutes.
const DAY: i64 = 24 * 60;

/// A window's length: `15m`, `12h`, `7d` or `4w`, from five minutes up to the 90 days that are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "30d")]
pub struct Length(TimeDelta);

impl Length {
    /// All that is kept by interval.
    pub const RECENT: Self = Self(INTERVALS_KEPT);

    pub const fn get(self) -> TimeDelta {
        self.0
    }
}

impl Default for Length {
    fn default() -> Self {
        Self(TimeDelta::days(WINDOW_DAYS))
    }
}

impl FromStr for Length {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // `6M` may be meant as months, so only minutes are not read in either case.
        let lower = text.trim().replace('M', "?").to_ascii_lowercase();
        let units = [("m", 1), ("h", 60), ("d", DAY), ("w", 7 * DAY), ("", DAY)];
        let minutes = units.into_iter().find_map(|(unit, minutes)| {
            Some(i64::from(lower.strip_suffix(unit)?.parse::<u32>().ok()?) * minutes)
        });
        match minutes {
            Some(minutes) if minutes > RETENTION_DAYS * DAY => {
                Err(format!("a window of `{text}` is longer than the {RETENTION_DAYS} days that are kept"))
            }
            Some(minutes) if minutes * 60 >= Interval::SECONDS => Ok(Self(TimeDelta::minutes(minutes))),
            Some(1..) => {
                Err(format!("a window of `{text}` is shorter than the five minutes that are counted"))
            }
            _ => Err(format!("`{text}` is no window; expected a length such as 15m, 12h, 7d or 4w")),
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.num_minutes() {
            minutes if minutes % DAY == 0 => write!(formatter, "{}d", minutes / DAY),
            minutes if minutes % 60 == 0 => write!(formatter, "{}h", minutes / 60),
            minutes => write!(formatter, "{minutes}m"),
        }
    }
}

impl TryFrom<String> for Length {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Length> for String {
    fn from(length: Length) -> Self {
        length.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_read_in_any_unit_and_bounded() {
        let read = |text: &str| text.parse::<Length>().map(|length| length.to_string()).ok();
        assert_eq!(
            ["48h", "2W", "7", "36h"].map(read),
            ["2d", "14d", "7d", "36h"].map(|it| Some(it.to_owned()))
        );
        assert_eq!(["15m", "90m", "120m"].map(read), ["15m", "90m", "2h"].map(|it| Some(it.to_owned())));
        assert_eq!(["0d", "91d", "-1d", "soon", "", "4m", "6M"].map(read), [const { None }; 7]);
    }
}
