//! Measuring, shortening and escaping text, and the short forms of figures.

use blastline_graph::words::{count, number, printable};
use blastline_model::NodeKind;
use blastline_model::report::{Node, Traffic};
use chrono::{DateTime, TimeDelta, Utc};

/// The share of failed calls from which something is marked.
const FAILING: f64 = 0.01;
const LONGEST_RPC: f64 = 190.0;

/// The sizes and weights of `picture.css`.
#[derive(Clone, Copy)]
pub enum Font {
    Heading,
    Title,
    Name,
    Small,
    Alarm,
}

impl Font {
    /// An estimate for Arial and its metric twins, which errs on the wide side.
    pub fn width(self, text: &str) -> f64 {
        printable(text).chars().map(|c| self.advance(c)).sum()
    }

    fn advance(self, c: char) -> f64 {
        let em = match c {
            'i' | 'j' | 'l' | '\'' | '|' => 0.24,
            ' ' | '.' | ',' | ':' | ';' | '/' | '!' | 'f' | 't' | 'I' | '[' | ']' => 0.29,
            'r' | '(' | ')' | '{' | '}' | '-' | '·' => 0.34,
            'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' => 0.51,
            'm' | 'M' | '%' => 0.87,
            'W' | '@' => 1.0,
            'w' | 'A'..='Z' | '&' => 0.73,
            ..'\u{100}' => 0.57,
            '\u{100}'..'\u{1100}' => 0.7,
            '\u{1f000}'.. => 1.3,
            _ => 1.0,
        };
        em * match self {
            Self::Heading => 17.2,
            Self::Title => 14.2,
            Self::Name => 13.0,
            Self::Small => 11.0,
            Self::Alarm => 11.8,
        }
    }

    /// Cuts out the middle, since names differ at both ends.
    pub fn fit(self, text: &str, room: f64) -> String {
        let text = printable(text);
        if self.width(&text) <= room {
            return text.into_owned();
        }
        let part = |chars: &mut dyn Iterator<Item = char>| {
            let mut left = (room - self.advance('…')) / 2.0;
            let fitting = chars.take_while(|&c| {
                left -= self.advance(c);
                left >= 0.0
            });
            fitting.collect::<Vec<_>>()
        };
        let (start, end) = (part(&mut text.chars()), part(&mut text.chars().rev()));
        start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
    }
}

/// For an element's text or a quoted attribute. What XML cannot hold is replaced.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '"' => escaped.push_str("&quot;"),
            // In an attribute these come back as they were, which a terminal's escaping would not allow.
            '\t' | '\n' | '\r' | '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped.push_str(&format!("&#{};", u32::from(c)))
            }
            ..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// An RPC without its package, and without its service too if that would crowd out the method.
/// A column's name says little without its table's.
pub fn short_name(node: &Node) -> String {
    if let Some(qualified) = node.id.rsplit("::").nth(1).filter(|_| node.kind == NodeKind::Column) {
        return qualified.trim_start_matches("ALTER TABLE ").to_owned();
    }
    let Some((service, method)) = node.name.split_once('/').filter(|_| node.kind == NodeKind::Rpc) else {
        return node.name.to_string();
    };
    let name = format!("{}/{method}", service.rsplit('.').next().unwrap_or(service));
    if Font::Name.width(&name) <= LONGEST_RPC { name } else { format!("…/{method}") }
}

/// Traffic, as far as it can be added up.
#[derive(Clone, Copy, Default)]
pub struct Volume {
    /// Answered or not.
    pub calls: u64,
    pub errors: u64,
    unanswered: u64,
    synthetic: u64,
    estimated: f64,
    per_day: Option<f64>,
    pub last_seen: Option<DateTime<Utc>>,
}

impl From<&Traffic> for Volume {
    fn from(traffic: &Traffic) -> Self {
        Self {
            calls: traffic.calls + traffic.unanswered,
            errors: traffic.errors,
            unanswered: traffic.unanswered,
            synthetic: traffic.synthetic,
            estimated: traffic.estimated_calls,
            per_day: traffic.calls_per_day,
            last_seen: traffic.last_seen,
        }
    }
}

