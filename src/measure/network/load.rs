//! What many messages at once show of the resources that they share. A ping-pong cannot see these.

use super::curve::Curve;
use super::matching;
use crate::formats::benchmarks::network::{Kind, Locality, Series, Timing};
use crate::stats::sample::Sample;

/// A smaller message says more of latency than of bandwidth.
pub(super) const LARGE_MESSAGE: f64 = 65536.0;

/// Those from a quarter of the largest size up.
fn large(series: &Series) -> impl Iterator<Item = &Timing> {
    let least = series.timings.iter().map(|timing| timing.bytes / 4.0).fold(LARGE_MESSAGE, f64::max);
    series.timings.iter().filter(move |timing| timing.bytes >= least)
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    Some(values.collect::<Vec<_>>())
        .filter(|values| !values.is_empty())
        .map(|values| Sample::new(values).quantile(share))
}

fn rate(series: &Series) -> Option<f64> {
    quantile(large(series).map(|timing| timing.bytes / timing.seconds), 0.5)
}

/// The most that streams get from one node to another.
pub(super) fn stream_rate(series: &[Series]) -> Option<(f64, &Series)> {
    let streams = matching(series, &Kind::Stream, Locality::Between).into_iter();
    streams.filter_map(|series| Some((rate(series)?, series))).max_by(|a, b| a.0.total_cmp(&b.0))
}

/// How many times longer a large message takes while another comes the other way: 1 on a duplex link, 2 on a shared
/// one. The lower quartile counts, because a library may by chance serve the two directions in turn.
pub(super) fn two_way_slowdown(series: &[Series], curve: &Curve) -> Option<f64> {
    let of_kind = |kind| {
        matching(series, &kind, curve.locality).into_iter().filter(|series| series.ranks.is_none_or(|ranks| ranks == 2))
    };
    let exchanges =
        of_kind(Kind::Exchange).flat_map(large).map(|timing| timing.seconds / curve.seconds_for(timing.bytes));
    let streams =
        of_kind(Kind::TwoWayStream).flat_map(large).map(|timing| timing.seconds * curve.last().beta / timing.bytes);
    quantile(exchanges.chain(streams), 0.25)
}

/// What all the ranks of a node copy to each other in a second, from the exchange with the most of them. Only its
/// largest size counts, since a benchmark's smaller buffers never leave the caches.
pub(super) fn copy_rate(series: &[Series]) -> Option<(f64, &Series)> {
    let fullest = matching(series, &Kind::Exchange, Locality::Inside).into_iter().max_by_key(|series| series.ranks)?;
    let largest = large(fullest).max_by(|a, b| a.bytes.total_cmp(&b.bytes))?;
    Some((f64::from(fullest.ranks.filter(|&ranks| ranks > 2)?) * largest.bytes / largest.seconds, fullest))
}
