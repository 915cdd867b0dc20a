//! One program at several rank counts. The fields here are the JSON keys of `prever scale`.

mod series;
pub(crate) mod split;

use serde::Serialize;

use super::prediction::Prediction;
use super::scenario::{Scenario, distinct_warnings, run_all};
use crate::error::{Error, Result};
use crate::models::scaling::laws::{Fitted, Kind, Law};
use crate::models::scaling::{Mode, Run};
use crate::platform::calibration::Calibration;
use crate::progress::Progress;
use crate::stats::Interval;
pub(crate) use series::{filled_in, load};
use split::{LADDER, Split};

/// Ratios this close count as equal.
const ROUNDING: f64 = 1e-9;

#[derive(Serialize)]
pub(crate) struct Scaling {
    pub(crate) workload: String,
    pub(crate) platform: String,
    #[serde(flatten)]
    pub(crate) calibration: Calibration,
    pub(crate) scaling: Mode,
    /// In rising order of ranks. Speed-up and efficiency are over the first.
    pub(crate) points: Vec<Point>,
    pub(crate) fit: Option<Fit>,
    pub(crate) target_efficiency: f64,
    /// The largest count that keeps it.
    pub(crate) efficient_ranks: u32,
    /// The count with the highest speed-up, and the next one if that is slower.
    pub(crate) fastest_ranks: u32,
    pub(crate) slowdown_ranks: Option<u32>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Point {
    pub(crate) ranks: u32,
    pub(crate) hosts_used: usize,
    pub(crate) makespan_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) makespan_interval_s: Option<Interval>,
    pub(crate) speedup: f64,
    pub(crate) efficiency: f64,
    pub(crate) fitted_speedup: Option<f64>,
    pub(crate) core_hours: f64,
    /// Of the hosts used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) energy_j: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cost: Option<f64>,
    pub(crate) split_s: Split,
    /// Adds up to 1 less the efficiency.
    pub(crate) lost: Split,
}

#[derive(Serialize)]
pub(crate) struct Fit {
    pub(crate) law: Kind,
    pub(crate) serial_fraction: f64,
    /// The largest relative distance from a simulated speed-up.
    pub(crate) largest_error: f64,
    #[serde(skip)]
    curve: Law,
    /// The first point.
    #[serde(skip)]
    base: Run,
}

impl Fit {
    /// None if the points are too few, or if no such law comes near them.
    fn new(mode: Mode, points: &[Point]) -> Option<Self> {
        let base = Run { processes: f64::from(points[0].ranks), size: 1.0, time: points[0].makespan_s };
        let run = |point: &Point| {
            let processes = f64::from(point.ranks);
            Run { processes, size: 1.0, time: mode.ideal_time(&base, processes) / point.efficiency }
        };
        let law = if mode == Mode::Weak { Kind::Gustafson } else { Kind::Amdahl };
        let curve = Fitted::new(law, &points.iter().map(run).collect::<Vec<_>>()).ok()?.law;
        let fit = Self { law, serial_fraction: curve.serial, largest_error: 0.0, curve, base };
        let error = |point: &Point| (fit.speedup(f64::from(point.ranks)) / point.speedup - 1.0).abs();
        Some(Self { largest_error: points.iter().map(error).fold(0.0, f64::max), ..fit })
    }

    /// Over the simulated time of the first count.
    pub(crate) fn speedup(&self, ranks: f64) -> f64 {
        self.law.mode().ideal_time(&self.base, ranks) / self.curve.time_on(ranks) * ranks / self.base.processes
    }
}

/// Without a `mode`, scaling is weak if the work grows with the ranks. The series is as [`load`] gives it.
pub(crate) fn scale(
    series: &[(u32, Scenario)],
    mode: Option<Mode>,
    target_efficiency: f64,
    progress: &Progress,
) -> Result<Scaling> {
    let (first_ranks, first) = &series[0];
    let runs: Vec<_> = series.iter().flat_map(|(_, scenario)| LADDER.map(|change| (scenario, change))).collect();
    let predictions = run_all(&runs, first.options.threads(), progress)?;
    let ladders: Vec<&[Prediction]> = predictions.chunks(LADDER.len()).collect();
    let real: Vec<&Prediction> = ladders.iter().filter_map(|ladder| ladder.last()).collect();
    if let Some(empty) = real.iter().find(|prediction| prediction.makespan_s == 0.0) {
        let remedy = "give a workload that computes or sends something";
        return Err(Error::new("this takes no time, so it has no speed-up", remedy).at(&empty.workload));
    }

    let (mode, growth) = series::work_growth(series, mode, progress)?;
    let (base_split, base_time) = (Split::new(ladders[0]), real[0].makespan_s);
    let point = |at: usize| {
        let (ranks, prediction, split_s) = (series[at].0, real[at], Split::new(ladders[at]));
        let (more_ranks, makespan_s) = (f64::from(ranks) / f64::from(*first_ranks), prediction.makespan_s);
        let speedup = growth[at] * base_time / makespan_s;
        Point {
            ranks,
            hosts_used: prediction.machine.hosts_used,
            makespan_s,
            makespan_interval_s: prediction.distribution().and_then(|runs| runs.makespan_interval_s),
            speedup,
            efficiency: speedup / more_ranks,
            fitted_speedup: None,
            core_hours: f64::from(ranks) * makespan_s / 3600.0,
            energy_j: prediction.machine.used_hosts_energy_j,
            cost: prediction.machine.cost,
            split_s,
            lost: split_s.excess(&base_split, growth[at] / more_ranks, makespan_s),
        }
    };
    let mut points: Vec<Point> = (0..series.len()).map(point).collect();
    let fit = Fit::new(mode, &points);
    points.iter_mut().for_each(|point| point.fitted_speedup = fit.as_ref().map(|fit| fit.speedup(point.ranks.into())));

    let best = points.iter().map(|point| point.speedup).fold(0.0, f64::max);
    let is_best = |point: &Point| point.speedup >= best * (1.0 - ROUNDING);
    let efficient = points.iter().rfind(|point| point.efficiency >= target_efficiency - ROUNDING);
    Ok(Scaling {
        workload: series::name(series),
        platform: first.platform.source.clone(),
        calibration: first.platform.calibration(),
        scaling: mode,
        fit,
        target_efficiency,
        efficient_ranks: efficient.map_or(*first_ranks, |point| point.ranks),
        fastest_ranks: points.iter().find(|point| is_best(point)).map_or(*first_ranks, |point| point.ranks),
        slowdown_ranks: points.iter().rposition(is_best).and_then(|at| points.get(at + 1)).map(|point| point.ranks),
        points,
        warnings: distinct_warnings(real),
    })
}
