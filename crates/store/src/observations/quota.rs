//! Caps on how many names are stored, so that the store does not grow with the ids in spans.
//!
//! Invariant: no count is lost to a cap. A full group gives up its rarest names, whenever they came, and
//! all their counts move to a coarser party: a folded path, or else the group's overflow.

mod ranking;

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::changes::{Changes, SeenParty, TallyKey};
use blastline_model::observed::{Counter, Datastore, FOLDED, Operation, Party, PartyId, Topic};

use super::days::{DAY_COLUMNS, DayRow};
use super::intervals::{IntervalRow, take_parties};
use crate::sql::Session;
use crate::{Result, values};
use ranking::{Member, evictions};

const OTHER: &str = "(other)";
/// A group that all services share holds this many times a service's cap.
const SHARED_FACTOR: usize = 10;

type Members = BTreeMap<PartyId, Member>;

/// Where a party's counts go when its group is full. `None` for the parties of last resort.
fn coarser(party: &Party) -> Option<Party> {
    let other_datastore = || Datastore { system: OTHER.to_owned(), host: None, name: None };
    let coarser = match party {
        Party::Outside | Party::UnknownCaller => return None,
        Party::Operation { operation, .. } if operation.is_placeholder() => return None,
        Party::Operation { service, .. } => {
            Party::Operation { service: service.clone(), operation: Operation::Overflow }
        }
        Party::Peer { name, operation: Some(_) } => Party::Peer { name: name.clone(), operation: None },
        Party::Peer { .. } => Party::Peer { name: OTHER.to_owned(), operation: None },
        Party::Topic(_) => Party::Topic(Topic { system: None, name: OTHER.to_owned() }),
        Party::Datastore(_) => Party::Datastore(other_datastore()),
        Party::Table { .. } => Party::Table { datastore: other_datastore(), name: OTHER.to_owned() },
    };
    (coarser != *party).then_some(coarser)
}

/// The group whose cap a party counts against, and how many times the cap that group holds.
fn group_of(SeenParty { party, declared_route }: &SeenParty) -> Option<(String, usize)> {
    coarser(party)?;
    let shared = match party {
        Party::Outside | Party::UnknownCaller => return None,
        Party::Operation { service, operation } => {
            // Names that may hold an id have a cap of their own, so that they cannot crowd out the rest.
            let exact = *declared_route || matches!(operation, Operation::Rpc { .. });
            return Some((format!("{} {service}", if exact { "declared" } else { "inferred" }), 1));
        }
        Party::Peer { operation: Some(_), .. } => "peer operations",
        Party::Peer { .. } => "peers",
        Party::Topic(_) => "topics",
        Party::Datastore(_) => "datastores",
        Party::Table { .. } => "tables",
    };
    Some((shared.to_owned(), SHARED_FACTOR))
}

/// Stores the parties of the changes. The counts of those that must make room, stored or new, become
/// changes to their coarser parties.
pub(super) async fn admit_parties(session: &mut Session, changes: &mut Changes, cap: usize) -> Result<()> {
    let mut arrivals = arrivals_in(changes);
    while !arrivals.is_empty() {
        let mut evicted = Vec::new();
        for (group, limit, newcomers) in newcomers_by_group(session, &mut arrivals, cap).await? {
            evicted.extend(make_room(session, &group, limit, &newcomers, &mut arrivals).await?);
        }
        store_parties(session, std::mem::take(&mut arrivals)).await?;
        take_stored_counts(session, &evicted, changes).await?;

        let mut moves = BTreeMap::new();
        for Eviction { id, member, to, .. } in evicted {
            let heir = changes.add_party(to.clone(), false);
            let seen = SeenParty { party: to, declared_route: false };
            let arrival =
                arrivals.entry(heir).or_insert(Member { seen, calls: 0, credit: 0, first_day: i64::MAX });
            arrival.calls += member.calls;
            arrival.first_day = arrival.first_day.min(member.first_day);
            moves.insert(id, heir);
        }
        redirect(changes, &moves);
    }
    Ok(())
}

