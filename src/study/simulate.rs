//! One workload on one platform.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use super::prediction::Prediction;
use super::replays;
use crate::error::Result;
use crate::formats::hostfile;
use crate::platform::Platform;
use crate::platform::placement::place;
use crate::progress::Progress;
use crate::workload::{Program, Workload};

/// How a workload is run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// A file that names each rank's host. Without one, the platform's own rule places the ranks.
    pub hostfile: Option<PathBuf>,
    /// How often to run where the platform has noise. One run uses mean times.
    pub runs: Option<NonZeroU16>,
    /// Seed of that noise.
    pub seed: u64,
    /// The most threads for those runs; without a number, one for each core. Results do not depend on it.
    pub threads: Option<NonZeroUsize>,
}

impl Options {
    pub(super) fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

/// Predicts how `workload` runs on `platform`.
pub fn simulate(platform: &Platform, workload: &Workload, options: &Options) -> Result<Prediction> {
    simulate_with_progress(platform, workload, options, &Progress::default())
}

pub(crate) fn simulate_with_progress(
    platform: &Platform,
    workload: &Workload,
    options: &Options,
    progress: &Progress,
) -> Result<Prediction> {
    let slots = match &options.hostfile {
        Some(path) => hostfile::read(path, platform)?,
        None => platform.default_slots(),
    };
    match &workload.program {
        Program::Trace(trace) => {
            let hosts = place(&slots, trace.rank_count());
            let replays = replays::run(platform, trace, &hosts, options, progress)?;
            Ok(Prediction::of_replay(platform, workload, &hosts, replays))
        }
    }
}
