//! Fixed dates, earliest first, with ties in order of insertion. Push and pop cost O(log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Each timer is one integer: the date's bits, which sort as non-negative dates do, a counter, and the payload.
#[derive(Default)]
pub(super) struct Timers {
    heap: BinaryHeap<Reverse<u128>>,
    pushed: u32,
}

impl Timers {
    #[inline]
    pub(super) fn push(&mut self, date: f64, payload: u32) {
        self.pushed = self.pushed.wrapping_add(1);
        self.heap.push(Reverse(u128::from(date.to_bits()) << 64 | u128::from(self.pushed) << 32 | u128::from(payload)));
    }

    /// Infinite if there is none.
    #[inline]
    pub(super) fn next_date(&self) -> f64 {
        self.heap.peek().map_or(f64::INFINITY, |timer| f64::from_bits((timer.0 >> 64) as u64))
    }

    #[inline]
    pub(super) fn pop_until(&mut self, horizon: f64) -> Option<u32> {
        if self.next_date() > horizon {
            return None;
        }
        self.heap.pop().map(|timer| timer.0 as u32)
    }
}
