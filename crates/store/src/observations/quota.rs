//! Caps on how many names are stored, so that the store does not grow with the ids in spans.
//!
//! Invariant: no count is lost to a cap. A party that does not fit is counted under a coarser one,
//! and stays so for as long as its group is full, which lets a withdrawal find the same row.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::observed::changes::{Changes, SeenParty, TallyKey};
use blastline_model::observed::{Counter, Datastore, Operation, Party, PartyId, Topic};

use crate::sql::Session;
use crate::{Result, values};

const OTHER: &str = "(other)";
/// A group that all services share holds this many times a service's cap.
const SHARED_FACTOR: usize = 10;

struct Quota {
    group: String,
    limit: usize,
    /// Where the counts go when the group is full.
    coarser: Party,
}

/// `None` for the parties of last resort.
fn quota_of(SeenParty { party, declared_route }: &SeenParty, cap: usize) -> Option<Quota> {
    let shared =
        |group: &str, coarser| Quota { group: group.to_owned(), limit: cap * SHARED_FACTOR, coarser };
    let quota = match party {
        Party::Outside | Party::UnknownCaller => return None,
        Party::Operation { operation, .. } if operation.is_placeholder() => return None,
        Party::Operation { service, operation } => {
            // Names that may hold an id have a cap of their own, so that they cannot crowd out the rest.
            let exact = *declared_route || matches!(operation, Operation::Rpc { .. });
            Quota {
                group: format!("{} {service}", if exact { "declared" } else { "inferred" }),
                limit: cap,
                coarser: Party::Operation { service: service.clone(), operation: Operation::Overflow },
            }
        }
        Party::Peer { name, operation: Some(_) } => {
            shared("peer operations", Party::Peer { name: name.clone(), operation: None })
        }
        Party::Peer { .. } => shared("peers", Party::Peer { name: OTHER.to_owned(), operation: None }),
        Party::Topic(_) => shared("topics", Party::Topic(Topic { system: None, name: OTHER.to_owned() })),
        Party::Datastore(_) => shared("datastores", Party::Datastore(other_datastore())),
        Party::Table { .. } => {
            shared("tables", Party::Table { datastore: other_datastore(), name: OTHER.to_owned() })
        }
    };
    (quota.coarser != *party).then_some(quota)
}

fn other_datastore() -> Datastore {
    Datastore { system: OTHER.to_owned(), host: None, name: None }
}

/// Stores the parties that are new and fit, and moves the counts of the rest.
pub(super) async fn admit_parties(session: &mut Session, changes: &mut Changes, cap: usize) -> Result<()> {
    let mut candidates = std::mem::take(&mut changes.parties);
    while !candidates.is_empty() {
        let refused = admit(session, candidates, cap).await?;
        redirect(changes, &refused.iter().map(|(&id, coarser)| (id, coarser.id())).collect());
        let candidate = |party: Party| (party.id(), SeenParty { party, declared_route: false });
        candidates = refused.into_values().map(candidate).collect();
    }
    Ok(())
}

/// Gives the coarser party of each that did not fit.
async fn admit(
    session: &mut Session,
    mut candidates: BTreeMap<PartyId, SeenParty>,
    cap: usize,
) -> Result<BTreeMap<PartyId, Party>> {
    let ids: Vec<i64> = candidates.keys().map(|id| id.0).collect();
    let sql = "SELECT id, declared_route FROM observed_parties WHERE id IN LIST($1)";
    for (id, was_declared) in session.all::<(i64, bool)>(sql, values![ids]).await? {
        if candidates.remove(&PartyId(id)).is_some_and(|seen| seen.declared_route && !was_declared) {
            session
                .execute("UPDATE observed_parties SET declared_route = 1 WHERE id = $1", values![id])
                .await?;
        }
    }
    let (mut rows, mut refused) = (Vec::new(), BTreeMap::new());
    if candidates.is_empty() {
        return Ok(refused);
    }

    let groups: BTreeSet<_> =
        candidates.values().filter_map(|seen| Some(quota_of(seen, cap)?.group)).collect();
    let sql = "SELECT quota, count(*) FROM observed_parties WHERE quota IN LIST($1) GROUP BY quota";
    let mut used: BTreeMap<String, u64> =
        session.all(sql, values![Vec::from_iter(groups)]).await?.into_iter().collect();
    for (id, seen) in candidates {
        let quota = quota_of(&seen, cap);
        let group = quota.as_ref().map_or("", |quota| &quota.group).to_owned();
        let used = used.entry(group.clone()).or_default();
        match quota {
            Some(quota) if *used >= quota.limit as u64 => drop(refused.insert(id, quota.coarser)),
            _ => {
                *used += 1;
                rows.push(values![id.0, serde_json::to_string(&seen.party)?, seen.declared_route, group]);
            }
        }
    }
    session.insert("INSERT INTO observed_parties (id, party, declared_route, quota)", rows, "").await?;
    Ok(refused)
}

fn redirect(changes: &mut Changes, coarser: &BTreeMap<PartyId, PartyId>) {
    if coarser.is_empty() {
        return;
    }
    let to = |id: PartyId| coarser.get(&id).copied().unwrap_or(id);
    let mut overflowed = 0;
    for (key, tally) in std::mem::take(&mut changes.tallies) {
        // A request is tallied both as served and on its edge, and overflows once.
        if coarser.contains_key(&key.target) && key.source != key.target {
            overflowed += tally.counts.seen();
        }
        changes.add_tally(
            TallyKey { source: to(key.source), target: to(key.target), via: key.via.map(to), ..key },
            tally,
        );
    }
    changes.code.retain(|(party, _)| !coarser.contains_key(party));
    changes.count(Counter::Overflowed, overflowed.max(0) as u64);
}
