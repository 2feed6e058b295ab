//! The map's connections: merging them, choosing those that matter, and their wires.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use blastline_graph::words::ago;
use blastline_model::observed::Age;
use blastline_model::report::{DatastoreUse, MapEdge, TopicRole, TopicUse};
use chrono::{DateTime, Utc};

use crate::icons::Icon;
use crate::scene::{Caption, Card, Evidence, Port, Sample, Subject, Tone, Wire};
use crate::text::{Volume, short_age};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party<'a> {
    Service(&'a str),
    Host(&'a str),
    Datastore(&'a str),
    Topic {
        name: &'a str,
        id: &'a str,
        /// Why it has a card, when other topics are only labels.
        remark: &'static str,
    },
    Group(usize),
    /// A group beside the open one.
    Calling(usize),
    Called(usize),
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub from: Party<'a>,
    pub to: Party<'a>,
    pub via: Option<&'a str>,
    pub is_message: bool,
    pub in_code: bool,
    pub in_traces: bool,
    pub volume: Volume,
}

impl<'a> From<&'a MapEdge> for Call<'a> {
    fn from(edge: &'a MapEdge) -> Self {
        Self {
            from: Party::Service(&edge.from),
            to: if edge.external { Party::Host(&edge.to) } else { Party::Service(&edge.to) },
            via: edge.via.as_deref(),
            is_message: edge.via.is_some(),
            in_code: edge.in_code,
            in_traces: edge.in_traces,
            volume: Volume::from(&edge.traffic),
        }
    }
}

impl<'a> From<&'a DatastoreUse> for Call<'a> {
    fn from(it: &'a DatastoreUse) -> Self {
        Self {
            from: Party::Service(&it.from),
            to: Party::Datastore(&it.name),
            via: None,
            is_message: false,
            in_code: false,
            in_traces: true,
            volume: Volume::from(&it.traffic),
        }
    }
}

/// The ends of topics that no edge shows, or whose sends fail.
pub fn of_topics(topics: &[TopicUse]) -> impl Iterator<Item = Call<'_>> {
    topics.iter().filter(|it| it.counterparts.is_empty() || it.has_failed_sends()).map(|it| {
        let service = Party::Service(&it.service);
        let topic = Party::Topic { name: &it.topic, id: &it.id, remark: it.remark() };
        let (from, to) = if it.role == TopicRole::Producer { (service, topic) } else { (topic, service) };
        let (in_code, in_traces, volume) = (it.in_code, it.in_traces, Volume::from(&it.traffic));
        Call { from, to, via: None, is_message: true, in_code, in_traces, volume }
    })
}

/// One call for each pair and topic, the most urgent first. Calls to oneself are dropped.
pub fn merged<'a>(calls: impl Iterator<Item = Call<'a>>) -> Vec<Call<'a>> {
    let mut sums = BTreeMap::<_, Call<'_>>::new();
    for call in calls.filter(|call| call.from != call.to) {
        let add = |sum: &mut Call<'_>| {
            sum.is_message &= call.is_message;
            sum.in_code |= call.in_code;
            sum.in_traces |= call.in_traces;
            sum.volume.add(call.volume);
        };
        sums.entry((call.from, call.to, call.via)).and_modify(add).or_insert(call);
    }
    let mut calls: Vec<_> = sums.into_values().collect();
    calls.sort_by_key(|call| Reverse(call.volume.urgency()));
    calls
}

/// About `most` of the merged calls. Each of `parties` keeps one, so that none looks unconnected.
pub fn foremost<'a>(calls: &[Call<'a>], parties: &[Party<'a>], most: usize) -> Vec<Call<'a>> {
    let mut kept = BTreeSet::new();
    for &party in parties {
        let incoming = calls.iter().position(|call| call.to == party);
        kept.extend(incoming.or_else(|| calls.iter().position(|call| call.from == party)));
    }
    // Each neighbour gets its foremost call before any gets a second: shared services would take them all.
    let mut neighbours = BTreeSet::new();
    let mut is_repeat = |call: &Call<'a>| {
        [call.from, call.to].into_iter().any(|end| !parties.contains(&end) && !neighbours.insert(end))
    };
    let repeats: Vec<_> = calls.iter().map(&mut is_repeat).collect();
    let mut rest: Vec<_> = (0..calls.len()).filter(|at| !kept.contains(at)).collect();
    rest.sort_by_key(|&at| (!calls[at].volume.is_failing(), repeats[at]));
    rest.truncate(most.saturating_sub(kept.len()));
    kept.extend(rest);
    kept.into_iter().map(|at| calls[at]).collect()
}

