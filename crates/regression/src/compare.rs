//! Whether one operation got worse with one rollout.
//!
//! Every test asks whether the share of bad calls rose. For errors a bad call is one that failed. For latency
//! it is a slow one: before, slower than that time's percentile; after, slower than the same with a margin.
//! So latency needs no assumption about its shape, and a drift within the margin is never a finding.

use blastline_model::observed::{Interval, IntervalCounts};

use crate::chance::chance;
use crate::rollouts::Run;
use crate::sample::{Bad, Count, Rows, Share, by_interval, correlation, figures, percentiles, share};
use crate::{Figures, Measure, State};

/// The chance that is allowed of any false finding among all the tests of one search.
pub(crate) const SIGNIFICANCE: f64 = 0.001;

/// The new version is judged on its first half hour, and the old on its last two hours. Either stretch
/// goes on until it holds this many calls.
const AFTER_INTERVALS: i64 = 6;
const BEFORE_INTERVALS: i64 = 24;
const ENOUGH_CALLS: u64 = 2000;
/// A rise that began later than this did not come with the version.
const ONSET_INTERVALS: i64 = 3;
/// The fewest calls that say how the old version was doing at some time.
const NEARBY_CALLS: f64 = 50.0;

/// A service whose failures had doubled, and risen by this share of its calls, was in trouble already.
const TROUBLE: f64 = 0.05;

/// Smaller rises are not worth a report, however sure: of the share, of the odds of failing, and of latency.
const LEAST_RISE: f64 = 0.005;
const LEAST_ODDS: f64 = 2.0;
const LEAST_SLOWDOWN: f64 = 1.25;
const LEAST_SLOWDOWN_MS: f64 = 5.0;

/// A rise that would be beyond chance, were it the only one looked for.
#[derive(Debug, Clone)]
pub struct Rise {
    pub measure: Measure,
    pub percentile: Option<u8>,
    pub state: State,
    pub before: Figures,
    pub after: Figures,
    pub chance: f64,
}

pub(crate) struct Comparison {
    pub rises: Vec<Rise>,
    pub tests: u32,
    /// The chance that the test of errors would give if every new call had failed.
    pub least_chance: f64,
}

/// The requests on either side of a rollout.
struct Sides<'a> {
    before: Vec<&'a IntervalCounts>,
    after: Vec<&'a IntervalCounts>,
    /// All since the rollout, on its version or on one that replaced it. `None` if none of those serves now.
    since: Option<Vec<&'a IntervalCounts>>,
}

/// The share of a service's calls that had begun to fail on the old version too, when the new one served.
///
/// A quiet operation may have too few calls to show that by itself.
pub(crate) fn shared_trouble(served: &Rows<'_>, old: &Run, new: &Run) -> f64 {
    let Some(sides) = Sides::new(served, &[], old, new) else { return 0.0 };
    let (before, after) = (by_interval(&sides.before, Bad::Failed), by_interval(&sides.after, Bad::Failed));
    let (usual, nearby) = (Count::sum(&before).rate(), rate_nearby(&before, &after));
    if nearby >= 2.0 * usual + TROUBLE { nearby - usual } else { 0.0 }
}

/// `rows` are the operation's requests by the releases of the deployed service, and `heirs` the new run's.
/// `None` if it had no requests on one of the sides.
pub(crate) fn compare(
    rows: &Rows<'_>,
    heirs: &[&Run],
    old: &Run,
    new: &Run,
    trouble: f64,
) -> Option<Comparison> {
    let sides = Sides::new(rows, heirs, old, new)?;
    let mut tests = vec![(None, Bad::Failed, Bad::Failed)];
    if let Some(usual) = percentiles(&sides.before) {
        tests.extend([(50, usual.p50), (95, usual.p95), (99, usual.p99)].map(|(percentile, ms)| {
            let slow = (ms * LEAST_SLOWDOWN).max(ms + LEAST_SLOWDOWN_MS);
            (Some(percentile), Bad::SlowerThan(ms), Bad::SlowerThan(slow))
        }));
    }
    let calls = |rows: &Rows<'_>| Count::sum(&by_interval(rows, Bad::Failed)).share();
    Some(Comparison {
        rises: tests
            .iter()
            .filter_map(|&(percentile, was, is)| sides.test(percentile, was, is, trouble))
            .collect(),
        tests: tests.len() as u32,
        least_chance: chance(
            Share { rate: 0.0, ..calls(&sides.before) },
            Share { rate: 1.0, ..calls(&sides.after) },
        ),
    })
}

impl<'a> Sides<'a> {
    fn new(rows: &Rows<'a>, heirs: &[&Run], old: &Run, new: &Run) -> Option<Self> {
        // A caller's request may end in the interval after its callee's.
        let is_of = |run: &Run, row: &IntervalCounts| {
            row.release == Some(run.release) && (run.first.0..=run.last.0 + 1).contains(&row.interval.0)
        };
        let own = rows.iter().copied().filter(|row| is_of(new, row));
        let after = take_enough(own, |interval| interval.0 < new.first.0 + AFTER_INTERVALS);
        let until = after.last()?.interval;
        let earlier =
            rows.iter().rev().copied().filter(|it| it.release == Some(old.release) && it.interval <= until);
        let mut before = take_enough(earlier, |interval| interval.0 >= new.first.0 - BEFORE_INTERVALS);
        before.reverse();

        let since = (heirs.iter().any(|run| !run.has_stopped()))
            .then(|| rows.iter().copied().filter(|row| heirs.iter().any(|run| is_of(run, row))).collect());
        (!before.is_empty()).then_some(Self { before, after, since })
    }

