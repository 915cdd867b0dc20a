//! One workload on one platform.

use std::path::PathBuf;

use super::prediction::Prediction;
use crate::error::Result;
use crate::formats::hostfile;
use crate::platform::Platform;
use crate::platform::placement::place;
use crate::progress::Progress;
use crate::runtime::mpi;
use crate::workload::{Program, Workload};

/// How a workload is run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// A file that names each rank's host. Without one, the platform's own rule places the ranks.
    pub hostfile: Option<PathBuf>,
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
            let replayed = mpi::replay(platform, &mut trace.actions(), &hosts, progress)?;
            Ok(Prediction::of_replay(platform, workload, &hosts, replayed))
        }
    }
}
