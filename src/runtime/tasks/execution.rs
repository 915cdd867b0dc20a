//! A finished run.

use super::Setup;
use super::board::TaskRun;
use super::copies::Copy;
use super::costs::Cost;
use crate::runtime::machine::Usage;
use crate::workload::graph::TaskId;

pub(crate) struct Execution {
    pub(crate) makespan: f64,
    pub(crate) tasks: Vec<TaskRun>,
    /// By unit, in worker-seconds.
    pub(crate) busy: Vec<f64>,
    /// By unit; 0 for a CPU.
    pub(crate) peak_memory: Vec<f64>,
    pub(crate) usage: Usage,
    /// Whether any task's kernel model has noise.
    pub(crate) is_noisy: bool,
    pub(super) copies: Vec<Copy>,
}

impl Execution {
    /// Each task's cost where it ran.
    pub(crate) fn costs<'a>(&self, setup: &Setup<'a>) -> impl Iterator<Item = (TaskId, Cost<'a>)> {
        setup.graph.ids().map(|task| (task, setup.placed_cost(task, self.tasks[task.at()].unit)))
    }

    /// By unit: the seconds that copies into a GPU and out of it took.
    pub(crate) fn copying_times(&self, setup: &Setup) -> Vec<[f64; 2]> {
        let mut times = vec![[0.0; 2]; setup.units.len()];
        for copy in &self.copies {
            let (unit, direction) = if setup.units[copy.to].gpu.is_some() { (copy.to, 0) } else { (copy.from, 1) };
            times[unit.at()][direction] += copy.end.unwrap_or(copy.start) - copy.start;
        }
        times
    }

    /// Adds each GPU's energy to its host's. A host that is not in use has idle GPUs.
    pub(super) fn with_gpu_energy(mut self, setup: &Setup) -> Self {
        let Setup { platform, units, .. } = setup;
        let Some(joules) = &mut self.usage.host_joules else { return self };
        for host in platform.host_ids() {
            let idle =
                platform.host(host).gpus.as_ref().and_then(|gpus| Some(gpus.power?[0].0 * f64::from(gpus.count)));
            joules[host.0 as usize] += idle.unwrap_or(0.0) * self.makespan;
        }
        for unit in units.ids() {
            let more =
                units.gpu(platform, unit).and_then(|gpus| gpus.power).map_or(0.0, |[idle, full]| full.0 - idle.0);
            joules[units[unit].host.0 as usize] += more * self.busy[unit.at()];
        }
        self
    }
}