impl Volume {
    pub fn add(&mut self, other: Self) {
        // What was watched for less than a day has its count as its rate.
        let daily = |it: &Self| it.per_day.unwrap_or(it.estimated);
        self.per_day = self.per_day.or(other.per_day).map(|_| daily(self) + daily(&other));
        self.calls += other.calls;
        self.errors += other.errors;
        self.unanswered += other.unanswered;
        self.synthetic += other.synthetic;
        self.estimated += other.estimated;
        self.last_seen = self.last_seen.max(other.last_seen);
    }

    pub fn is_failing(&self) -> bool {
        self.errors > 0 && self.errors as f64 >= FAILING * self.calls as f64
    }

    /// The failing come before the busy.
    pub fn urgency(&self) -> (u64, u64) {
        (if self.is_failing() { self.errors } else { 0 }, self.calls)
    }

    /// A daily rate once a day has been watched, and until then the count.
    pub fn amount(&self) -> String {
        let about = if self.estimated.round() > self.calls as f64 { "~" } else { "" };
        let calls = self.calls - self.unanswered_beside();
        let share = calls as f64 / self.calls.max(1) as f64;
        match (calls, self.per_day.map(|rate| rate * share)) {
            (0, _) if self.synthetic > 0 => "checks only".to_owned(),
            (0, _) => "no calls".to_owned(),
            (_, Some(rate @ 1.0..)) => format!("{about}{}/day", compact(rate)),
            (1, _) if about.is_empty() => "1 call".to_owned(),
            _ => format!("{about}{} calls", compact((self.estimated * share).max(calls as f64))),
        }
    }

    /// `8,232 calls, 13 unanswered, 4 errors`.
    pub fn counts(&self) -> String {
        let unanswered = self.unanswered_beside();
        let beside =
            if unanswered > 0 { format!(", {} unanswered", number(unanswered)) } else { String::new() };
        format!("{}{beside}, {}", count(self.calls - unanswered, "call"), count(self.errors, "error"))
    }

    /// As in the command's tables, unanswered calls stand beside the others, unless they are all there is.
    fn unanswered_beside(&self) -> u64 {
        if self.unanswered < self.calls { self.unanswered } else { 0 }
    }

    pub fn error_rate(&self) -> String {
        match 100.0 * self.errors as f64 / self.calls.max(1) as f64 {
            0.0 => "0%".to_owned(),
            99.5..100.0 => ">99%".to_owned(),
            percent @ 9.95.. => format!("{percent:.0}%"),
            percent @ 0.1.. => format!("{percent:.1}%"),
            _ => "<0.1%".to_owned(),
        }
    }

    /// Empty unless it is failing.
    pub fn alarm(&self) -> String {
        if self.is_failing() { format!("▲ {} errors", self.error_rate()) } else { String::new() }
    }
}

fn compact(value: f64) -> String {
    let unit = [(1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value >= size * 0.9995);
    match unit.map(|(size, unit)| (value / size, unit)) {
        Some((scaled @ ..9.95, unit)) => format!("{scaled:.1}{unit}"),
        Some((scaled, unit)) => format!("{scaled:.0}{unit}"),
        None => format!("{value:.0}"),
    }
}

/// `now`, `5m`, `3h`, `12d`.
pub fn short_age(age: TimeDelta) -> String {
    match age.num_minutes() {
        ..1 => "now".to_owned(),
        minutes @ 1..120 => format!("{minutes}m"),
        120..2880 => format!("{}h", age.num_hours()),
        _ => format!("{}d", age.num_days()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_ends_and_fits() {
        let fitted = Font::Name.fit("GET /api/v1/customers/{id}/orders/{order}/refunds", 160.0);
        assert!(fitted.starts_with("GET /api") && fitted.ends_with("/refunds"), "{fitted}");
        assert!(Font::Name.width(&fitted) <= 160.0);
    }

    #[test]
    fn figures_round_up_into_the_next_unit() {
        let values = [7.0, 999.0, 1_204.0, 9_960.0, 999_700.0, 31e9];
        assert_eq!(values.map(compact), ["7", "999", "1.2k", "10k", "1.0M", "31B"]);
    }

    #[test]
    fn what_xml_cannot_hold_is_replaced() {
        assert_eq!(escape("<a \"b\">&\n\0\u{ffff}"), "&lt;a &quot;b&quot;&gt;&amp;&#10;\u{fffd}\u{fffd}");
    }
}
