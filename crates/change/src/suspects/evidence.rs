//! What got worse along an endpoint's calls, and in which operation each trouble begins.
//!
//! ```text
//! POST /checkout    fails, after a call that failed      passes the errors on
//!   PriceCart       fails, and none of its calls did     the errors begin here
//! ```
//!
//! Time begins where an operation's latency grew by more than that of the operations that it calls.
//!
//! Invariant: what was there before the deployment, at the same rate, is no symptom.

mod periods;

use std::collections::{BTreeMap, BTreeSet};

use blastline_graph::words::{count, number};
use blastline_graph::{System, View};
use blastline_model::EdgeKind;
use blastline_model::observed::{Exception, Failures, IntervalCounts, Outcome, PartyId, RuntimeEdge};
use blastline_model::report::{Impact, Node};
use smol_str::SmolStr;

use self::periods::{Periods, Rise, Slowdown};
use super::leads::parties_of;
use super::{Goal, SuspectsRequest, Symptom, SymptomKind};

const MAX_SIGNS: usize = 8;
/// A sign that is weaker than this, beside the strongest, is left out.
const FAINTEST: f64 = 0.3;
/// So many new failures are no accident, however busy the operation is.
const SURE_FAILURES: f64 = 3.0;
/// The least share of an operation's added time that must be its own.
const OWN_TIME: f64 = 0.3;

/// What the store holds of some operations.
#[derive(Default)]
pub struct Recorded {
    pub counts: Vec<IntervalCounts>,
    pub failures: Vec<Failures>,
}

#[derive(Default)]
pub struct Evidence {
    /// The strongest first.
    pub(super) signs: Vec<Sign>,
    /// The operations that served requests and got no worse, with their names.
    pub(super) healthy: BTreeMap<PartyId, SmolStr>,
}

/// A symptom, with what ranking needs to know of it.
pub(super) struct Sign {
    pub symptom: Symptom,
    pub operation: PartyId,
    /// From 0 to 1, which the strongest has.
    pub strength: f64,
    /// The operations whose requests or messages may be what is wrong.
    pub neighbours: Vec<PartyId>,
    /// The other operations of its service in which the same begins.
    pub alike: Vec<(PartyId, SmolStr)>,
}

impl Sign {
    pub fn is_in(&self, services: &[SmolStr]) -> bool {
        self.symptom.operation.services.iter().any(|it| services.contains(it))
    }

    fn trouble(&self) -> &'static str {
        match self.symptom.kind {
            SymptomKind::Errors | SymptomKind::NoAnswer => "the errors begin",
            SymptomKind::Refusals => "calls are refused",
            SymptomKind::Exceptions => "the new exceptions are thrown",
            SymptomKind::Slowness => "the added time is spent",
        }
    }

    /// Such as "`GET /cart`, where the errors begin".
    pub fn origin(&self) -> String {
        format!("`{}`, where {}", self.symptom.operation.name, self.trouble())
    }

    pub fn service_reason(&self) -> String {
        format!(
            "{} in {}",
            self.trouble(),
            self.symptom.operation.service.as_deref().unwrap_or("its service")
        )
    }

    fn is_like(&self, other: &Self) -> bool {
        let thrown = |sign: &Self| sign.symptom.exception.as_ref().map(|it| it.kind.clone());
        (self.symptom.kind == SymptomKind::Slowness) == (other.symptom.kind == SymptomKind::Slowness)
            && thrown(self) == thrown(other)
            && self.operation != other.operation
            && other.is_in(&self.symptom.operation.services)
            && other.strength >= FAINTEST * self.strength
    }
}

/// Every traced operation of the services that the endpoint needs, since those that are well tell something too.
pub fn operations_to_read(system: &System, needed: &Impact) -> Vec<PartyId> {
    let services =
        system.services.iter().filter(|it| needed.services.iter().any(|needed| needed.name == it.name));
    let services: BTreeSet<_> = services.filter_map(|it| it.observed_as.as_ref()).collect();
    let parties = system.observations.parties.iter();
    parties
        .filter(|(_, it)| it.party.service().is_some_and(|it| services.contains(it)))
        .map(|(&id, _)| id)
        .collect()
}