/// Each party of the changes, with the calls that they add to it.
fn arrivals_in(changes: &Changes) -> Members {
    let arrival = |seen: &SeenParty| Member { seen: seen.clone(), calls: 0, credit: 0, first_day: i64::MAX };
    let mut arrivals: Members = changes.parties.iter().map(|(&id, seen)| (id, arrival(seen))).collect();
    for (key, tally) in &changes.tallies {
        for id in [key.source, key.target].into_iter().chain(key.via) {
            arrivals.entry(id).and_modify(|it| it.first_day = it.first_day.min(key.day));
        }
        // An operation's requests are also tallied on the edges that lead to it.
        if let Some(target) = arrivals.get_mut(&key.target)
            && (key.source == key.target || target.seen.party.service().is_none())
        {
            target.calls += tally.counts.seen();
        }
    }
    arrivals
}

/// The arrivals that are not stored yet, by group, with each group's limit.
async fn newcomers_by_group(
    session: &mut Session,
    arrivals: &mut Members,
    cap: usize,
) -> Result<Vec<(String, usize, Vec<PartyId>)>> {
    let sql = "SELECT id, declared_route FROM observed_parties WHERE id IN LIST($1)";
    let ids: Vec<i64> = arrivals.keys().map(|id| id.0).collect();
    let stored: BTreeMap<i64, bool> = session.all(sql, values![ids]).await?.into_iter().collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&id, arrival) in arrivals {
        if let Some(&was_declared) = stored.get(&id.0) {
            arrival.seen.declared_route |= was_declared;
        } else if let Some(group) = group_of(&arrival.seen) {
            groups.entry(group).or_default().push(id);
        }
    }
    Ok(groups.into_iter().map(|((group, factor), ids)| (group, cap * factor, ids)).collect())
}

struct Eviction {
    id: PartyId,
    member: Member,
    was_stored: bool,
    to: Party,
}

/// Gives the members that the group has no room for, and takes them out of `arrivals`.
async fn make_room(
    session: &mut Session,
    group: &str,
    limit: usize,
    newcomers: &[PartyId],
    arrivals: &mut Members,
) -> Result<Vec<Eviction>> {
    let sql = "SELECT count(*), coalesce((SELECT credit FROM observed_quotas WHERE quota = $1), 0)
               FROM observed_parties WHERE quota = $1";
    let (used, mut credit): (u64, i64) = session.one(sql, values![group]).await?;
    for &id in newcomers {
        arrivals.entry(id).and_modify(|newcomer| newcomer.credit = credit);
    }
    if used as usize + newcomers.len() <= limit {
        return Ok(Vec::new());
    }

    let sql =
        "SELECT id, party, declared_route, calls, credit, first_day FROM observed_parties WHERE quota = $1";
    let rows: Vec<(i64, String, bool, i64, i64, i64)> = session.all(sql, values![group]).await?;
    let mut members = Members::new();
    for (id, party, declared_route, mut calls, credit, mut first_day) in rows {
        if let Some(arrival) = arrivals.get(&PartyId(id)) {
            (calls, first_day) = (calls + arrival.calls, first_day.min(arrival.first_day));
        }
        let seen = SeenParty { party: serde_json::from_str(&party)?, declared_route };
        members.insert(PartyId(id), Member { seen, calls, credit, first_day });
    }
    let stored: BTreeSet<_> = members.keys().copied().collect();
    members.extend(newcomers.iter().map(|id| (*id, arrivals[id].clone())));

    let mut evicted = Vec::new();
    for (id, to) in evictions(&members, limit) {
        let Some(member) = members.remove(&id) else { continue };
        arrivals.remove(&id);
        credit = credit.max(member.priority());
        evicted.push(Eviction { id, member, was_stored: stored.contains(&id), to });
    }
    let sql = "INSERT INTO observed_quotas (quota, credit) VALUES ($1, $2)
               ON CONFLICT (quota) DO UPDATE SET credit = excluded.credit";
    session.execute(sql, values![group, credit]).await?;
    Ok(evicted)
}

async fn store_parties(session: &mut Session, arrivals: Members) -> Result<()> {
    let row = |(id, Member { seen, calls, credit, first_day }): (PartyId, Member)| {
        let (party, (group, _)) = (serde_json::to_string(&seen.party)?, group_of(&seen).unwrap_or_default());
        Ok(values![id.0, party, seen.declared_route, group, calls, credit, first_day])
    };
    let rows = arrivals.into_iter().map(row).collect::<Result<_>>()?;
    let earlier = session.dialect().pick("min", "least");
    let tail = format!(
        "ON CONFLICT (id) DO UPDATE
         SET declared_route = excluded.declared_route, quota = excluded.quota,
             calls = observed_parties.calls + excluded.calls,
             first_day = {earlier}(observed_parties.first_day, excluded.first_day)"
    );
    let head = "INSERT INTO observed_parties (id, party, declared_route, quota, calls, credit, first_day)";
    session.insert(head, rows, &tail).await
}

