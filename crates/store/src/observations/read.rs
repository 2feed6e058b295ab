//! Sums the counts for a window: by interval if it is short, and else by day.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::EdgeKind;
use blastline_model::observed::changes::{Relation, SECONDS_A_DAY, SeenParty, Tallies, Tally, TallyKey};
use blastline_model::observed::{
    CodeHint, Counter, DayTraffic, Deployment, IngestStatus, Interval, MessageFlow, Observations,
    ObservedParty, Party, PartyId, RETENTION_DAYS, RuntimeEdge, ServiceName, Traffic, WatchedService, Window,
};
use chrono::{DateTime, TimeDelta, Utc};

use super::aliases::Aliases;
use super::days::{DAY_COLUMNS, DayRow, LOGGED};
use super::overlap::subtract_traced;
use super::recent;
use crate::sql::{FromRow, Session};
use crate::{Result, Store, values};

/// Source, target, relation and topic.
type Link = (PartyId, PartyId, Relation, Option<PartyId>);

impl Store {
    /// Changes whenever [`Store::observations`] might, for the same window.
    pub async fn observations_version(&self) -> Result<i64> {
        version(&mut self.observations.session().await?).await
    }

    pub async fn observations(&self, window: &Window) -> Result<Observations> {
        let oldest = (window.now - TimeDelta::days(RETENTION_DAYS)).timestamp();
        let mut session = self.observations.read().await?;
        let version = version(&mut session).await?;
        let (services, environments) = services(&mut session, window, oldest).await?;
        let recent = recent::sum(&mut session, window).await?;
        let by_interval = recent.is_some();
        let start = start_of(window);
        let step = if by_interval { Interval::SECONDS } else { SECONDS_A_DAY };
        let counted_from = time(start - start.rem_euclid(step));
        let whole_intervals = Window { length: window.now - counted_from, ..window.clone() };
        let window = if by_interval { &whole_intervals } else { window };
        let Daily { mut traffic, mut logged } = daily(&mut session, window, oldest, by_interval).await?;

        let mut parties = BTreeMap::new();
        let sql = "SELECT id, party, declared_route FROM observed_parties";
        for (id, party, declared_route) in session.all::<(i64, String, bool)>(sql, values![]).await? {
            parties.insert(PartyId(id), SeenParty { party: serde_json::from_str(&party)?, declared_route });
        }
        let mut code = Vec::new();
        let sql = "SELECT party, hint FROM observed_code WHERE last_seen >= $1";
        for (party, hint) in session.all::<(i64, String)>(sql, values![oldest]).await? {
            code.push((PartyId(party), serde_json::from_str(&hint)?));
        }
        let traced = match recent {
            Some(recent) => add_recent(recent, window, &mut traffic, &mut logged),
            None => traced_beside(&mut session, &logged, window, &parties).await?,
        };
        drop(session);

        // A party that only expired counts name must not change an answer by whether it was collected.
        let links = traffic.keys().copied().chain(logged.keys().map(link_of));
        let named: BTreeSet<_> = links.flat_map(|link| [Some(link.0), Some(link.1), link.3]).collect();
        parties.retain(|&id, _| named.contains(&Some(id)));
        if !traced.is_empty() {
            subtract_traced(&mut logged, &traced, &Aliases::new(&parties, &services));
        }
        for (key, tally) in logged {
            traffic.entry(link_of(&key)).or_default().merge(&traffic_of(tally, window));
        }
        let mut observations = Observations {
            version,
            services,
            environments,
            by_interval,
            counted_from,
            ..Observations::default()
        };
        assemble(&mut observations, parties, traffic, code);
        Ok(observations)
    }

    /// The same as [`Observations::services`], without reading any counts.
    pub async fn watched_services(&self, window: &Window) -> Result<Vec<WatchedService>> {
        let oldest = (window.now - TimeDelta::days(RETENTION_DAYS)).timestamp();
        Ok(services(&mut self.observations.session().await?, window, oldest).await?.0)
    }

    pub async fn ingest_status(&self) -> Result<IngestStatus> {
        let mut counters: BTreeMap<_, _> =
            Counter::ALL.iter().map(|counter| (counter.to_string(), 0)).collect();
        let sql = "SELECT name, total FROM ingest_counters";
        counters.extend(self.observations.session().await?.all::<(String, u64)>(sql, values![]).await?);
        let backlog = self.span_shards().await?.iter().map(|shard| shard.waiting_spans).sum();
        Ok(IngestStatus { counters, backlog, refused: self.refused_exports().await? })
    }
}

async fn version(session: &mut Session) -> Result<i64> {
    Ok(session.one::<(i64,)>("SELECT version FROM observations_version", values![]).await?.0)
}

fn time(seconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default()
}