impl Evidence {
    /// `needed` is the endpoint's radius toward its dependencies.
    pub fn new(system: &System, needed: &Impact, request: &SuspectsRequest, recorded: &Recorded) -> Self {
        let nodes = needed.changed.iter().map(|it| &it.node).chain(needed.impacted.iter().map(|it| &it.node));
        let (chain, asked) = (parties_of(system, nodes), Goal::new(system, needed).parties);
        let is_call = |it: &&RuntimeEdge| matches!(it.kind, EdgeKind::RuntimeCalls | EdgeKind::RuntimeRpc);
        let calls = system.observations.edges.iter().filter(is_call).filter(|it| it.source != it.target);
        let periods = periods::split(system, request, recorded);
        let reader = Reader {
            view: View::new(system, Vec::new()),
            calls: calls.filter(|it| periods.contains_key(&it.source)).collect(),
            periods: &periods,
            chain: &chain,
        };
        let all: Vec<_> = periods.keys().flat_map(|&operation| reader.signs(operation)).collect();

        // An operation that others call too may fail for them alone.
        let is_felt = |sign: &Sign| {
            let mut calls = reader.calls_to(sign.operation).peekable();
            matches!(sign.symptom.kind, SymptomKind::Slowness | SymptomKind::Exceptions)
                || asked.contains(&sign.operation)
                || calls.peek().is_none()
                || calls.any(|it| it.traffic.errors > 0)
        };
        let alike = |sign: &Sign| {
            let others = all.iter().filter(|it| sign.is_like(it));
            Vec::from_iter(BTreeMap::from_iter(
                others.map(|it| (it.operation, it.symptom.operation.name.clone())),
            ))
        };
        let is_well = |id: &&PartyId| periods[*id].is_well() && all.iter().all(|it| it.operation != **id);
        let healthy =
            periods.keys().filter(is_well).filter_map(|&id| Some((id, reader.node(id)?.name))).collect();
        let felt = all.iter().filter(|it| chain.contains(&it.operation) && is_felt(it));
        let strongest = felt.clone().map(|it| it.strength).fold(f64::MIN_POSITIVE, f64::max);
        let signs = felt.filter(|it| it.strength >= FAINTEST * strongest).map(|it| Sign {
            symptom: it.symptom.clone(),
            operation: it.operation,
            strength: it.strength / strongest,
            neighbours: it.neighbours.clone(),
            alike: alike(it),
        });
        let mut signs: Vec<_> = signs.collect();
        signs.sort_by(|one, other| other.strength.total_cmp(&one.strength));
        signs.truncate(MAX_SIGNS);
        Self { signs, healthy }
    }

    pub fn symptoms(&self) -> Vec<Symptom> {
        self.signs.iter().map(|it| it.symptom.clone()).collect()
    }
}

struct Reader<'a> {
    view: View<'a>,
    calls: Vec<&'a RuntimeEdge>,
    periods: &'a BTreeMap<PartyId, Periods>,
    /// The endpoint, and the operations that it needs.
    chain: &'a BTreeSet<PartyId>,
}

