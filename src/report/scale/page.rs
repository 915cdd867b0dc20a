//! The page of a scaling study.

use super::{LOSSES, ranks};
use crate::models::scaling::Mode;
use crate::report::page::{Illustrated, Page};
use crate::report::percent;
use crate::report::plot::{Axis, Ink, Plot};
use crate::study::scale::{Point, Scaling};

impl Scaling {
    fn time_plot(&self) -> Plot {
        let axis = Axis::new("time", "s");
        let axis = if self.scaling == Mode::Weak { axis.including_zero() } else { axis.logarithmic() };
        let ideal = self.curve(|point| Some(point.makespan_s * point.efficiency));
        let mut plot = self.plot(axis, self.curve(|point| Some(point.makespan_s)), ideal, None);
        let interval = |point: &Point| Some((f64::from(point.ranks), point.makespan_interval_s?));
        plot.band(Ink::nth(0), &self.points.iter().filter_map(interval).collect::<Vec<_>>());
        plot
    }

    fn loss_plot(&self) -> Plot {
        let counts = Axis::categories(self.points.iter().map(|point| ranks(point.ranks)));
        let mut plot = Plot::new(Axis::new("share of the core time, %", "").including_zero(), counts);
        let kept = plot.series("efficiency");
        let visible = self.visible_losses();
        visible.iter().for_each(|&at| plot.name_ink(LOSSES[at].name, Ink::nth(LOSSES[at].colour)));
        for (row, point) in (0..).map(f64::from).zip(&self.points) {
            let losses =
                visible.iter().map(|&at| (Ink::nth(LOSSES[at].colour), LOSSES[at].name, point.lost.parts()[at]));
            let mut start = 0.0;
            for (end, (ink, name, share)) in
                self.stack(point).into_iter().zip([(kept, "efficiency", point.efficiency)].into_iter().chain(losses))
            {
                plot.bar(
                    ink,
                    [100.0 * start, row - 0.35],
                    [100.0 * end, row + 0.35],
                    format!("{name}: {}", percent(share)),
                );
                start = end;
            }
        }
        plot
    }
}

impl Illustrated for Scaling {
    fn page(&self) -> Page {
        let mut page = Page::new(self.title());
        self.answer().into_iter().for_each(|sentence| page.say(sentence));
        let base = ranks(self.points[0].ranks);
        page.figure("Speed-up", &self.speedup_plot(), &format!("Over {base}. Only the dots were simulated."));
        let caption = format!("Each loss is what that cost adds beyond its share on {base}.");
        page.figure("Efficiency, and where it is lost", &self.loss_plot(), &caption);
        let has_noise = self.points.iter().any(|point| point.makespan_interval_s.is_some());
        let caption = if has_noise { "Medians; the band holds 90% of the runs." } else { "Without noise." };
        page.figure("Time", &self.time_plot(), caption);
        let energy = self.curve(|point| point.energy_j);
        let (heading, axis, spent, caption) = if energy.is_empty() {
            (
                "Core-hours",
                Axis::new("core-hours", ""),
                self.curve(|point| Some(point.core_hours)),
                "Ranks times hours.",
            )
        } else {
            ("Energy", Axis::new("energy", "J"), energy, "Of the hosts used, their idle cores included.")
        };
        page.figure(heading, &self.plot(axis.including_zero(), spent, Vec::new(), None), caption);
        page.table("By rank count", self.table());
        if !self.visible_losses().is_empty() {
            page.table("Efficiency lost to", self.loss_table());
        }
        page
    }
}
