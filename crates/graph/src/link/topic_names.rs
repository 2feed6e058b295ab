//! When the topic that a span names is one that code names otherwise.

use std::cmp::Reverse;

use blastline_model::Key;
use blastline_model::topics::{RABBITMQ, telling_words};

use crate::link::names::{plain, same_system};
use crate::link::wildcards::fits;

/// Why two names may be one topic, the surest first. Each example gives code's name, then the span's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Same,
    /// `shop:order.*` and `shop:order.paid`.
    Pattern,
    /// One of them gives only the routing key: `OrderPaid` and `events:OrderPaid`.
    Key,
    /// One of them gives only the exchange: `shop:order.paid` and `shop`.
    Exchange,
    /// `$EXPORTS_QUEUE_URL` and `staging-exports`, with the number of words that they share.
    Variable(Reverse<usize>),
}

/// Whether the topic that spans name can be the one that code names.
pub fn may_be_topic(in_code: &Key, seen: &Key) -> bool {
    likeness(in_code, seen).is_some()
}

pub(crate) fn likeness(in_code: &Key, seen: &Key) -> Option<Likeness> {
    let (Key::Topic { system: own_system, name: written }, Key::Topic { system, name: seen }) =
        (in_code, seen)
    else {
        return None;
    };
    if !same_system(own_system, system) {
        return None;
    }
    if written == seen {
        return Some(Likeness::Same);
    }
    if let Some(variable) = written.strip_prefix('$') {
        let (words, seen) = (telling_words(variable, own_system.as_deref().unwrap_or_default()), plain(seen));
        let words: Vec<_> = words.map(plain).collect();
        let has_all = words.iter().all(|word| seen.contains(word.strip_suffix('s').unwrap_or(word)));
        return has_all.then_some(Likeness::Variable(Reverse(words.len())));
    }
    if fits(written, seen) {
        return Some(Likeness::Pattern);
    }
    match (written.split_once(':'), seen.split_once(':')) {
        _ if system.as_deref() != Some(RABBITMQ) => None,
        (None, Some((_, key))) if key == written => Some(Likeness::Key),
        (None, Some((exchange, _))) if exchange == written => Some(Likeness::Exchange),
        (Some((exchange, _)), None) if exchange == seen => Some(Likeness::Exchange),
        // A pattern that starts with a wildcard would fit the name of any queue too.
        (Some((_, pattern)), None) if !pattern.starts_with(['#', '*']) && fits(pattern, seen) => {
            Some(Likeness::Key)
        }
        _ => None,
    }
}

/// Those that are the most alike, each once.
pub(crate) fn likest<T: Ord>(candidates: impl Iterator<Item = (Likeness, T)>) -> Vec<T> {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_unstable();
    candidates.dedup();
    let best = candidates.first().map(|it| it.0);
    candidates.into_iter().take_while(|it| Some(it.0) == best).map(|it| it.1).collect()
}
