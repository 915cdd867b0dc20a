//! LogGOPSim's one queue, without its redating.
//!
//! There, an entry that finds a clock busy goes back into the queue, once for each entry that gets there first. As
//! clocks only advance, that comes to this: the next entry is the one whose date, raised to the clocks that it needs,
//! is least, and among equals the oldest. Entries of one rank that need the same clocks, and whose dates rise, keep
//! their order, so they wait in a *lane* and only its head competes. A tournament tree picks among the ranks.
//! An entry costs O(log ranks + lanes of its rank), however many wait.

use smallvec::SmallVec;

use super::{Clocks, Entry, Needs};
use crate::slab::{NONE, Slab};
use crate::workload::mpi::{MOST_RANKS, Rank};

/// From the highest bits down: a date, a seniority and a rank. Floats that are not negative order as their bits do.
type Key = u128;

const IDLE: Key = Key::MAX;
const RANK_BITS: u32 = MOST_RANKS.ilog2();

struct Queued {
    entry: Entry,
    date: f64,
    /// Its seniority and its rank: the lower half of a key.
    order: u64,
    next: u32,
}

#[derive(Clone, Copy)]
struct Lane {
    /// Of the first entry.
    date: f64,
    order: u64,
    first: u32,
    last: u32,
    needs: Needs,
}

#[derive(Default)]
struct Lanes {
    /// None is empty.
    lanes: SmallVec<[Lane; 3]>,
    /// The one that has the rank's key.
    leader: usize,
}

pub(super) struct Agenda {
    entries: Slab<Queued>,
    ranks: Vec<Lanes>,
    /// Node n holds the lesser of 2n and 2n + 1. The second half are the ranks' keys.
    tree: Vec<Key>,
    created: u64,
}

impl Lane {
    #[inline(always)]
    fn key(&self, rank: Rank, clocks: &Clocks) -> Key {
        let date = self.date.to_bits().max(clocks.free_for(rank, self.needs).to_bits());
        Key::from(date) << 64 | Key::from(self.order)
    }
}

impl Agenda {
    pub(super) fn new(ranks: usize) -> Self {
        let lanes = std::iter::repeat_with(Lanes::default).take(ranks).collect();
        Self { entries: Slab::default(), ranks: lanes, tree: vec![IDLE; 2 * ranks], created: 0 }
    }

    /// The entry does not compete until its rank is refreshed. Returns whether it heads its lane.
    #[inline(always)]
    pub(super) fn push(&mut self, rank: Rank, needs: Needs, date: f64, entry: Entry) -> bool {
        self.created += 1;
        let order = self.created << RANK_BITS | u64::from(rank);
        let id = self.entries.insert(Queued { entry, date, order, next: NONE });
        let lanes = &mut self.ranks[rank as usize].lanes;
        match lanes.iter_mut().find(|lane| lane.needs == needs && self.entries[lane.last].date <= date) {
            Some(lane) => {
                self.entries[std::mem::replace(&mut lane.last, id)].next = id;
                false
            }
            None => {
                lanes.push(Lane { date, order, first: id, last: id, needs });
                true
            }
        }
    }

    /// As `push` and `refresh`, for a rank whose clocks have not moved.
    #[inline(always)]
    pub(super) fn insert(&mut self, rank: Rank, needs: Needs, date: f64, entry: Entry, clocks: &Clocks) {
        if !self.push(rank, needs, date, entry) {
            return;
        }
        let (mut node, state) = (self.ranks.len() + rank as usize, &mut self.ranks[rank as usize]);
        let newest = state.lanes.len() - 1;
        let key = state.lanes[newest].key(rank, clocks);
        if key < self.tree[node] {
            state.leader = newest;
        }
        while node > 0 && key < self.tree[node] {
            self.tree[node] = key;
            node /= 2;
        }
    }

    /// To be called after a rank's clocks or entries have changed, and before the next `pop`.
    #[inline(always)]
    pub(super) fn refresh(&mut self, rank: Rank, clocks: &Clocks) {
        let (mut node, state, mut least) = (self.ranks.len() + rank as usize, &mut self.ranks[rank as usize], IDLE);
        for (at, lane) in state.lanes.iter().enumerate() {
            let key = lane.key(rank, clocks);
            (least, state.leader) = std::hint::select_unpredictable(key < least, (key, at), (least, state.leader));
        }
        while node > 1 {
            self.tree[node] = least;
            let other = self.tree[node ^ 1];
            (least, node) = (std::hint::select_unpredictable(other < least, other, least), node / 2);
        }
        self.tree[1] = least;
    }

    /// The next entry, after its rank, what it needs and the date at which it has that.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(Rank, Needs, f64, Entry)> {
        let key = Some(self.tree[1]).filter(|&key| key != IDLE)?;
        let rank = key as Rank % MOST_RANKS;
        let state = &mut self.ranks[rank as usize];
        let lane = &mut state.lanes[state.leader];
        let (needs, Queued { entry, next, .. }) = (lane.needs, &self.entries[lane.first]);
        let (entry, next) = (*entry, *next);
        self.entries.release(lane.first);
        if next == NONE {
            state.lanes.swap_remove(state.leader);
        } else {
            (lane.first, lane.date, lane.order) = (next, self.entries[next].date, self.entries[next].order);
        }
        Some((rank, needs, f64::from_bits((key >> 64) as u64), entry))
    }
}
