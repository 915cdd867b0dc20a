//! Trends in the number of processes of what is not a whole run's time. Points are `[count, value]`, in rising order,
//! and each trend passes through the last of them.

use crate::stats::Interval;

/// Earlier counts, with their few neighbours, say little about many.
pub(crate) const RECENT: usize = 3;
/// Differences in a logarithm below this are rounding.
const EXACT: f64 = 1e-9;

/// The last few points, if their values are above 0, as the logarithms of count and value over those of the last.
fn recent_logs(points: &[[f64; 2]]) -> impl Iterator<Item = [f64; 2]> + Clone {
    let last = points.last().copied().unwrap_or_default();
    let recent = points.iter().rev().take(RECENT).take_while(|point| point[1] > 0.0);
    recent.map(move |point| [0, 1].map(|at| (point[at] / last[at]).ln()))
}

/// For sizes and numbers of messages. Without a slope to be had, the last value; without points, 0.
pub(crate) fn power_law(points: &[[f64; 2]], count: f64) -> f64 {
    /// From an all-to-all's block to the number of its messages.
    const STEEPEST: f64 = 2.0;
    let Some(&[last, value]) = points.last() else { return 0.0 };
    let (across, along) = recent_logs(points).fold((0.0, 0.0), |(xy, xx), [x, y]| (xy + x * y, xx + x * x));
    value * (count / last).powf(if along > 0.0 { (across / along).clamp(-STEEPEST, STEEPEST) } else { 0.0 })
}

/// How waiting grows, as a share of the mean rank's work.
const WAITING: [fn(f64) -> f64; 8] = [
    // One rank that only hands out work.
    |p| 1.0 / (p - 1.0),
    // A fixed excess, and the idle edge of a fixed pattern.
    |_| 1.0,
    |p| 1.0 - 1.0 / p,
    // The slowest of p normal draws, and a tree.
    |p| p.ln().sqrt(),
    |p| p.ln(),
    // A pipeline that fills along the side of a cube or a square; one along a line, or a serial part.
    |p| p.cbrt() - 1.0,
    |p| p.sqrt() - 1.0,
    |p| p - 1.0,
];

/// The share of waiting, as a mean of those laws weighted by their fit; and one standard deviation either way.
pub(crate) fn waiting(points: &[[f64; 2]], count: f64) -> (f64, Interval) {
    let Some(&[last, value]) = points.last().filter(|point| point[1] > 0.0) else { return (0.0, [0.0; 2]) };
    let of_law = |law: &fn(f64) -> f64| {
        let growth = |count: f64| (law(count) / law(last)).ln();
        let misses = recent_logs(points).skip(1).map(|[x, y]| (y - growth(last * x.exp())).powi(2));
        (1.0 / (misses.filter(|miss| miss.is_finite()).sum::<f64>() + EXACT * EXACT), growth(count))
    };
    let laws: Vec<(f64, f64)> = WAITING.iter().map(of_law).collect();
    let mean = |of: &dyn Fn(f64) -> f64| {
        laws.iter().map(|&(weight, log)| weight * of(log)).sum::<f64>() / laws.iter().map(|law| law.0).sum::<f64>()
    };
    let centre = mean(&|log| log);
    let spread = mean(&|log| (log - centre).powi(2)).sqrt();
    (value * centre.exp(), [-spread, spread].map(|step| value * (centre + step).exp()))
}
