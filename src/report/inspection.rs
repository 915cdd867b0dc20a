//! A task graph or a recorded run in words.

use std::io::{self, Write};

use super::grid::Grid;
use super::{Report, counted, percent};
use crate::analysis::anomalies::{Anomalies, FEWEST_TASKS};
use crate::analysis::clusters::Tally;
use crate::error::excerpt;
use crate::study::inspection::{GraphShape, Inspection};
use crate::units::{Bytes, Flop, Seconds, significant};

/// Of each table in the text. JSON has them whole.
const MOST_ROWS: usize = 12;

impl Report for Inspection {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.graph {
            Some(graph) => write_graph(&self.workload, graph, out)?,
            None => writeln!(out, "{}: the timeline of a run", self.workload)?,
        }
        if let Some(measured) = self.measured_s {
            writeln!(out, "\nThe recorded run took {}", Seconds(measured))?;
        }
        let lanes = self.resources.iter().map(|lane| {
            let idle = lane.idle_s.map(|idle| Seconds(idle).to_string()).unwrap_or_default();
            [lane.name.clone(), lane.tasks.to_string(), Seconds(lane.busy_s).to_string(), idle]
        });
        write_table(["resource", "tasks", "busy", "idle"], lanes, out)?;
        self.anomalies.as_ref().map_or(Ok(()), |anomalies| write_anomalies(anomalies, out))
    }

    /// The flagged tasks of a real run, or else the kernels.
    fn rows(&self) -> Option<Grid> {
        let Some(anomalies) = &self.anomalies else {
            let mut grid = Grid::new(["kernel", "tasks", "time_s", "flop"]);
            for kernel in &self.graph.as_ref()?.kernels {
                grid.push([
                    kernel.name.clone(),
                    kernel.tasks.to_string(),
                    kernel.time_s.to_string(),
                    kernel.flop.to_string(),
                ]);
            }
            return Some(grid);
        };
        let mut grid = Grid::new(["task", "kernel", "resource", "start_s", "time_s", "expected_s", "limit_s"]);
        for one in &anomalies.flagged {
            let names = [
                one.task.clone(),
                one.kernel.clone(),
                one.resource.clone(),
                one.start_s.map(|start| start.to_string()).unwrap_or_default(),
            ];
            grid.push(names.into_iter().chain([one.time_s, one.expected_s, one.limit_s].map(|time| time.to_string())));
        }
        Some(grid)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

fn write_table<const N: usize>(
    header: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (count, mut grid) = (rows.len(), Grid::new(header));
    rows.take(MOST_ROWS).for_each(|row| grid.push(row.map(|cell| excerpt(&cell))));
    if count > 0 {
        grid.write_text(out)?;
    }
    if count > MOST_ROWS { writeln!(out, "  and {} more, which --json lists", count - MOST_ROWS) } else { Ok(()) }
}

pub(super) fn write_graph(name: &str, graph: &GraphShape, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "{name}: {}, and {} that carry {}",
        counted(graph.tasks, "task"),
        counted(graph.edges, "edge"),
        Bytes(graph.edge_bytes)
    )?;
    let (work, path) = match graph.work_s.zip(graph.critical_path_s) {
        Some((work, path)) => (Seconds(work).to_string(), Seconds(path).to_string()),
        None => (Flop(graph.flop).to_string(), Flop(graph.critical_path_flop).to_string()),
    };
    if let Some(parallelism) = graph.parallelism {
        writeln!(out, "  work {work}; critical path {path}, through {}", counted(graph.critical_path.len(), "task"))?;
        writeln!(out, "  so no number of such workers speeds it up more than {} times", significant(parallelism, 4))?;
    }
    if graph.kernels.iter().all(|kernel| kernel.name.is_empty()) {
        return Ok(());
    }
    writeln!(out)?;
    let stated = |amount: f64, text: String| if amount > 0.0 { text } else { String::new() };
    let kernels = graph.kernels.iter().map(|kernel| {
        let (time, flop) = (
            stated(kernel.time_s, Seconds(kernel.time_s).to_string()),
            stated(kernel.flop, Flop(kernel.flop).to_string()),
        );
        [kernel.name.clone(), kernel.tasks.to_string(), time, flop]
    });
    write_table(["kernel", "tasks", "time", "flop"], kernels, out)
}

fn write_anomalies(anomalies: &Anomalies, out: &mut dyn Write) -> io::Result<()> {
    let Anomalies { judged, flagged, clusters, .. } = anomalies;
    if *judged == 0 {
        return writeln!(out, "\nNo kernel has the {FEWEST_TASKS} tasks that it takes to judge any as anomalous");
    }
    let (share, level) = (percent(flagged.len() as f64 / *judged as f64), 100.0 * anomalies.confidence);
    writeln!(
        out,
        "\nAnomalies: {} of {judged} tasks ({share}) lie above their kernel's {level}% prediction interval",
        flagged.len()
    )?;
    if anomalies.not_judged > 0 {
        writeln!(
            out,
            "  not judged, since their kernel has fewer than {FEWEST_TASKS} tasks: {}",
            anomalies.not_judged
        )?;
    }
    let fits = anomalies.kernels.iter().map(|fit| {
        let model = fit.power.map_or_else(|| "constant".to_owned(), |power| format!("work^{}", significant(power, 2)));
        [
            fit.kernel.clone(),
            fit.kind.name().to_owned(),
            fit.tasks.to_string(),
            fit.flagged.to_string(),
            model,
            Seconds(fit.residual_sd_s).to_string(),
        ]
    });
    write_table(["kernel", "on", "tasks", "flagged", "time follows", "scatter"], fits, out)?;
    if flagged.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nLongest delays")?;
    let delays = flagged.iter().map(|one| {
        let [start, time, expected] = [one.start_s, Some(one.time_s), Some(one.expected_s)]
            .map(|time| time.map(|time| Seconds(time).to_string()).unwrap_or_default());
        [one.task.clone(), one.kernel.clone(), one.resource.clone(), start, time, expected]
    });
    write_table(["task", "kernel", "resource", "start", "took", "expected"], delays, out)?;
    writeln!(out)?;
    let evidence =
        |tally: Tally, p: f64| format!("{} of {} tasks (p = {})", tally.flagged, tally.tasks, significant(p, 1));
    for cluster in clusters.on_resources.iter().take(MOST_ROWS) {
        writeln!(out, "They cluster on {}: {}", cluster.resource, evidence(cluster.tally, cluster.p_value))?;
    }
    if clusters.on_resources.is_empty() {
        writeln!(out, "They do not cluster on any resource")?;
    }
    match &clusters.in_time {
        None => writeln!(out, "The file does not say when tasks started, so clusters in time cannot show"),
        Some(stretches) if stretches.is_empty() => writeln!(out, "They do not cluster in time"),
        Some(stretches) => stretches.iter().try_for_each(|stretch| {
            let (from, to) = (Seconds(stretch.from_s), Seconds(stretch.to_s));
            writeln!(out, "They cluster from {from} to {to}: {}", evidence(stretch.tally, stretch.p_value))
        }),
    }
}
