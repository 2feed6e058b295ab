//! The fixtures again, saved in other ways and broken.

use blastline_source::files;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::FIXTURES;
use super::fixture::{Fixture, resolve};

#[test]
fn a_bom_crlf_or_utf16_gives_the_same_graph() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for fixture in FIXTURES.iter().map(|name| Fixture::load(name)) {
        let clean = resolve(&fixture.facts(|text| text.into()));
        assert_eq!(resolve(&fixture.facts(|text| windows(text).into())), clean);
        assert_eq!(
            resolve(&fixture.facts(|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect())),
            clean
        );
    }
}

const NOISE: &[&str] = &[
    "", "é", "'", "\"", "{{", "}", "(", ")", "[", "\n", "\n---\n", "$$", "${", ": ", "- ", ".", ";", "*a",
    "\\",
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_still_read(
        (fixture, file) in any::<(Index, Index)>(),
        edits in prop::collection::vec((any::<Index>(), 0..40usize, prop::sample::select(NOISE)), 1..4),
    ) {
        let mut fixture = Fixture::load(FIXTURES[fixture.index(FIXTURES.len())]);
        fixture.files.retain(|(path, _)| !path.ends_with(".py") && !path.ends_with(".js"));
        let (path, text) = file.get(&fixture.files);
        let mut bytes = text.clone().into_bytes();
        for (start, length, noise) in edits {
            let start = start.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), noise.bytes());
        }
        let damaged = files::extract(path, &bytes);
        prop_assert!(!damaged.problems.iter().any(|it| it.reason.contains("parser failed")), "{}", String::from_utf8_lossy(&bytes));

        let mut facts = fixture.facts(|text| text.into());
        *file.get_mut(&mut facts) = damaged;
        let graph = resolve(&facts);
        prop_assert!(graph.nodes.iter().all(|node| node.extent.first_line <= node.extent.last_line));
    }
}
