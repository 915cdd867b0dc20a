//! Activities come and go for a while before the rates are solved again.
//!
//! The new rates then count from the mean date of those changes, so that what early changes lost and late ones gained
//! cancels. What is left is of second order in the window's length, which is a share of the activities' durations.

use crate::engine::solver::{Solver, lesser};

/// A window may be this much longer than the last, so that a short activity is remembered while it runs.
const GROWTH: f64 = 1.25;

pub(super) struct Batch {
    /// Of an activity's duration, for which its rate may be out of date.
    stale_share: f64,
    tolerance: f64,
    window: f64,
    opened_at: f64,
    /// How many changes wait, and the sum of their dates, counted from `opened_at`.
    changes: f64,
    lateness: f64,
}

impl Batch {
    pub(super) fn new(tolerance: f64) -> Self {
        let stale_share = tolerance.sqrt();
        Self { tolerance, stale_share, window: f64::INFINITY, opened_at: 0.0, changes: 0.0, lateness: 0.0 }
    }

    /// The earlier of `fixed` and the next end of an activity. Rates are solved first if they cannot last until then.
    #[inline]
    pub(super) fn next_date(&mut self, solver: &mut Solver, fixed: f64, now: f64) -> f64 {
        let (fresh, next) = (f64::from(solver.take_changes()), lesser(fixed, solver.next_finish()));
        if !solver.needs_repair() {
            (self.changes, self.lateness) = (0.0, 0.0);
            return next;
        }
        if self.changes == 0.0 {
            self.opened_at = now;
        }
        self.changes += fresh;
        self.lateness += fresh * (now - self.opened_at);
        let mean_date = self.opened_at + self.lateness / self.changes.max(1.0);
        if let Some(foremost) = solver.foremost() {
            let shortest = lesser(foremost.duration, solver.take_shortest_duration());
            self.window = lesser(self.window, self.stale_share * shortest);
            // An activity that ends at its old rate cannot be put right afterwards.
            let is_on_time = foremost.staleness * (next - mean_date) <= self.tolerance * foremost.duration;
            if is_on_time && next - self.opened_at < self.window {
                return next;
            }
        }
        solver.set_clock(mean_date);
        solver.repair();
        solver.set_clock(now);
        (self.changes, self.lateness, self.window) = (0.0, 0.0, self.window * GROWTH);
        lesser(fixed, solver.next_finish())
    }
}