impl Call<'_> {
    /// `busiest` is the count that gets the widest wire.
    pub fn wire(&self, [from, to]: [Port; 2], names: [&str; 2], busiest: u64, now: DateTime<Utc>) -> Wire {
        let volume = self.volume;
        let (evidence, seen) = match (self.in_code, self.in_traces) {
            (true, true) => (Evidence::Solid, "in code and traces"),
            (false, true) => (Evidence::Traces, "in traces only"),
            (true, false) => (Evidence::CodeOnly, "in code only"),
            (false, false) => (Evidence::CodeOnly, "one side in code, the other in traces"),
        };
        let topic = self.via.map(|topic| format!(" by topic {topic}")).unwrap_or_default();
        let mut tooltip = format!("{} to {}{topic}, {seen}", names[0], names[1]);
        let mut label: Vec<_> = self.via.map(str::to_owned).into_iter().collect();
        if let Some(age) = volume.last_seen.map(|last| now - last) {
            let mark = if volume.is_failing() { "▲ " } else { "" };
            let health = match volume.calls {
                0 => short_age(age),
                _ => format!("{mark}{} · {}", volume.error_rate(), short_age(age)),
            };
            label.extend([volume.amount(), health]);
            tooltip = format!("{tooltip}: {}, last seen {}", volume.counts(), ago(age));
        }
        Wire {
            is_message: self.is_message,
            is_failing: volume.is_failing(),
            is_old: volume.last_seen.is_some_and(|last| Age::of(last, now) != Age::Active),
            weight: (volume.calls as f64 / busiest.max(1) as f64).sqrt(),
            label,
            tooltip,
            ..Wire::new(from, to, evidence)
        }
    }
}

/// For a party of which only the name is known.
pub fn plain_card(party: Party<'_>) -> Card {
    match party {
        Party::Service(name) => {
            let subject = Some(Subject::Service(name.to_owned()));
            Card::new(Caption { subject, ..Caption::new(Icon::Service, name) }, Tone::Plain)
        }
        Party::Host(name) => Card::new(Caption::new(Icon::Host, name), Tone::Faint),
        Party::Datastore(name) => Card::new(Caption::new(Icon::Datastore, name), Tone::Plain),
        Party::Topic { name, id, remark } => {
            let (detail, subject) = (remark.to_owned(), Some(Subject::Node(id.to_owned())));
            Card::new(Caption { detail, subject, ..Caption::new(Icon::Topic, name) }, Tone::Faint)
        }
        Party::Group(_) | Party::Calling(_) | Party::Called(_) => Card::default(),
    }
}

pub fn legend(wires: &[Wire], cards: &[Card]) -> Vec<(Sample, &'static str)> {
    let mut legend = vec![
        (Sample::Line(Evidence::Solid), "code and traces"),
        (Sample::Line(Evidence::Traces), "traces only"),
        (Sample::Line(Evidence::CodeOnly), "code only"),
    ];
    legend.retain(|_| !wires.is_empty());
    legend.extend(wires.iter().any(|wire| wire.is_message).then_some((Sample::Message, "message")));
    let captions =
        || cards.iter().flat_map(|card| card.rows.iter().map(|row| &row.caption).chain([&card.head]));
    let icons = [(Icon::Entry, "requests start here"), (Icon::Host, "outside host")];
    let used = icons.into_iter().filter(|&(icon, _)| captions().any(|caption| caption.icon == icon));
    legend.extend(used.map(|(icon, meaning)| (Sample::Icon(icon), meaning)));
    legend.extend(
        wires
            .iter()
            .any(|wire| wire.label.len() > 1)
            .then_some((Sample::Label, "traffic, over error rate · last seen")),
    );
    legend
}
