//! Feeds each topic that is subscribed to by a pattern from the topics that fit it, in any repository.
//!
//! A message that is sent to an exchange with a routing key goes to the topic `exchange:key`, and a queue
//! that is bound by a pattern subscribes to `exchange:pattern`.

use std::collections::{BTreeMap, BTreeSet};

use blastline_model::stored::{Messaging, Vertex};
use blastline_model::{EdgeKind, Key};

use crate::link::names::same_system;
use crate::link::system::System;

const WILDCARDS: [char; 3] = ['*', '#', '>'];

/// Topics by name, each with its system.
type Topics<'a> = BTreeMap<&'a str, BTreeSet<(Vertex, &'a Option<String>)>>;

/// Whether a message sent to `subject` can fit `pattern`. `*` is one word, on either side; `>` and
/// `#` are all the rest, up to any words that follow them.
pub(crate) fn fits(pattern: &str, subject: &str) -> bool {
    let (pattern, subject) = match (pattern.split_once(':'), subject.split_once(':')) {
        (Some((exchange, pattern)), Some((other, subject))) if exchange == other => (pattern, subject),
        (None, _) => (pattern, subject),
        _ => return false,
    };
    let same = |wanted: &[&str], words: &[&str]| {
        wanted.len() == words.len()
            && wanted.iter().zip(words).all(|(wanted, word)| {
                // Spans keep no id, though code may spell one out.
                let is_its_id = *word == "{id}" && wanted.contains(|it: char| it.is_ascii_digit());
                wanted == word || *wanted == "*" || *word == "*" || is_its_id
            })
    };
    let (wanted, words): (Vec<_>, Vec<_>) = (pattern.split('.').collect(), subject.split('.').collect());
    let Some(rest) = wanted.iter().position(|it| matches!(*it, ">" | "#")) else {
        return same(&wanted, &words);
    };
    let (before, after) = (&wanted[..rest], &wanted[rest + 1..]);
    words.len() >= before.len() + after.len() + usize::from(wanted[rest] == ">")
        && same(before, &words[..rest])
        && same(after, &words[words.len() - after.len()..])
}

/// The names that start with `prefix`.
fn under<'a>(topics: &Topics<'a>, prefix: &'a str) -> Vec<&'a str> {
    topics.range(prefix..).map(|it| *it.0).take_while(|name| name.starts_with(prefix)).collect()
}

/// The names that a name with a wildcard could fit, by the text before it.
fn near<'a>(topics: &Topics<'a>, name: &'a str) -> Vec<&'a str> {
    name.find(WILDCARDS).map(|at| under(topics, name[..at].trim_end_matches('.'))).unwrap_or_default()
}

/// Each topic that is subscribed to, with another that feeds it.
fn feeds(system: &System) -> BTreeSet<(Vertex, Vertex)> {
    let ends: BTreeSet<_> = system.messaging.iter().map(|it| (it.topic, it.kind)).collect();
    let (mut sent, mut taken) = (Topics::new(), Topics::new());
    for (&vertex, endpoint) in &system.endpoints {
        let Some(Key::Topic { system: broker, name }) = &endpoint.key else { continue };
        let is_seen = endpoint.traffic.is_some() && !system.nodes[&vertex].kind.is_operation();
        for (topics, kind) in [(&mut sent, EdgeKind::Publishes), (&mut taken, EdgeKind::Subscribes)] {
            if is_seen || ends.contains(&(vertex, kind)) {
                topics.entry(name.as_str()).or_default().insert((vertex, broker));
            }
        }
    }
    let mut pairs = Vec::new();
    for &pattern in taken.keys() {
        pairs.extend(near(&sent, pattern).into_iter().map(|subject| (pattern, subject)));
    }
    for &subject in sent.keys() {
        pairs.extend(near(&taken, subject).into_iter().map(|pattern| (pattern, subject)));
    }
    pairs.retain(|(pattern, subject)| pattern != subject && fits(pattern, subject));
    // Where no binding of an exchange is known, whoever takes from it may get any of its messages.
    for &subject in sent.keys() {
        let Some(colon) = subject.find(':').filter(|&at| taken.contains_key(&subject[..at])) else {
            continue;
        };
        let mut bound = under(&taken, &subject[..=colon]).into_iter().flat_map(|name| &taken[name]);
        if !bound.any(|it| ends.contains(&(it.0, EdgeKind::Subscribes))) {
            pairs.push((&subject[..colon], subject));
        }
    }
    let mut feeds = BTreeSet::new();
    for (pattern, subject) in pairs {
        for &(to, broker) in &taken[pattern] {
            feeds.extend(sent[subject].iter().filter(|it| same_system(broker, it.1)).map(|it| (to, it.0)));
        }
    }
    feeds
}

pub(crate) fn join(system: &mut System) {
    let (feeds, mut more) = (feeds(system), Vec::new());
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    system.messaging.iter().for_each(|it| by_topic.entry((it.topic, it.kind)).or_default().push(it));
    for &(to, from) in &feeds {
        let [fed, feeding] = [to, from].map(|it| system.nodes[&it].name.as_str());
        // What is sent with a key is also sent to its exchange, which is all that spans may name.
        let is_exchange = feeding.strip_prefix(fed).is_some_and(|key| key.starts_with(':'));
        let (end, topic) =
            if is_exchange { ((from, EdgeKind::Publishes), to) } else { ((to, EdgeKind::Subscribes), from) };
        more.extend(by_topic.get(&end).into_iter().flatten().map(|&it| Messaging { topic, ..it.clone() }));
    }
    system.messaging.extend(more);
    for (to, from) in feeds {
        system.link_in_code(to, EdgeKind::Subscribes, from);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_take_whole_words() {
        let fitting = [
            ("a.*", "a.b"),
            ("a.>", "a.b.c"),
            ("a.#", "a"),
            ("#.c", "a.b.c"),
            ("a.b.c", "a.*.c"),
            ("x.y:#", "x.y:a.b"),
        ];
        for (pattern, subject) in fitting {
            assert!(fits(pattern, subject), "{pattern} {subject}");
        }
        let others = [
            ("a.*", "a.b.c"),
            ("a.>", "a"),
            ("a.b", "a.bc"),
            ("a.#.c", "a.b"),
            ("a.b.#.c.d", "a"),
            ("x:#", "x.y:a"),
        ];
        for (pattern, subject) in others {
            assert!(!fits(pattern, subject), "{pattern} {subject}");
        }
    }
}
