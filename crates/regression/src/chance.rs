//! Fisher's exact test, one-sided.

use std::f64::consts::TAU;

use crate::sample::Share;

/// The chance that so many of the bad calls fall in `worse`, if both sides are in truth alike.
///
/// The counts need not be whole, and are rounded so as not to overstate the evidence.
pub(crate) fn chance(better: Share, worse: Share) -> f64 {
    let whole = |share: Share, bad: f64| (bad, (share.calls * (1.0 - share.rate)).round());
    let (mut bad, mut good) = whole(worse, (worse.calls * worse.rate + 1e-6).floor());
    let (mut other_bad, mut other_good) = whole(better, (better.calls * better.rate).round());
    if bad * other_good <= other_bad * good {
        return 1.0;
    }
    let tables = ln_choose(bad + good + other_bad + other_good, bad + other_bad);
    let mut term = (ln_choose(bad + good, bad) + ln_choose(other_bad + other_good, other_bad) - tables).exp();
    // Each more lopsided table is less likely than the last, so the sum may stop early.
    let mut sum = term;
    while good > 0.0 && other_bad > 0.0 && term > sum * 1e-9 {
        term *= good * other_bad / ((bad + 1.0) * (other_good + 1.0));
        (bad, good, other_bad, other_good) = (bad + 1.0, good - 1.0, other_bad - 1.0, other_good + 1.0);
        sum += term;
    }
    sum.min(1.0)
}

fn ln_choose(all: f64, chosen: f64) -> f64 {
    ln_factorial(all) - ln_factorial(chosen) - ln_factorial(all - chosen)
}

/// Past 15 it is Stirling's series, which is then right to nine places.
fn ln_factorial(n: f64) -> f64 {
    if n < 16.0 {
        return (2..=n as u64).map(|factor| factor as f64).product::<f64>().ln();
    }
    n * n.ln() - n + (TAU * n).ln() / 2.0 + 1.0 / (12.0 * n) - 1.0 / (360.0 * n.powi(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(bad: u32, calls: u32) -> Share {
        Share { rate: f64::from(bad) / f64::from(calls), calls: calls.into() }
    }

    #[test]
    fn it_agrees_with_exact_sums_of_the_hypergeometric_tail() {
        for (better, worse, exact) in [
            (of(1, 4), of(3, 4), 17.0 / 70.0),
            (of(0, 10), of(10, 10), 1.0 / 184_756.0),
            (of(3, 100), of(12, 80), 4.045733e-03),
            (of(100, 100_000), of(40, 10_000), 3.589596e-11),
        ] {
            assert!((chance(better, worse) / exact - 1.0).abs() < 1e-5, "{better:?} {worse:?}");
        }
    }

    #[test]
    fn what_is_no_worse_is_no_evidence() {
        assert_eq!([of(5, 100), of(0, 100)].map(|worse| chance(of(5, 100), worse)), [1.0; 2]);
        assert_eq!(chance(Share { rate: 0.0, calls: 0.0 }, of(9, 9)), 1.0);
    }
}