async fn services(
    session: &mut Session,
    window: &Window,
    oldest: i64,
) -> Result<(Vec<WatchedService>, Vec<String>)> {
    let sql = "SELECT service, namespace, environment, version, revision, first_seen, last_seen
               FROM observed_deployments WHERE last_seen >= $1 AND first_seen / 86400 <= $2";
    let today = window.now.timestamp().div_euclid(SECONDS_A_DAY);
    let rows: Vec<(String, String, String, String, String, i64, i64)> =
        session.all(sql, values![oldest, today]).await?;
    let named = |text: String| (!text.is_empty()).then_some(text);
    let environments: BTreeSet<_> = rows.iter().filter_map(|row| named(row.2.clone())).collect();

    let mut services = BTreeMap::<_, Vec<_>>::new();
    for (name, namespace, environment, version, revision, first, last) in rows {
        // A service that names no environment may serve any.
        if environment.is_empty() || window.counts_environment(&environment) {
            services.entry(ServiceName { name, namespace: named(namespace) }).or_default().push(Deployment {
                first_seen: time(first),
                last_seen: time(last),
                environment: named(environment),
                version: named(version),
                revision: named(revision),
            });
        }
    }
    let watched = |(name, mut deployments): (ServiceName, Vec<Deployment>)| {
        deployments.sort();
        let last_seen = deployments.iter().map(|deployment| deployment.last_seen).max()?;
        Some(WatchedService { name, first_seen: deployments[0].first_seen, last_seen, deployments })
    };
    Ok((services.into_iter().filter_map(watched).collect(), environments.into_iter().collect()))
}

/// In seconds since 1970.
fn start_of(window: &Window) -> i64 {
    window.now.timestamp().saturating_sub(window.length.num_seconds())
}

fn link_of(key: &TallyKey) -> Link {
    (key.source, key.target, key.relation, key.via)
}

#[derive(Default)]
struct Daily {
    traffic: BTreeMap<Link, Traffic>,
    /// What access logs show in the window. It is not in `traffic` yet, since traces may show it too.
    logged: BTreeMap<TallyKey, Tally>,
}

/// With `times_only` it gives when each link was seen, and leaves the counting to the intervals.
async fn daily(session: &mut Session, window: &Window, oldest: i64, times_only: bool) -> Result<Daily> {
    let day = |seconds: i64| seconds.div_euclid(SECONDS_A_DAY);
    let first_day =
        if times_only { day(window.now.timestamp()) + 1 } else { day(start_of(window).max(oldest)) };
    let columns =
        DAY_COLUMNS.replace("quarters", &format!("CASE WHEN relation >= {LOGGED} THEN quarters END"));
    // The days before the window add no counts, so the latest of them stands for all.
    let earlier = columns.replace("first_seen", "earliest");
    let sql = format!(
        "SELECT {columns} FROM observed_days WHERE day BETWEEN $1 AND $2 AND last_seen >= $3
         UNION ALL
         SELECT {earlier}
         FROM (SELECT max(day) AS day, source, target, relation, via, environment, min(first_seen) AS earliest
               FROM observed_days WHERE day < $1 AND last_seen >= $3
               GROUP BY source, target, relation, via, environment) latest
         JOIN observed_days USING (day, source, target, relation, via, environment)"
    );
    let mut daily = Daily::default();
    session
        .each(&sql, values![first_day, day(window.now.timestamp()), oldest], |row| {
            let mut row = DayRow::from_row(row)?;
            if times_only {
                row.1.counts = Default::default();
            }
            match row {
                DayRow(key, _) if !window.counts_environment(&key.environment) => {}
                DayRow(key, tally) if key.logged && tally.last_seen >= start_of(window) => {
                    daily.logged.insert(key, tally);
                }
                DayRow(key, tally) => {
                    daily.traffic.entry(link_of(&key)).or_default().merge(&traffic_of(tally, window))
                }
            }
            Ok(())
        })
        .await?;
    Ok(daily)
}

/// Adds the sums of intervals, and gives the traced calls that may be among the logged ones.
fn add_recent(
    recent: Tallies,
    window: &Window,
    traffic: &mut BTreeMap<Link, Traffic>,
    logged: &mut Tallies,
) -> Vec<(TallyKey, Tally)> {
    let (logged_sums, traced): (Tallies, Tallies) = recent.into_iter().partition(|(key, _)| key.logged);
    // A logged link's times stay with its counts, and go with them if traces show all its calls.
    for (key, times) in std::mem::replace(logged, logged_sums) {
        match logged.get_mut(&key) {
            Some(sum) => sum.merge(times),
            None => traffic.entry(link_of(&key)).or_default().merge(&traffic_of(times, window)),
        }
    }
    let mut calls = Vec::new();
    for (key, tally) in traced {
        if !logged.is_empty() && matches!(key.relation, Relation::Calls | Relation::Rpc) {
            calls.push((key.clone(), tally.clone()));
        }
        traffic.entry(link_of(&key)).or_default().merge(&traffic_of(tally, window));
    }
    calls
}

