//! An MPI program on a platform that has randomness: several seeded replays, of which the median one stands.

use rand::RngExt;
use serde::Serialize;

use super::simulate::Options;
use crate::error::Result;
use crate::parallel;
use crate::platform::noise::Noise;
use crate::platform::{HostId, Platform};
use crate::progress::Progress;
use crate::runtime::machine::Chance;
use crate::runtime::mpi::{self, Replayed};
use crate::stats::sample::Sample;
use crate::stats::{Interval, generator};
use crate::workload::mpi::MpiProgram;

/// Enough for a steady median where connections draw their shares.
const USUAL_RUNS: usize = 15;

/// The makespans of several runs.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Distribution {
    pub(crate) runs: usize,
    /// Holds 90% of the runs. Only with noise, without which it would be too narrow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) makespan_interval_s: Option<Interval>,
    /// In the order of their seeds.
    pub(crate) run_makespan_s: Vec<f64>,
}

impl Distribution {
    pub(super) fn new(makespans: Vec<f64>, has_noise: bool) -> Self {
        let sample = Sample::new(makespans.clone());
        let makespan_interval_s = has_noise.then(|| [0.05, 0.95].map(|share| sample.quantile(share)));
        Self { runs: makespans.len(), makespan_interval_s, run_makespan_s: makespans }
    }
}

/// Noise is drawn only if several runs are asked for.
pub(super) fn run(
    platform: &Platform,
    program: &dyn MpiProgram,
    hosts: &[HostId],
    options: &Options,
    progress: &Progress,
) -> Result<(Replayed, Option<Distribution>)> {
    let asked = options.runs.map(|runs| usize::from(runs.get()));
    let has_noise = asked.is_some_and(|runs| runs > 1);
    let noise = if has_noise { platform.noise } else { Noise::default() };
    let is_random = noise != Noise::default() || platform.mpi.tcp().is_some_and(|tcp| tcp.share_ratio > 1.0);
    let runs = if is_random { asked.unwrap_or(USUAL_RUNS) } else { 1 };
    let seeds: Vec<u64> = generator(options.seed).random_iter().take(runs).collect();
    let replay = |seed: u64, is_observed: bool, progress: &Progress| {
        mpi::replay(platform, &mut *program.start(), hosts, Chance::new(seed, noise), is_observed, progress)
    };
    if let [seed] = seeds[..] {
        let mut replayed = replay(seed, options.is_observed, progress)?;
        if has_noise {
            let warning = "the platform has no noise, so one run stands for all; calibrate it, or set noise.compute, \
                noise.latency or noise.bandwidth";
            replayed.warnings.push(warning.to_owned());
        }
        return Ok((replayed, None));
    }
    progress.begin("replaying", runs as u64 + 1);
    let makespan = |&seed: &u64| {
        replay(seed, false, &Progress::default()).map(|run| run.makespan()).inspect(|_| progress.advance(1))
    };
    let makespans: Vec<f64> = parallel::map(&seeds, options.threads(), makespan).into_iter().collect::<Result<_>>()?;
    let mut by_makespan: Vec<usize> = (0..runs).collect();
    by_makespan.sort_by(|&a, &b| makespans[a].total_cmp(&makespans[b]));
    // Run again, so that memory does not grow with the number of runs.
    let median = replay(seeds[by_makespan[runs / 2]], options.is_observed, &Progress::default())?;
    Ok((median, Some(Distribution::new(makespans, has_noise))))
}
