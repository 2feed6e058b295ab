//! Feeds the parsers that we wrote with mutations of valid input. None may panic.
//!
//! A run is seeded. `FUZZ_FACTOR=500 FUZZ_SEED=$RANDOM tests/run fuzz::` makes a long, different one.

mod archives;
mod changes;
mod mutate;
mod scip;
mod source;
mod templates;
mod traces;

use std::panic::{AssertUnwindSafe, catch_unwind};

use mutate::Dice;

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Calls `check` with the place of a seed and a mutation of it. It says whether anything could be
/// read, since a run in which all input is refused at the door shows nothing.
fn fuzz(name: &str, cases: u64, seeds: &[impl AsRef<[u8]>], check: impl Fn(usize, &[u8]) -> bool) {
    let seeds: Vec<_> = seeds.iter().map(AsRef::as_ref).collect();
    let (cases, mut dice, mut read) = (cases * setting("FUZZ_FACTOR"), Dice::new(setting("FUZZ_SEED")), 0);
    for case in 0..cases {
        let place = dice.below(seeds.len());
        let input = mutate::mutate(&mut dice, seeds[place], &seeds);
        let Ok(was_read) = catch_unwind(AssertUnwindSafe(|| check(place, &input))) else {
            let kept = format!("{}/fuzz-{name}-{case}", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&kept, input).unwrap();
            panic!("a mutation of seed {place} failed, and is kept in {kept}");
        };
        read += u64::from(was_read);
    }
    assert!(read * 20 > cases && read < cases, "{read} of {cases} mutations could be read");
}
