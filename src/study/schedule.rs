//! A task graph under one scheduler or all of them. The fields here are JSON keys of `prever simulate`.

use std::collections::BTreeMap;

use rand::RngExt;
use serde::Serialize;

use super::prediction::MachineUse;
use super::replays::Distribution;
use super::simulate::Options;
use crate::analysis::recorded;
use crate::error::{Error, Result};
use crate::parallel;
use crate::platform::Platform;
use crate::platform::noise::Noise;
use crate::platform::placement::Slots;
use crate::progress::Progress;
use crate::runtime::path::Observed;
use crate::runtime::tasks::bounds::Bounds;
use crate::runtime::tasks::costs::{Cost, TimeSource};
use crate::runtime::tasks::luck::Luck;
use crate::runtime::tasks::schedulers::{Policy, Prepared};
use crate::runtime::tasks::units::UnitId;
use crate::runtime::tasks::{Execution, Setup};
use crate::stats::generator;
use crate::timeline::traffic::Traffic;
use crate::timeline::{LaneKind, Timeline};
use crate::units::{Bytes, FlopPerSec, significant};
use crate::workload::graph::TaskGraph;

const EVERY_SCHEDULER: &str = "all";
/// Unless told otherwise, a graph with noisy tasks runs this often, or until so many tasks have run.
const USUAL_RUNS: usize = 101;
const USUAL_TASKS_IN_ALL: usize = 300_000;
/// Scaling a recorded time by more than this, either way, earns a warning.
const DOUBTFUL_SCALING: f64 = 4.0;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Schedule {
    pub(crate) tasks: usize,
    pub(crate) scheduler: &'static str,
    /// What HEFT or PEFT expected, with no contention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) planned_makespan_s: Option<f64>,
    /// Of the real run that the file records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) measured_s: Option<f64>,
    /// With several runs, everything else describes the run with the median makespan.
    #[serde(flatten)]
    pub(crate) distribution: Option<Distribution>,
    pub(crate) critical_path_s: f64,
    pub(crate) area_bound_s: f64,
    /// The makespan over the higher bound, less 1; none if both are 0.
    pub(crate) gap: Option<f64>,
    /// How many tasks got their time in each way.
    pub(crate) time_sources: BTreeMap<TimeSource, usize>,
    pub(crate) resources: Vec<ResourceUse>,
    /// Every scheduler that was run, fastest first.
    pub(crate) schedulers: Vec<Ranked>,
    #[serde(skip)]
    pub(crate) timeline: Option<Box<Timeline>>,
    /// Between the resources, by their positions. It is kept with the timeline.
    #[serde(skip)]
    pub(crate) traffic: Option<Box<Traffic>>,
}

