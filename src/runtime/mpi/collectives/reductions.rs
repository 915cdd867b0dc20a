//! Reductions whose result goes to every rank: allreduce, scan and reduce-scatter.

use std::ops::Range;

use super::rooted;
use super::script::{Line, Script};
use crate::workload::mpi::{Completion, Sizes};

/// Above so many elements in all, SimGrid scatters pairwise.
const SIMGRID_LONG_VECTOR: u64 = 524_288;

/// The ranks, a power of two of them, that remain when the first few have paired up.
struct Core {
    size: u32,
    /// This rank's number among them.
    me: u32,
    pairs: u32,
}

impl Core {
    /// Runs `exchanges` among the core. Of each pair, the even rank hands its vector over, and gets the result last.
    fn fold(script: &mut Script, bytes: u64, exchanges: impl FnOnce(&mut Script, &Core)) {
        let (rank, size) = (script.me, 1 << script.size.ilog2());
        let pairs = script.size - size;
        if rank >= 2 * pairs {
            exchanges(script, &Self { size, me: rank - pairs, pairs });
        } else if rank.is_multiple_of(2) {
            script.send(rank + 1, bytes);
            script.receive(rank + 1, bytes);
        } else {
            script.receive(rank - 1, bytes);
            exchanges(script, &Self { size, me: rank / 2, pairs });
            script.send(rank - 1, bytes);
        }
    }

    /// Each distance, with the rank that is so far away.
    fn partners(&self) -> impl Iterator<Item = (u32, u32)> {
        let rank_of = |member: u32| if member < self.pairs { 2 * member + 1 } else { member + self.pairs };
        (0..self.size.ilog2()).map(move |bit| (1 << bit, rank_of(self.me ^ (1 << bit))))
    }
}

pub(super) fn doubling_allreduce(script: &mut Script, bytes: u64) {
    Core::fold(script, bytes, |script, core| core.partners().for_each(|(_, partner)| script.swap(partner, bytes)));
}

pub(super) fn rabenseifner(script: &mut Script, bytes: u64, element: u64) {
    Core::fold(script, bytes, |script, core| {
        // The last piece also takes the elements that are left over.
        let piece = bytes.checked_div(element).unwrap_or(0) / u64::from(core.size) * element;
        let offset = |at: u32| if at == core.size { bytes } else { piece * u64::from(at) };
        let (mut held, mut steps) = (0..core.size, Vec::new());
        for (distance, partner) in core.partners() {
            let middle = held.start.midpoint(held.end);
            let (lower, upper) = (held.start..middle, middle..held.end);
            let (kept, given) = if core.me & distance == 0 { (lower, upper) } else { (upper, lower) };
            let [kept_bytes, given_bytes] = [&kept, &given].map(|pieces| offset(pieces.end) - offset(pieces.start));
            script.exchange((partner, given_bytes), (partner, kept_bytes));
            steps.push((partner, kept_bytes, given_bytes));
            held = kept;
        }
        steps.into_iter().rev().for_each(|(partner, kept, given)| script.exchange((partner, kept), (partner, given)));
    });
}

pub(super) fn linear_scan(script: &mut Script, bytes: u64) {
    script.lines.extend((0..script.me).map(|lower| Line::Receive(lower, bytes, Completion::Later)));
    script.lines.extend((script.me + 1..script.size).map(|higher| Line::Send(higher, bytes, Completion::Later)));
}

pub(super) fn doubling_scan(script: &mut Script, bytes: u64) {
    let (me, size) = (script.me, script.size);
    script
        .distances()
        .map(|distance| me ^ distance)
        .filter(|&peer| peer < size)
        .for_each(|peer| script.swap(peer, bytes));
}

pub(super) fn pairwise_reduce_scatter(script: &mut Script, blocks: &Sizes) {
    if let Some(round) = script.round_of(script.size - 1) {
        let to = script.ahead(round);
        script.exchange((to, blocks.of(to)), (script.behind(round), blocks.of(script.me)));
    }
}

fn sum(blocks: &Sizes, ranks: Range<u32>) -> u64 {
    ranks.fold(0, |sum, rank| sum.saturating_add(blocks.of(rank)))
}

pub(super) fn simgrid_reduce_scatter(script: &mut Script, blocks: &Sizes, element: u64) {
    let total = sum(blocks, 0..script.size);
    if (1..script.size).all(|rank| blocks.of(rank) == blocks.of(0)) {
        rooted::to_root(script, 0, &Sizes::Same(total), &Sizes::Same(total));
        rooted::from_root(script, 0, blocks, blocks);
    } else if total > SIMGRID_LONG_VECTOR * element {
        pairwise_reduce_scatter(script, blocks);
    } else {
        doubling_reduce_scatter(script, blocks, total);
    }
}

/// Partners swap everything but the blocks of their own subtree.
fn doubling_reduce_scatter(script: &mut Script, blocks: &Sizes, total: u64) {
    let (me, size) = (script.me, script.size);
    for distance in script.distances() {
        let subtree = |rank: u32| rank / distance * distance;
        let outside = |rank: u32| total - sum(blocks, subtree(rank)..size.min(subtree(rank) + distance));
        let partner = me ^ distance;
        if partner < size {
            script.exchange((partner, outside(me)), (partner, outside(partner)));
        }
        // If the partner's subtree is cut short, the ranks that had a partner pass its data on to those that had none.
        let served = size.saturating_sub(subtree(partner));
        if partner < me || served >= distance {
            continue;
        }
        for step in script.distances().rev().filter(|&step| step < distance) {
            let (other, first) = (me ^ step, me / (2 * step) * (2 * step));
            match (me - first < served, other - first < served) {
                (true, false) => script.send(other, outside(partner)),
                (false, true) => script.receive(other, outside(partner)),
                _ => {}
            }
        }
    }
}
