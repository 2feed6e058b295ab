//! Properties of the fold, over random traces that need not make sense.

use std::collections::BTreeMap;

use blastline_model::observed::changes::{Changes, Counts, Relation, TallyKey};
use blastline_model::observed::{Counter, Party, TraceId};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

#[derive(Debug, Clone)]
struct TestSpan {
    service: u8,
    shape: Shape<'static>,
    record: SpanRecord,
}

fn shape(kind: Kind, subject: Subject<'static>) -> Shape<'static> {
    Shape {
        kind,
        subject,
        peer: (kind == Kind::Client).then(|| "peer".into()),
        synthetic: false,
        code: Code::default(),
    }
}

fn record(trace: u8, id: u64, parent: u64) -> SpanRecord {
    let (trace, flags) = (TraceId([trace; 16]), Flags::empty());
    SpanRecord { trace, id, parent, start: 0, duration: 1.0, seen: 0, weight: 1.0, shape: 0, flags }
}

fn any_shape() -> impl Strategy<Value = Shape<'static>> {
    let http = |path| Subject::Http { method: "POST".into(), path };
    let rpc = |service: &'static str| Subject::Rpc { service: service.into(), method: "M".into() };
    let message = |step| Subject::Message { step, system: None, topic: "orders".into() };
    let subjects = vec![
        Subject::Named("work".into()),
        http(Path::Unmatched),
        http(Path::Templated("/S/M".into())),
        http(Path::Declared("/a/{id}".into())),
        http(Path::Declared("/b/{id}".into())),
        rpc("S"),
        rpc("pkg.S"),
        message(MessageStep::Send),
        message(MessageStep::Receive),
        message(MessageStep::Process),
        Subject::Query { system: "mysql".into(), host: None, name: None, tables: vec!["t".into()] },
    ];
    let kinds = vec![Kind::Unset, Kind::Internal, Kind::Server, Kind::Server, Kind::Client, Kind::Client];
    (prop::sample::select(kinds), prop::sample::select(subjects), prop::bool::weighted(0.1))
        .prop_map(|(kind, subject, synthetic)| Shape { synthetic, ..shape(kind, subject) })
}

/// Ids come from a small range, so there are shared ids, differing copies, orphans and cycles.
fn any_span() -> impl Strategy<Value = TestSpan> {
    let ids = (0..2u8, 1..14u64, 0..14u64);
    let measures = (0..9i64, 0..5u8, 0..2u32, 1..3u8);
    (0..3u8, any_shape(), ids, measures, 0..16u8).prop_map(
        |(service, shape, (trace, id, parent), (start, duration, day, weight), flags)| {
            let mut flags = Flags::from_bits_truncate(flags);
            if !matches!(
                shape.subject,
                Subject::Message { step: MessageStep::Receive | MessageStep::Process, .. }
            ) {
                flags -= Flags::LINK | Flags::HAS_LINKS;
            }
            let (duration, weight, seen) =
                (duration.into(), weight.into(), day * 86_400 + start as u32 * 100);
            let record = SpanRecord { start, duration, seen, weight, flags, ..record(trace, id, parent) };
            TestSpan { service, shape, record }
        },
    )
}

fn entry_of(spans: &[TestSpan]) -> Entry {
    let mut batch = SpanBatch::default();
    for span in spans {
        let environment = (span.service == 0).then(|| "staging".into());
        batch.set_resource(&Resource {
            service: span.service.to_string().into(),
            environment,
            version: (span.service > 0).then(|| (span.record.id % 2).to_string().into()),
            ..Resource::default()
        });
        let shape = batch.shape(&span.shape);
        batch.records.push(SpanRecord { shape, ..span.record });
    }
    Entry::decode(encode_entries(&batch, 1).remove(0).bytes).unwrap()
}

/// Folds the log's next entry. An entry's position and time of arrival are its place, from one.
fn fold_next(fold: &mut Fold, log: &[Entry], changes: &mut Changes) {
    let folded = fold.folded() as usize;
    let mut pass = fold.pass();
    pass.add(folded as i64 + 1, folded as i64 + 1, &log[folded]);
    for trace in 0..pass.traces().count() {
        for (at, earlier) in log[..folded].iter().enumerate().rev() {
            pass.add_earlier(trace as u32, at as i64 + 1, earlier);
        }
    }
    pass.finish(changes);
}

/// Settles `lag` entries behind, and loses the fold after entry `crash`.
fn fold_all(log: &[Entry], lag: i64, crash: usize) -> Changes {
    let (mut fold, mut changes) = (Fold::starting_after(0), Changes::default());
    for position in 1..=log.len() {
        fold_next(&mut fold, log, &mut changes);
        fold.settle(position as i64 - lag, &mut changes);
        assert!(
            changes.tallies.values().chain(changes.intervals.values()).all(|tally| tally.counts.seen() >= 0)
        );
        if position == crash {
            fold = Fold::starting_after(fold.settled());
            while fold.folded() < position as i64 {
                fold_next(&mut fold, log, &mut Changes::default());
            }
        }
    }
    fold.settle(i64::MAX, &mut changes);
    changes
}