/// A host's CPU, or a GPU. Times are sums over its workers.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ResourceUse {
    pub(crate) name: String,
    pub(crate) kind: LaneKind,
    pub(crate) workers: u32,
    pub(crate) tasks: usize,
    pub(crate) busy_s: f64,
    pub(crate) idle_s: f64,
    #[serde(flatten)]
    pub(crate) gpu: Option<GpuUse>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct GpuUse {
    /// How long copies into it and out of it took.
    pub(crate) copy_in_s: f64,
    pub(crate) copy_out_s: f64,
    #[serde(rename = "peak_memory_B")]
    pub(crate) peak_memory: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Ranked {
    pub(crate) name: &'static str,
    pub(crate) makespan_s: f64,
    pub(crate) gap: Option<f64>,
    /// The share of all workers' time in which they do not compute.
    pub(crate) idle_share: f64,
    #[serde(rename = "traffic_B")]
    pub(crate) traffic: f64,
}

/// One scheduler's median run.
struct Trial {
    policy: Policy,
    planned: Option<f64>,
    execution: Execution,
    bounds: Bounds,
    distribution: Option<Distribution>,
}

pub(super) struct Scheduled {
    pub(super) makespan: f64,
    pub(super) schedule: Schedule,
    pub(super) machine: MachineUse,
    pub(super) observed: Option<Observed>,
    pub(super) warnings: Vec<String>,
}

pub(super) fn run(
    graph: &TaskGraph,
    platform: &Platform,
    slots: &Slots,
    options: &Options,
    progress: &Progress,
) -> Result<Scheduled> {
    let setup = Setup::new(graph, platform, slots)?;
    let policies = match options.scheduler.as_deref() {
        None => vec![if setup.is_mapped { Policy::InOrder } else { Policy::Heft }],
        Some(EVERY_SCHEDULER) => Policy::ALL.into_iter().filter(|policy| policy.applies_to(&setup)).collect(),
        Some(name) => {
            let known = Policy::ALL.map(Policy::name).into_iter().chain([EVERY_SCHEDULER]);
            vec![Policy::named(name).ok_or_else(|| Error::unknown("scheduler", name, known).at("--scheduler"))?]
        }
    };
    let (mut best, mut schedulers) = (None::<Trial>, Vec::new());
    for policy in policies {
        let trial = Trial::new(&setup, policy, options, progress)?;
        schedulers.push(trial.ranked(&setup));
        if best.as_ref().is_none_or(|best| trial.execution.makespan < best.execution.makespan) {
            best = Some(trial);
        }
    }
    schedulers.sort_by(|a, b| a.makespan_s.total_cmp(&b.makespan_s));
    let best = best.expect("eager applies to every graph");
    let execution = &best.execution;
    let resources = resources(&setup, execution);
    let (time_sources, warnings) = evidence(&setup, execution, best.policy);
    let schedule = Schedule {
        tasks: graph.len(),
        scheduler: best.policy.name(),
        planned_makespan_s: best.planned,
        measured_s: graph.measured,
        distribution: best.distribution.clone(),
        critical_path_s: best.bounds.critical_path,
        area_bound_s: best.bounds.area,
        gap: best.gap(),
        time_sources,
        resources,
        schedulers,
        traffic: options.keeps_timeline.then(|| execution.traffic(&setup).into()),
        timeline: options.keeps_timeline.then(|| {
            recorded::with_dependencies(execution.timeline(&setup, best.policy.follows_mapping()), graph).into()
        }),
    };
    let used = setup
        .units
        .ids()
        .filter(|unit| schedule.resources[unit.at()].tasks > 0)
        .map(|unit| setup.units[unit].host)
        .collect();
    let makespan = execution.makespan;
    Ok(Scheduled {
        makespan,
        schedule,
        observed: options.is_observed.then(|| execution.observed(&setup)),
        machine: MachineUse::new(platform, used, best.execution.usage, makespan),
        warnings,
    })
}

impl Trial {
    fn new(setup: &Setup, policy: Policy, options: &Options, progress: &Progress) -> Result<Self> {
        let (prepared, tasks) = (Prepared::new(setup, policy, progress)?, setup.graph.len());
        let run_with = |luck: &Luck| {
            let run = || prepared.run(setup, luck, options.keeps_timeline || options.is_observed, progress);
            let (execution, bounds) = parallel::join(options.threads(), run, || Bounds::new(setup, luck));
            execution.map(|execution| (execution, bounds))
        };
        let drawn = options.is_one_draw.then(|| Luck::draw(tasks, options.seed, setup.platform.noise));
        let (mut execution, mut bounds) = run_with(&drawn.unwrap_or_default())?;
        let asked = options.runs.map(|runs| usize::from(runs.get()));
        let runs = asked.unwrap_or((USUAL_TASKS_IN_ALL / tasks).min(USUAL_RUNS) | 1);
        // Noisy kernels change the expected makespan, so they are always drawn. The platform's noise is drawn on request.
        let noise = asked.map_or_else(Noise::default, |_| setup.platform.noise);
        let mut distribution = None;
        if runs > 1 && (noise != Noise::default() || execution.is_noisy) {
            let seeds: Vec<u64> = generator(options.seed).random_iter().take(runs).collect();
            progress.begin("simulating", runs as u64);
            let makespan = |&seed: &u64| {
                let run = prepared.run(setup, &Luck::draw(tasks, seed, noise), false, &Progress::default());
                run.map(|run| run.makespan).inspect(|_| progress.advance(1))
            };
            let makespans: Vec<f64> =
                parallel::map(&seeds, options.threads(), makespan).into_iter().collect::<Result<_>>()?;
            let mut by_makespan: Vec<usize> = (0..runs).collect();
            by_makespan.sort_by(|&a, &b| makespans[a].total_cmp(&makespans[b]));
            (execution, bounds) = run_with(&Luck::draw(tasks, seeds[by_makespan[runs / 2]], noise))?;
            distribution = Some(Distribution::new(makespans, true));
        }
        Ok(Self { policy, planned: prepared.planned_makespan(), execution, bounds, distribution })
    }

    fn gap(&self) -> Option<f64> {
        let bound = self.bounds.critical_path.max(self.bounds.area);
        (bound > 0.0).then(|| (self.execution.makespan / bound - 1.0).max(0.0))
    }

    fn ranked(&self, setup: &Setup) -> Ranked {
        let Execution { makespan, busy, usage, .. } = &self.execution;
        let available = makespan * setup.units.ids().map(|unit| f64::from(setup.units[unit].workers)).sum::<f64>();
        let idle_share = if available > 0.0 { (1.0 - busy.iter().sum::<f64>() / available).max(0.0) } else { 0.0 };
        Ranked { name: self.policy.name(), makespan_s: *makespan, gap: self.gap(), idle_share, traffic: usage.bytes }
    }
}

fn resources(setup: &Setup, execution: &Execution) -> Vec<ResourceUse> {
    let (mut tasks, copying) = (vec![0; setup.units.len()], execution.copying_times(setup));
    let working = setup.graph.tasks().iter().zip(&execution.tasks).filter(|(task, _)| task.cores > 0);
    working.for_each(|(_, run)| tasks[run.unit.at()] += 1);
    let describe = |id: UnitId| {
        let (unit, at) = (setup.units[id], id.at());
        let [copy_in_s, copy_out_s] = copying[at];
        ResourceUse {
            name: setup.units.name(setup.platform, id),
            kind: if unit.gpu.is_some() { LaneKind::Gpu } else { LaneKind::Cpu },
            workers: unit.workers,
            tasks: tasks[at],
            busy_s: execution.busy[at],
            idle_s: (execution.makespan * f64::from(unit.workers) - execution.busy[at]).max(0.0),
            gpu: unit.gpu.map(|_| GpuUse { copy_in_s, copy_out_s, peak_memory: execution.peak_memory[at] }),
        }
    };
    setup.units.ids().map(describe).collect()
}

/// Where the platform's rates and the tasks' times part ways: a model beats a rate, or a changed rate goes unused.
fn doubts_of_rates(setup: &Setup, execution: &Execution) -> Vec<String> {
    let some = |is_meant: &dyn Fn(&Cost) -> bool| {
        let mut tasks = execution.costs(setup).filter(|(_, cost)| is_meant(cost));
        let first = setup.graph.name(tasks.next()?.0);
        Some(format!("{} of the tasks, such as `{first}`", 1 + tasks.count()))
    };
    let held = some(&|cost| cost.is_held && !cost.is_extrapolated)
        .map(|tasks| format!("{tasks}, would beat `flop_rate` by their kernel's model, and are held to that rate"));
    let unused = |key: &String| {
        let (owner, rate) = key.rsplit_once('.')?;
        let is_of_gpu = owner.ends_with(".gpu");
        let ignores = |cost: &Cost| match cost.source {
            TimeSource::KernelModel => !cost.is_held || (rate != "flop_rate" && !cost.is_extrapolated),
            source => source == TimeSource::Given,
        };
        ["flop_rate", "vector_flop_rate", "memory_bandwidth"].contains(&rate).then_some(())?;
        let tasks = some(&|cost| cost.is_on_gpu == is_of_gpu && ignores(cost))?;
        Some(format!("--set {key} has no effect on {tasks}, whose times are given or come from kernel models"))
    };
    held.into_iter().chain(setup.platform.overridden.iter().filter_map(unused)).collect()
}

/// Where the tasks' times came from, and the doubts about them.
fn evidence(setup: &Setup, execution: &Execution, policy: Policy) -> (BTreeMap<TimeSource, usize>, Vec<String>) {
    let Setup { graph, platform, units, costs, .. } = setup;
    let mut warnings: Vec<String> = costs
        .idle_labels
        .iter()
        .map(|label| format!("tasks give times for `{label}`, which names nothing on this platform"))
        .collect();
    let (mut extrapolated, mut unscaled, mut stretch) = (Vec::new(), false, 1.0_f64);
    let mut sources = BTreeMap::new();
    for (task, cost) in execution.costs(setup) {
        *sources.entry(cost.source).or_default() += 1;
        extrapolated.extend(cost.is_extrapolated.then_some(task));
        if let Some(record) =
            graph.task(task).record.filter(|record| cost.source == TimeSource::Recorded && record.time > 0.0)
        {
            let scaling = (cost.time - graph.task_overhead) / record.time;
            unscaled |= record.flop_rate == 0.0;
            if record.flop_rate > 0.0 && scaling.max(1.0 / scaling) > stretch.max(1.0 / stretch) {
                stretch = scaling;
            }
        }
    }
    if let Some(&first) = extrapolated.first() {
        let (count, name, kernel) = (extrapolated.len(), graph.name(first), graph.kernel_name(first));
        warnings.push(format!("{count} of the tasks, such as `{name}` ({kernel}), lie outside the sizes at which their kernel was measured"));
    }
    warnings.extend(doubts_of_rates(setup, execution));
    if let Some((first, second, core)) = execution.core_clash(setup, policy.follows_mapping()) {
        let (first, second, core) = (graph.name(first), graph.name(second), graph.places.get(core.0));
        warnings.push(format!(
            "`{first}` and `{second}` both name the core `{core}`, but run at once under {}; only in-order keeps \
             one-core tasks to their core, and it needs `on` for every task",
            policy.name()
        ));
    }
    let remedy = "--set recorded_flop_rate=RATE says what a core of the recording machine counts as";
    if unscaled {
        let fastest = FlopPerSec(costs.fastest_core);
        warnings.push(format!("the file gives times but no speed, so they are taken as those of the fastest core here, {fastest}; {remedy}"));
    }
    if stretch.max(1.0 / stretch) > DOUBTFUL_SCALING {
        warnings.push(format!(
            "recorded times are multiplied by as much as {} for the speed of these cores; {remedy}",
            significant(stretch, 2)
        ));
    }
    let overflow = |unit: UnitId| {
        Some((unit, units.gpu(platform, unit)?.memory?))
            .filter(|(unit, memory)| execution.peak_memory[unit.at()] > memory.0)
    };
    if let Some((unit, memory)) = units.ids().find_map(overflow) {
        let (name, peak) = (units.name(platform, unit), Bytes(execution.peak_memory[unit.at()]));
        warnings.push(format!("`{name}` would hold {peak} at once but has {memory}; evictions are not simulated, so the real run is slower"));
    }
    (sources, warnings)
}
