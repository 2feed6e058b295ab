//! The cells and lines that several reports share.

use blastline_model::report::{Basis, Gap, Node, Traffic};

use blastline_graph::words::{ago, count, list, number};

/// A daily rate once a day has been watched, and until then the plain count.
pub fn calls(traffic: &Traffic) -> String {
    let attempts = traffic.calls + traffic.unanswered;
    let is_sampled = traffic.estimated_calls.round() > attempts as f64;
    let about = if is_sampled { "~" } else { "" };
    let estimated = traffic.estimated_calls * traffic.shown_share();
    match traffic.calls_per_day.map(|rate| rate * traffic.shown_share()) {
        _ if attempts == 0 && traffic.synthetic > 0 => "checks only".to_owned(),
        _ if attempts == 0 => "no calls".to_owned(),
        _ if traffic.calls == 0 => format!("{} unanswered", number(traffic.unanswered)),
        Some(rate) if rate >= 1.0 => format!("{about}{}/day", count(rate.round() as u64, "call")),
        _ if is_sampled => format!("~{}", count(estimated.round() as u64, "call")),
        _ => count(traffic.calls, "call"),
    }
}

/// The unanswered calls, unless [`calls`] has told of them.
pub fn unanswered(traffic: &Traffic) -> Option<String> {
    (traffic.calls > 0 && traffic.unanswered > 0)
        .then(|| format!("{} unanswered", number(traffic.unanswered)))
}

/// `8,232 calls, 13 unanswered`.
pub fn calls_and_unanswered(traffic: &Traffic) -> String {
    [calls(traffic)].into_iter().chain(unanswered(traffic)).collect::<Vec<_>>().join(", ")
}

pub fn errors(traffic: &Traffic) -> String {
    traffic
        .error_rate
        .filter(|_| traffic.errors > 0)
        .map(|rate| format!("{} errors", percent(rate)))
        .unwrap_or_default()
}

pub fn latency(traffic: &Traffic) -> String {
    traffic.latency_ms.map(|latency| format!("p99 {}", milliseconds(latency.p99))).unwrap_or_default()
}

pub fn milliseconds(ms: f64) -> String {
    match ms {
        1000.0.. => format!("{:.1} s", ms / 1000.0),
        10.0.. => format!("{ms:.0} ms"),
        _ => format!("{ms:.1} ms"),
    }
}

pub fn percent(share: f64) -> String {
    match share * 100.0 {
        99.5..100.0 => ">99%".to_owned(),
        percent @ 9.95.. => format!("{percent:.0}%"),
        percent @ 0.1.. => format!("{percent:.1}%"),
        _ => "<0.1%".to_owned(),
    }
}

/// `path:LINE`, after the repository's name when the store has several.
pub fn location(node: &Node, basis: &Basis) -> String {
    let Some(file) = &node.file else { return String::new() };
    let repo = node
        .repo
        .as_ref()
        .filter(|_| basis.repos.len() > 1)
        .map(|repo| format!("{repo}:"))
        .unwrap_or_default();
    format!("{repo}{file}:{}", node.line.unwrap_or(1))
}

pub fn services(node: &Node) -> String {
    if node.services.len() > 2 { list(&node.services, 1) } else { node.services.join(", ") }
}

/// A gap's reason, with its place.
pub fn gap(gap: &Gap) -> String {
    match (&gap.file, gap.line) {
        (Some(file), Some(line)) if gap.reason.starts_with(file) => {
            gap.reason.replacen(file, &format!("{file}:{line}"), 1)
        }
        (Some(file), Some(line)) => format!("{} ({file}:{line})", gap.reason),
        _ => gap.reason.clone(),
    }
}

/// As much of a commit's id as tells it apart.
pub fn commit(id: &str) -> String {
    id.chars().take(12).collect()
}

/// How old the two graphs are, and which traffic was counted.
pub fn basis(basis: &Basis) -> String {
    let index = match basis.repos.iter().map(|repo| repo.indexed_at).min() {
        None => "no code indexed".to_owned(),
        Some(time) if basis.repos.len() == 1 => format!("indexed {}", ago(basis.now - time)),
        Some(time) => {
            format!("{} repositories, the oldest indexed {}", basis.repos.len(), ago(basis.now - time))
        }
    };
    let unread = basis.repos.iter().filter_map(|it| Some(format!("{}% of {}", it.percent_unread?, it.name)));
    let unread = list(unread, 3);
    let index = if unread.is_empty() { index } else { format!("{index}, and {unread} is not read") };
    let env = basis.env.as_ref().map(|env| format!(" in {env}")).unwrap_or_default();
    let period = match basis.widened_to {
        Some(from) => format!(
            "by whole days from {}, as counts by five minutes do not reach back {}",
            from.date_naive(),
            basis.window
        ),
        None => format!("over the last {}", basis.window),
    };
    match basis.newest_span {
        None => format!("{index}; no traces{env}"),
        Some(time) => format!("{index}; newest span {}; traffic{env} {period}", ago(basis.now - time)),
    }
}