/// Deletes the evicted parties, and moves their counts from the store into the changes.
async fn take_stored_counts(
    session: &mut Session,
    evicted: &[Eviction],
    changes: &mut Changes,
) -> Result<()> {
    let stored = || evicted.iter().filter(|eviction| eviction.was_stored);
    let Some(first_day) = stored().map(|eviction| eviction.member.first_day).min() else { return Ok(()) };
    let ids: Vec<i64> = stored().map(|eviction| eviction.id.0).collect();
    let sql = format!(
        "DELETE FROM observed_days
         WHERE day >= $2 AND (source IN LIST($1) OR target IN LIST($1) OR via IN LIST($1))
         RETURNING {DAY_COLUMNS}"
    );
    let days = session.all(&sql, values![ids.clone(), first_day]).await?;
    let days: Vec<_> = days.into_iter().map(|DayRow(key, tally)| (key, tally)).collect();
    let intervals = take_parties(session, ids.clone(), &days).await?;
    for (key, tally) in
        days.into_iter().chain(intervals.into_iter().map(|IntervalRow(key, _, tally)| (key, tally)))
    {
        changes.add_tally(key, tally);
    }
    super::failures::delete_parties(session, &ids).await?;
    session.execute("DELETE FROM observed_code WHERE party IN LIST($1)", values![ids.clone()]).await?;
    session.execute("DELETE FROM observed_parties WHERE id IN LIST($1)", values![ids]).await.map(drop)
}

fn redirect(changes: &mut Changes, moves: &BTreeMap<PartyId, PartyId>) {
    if moves.is_empty() {
        return;
    }
    let to = |id: PartyId| moves.get(&id).copied().unwrap_or(id);
    let mut overflowed = 0;
    for (key, tally) in
        std::mem::take(&mut changes.tallies).into_iter().chain(std::mem::take(&mut changes.intervals))
    {
        // A request is tallied both as served and on its edge, and overflows once.
        if let Some(heir) = moves.get(&key.target).map(|heir| &changes.parties[heir].party)
            && key.slice.is_none()
            && !heir.is_folded()
            && (key.source == key.target || heir.service().is_none())
        {
            overflowed += tally.counts.seen();
        }
        changes.add_tally(
            TallyKey { source: to(key.source), target: to(key.target), via: key.via.map(to), ..key },
            tally,
        );
    }
    changes.failures.retain(|key, _| !moves.contains_key(&key.operation));
    changes.code.retain(|(party, _)| !moves.contains_key(party));
    changes.count(Counter::Overflowed, overflowed.max(0) as u64);
}

/// Where the counts of parties may have been moved to.
pub(super) struct Heirs<'a> {
    parties: &'a BTreeMap<PartyId, SeenParty>,
    folded: Vec<Party>,
}

impl<'a> Heirs<'a> {
    pub async fn read(session: &mut Session, parties: &'a BTreeMap<PartyId, SeenParty>) -> Result<Self> {
        let sql = "SELECT party FROM observed_parties WHERE party LIKE $1 ORDER BY id";
        let rows: Vec<(String,)> = session.all(sql, values![format!("%{FOLDED}%")]).await?;
        let folded = rows.iter().map(|(party,)| Ok(serde_json::from_str(party)?)).collect::<Result<_>>()?;
        Ok(Self { parties, folded })
    }

    /// The key itself, and those that its counts may lie under now.
    pub fn of(&self, key: &TallyKey) -> Vec<TallyKey> {
        let vias = key.via.map_or(vec![None], |via| self.of_party(via).into_iter().map(Some).collect());
        let (targets, mut keys) = (self.of_party(key.target), Vec::new());
        for source in self.of_party(key.source) {
            for &target in &targets {
                keys.extend(vias.iter().map(|&via| TallyKey { source, target, via, ..key.clone() }));
            }
        }
        keys
    }

    fn of_party(&self, id: PartyId) -> Vec<PartyId> {
        let mut ids = vec![id];
        if let Some(SeenParty { party, .. }) = self.parties.get(&id) {
            ids.extend(self.folded.iter().filter(|folded| folded.is_fold_of(party)).map(Party::id));
            ids.extend(std::iter::successors(coarser(party), coarser).map(|heir| heir.id()));
        }
        ids
    }
}
