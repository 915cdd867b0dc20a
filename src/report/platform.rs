//! A platform's description in words.

use std::io::{self, Write};

use super::grid::Grid;
use super::{Report, counted};
use crate::study::description::{LinkRun, PlatformDescription};
use crate::units::{BytesPerSec, FlopPerSec, Seconds};

const MOST_ROWS: usize = 20;

impl Report for PlatformDescription {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (hosts, cores) = (counted(self.host_count, "host"), counted(self.core_count as usize, "core"));
        let (links, peak) = (counted(self.link_count as usize, "link"), FlopPerSec(self.peak_flop_per_s));
        writeln!(out, "{}{}: {hosts}, {cores}, {links}, {peak} in all", self.platform, self.calibration)?;
        self.description.iter().try_for_each(|description| writeln!(out, "  {description}"))?;

        writeln!(out, "\nHosts")?;
        let mut grid = Grid::new(["names", "count", "cores", "each core"]);
        for run in self.hosts.iter().take(MOST_ROWS) {
            let names = if run.count == 1 { run.first.clone() } else { format!("{} to {}", run.first, run.last) };
            grid.push([
                names,
                run.count.to_string(),
                run.cores.to_string(),
                FlopPerSec(run.core_flop_per_s).to_string(),
            ]);
        }
        grid.write_text(out)?;
        write_rest(self.hosts.len(), out)?;

        writeln!(out, "\nLinks")?;
        write_links(&self.links[..self.links.len().min(MOST_ROWS)], out)?;
        write_rest(self.links.len(), out)?;

        if let Some(route) = &self.route {
            write!(out, "\nRoute from {} to {}: ", route.from, route.to)?;
            if let Some(bandwidth) = route.bandwidth {
                let (links, latency) = (counted(route.links.len(), "link"), Seconds(route.latency_s));
                writeln!(out, "{links}, {latency} of link latency, {} at the narrowest", BytesPerSec(bandwidth))?;
                write_links(&route.links, out)?;
            } else {
                writeln!(out, "no link; network.inside applies")?;
            }
        }

        writeln!(out, "\nSettings in force; change one with --set KEY=VALUE")?;
        let mut grid = Grid::new(["key", "value", "origin"]);
        for setting in &self.settings {
            // A table by size takes one row for each step.
            for (row, value) in setting.value.split("; ").enumerate() {
                grid.push(if row == 0 { [&setting.key, value, &setting.origin] } else { ["", value, ""] });
            }
        }
        grid.write_text(out)
    }

    fn rows(&self) -> Option<Grid> {
        let mut grid = Grid::new(["key", "value", "origin"]);
        self.settings.iter().for_each(|setting| grid.push([&setting.key, &setting.value, &setting.origin]));
        Some(grid)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

fn write_links(links: &[LinkRun], out: &mut dyn Write) -> io::Result<()> {
    let mut grid = Grid::new(["name", "bandwidth", "latency", "sharing"]);
    for run in links {
        let name = if run.count == 1 { run.name.clone() } else { format!("{} and {} alike", run.name, run.count - 1) };
        grid.push([
            name,
            BytesPerSec(run.bandwidth).to_string(),
            Seconds(run.latency_s).to_string(),
            run.sharing.into(),
        ]);
    }
    grid.write_text(out)
}

fn write_rest(rows: usize, out: &mut dyn Write) -> io::Result<()> {
    if rows > MOST_ROWS { writeln!(out, "  and {} more, which --json lists", rows - MOST_ROWS) } else { Ok(()) }
}