impl Reader<'_> {
    fn node(&self, operation: PartyId) -> Option<Node> {
        let system = self.view.system;
        let nodes = system.parties.get(&operation)?.iter().filter_map(|it| system.nodes.get(it));
        nodes.filter(|it| it.kind.is_operation()).min_by_key(|it| &it.id).map(|it| self.view.node(it))
    }

    fn calls_to(&self, operation: PartyId) -> impl Iterator<Item = &RuntimeEdge> {
        self.calls.iter().copied().filter(move |it| it.target == operation && self.chain.contains(&it.source))
    }

    fn calls_from(&self, operation: PartyId) -> impl Iterator<Item = &RuntimeEdge> {
        self.calls.iter().copied().filter(move |it| it.source == operation)
    }

    fn sign(&self, operation: PartyId, kind: SymptomKind, strength: f64, what: String) -> Option<Sign> {
        let node = self.node(operation)?;
        let host = node.service.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let summary = format!("`{}`{host} {what}", node.name);
        let senders = self.view.system.observations.flows.iter().filter(|it| it.consumer == operation);
        let mut neighbours: Vec<_> = senders.map(|it| it.producer).collect();
        if matches!(kind, SymptomKind::Refusals | SymptomKind::NoAnswer) {
            neighbours.extend(self.calls_to(operation).map(|it| it.source));
        }
        let symptom = Symptom { kind, operation: node, summary, exception: None };
        Some(Sign { symptom, operation, strength, neighbours, alike: Vec::new() })
    }

    fn signs(&self, operation: PartyId) -> Vec<Sign> {
        let periods = &self.periods[&operation];
        let failing = periods.rises().into_iter().flat_map(|rise| self.failing(operation, &rise));
        failing.chain(periods.slowdown().and_then(|it| self.slow(operation, &it))).collect()
    }

    fn failing(&self, operation: PartyId, rise: &Rise<'_>) -> Vec<Sign> {
        let share = (rise.excess / rise.calls as f64).min(1.0).sqrt();
        let grave = if rise.excess >= SURE_FAILURES { 0.7 + 0.3 * share } else { share };
        // Some refusals and handled exceptions are usual, so with nothing to compare they say little.
        let mild = share * if rise.earlier.is_some() { 0.8 } else { 0.3 };
        let figures = match rise.earlier {
            Some((failed, calls)) => {
                format!(
                    "{} of {}, against {} of {} before",
                    number(rise.count),
                    count(rise.calls, "request"),
                    number(failed),
                    number(calls)
                )
            }
            None => format!("{} of {}", number(rise.count), count(rise.calls, "request")),
        };
        let silent =
            self.calls_from(operation).filter(|it| it.traffic.unanswered > 0 && it.traffic.errors > 0);
        let silent: Vec<_> = silent.map(|it| it.target).filter(|&it| self.node(it).is_some()).collect();
        let (kind, strength, what) = match rise.outcome {
            Outcome::PassedOn => return Vec::new(),
            Outcome::Unanswered if !silent.is_empty() => {
                let what = format!("gives no answer, which fails its caller in {figures}");
                let signs =
                    silent.into_iter().map(|it| self.sign(it, SymptomKind::NoAnswer, grave, what.clone()));
                return signs.flatten().collect();
            }
            Outcome::Failed | Outcome::Unanswered => {
                (SymptomKind::Errors, grave, "is where errors begin, in")
            }
            Outcome::Refused => (SymptomKind::Refusals, mild, "refuses"),
            Outcome::Handled => (SymptomKind::Exceptions, mild, "records an exception in"),
        };
        let thrown = rise.exception.map(described).unwrap_or_default();
        let mut sign = self.sign(operation, kind, strength, format!("{what} {figures}{thrown}"));
        sign.iter_mut().for_each(|it| it.symptom.exception = rise.exception.cloned());
        Vec::from_iter(sign)
    }

    fn slow(&self, operation: PartyId, slowdown: &Slowdown) -> Option<Sign> {
        let added_by = |call: &RuntimeEdge| {
            let each_request = call.traffic.calls as f64 / call.traffic.calling_requests.max(1) as f64;
            Some(self.periods.get(&call.target)?.slowdown()?.added() * each_request.max(1.0))
        };
        let own = slowdown.added() - self.calls_from(operation).filter_map(added_by).sum::<f64>();
        if own < OWN_TIME * slowdown.added() {
            return None;
        }
        // Against the slowest of the chain, so that a few milliseconds do not rival a second.
        let longest =
            self.chain.iter().filter_map(|it| self.periods.get(it)?.after.latency.percentile_ms(0.5));
        let share = own / longest.fold(slowdown.after, f64::max);
        let Slowdown { percentile, before, after } = slowdown;
        let what =
            format!("is where time is added: its p{percentile} went from {before:.0} to {after:.0} ms");
        self.sign(operation, SymptomKind::Slowness, 0.6 * share, what)
    }
}

/// Such as ": `KeyError` at `cart.py:12`".
fn described(exception: &Exception) -> String {
    let kind = exception.kind.as_ref().map(|kind| format!(" `{kind}`")).unwrap_or_default();
    let place = exception.frames.iter().find(|it| !it.library).map(|frame| {
        let line = frame.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!(" at `{}{line}`", blastline_model::paths::file_name(&frame.file))
    });
    if kind.is_empty() && place.is_none() {
        String::new()
    } else {
        format!(":{kind}{}", place.unwrap_or_default())
    }
}
