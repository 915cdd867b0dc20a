//! Whether noise could explain a difference between two platforms: Welch's test, on a weighted sum of times.

use super::Outcome;
use crate::stats::SIGNIFICANCE;
use crate::stats::distributions::t_two_sided;
use crate::stats::sample::Sample;

/// How unsure a time is.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    /// Of one run.
    pub(super) sd: f64,
    variance: f64,
    df: f64,
}

impl Doubt {
    /// Of the mean, which more measurements make surer.
    pub(super) fn of_mean(runs: &Sample) -> Option<Self> {
        runs.sd().map(|sd| Self { sd, variance: sd * sd / runs.n(), df: runs.n() - 1.0 })
    }

    /// Of one run. Simulated runs are free, so the mean's doubt would vanish however noisy the machine.
    pub(super) fn of_one_run(runs: &Sample) -> Option<Self> {
        Self::of_mean(runs).map(|doubt| Self { variance: doubt.sd * doubt.sd, ..doubt })
    }
}

/// Each term is a coefficient and the two outcomes whose difference it multiplies. None if noise that is unknown
/// could decide. The pair was picked for its result from among all pairs of `platforms`, and the level allows for that.
pub(super) fn could_explain<'a>(
    terms: impl IntoIterator<Item = (f64, [&'a Outcome; 2])>,
    platforms: usize,
) -> Option<bool> {
    let (mut difference, mut variance, mut over_df, mut is_all_known) = (0.0, 0.0, 0.0, true);
    for (coefficient, pair) in terms.into_iter().filter(|term| term.0 > 0.0) {
        difference += coefficient * (pair[0].time - pair[1].time);
        is_all_known &= pair.iter().all(|outcome| outcome.doubt.is_some());
        for doubt in pair.iter().filter_map(|outcome| outcome.doubt) {
            let part = coefficient * coefficient * doubt.variance;
            (variance, over_df) = (variance + part, over_df + part * part / doubt.df);
        }
    }
    let level = SIGNIFICANCE / (platforms * (platforms - 1) / 2) as f64;
    let is_within = difference == 0.0
        || (variance > 0.0 && t_two_sided(difference / variance.sqrt(), variance * variance / over_df) >= level);
    (is_within || is_all_known).then_some(is_within)
}