/// The window's traced calls that may be among the logged ones: those to or from a service with logs, on
/// or next to a day with logs.
async fn traced_beside(
    session: &mut Session,
    logged: &BTreeMap<TallyKey, Tally>,
    window: &Window,
    parties: &BTreeMap<PartyId, SeenParty>,
) -> Result<Vec<(TallyKey, Tally)>> {
    if logged.is_empty() {
        return Ok(Vec::new());
    }
    let today = window.now.timestamp().div_euclid(SECONDS_A_DAY);
    let days: BTreeSet<_> = logged.keys().flat_map(|key| key.day - 1..=today.min(key.day + 1)).collect();
    let served = logged.keys().filter(|key| key.relation == Relation::Served);
    let services: BTreeSet<_> = served.filter_map(|key| parties.get(&key.target)?.party.service()).collect();
    let has_logs = |party: &Party| party.service().is_some_and(|service| services.contains(service));
    let operations: Vec<_> =
        parties.iter().filter(|(_, it)| has_logs(&it.party)).map(|(id, _)| id.0).collect();
    let sql = format!(
        "SELECT {DAY_COLUMNS} FROM observed_days
         WHERE day IN LIST($1) AND (source IN LIST($2) OR target IN LIST($2))
           AND relation IN ($3, $4) AND last_seen >= $5
         ORDER BY day, source, target, relation, environment"
    );
    let (calls, rpc) = (Relation::Calls.code(), Relation::Rpc.code());
    let rows =
        session.all(&sql, values![Vec::from_iter(days), operations, calls, rpc, start_of(window)]).await?;
    let rows = rows.into_iter().map(|DayRow(key, tally)| (key, tally));
    Ok(rows.filter(|(key, _)| window.counts_environment(&key.environment)).collect())
}

fn traffic_of(
    Tally { counts, first_seen, last_seen, trace_ids, failed_ids, .. }: Tally,
    window: &Window,
) -> Traffic {
    let (first, last) = (time(first_seen), time(last_seen));
    let seen = Traffic { first_seen: Some(first), last_seen: Some(last), trace_ids, ..Traffic::default() };
    if last_seen < start_of(window) {
        return seen;
    }
    let (calls, unanswered, errors) = (counts.calls as u64, counts.unanswered as u64, counts.errors as u64);
    let day = DayTraffic { day: last.date_naive(), calls: calls + unanswered, errors };
    Traffic {
        calls,
        unanswered,
        errors,
        estimated: counts.estimated as f64 / 1000.0,
        synthetic: counts.synthetic as u64,
        calling_requests: counts.calling_requests as u64,
        latency: counts.latency,
        failed_ids,
        days: Vec::from_iter((day.calls > 0).then_some(day)),
        ..seen
    }
}

fn assemble(
    observations: &mut Observations,
    parties: BTreeMap<PartyId, SeenParty>,
    traffic: BTreeMap<Link, Traffic>,
    code: Vec<(PartyId, CodeHint)>,
) {
    let aliases = Aliases::new(&parties, &observations.services);
    let shown = &mut observations.parties;
    let mut show = |party: Party| {
        let id = party.id();
        let declared_route = parties.get(&id).is_some_and(|seen| seen.declared_route);
        shown.entry(id).or_insert(ObservedParty {
            party,
            traffic: Traffic::default(),
            declared_route,
            code: Vec::new(),
        });
        id
    };
    let mut merged = BTreeMap::<Link, Traffic>::new();
    for ((source, stored, relation, via), traffic) in traffic {
        let (Some(source), Some(target)) = (aliases.resolve(source), aliases.resolve(stored)) else {
            continue;
        };
        let target = aliases.answerer(&source, &target).unwrap_or(target);
        let (source, target) = (show(source), show(target));
        if target != stored {
            observations.spellings.insert(stored, target);
        }
        let via = via.and_then(|via| aliases.resolve(via)).map(&mut show);
        merged.entry((source, target, relation, via)).or_default().merge(&traffic);
    }

    for ((source, target, relation, via), traffic) in merged {
        if let Some(target) = shown.get_mut(&target)
            && (relation == Relation::Served
                || (relation != Relation::Consumes && target.party.service().is_none()))
        {
            target.traffic.merge(&traffic);
        }
        let kind = match (relation, via) {
            (Relation::Served | Relation::Relied, _) | (Relation::Flow, None) => continue,
            (Relation::Flow, Some(topic)) => {
                observations.flows.push(MessageFlow { producer: source, topic, consumer: target, traffic });
                continue;
            }
            (Relation::Calls, _) => EdgeKind::RuntimeCalls,
            (Relation::Rpc, _) => EdgeKind::RuntimeRpc,
            (Relation::Produces, _) => EdgeKind::RuntimeProduces,
            (Relation::Consumes, _) => EdgeKind::RuntimeConsumes,
        };
        observations.edges.push(RuntimeEdge { source, target, kind, traffic });
    }

    let code = code.into_iter().filter_map(|(party, hint)| Some((aliases.resolve(party)?.id(), hint)));
    for (party, hint) in code.collect::<BTreeSet<_>>() {
        shown.entry(party).and_modify(|party| party.code.push(hint));
    }
}