    fn test(&self, percentile: Option<u8>, was_bad: Bad, is_bad: Bad, trouble: f64) -> Option<Rise> {
        let (before, after) = (by_interval(&self.before, was_bad), by_interval(&self.after, is_bad));
        // A few intervals say little of how much they differ, so the new version's are taken to differ
        // at least as much as the old one's.
        let usual = correlation(&before);
        let (mut was, is) = (share(&before, usual), share(&after, correlation(&after).max(usual)));
        // The call that set a percentile is one more that was as slow.
        let allowance = if percentile.is_some() { 1.0 / Count::sum(&before).share().calls } else { trouble };
        was.rate = (was.rate + allowance).min(1.0).max(rate_nearby(&before, &after));

        let odds = |share: Share| share.rate / (1.0 - share.rate);
        let is_large =
            is.rate - was.rate >= LEAST_RISE && (percentile.is_some() || odds(is) >= LEAST_ODDS * odds(was));
        let chance = if is_large { chance(was, is) } else { 1.0 };
        let step = Step { was, is: Count::sum(&after).share() };
        if chance > SIGNIFICANCE || step.came_late(&after) || step.was_brief(&after) {
            return None;
        }
        Some(Rise {
            measure: if percentile.is_some() { Measure::Latency } else { Measure::Errors },
            percentile,
            state: self
                .since
                .as_ref()
                .map_or(State::RolledBack, |rows| step.state(&by_interval(rows, is_bad))),
            before: figures(&self.before),
            after: figures(&self.after),
            chance,
        })
    }
}

/// The first whole intervals: those that are wanted anyway, and then more until there are enough calls.
fn take_enough<'a>(
    rows: impl Iterator<Item = &'a IntervalCounts>,
    is_wanted: impl Fn(Interval) -> bool,
) -> Vec<&'a IntervalCounts> {
    let (mut calls, mut last) = (0, None);
    let taken = rows.take_while(|row| {
        let goes_on = calls < ENOUGH_CALLS || last == Some(row.interval) || is_wanted(row.interval);
        (calls, last) = (calls + row.calls, Some(row.interval));
        goes_on
    });
    taken.collect()
}

/// The rate that the old version had at the times of the new one's calls, or last had before them.
///
/// So trouble that began before the rollout, or that a canary shares with the old version, is not the new one's.
fn rate_nearby(before: &[(Interval, Count)], after: &[(Interval, Count)]) -> f64 {
    // Stretches that hold enough calls, each with its first interval, the latest first.
    let (mut stretches, mut open) = (Vec::new(), Count::default());
    for &(interval, count) in before.iter().rev() {
        open = open.plus(count);
        if open.seen >= NEARBY_CALLS {
            stretches.push((interval, std::mem::take(&mut open).rate()));
        }
    }
    let rate_at =
        |interval| stretches.iter().find(|it| it.0 <= interval).or(stretches.last()).map_or(0.0, |it| it.1);
    after.iter().map(|&(interval, count)| count.all * rate_at(interval)).sum::<f64>()
        / Count::sum(after).all.max(1.0)
}

/// A rise in the share of bad calls.
struct Step {
    was: Share,
    is: Share,
}

impl Step {
    /// Whether some calls show under a quarter of the rise, and are too many for that to be chance.
    fn spares(&self, part: Count) -> bool {
        part.rate() < self.was.rate + (self.is.rate - self.was.rate) / 4.0
            && chance(part.share(), self.is) <= SIGNIFICANCE
    }

    /// Whether the version did well at first.
    fn came_late(&self, after: &[(Interval, Count)]) -> bool {
        let mut start = Count::default();
        after.iter().any(|&(interval, count)| {
            start = start.plus(count);
            interval.0 + 1 >= after[0].0.0 + ONSET_INTERVALS && self.spares(start)
        })
    }

    /// Whether it did well but for its worst interval, as after a cold start.
    fn was_brief(&self, after: &[(Interval, Count)]) -> bool {
        let excess = |count: Count| count.bad - count.all * self.was.rate;
        let worst = after.iter().max_by(|a, b| excess(a.1).total_cmp(&excess(b.1))).map(|it| it.0);
        self.spares(Count::sum(&Vec::from_iter(after.iter().copied().filter(|it| Some(it.0) != worst))))
    }

    /// Goes back from the latest calls until they show one thing or the other.
    fn state(&self, since: &[(Interval, Count)]) -> State {
        let mut latest = Count::default();
        for &(_, count) in since.iter().rev() {
            latest = latest.plus(count);
            if self.spares(latest) {
                return State::Recovered;
            }
            if chance(self.was, latest.share()) <= SIGNIFICANCE {
                break;
            }
        }
        State::Ongoing
    }
}
