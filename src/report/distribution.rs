//! The makespans of several runs, in words and bars.

use std::io::{self, Write};

use super::grid::Grid;
use super::percent;
use crate::stats::sample::Sample;
use crate::study::replays::Distribution;
use crate::units::{Seconds, significant};

const MOST_BINS: usize = 10;
const BAR_WIDTH: usize = 30;

pub(super) fn write(distribution: &Distribution, out: &mut dyn Write) -> io::Result<()> {
    let (runs, sample) = (distribution.runs, Sample::new(distribution.run_makespan_s.clone()));
    let Some([low, high]) = distribution.makespan_interval_s.map(|ends| ends.map(Seconds)) else {
        let (least, most) = (Seconds(sample.min()), Seconds(sample.max()));
        return writeln!(
            out,
            "  the median of {runs} replays, from {least} to {most}; --runs N adds noise and an interval"
        );
    };
    match distribution.compute_uncertainty.map(percent) {
        None => writeln!(out, "  the median of {runs} runs with noise; 90% took from {low} to {high}")?,
        Some(share) if distribution.has_noise => writeln!(
            out,
            "  the median of {runs} runs with noise; from {low} to {high}, with recorded compute time off by up to {share}"
        )?,
        Some(share) => return writeln!(out, "  from {low} to {high}, as recorded compute time may be off by {share}"),
    }
    let bins = runs.isqrt().min(MOST_BINS);
    let width = (sample.max() - sample.min()) / bins as f64;
    if bins < 2 || width == 0.0 {
        return Ok(());
    }
    let mut counts = vec![0; bins];
    sample.values().iter().for_each(|time| counts[(((time - sample.min()) / width) as usize).min(bins - 1)] += 1);
    let fullest = counts.iter().copied().max().unwrap_or(1);
    // As many digits as tell the bins apart.
    let digits = ((sample.max() / width).log10() as usize + 2).clamp(3, 12);
    let mut grid = Grid::new(["from (s)", "runs", ""]);
    for (bin, count) in counts.into_iter().enumerate() {
        let from = significant(sample.min() + width * bin as f64, digits);
        grid.push([from, count.to_string(), "█".repeat((BAR_WIDTH * count).div_ceil(fullest))]);
    }
    writeln!(out, "\nRun times")?;
    grid.write_text(out)
}