fn counts(changes: Changes) -> BTreeMap<TallyKey, Counts> {
    let counts = changes.tallies.into_iter().chain(changes.intervals).map(|(key, tally)| (key, tally.counts));
    counts.filter(|(_, counts)| *counts != Counts::default()).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn any_order_batching_and_duplication_gives_the_same_counts(
        (spans, resent) in (prop::collection::vec(any_span(), 1..30), 0..30usize).prop_flat_map(|(spans, again)| {
            let resent = [&spans[..], &spans[..again.min(spans.len())]].concat();
            (Just(spans), Just(resent).prop_shuffle())
        }),
        (batch_size, lag, crash) in (1..9usize, 0..4i64, 0..12usize),
    ) {
        let at_once = fold_all(&[entry_of(&spans)], 0, 0);
        let in_pieces = fold_all(&resent.chunks(batch_size).map(entry_of).collect::<Vec<_>>(), lag, crash);
        let distinct = |spans: &[TestSpan], changes: &Changes| {
            let came = spans.iter().filter(|span| !span.record.flags.contains(Flags::LINK)).count() as u64;
            came - changes.counters.get(&Counter::Duplicate).unwrap_or(&0)
        };
        prop_assert_eq!(distinct(&spans, &at_once), distinct(&resent, &in_pieces));
        prop_assert_eq!(counts(at_once), counts(in_pieces));
    }

    #[test]
    fn a_damaged_entry_is_refused_or_folded_without_panic(
        spans in prop::collection::vec(any_span(), 1..6),
        (at, byte) in (any::<prop::sample::Index>(), any::<u8>()),
    ) {
        let mut bytes = encode_entries(&entry_of(&spans).to_batch(), 1).remove(0).bytes;
        *at.get_mut(&mut bytes) = byte;
        if let Ok(entry) = Entry::decode(bytes) {
            fold_all(&[entry], 0, 0);
        }
    }
}

#[test]
fn a_lone_half_is_held_back_until_it_settles_and_withdrawn_when_answered() {
    let get = || Subject::Http { method: "GET".into(), path: Path::Templated("/a".into()) };
    let client = TestSpan { service: 1, shape: shape(Kind::Client, get()), record: record(1, 1, 0) };
    let server = TestSpan { service: 2, shape: shape(Kind::Server, get()), record: record(1, 2, 1) };
    let log = [entry_of(&[client]), entry_of(&[server])];
    let calls = |changes: &Changes| -> Vec<_> {
        let calls = counts(changes.clone())
            .into_iter()
            .filter(|(key, _)| key.relation == Relation::Calls && key.slice.is_none());
        let is_peer = |key: &TallyKey| matches!(changes.parties[&key.target].party, Party::Peer { .. });
        calls.map(|(key, counts)| (is_peer(&key), counts.calls, counts.unanswered)).collect()
    };

    let (mut fold, mut changes) = (Fold::starting_after(0), Changes::default());
    fold_next(&mut fold, &log, &mut changes);
    fold.settle(0, &mut changes);
    assert_eq!(calls(&changes), []);
    fold.settle(1, &mut changes);
    assert_eq!(calls(&changes), [(true, 0, 1)]);
    fold_next(&mut fold, &log, &mut changes);
    assert_eq!(calls(&changes), [(false, 1, 0)]);
}

#[test]
fn a_chain_of_any_depth_is_paired_without_recursion() {
    let link = |id| TestSpan {
        service: (id % 2) as u8,
        shape: shape(Kind::Server, Subject::Named("hop".into())),
        record: record(1, id, id - 1),
    };
    let spans: Vec<_> = (1..=20_000).map(link).collect();
    let (mut fold, mut changes) = (Fold::starting_after(0), Changes::default());
    let mut pass = fold.pass();
    for (position, spans) in (1..).zip(spans.chunks(1000)) {
        pass.add(position, 0, &entry_of(spans));
    }
    pass.finish(&mut changes);
    let served = changes.tallies.iter().filter(|(key, _)| key.relation == Relation::Served);
    assert_eq!(served.map(|(_, tally)| tally.counts.calls).sum::<i64>(), 20_000);
}

#[test]
fn the_first_version_of_an_entry_stays_readable() {
    let mut bytes = b"\x01\x01\x00\x01\x01\x14\x03web\0\0\0\0\x02\x00\x04work\0\0\0\0\0".to_vec();
    bytes[5] = bytes.len() as u8 - 6;
    bytes.extend([7; 16].iter().chain(&2u64.to_le_bytes()).chain(&1u64.to_le_bytes()).chain(&[0; 8]));
    bytes.extend(1f32.to_le_bytes().iter().chain(&[0; 4]).chain(&1f32.to_le_bytes()).chain(&[0; 3]));

    let batch = Entry::decode(bytes).unwrap().to_batch();
    assert_eq!((&batch.records[..], batch.counted(Counter::Accepted)), (&[record(7, 2, 1)][..], 1));
    let resource = Resource { service: "web".into(), ..Resource::default() };
    assert_eq!(
        batch.describe(&batch.records[0]),
        Some((resource, shape(Kind::Server, Subject::Named("work".into()))))
    );
}
