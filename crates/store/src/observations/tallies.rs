//! Adds a fold's changes to the stored counts, by day or by interval.

use std::collections::BTreeMap;

use blastline_model::observed::PartyId;
use blastline_model::observed::changes::{Counts, SeenParty, Tallies, TallyKey};

use super::quota::Heirs;
use super::{days, intervals};
use crate::Result;
use crate::sql::Session;

/// The table that tallies belong in.
#[derive(Clone, Copy)]
pub(super) enum Grain {
    Day,
    Interval,
}

impl Grain {
    /// The stored rows with these keys, and perhaps others.
    async fn read(self, session: &mut Session, keys: Vec<&TallyKey>) -> Result<Tallies> {
        match self {
            Self::Day => days::read(session, keys).await,
            Self::Interval => intervals::read(session, keys).await,
        }
    }

    /// Replaces the rows, and deletes those that count nothing.
    async fn write(self, session: &mut Session, tallies: Tallies) -> Result<()> {
        match self {
            Self::Day => days::write(session, tallies).await,
            Self::Interval => intervals::write(session, tallies).await,
        }
    }
}

/// Gives the number of rows by which the table grew.
pub(super) async fn add_tallies(
    session: &mut Session,
    grain: Grain,
    mut tallies: Tallies,
    parties: &BTreeMap<PartyId, SeenParty>,
) -> Result<i64> {
    let mut stored = grain.read(session, tallies.keys().collect()).await?;
    let (mut unmet, mut new_keys) = (Vec::new(), 0);
    for (key, tally) in &mut tallies {
        let before = stored.remove(key);
        new_keys += i64::from(before.is_none());
        let change = std::mem::replace(tally, before.unwrap_or_default());
        tally.merge(change);
        let withdrawal = tally.counts.take_negative();
        if withdrawal.seen() < 0 {
            unmet.push((key.clone(), withdrawal));
        }
    }
    if !unmet.is_empty() {
        withdraw_from_heirs(session, grain, unmet, &mut tallies, parties).await?;
    }
    let emptied = tallies.values().filter(|tally| tally.counts.seen() <= 0).count() as i64;
    grain.write(session, tallies).await?;
    Ok(new_keys - emptied)
}

/// What a withdrawal did not find under its own name was moved to a coarser one, to make room.
async fn withdraw_from_heirs(
    session: &mut Session,
    grain: Grain,
    unmet: Vec<(TallyKey, Counts)>,
    tallies: &mut Tallies,
    parties: &BTreeMap<PartyId, SeenParty>,
) -> Result<()> {
    let heirs = Heirs::read(session, parties).await?;
    let unmet: Vec<_> = unmet.into_iter().map(|(key, withdrawal)| (heirs.of(&key), withdrawal)).collect();
    let mut stored = grain.read(session, unmet.iter().flat_map(|(keys, _)| keys).collect()).await?;
    for (keys, mut withdrawal) in unmet {
        for key in keys {
            if let Some(tally) = stored.remove(&key) {
                tallies.entry(key.clone()).or_insert(tally);
            }
            if let Some(tally) = tallies.get_mut(&key) {
                tally.counts.merge(withdrawal);
                withdrawal = tally.counts.take_negative();
            }
        }
    }
    Ok(())
}
