//! A simulation's result in words.

use std::io::{self, Write};

use super::grid::Grid;
use super::{Report, bar, counted, explanation, percent, schedule};
use crate::study::prediction::{Detail, MachineUse, Prediction, Ranks};
use crate::units::{Bytes, BytesPerSec, Joules, Seconds, significant};

impl Report for Prediction {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Predicted run time: {}", Seconds(self.makespan_s))?;
        let (workload, hosts) = (&self.workload, counted(self.machine.hosts_used, "host"));
        let platform = format!("{}{}", self.platform, self.calibration);
        match &self.detail {
            Detail::Ranks(ranks) => {
                writeln!(out, "  {workload} on {platform}: {} on {hosts}", counted(ranks.ranks, "rank"))?;
                write_ranks(ranks, self.makespan_s, out)?;
            }
            Detail::Tasks(tasks) => {
                let (count, scheduler) = (counted(tasks.tasks, "task"), tasks.scheduler);
                writeln!(out, "  {workload} on {platform}: {count} on {hosts}, with the {scheduler} scheduler")?;
                schedule::write(tasks, self.makespan_s, out)?;
            }
        }
        write_machine(&self.machine, out)?;
        self.explanation.iter().try_for_each(|why| explanation::write(why, self.makespan_s, out))
    }

    fn rows(&self) -> Option<Grid> {
        let mut grid = Grid::new(["rank", "host", "end_s", "compute_s", "transfer_s", "wait_s", "sleep_s"]);
        let ranks = match &self.detail {
            Detail::Ranks(ranks) => ranks,
            Detail::Tasks(tasks) => return schedule::rows(tasks),
        };
        let columns =
            [&ranks.rank_end_s, &ranks.rank_compute_s, &ranks.rank_transfer_s, &ranks.rank_wait_s, &ranks.rank_sleep_s];
        for (rank, host) in ranks.rank_host.iter().enumerate() {
            grid.push([rank.to_string(), host.clone()].into_iter().chain(columns.map(|times| times[rank].to_string())));
        }
        Some(grid)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

fn write_ranks(ranks: &Ranks, makespan: f64, out: &mut dyn Write) -> io::Result<()> {
    if makespan == 0.0 {
        return Ok(());
    }
    ranks.distribution.iter().try_for_each(|runs| super::distribution::write(runs, out))?;
    writeln!(out, "\nWhere the mean rank spends that time")?;
    let always =
        [("computing", ranks.compute_s), ("transferring", ranks.transfer_s), ("waiting for a peer", ranks.wait_s)];
    let if_any = [("sleeping", ranks.sleep_s), ("finished early", ranks.finished_s)];
    let mut grid = Grid::new([""; 0]);
    for (name, seconds) in always.into_iter().chain(if_any.into_iter().filter(|part| part.1 > 1e-9 * makespan)) {
        grid.push([
            name.to_owned(),
            Seconds(seconds).to_string(),
            percent(seconds / makespan),
            bar(seconds / makespan),
        ]);
    }
    grid.write_text(out)?;
    let longest = ranks.rank_compute_s.iter().copied().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a });
    if let (Some(imbalance), Some((rank, seconds))) = (ranks.load_imbalance, longest) {
        writeln!(
            out,
            "\nLoad imbalance (max/mean): {imbalance:.2}; rank {rank} computes longest, for {}",
            Seconds(seconds)
        )?;
    }
    Ok(())
}

fn write_machine(machine: &MachineUse, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\nTraffic: {} in {}", Bytes(machine.traffic), counted(machine.messages as usize, "message"))?;
    if !machine.busiest_links.is_empty() {
        let mut grid = Grid::new(["busiest links", "carried", "bandwidth", "in use"]);
        for link in &machine.busiest_links {
            let (traffic, bandwidth) = (Bytes(link.traffic).to_string(), BytesPerSec(link.bandwidth).to_string());
            grid.push([link.name.clone(), traffic, bandwidth, percent(link.utilisation)]);
        }
        grid.write_text(out)?;
    }
    match (machine.energy_j, machine.used_hosts_energy_j) {
        (Some(all), Some(used)) if used < all => {
            writeln!(out, "\nEnergy: {} on the hosts used, {} with the idle ones", Joules(used), Joules(all))?;
        }
        (Some(all), _) => writeln!(out, "\nEnergy: {}", Joules(all))?,
        (None, _) => writeln!(out, "\nEnergy: unknown, since the platform gives no host's power")?,
    }
    machine
        .cost
        .map_or(Ok(()), |cost| writeln!(out, "Cost: {} at the hourly price of the hosts used", significant(cost, 3)))
}
