//! One workload on one platform.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use super::prediction::Prediction;
use super::{loggops, replays, schedule};
use crate::error::{Error, Result};
use crate::formats::hostfile;
use crate::platform::Platform;
use crate::platform::loggops::LogGops;
use crate::platform::placement::{Slots, place};
use crate::progress::Progress;
use crate::workload::mpi::MpiProgram;
use crate::workload::{Program, Workload};

/// How a workload is run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// A file that names each rank's host. Without one, the platform's own rule places the ranks.
    pub hostfile: Option<PathBuf>,
    /// For a task graph, a name as for `--scheduler`.
    pub scheduler: Option<String>,
    /// How many cores a task graph may use, from the first host on. Without a number, all of them.
    pub cores: Option<u32>,
    /// How often to run where the platform has noise. One run uses mean times.
    pub runs: Option<NonZeroU16>,
    /// Seed of that noise.
    pub seed: u64,
    /// Times messages by the LogGOPS model, with no contention for links. A GOAL schedule needs this.
    pub loggops: Option<LogGops>,
    /// Whether the one run that `runs` asks for draws the noise, as a replicate does.
    pub(crate) is_one_draw: bool,
    /// Whether to keep a task graph's timeline, at a cost in time and memory.
    pub(crate) keeps_timeline: bool,
    /// Asks for the like of an MPI program: how many of its states and messages to keep exactly.
    pub(crate) logged_events: Option<usize>,
    /// Whether to find the critical path and the overlap, likewise.
    pub(crate) is_observed: bool,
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
    let listed = options.hostfile.as_ref().map(|path| hostfile::read(path, platform)).transpose()?;
    if let Some(model) = &options.loggops {
        return loggops::run(model, platform, workload, listed, options, progress);
    }
    let replay = |program: &dyn MpiProgram, listed: Option<Slots>| {
        if options.scheduler.is_some() {
            return Err(Error::new("an MPI program has no scheduler", "leave the option out").at("--scheduler"));
        }
        let hosts = place(&listed.unwrap_or_else(|| platform.default_slots()), program.ranks());
        let replays = match &workload.program {
            Program::Recording(recording) => replays::run_recording(platform, recording, &hosts, options, progress)?,
            _ => replays::run(platform, program, &hosts, options, progress)?,
        };
        Ok(Prediction::of_replay(platform, workload, &hosts, replays))
    };
    match &workload.program {
        Program::Trace(trace) => replay(trace, listed),
        Program::Recording(recording) => replay(&**recording, listed),
        Program::Parametric(program) => {
            let mut prediction = replay(program, listed)?;
            if program.totals().memory_bytes > 0.0
                && platform.host_kinds.iter().any(|kind| kind.memory_bandwidth.is_none())
            {
                let warning =
                    "the platform has hosts with no `memory_bandwidth`, on which memory traffic takes no time";
                prediction.warnings.push(warning.to_owned());
            }
            Ok(prediction)
        }
        Program::Goal(_) => Err(loggops::needed_by(workload)),
        Program::Graph(graph) => {
            let every_core = || platform.host_ids().map(|host| (host, platform.host(host).cores)).collect();
            let slots = first_cores(listed.unwrap_or_else(every_core), options.cores)?;
            Ok(Prediction::of_schedule(platform, workload, schedule::run(graph, platform, &slots, options, progress)?))
        }
    }
}

fn first_cores(mut slots: Slots, cores: Option<u32>) -> Result<Slots> {
    let Some(wanted) = cores else { return Ok(slots) };
    let mut left = wanted;
    slots.retain_mut(|(_, count)| {
        *count = left.min(*count);
        left -= *count;
        *count > 0
    });
    if left > 0 || wanted == 0 {
        let problem = format!("the graph is to use {wanted} cores, and there are {}", wanted - left);
        return Err(Error::new(problem, "ask for 1 up to that many, or enlarge the platform").at("--ranks"));
    }
    Ok(slots)
}
