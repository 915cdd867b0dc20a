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
use crate::runtime::mpi::{self, Replayed, Watch};
use crate::stats::sample::Sample;
use crate::stats::{Interval, generator};
use crate::workload::mpi::MpiProgram;
use crate::workload::recording::Recording;

/// Enough for a steady median where connections draw their shares.
const USUAL_RUNS: usize = 15;

/// The makespans of several runs.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Distribution {
    pub(crate) runs: usize,
    /// Holds 90% of the runs, and reaches further by any `compute_uncertainty`. Without that or noise it would be too
    /// narrow, and is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) makespan_interval_s: Option<Interval>,
    /// In the order of their seeds.
    pub(crate) run_makespan_s: Vec<f64>,
    /// The share by which a recording's compute time may be off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) compute_uncertainty: Option<f64>,
    #[serde(skip)]
    pub(crate) has_noise: bool,
}

impl Distribution {
    pub(super) fn new(makespans: Vec<f64>, has_noise: bool) -> Self {
        let sample = Sample::new(makespans.clone());
        let makespan_interval_s = has_noise.then(|| [0.05, 0.95].map(|share| sample.quantile(share)));
        Self {
            runs: makespans.len(),
            makespan_interval_s,
            run_makespan_s: makespans,
            compute_uncertainty: None,
            has_noise,
        }
    }
}

/// As [`run`], with an interval that also holds the replays with the least and the most compute time.
pub(super) fn run_recording(
    platform: &Platform,
    recording: &Recording,
    hosts: &[HostId],
    options: &Options,
    progress: &Progress,
) -> Result<(Replayed, Option<Distribution>)> {
    let (median, runs) = run(platform, recording, hosts, options, progress)?;
    let (share, makespan) = (recording.about.compute_uncertainty, median.makespan());
    if share == 0.0 || makespan == 0.0 {
        return Ok((median, runs));
    }
    let replay = |&factor: &f64| {
        let chance = Chance::new(options.seed, Noise::default());
        mpi::replay(
            platform,
            &mut *recording.scaled(factor).start(),
            hosts,
            chance,
            Watch::default(),
            &Progress::default(),
        )
        .map(|run| run.makespan())
    };
    // All three with one seed, so that they differ in nothing else.
    let times = parallel::map(&[(1.0 - share).max(0.0), 1.0, 1.0 + share], options.threads(), replay);
    let times: Vec<f64> = times.into_iter().collect::<Result<_>>()?;
    let runs = runs.unwrap_or_else(|| Distribution::new(vec![makespan], false));
    let [low, high] = runs.makespan_interval_s.unwrap_or([makespan; 2]);
    let interval = [low * (times[0] / times[1]).min(1.0), high * (times[2] / times[1]).max(1.0)];
    Ok((median, Some(Distribution { makespan_interval_s: Some(interval), compute_uncertainty: Some(share), ..runs })))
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
    let noise = if has_noise || options.is_one_draw { platform.noise } else { Noise::default() };
    let is_random = noise != Noise::default() || platform.mpi.tcp().is_some_and(|tcp| tcp.share_ratio > 1.0);
    let runs = if is_random { asked.unwrap_or(USUAL_RUNS) } else { 1 };
    let seeds: Vec<u64> = generator(options.seed).random_iter().take(runs).collect();
    let watch = Watch { critical_path: options.is_observed, logged_events: options.logged_events };
    let replay = |seed: u64, watch: Watch, progress: &Progress| {
        mpi::replay(platform, &mut *program.start(), hosts, Chance::new(seed, noise), watch, progress)
    };
    if let [seed] = seeds[..] {
        let mut replayed = replay(seed, watch, progress)?;
        if has_noise {
            let warning = "the platform has no noise, so one run stands for all; calibrate it, or set noise.compute, \
                noise.latency or noise.bandwidth";
            replayed.warnings.push(warning.to_owned());
        }
        return Ok((replayed, None));
    }
    progress.begin("replaying", runs as u64 + 1);
    let makespan = |&seed: &u64| {
        replay(seed, Watch::default(), &Progress::default()).map(|run| run.makespan()).inspect(|_| progress.advance(1))
    };
    let makespans: Vec<f64> = parallel::map(&seeds, options.threads(), makespan).into_iter().collect::<Result<_>>()?;
    let mut by_makespan: Vec<usize> = (0..runs).collect();
    by_makespan.sort_by(|&a, &b| makespans[a].total_cmp(&makespans[b]));
    // Run again, so that memory does not grow with the number of runs.
    let median = replay(seeds[by_makespan[runs / 2]], watch, &Progress::default())?;
    Ok((median, Some(Distribution::new(makespans, has_noise))))
}
