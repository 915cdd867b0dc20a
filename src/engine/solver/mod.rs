//! Exact, incremental weighted max-min sharing.
//!
//! An activity runs at `weight * level`, and so puts `demand * level` on a resource, where
//! `demand = coefficient * weight`. It belongs to the *group* of its bottleneck resource, and has that resource's level.
//! After [`Solver::repair`], every resource with a group is full and no activity on it has a higher level, and no
//! other resource is over capacity. That is max-min fairness; `engine::tests` holds the slow twin.
//!
//! This file keeps the state and lets activities come and go. `repair` restores the invariant, `groups` follows
//! progress, and `columns` records what each group puts on the resources that are not its bottleneck.

mod columns;
mod groups;
mod repair;

use std::ops::Range;

use super::heap::Heap;
use super::{Activity, Bound, Token};
use crate::slab::{NONE, Slab, index};
use columns::{Cells, Column};
use groups::Groups;

/// Levels and loads this close, relatively, are equal: a tie must never move an activity.
const TIE: f64 = 1e-12;

/// The part of a resource that every change reads, in one cache line.
#[repr(align(64))]
struct Resource {
    capacity: f64,
    /// Infinite without a group.
    level: f64,
    /// Sum of the demands of its group.
    own: f64,
    /// Sum of `demand * level` over all other activities; only an upper bound while it has slack cells.
    foreign: f64,
    /// Sum of all demands.
    total: f64,
    /// At least the highest level among those other activities.
    top: f64,
    /// Its key in the repair queue; infinite when it is not there.
    queued_at: f64,
    group: u32,
    slack_cells: u32,
}

impl Resource {
    fn new(capacity: f64) -> Self {
        let (level, queued_at) = (f64::INFINITY, f64::INFINITY);
        Self { capacity, level, own: 0.0, foreign: 0.0, total: 0.0, top: 0.0, queued_at, group: NONE, slack_cells: 0 }
    }

    #[inline]
    fn is_overfull(&self) -> bool {
        self.foreign > self.capacity * (1.0 + TIE)
    }
}

/// One activity on one resource.
#[derive(Clone, Copy)]
struct Use {
    demand: f64,
    resource: u32,
    /// Its place in the resource's column or, in a large group, its cell.
    slot: u32,
}

struct Job {
    /// Work divided by weight: how far its group's clock must advance.
    distance: f64,
    /// Its uses lie side by side. Once it has arrived, the first is that of its bottleneck.
    first_use: u32,
    use_count: u32,
    /// The private resource that stands for its cap, if that can bind.
    cap: u32,
    token: Token,
}

impl Job {
    #[inline]
    fn uses(&self) -> Range<usize> {
        self.first_use as usize..(self.first_use + self.use_count) as usize
    }

    /// All but the bottleneck's.
    #[inline]
    fn foreign_uses(&self) -> Range<usize> {
        self.first_use as usize + 1..self.uses().end
    }
}

#[derive(Default)]
pub(super) struct Solver {
    now: f64,
    resources: Vec<Resource>,
    columns: Vec<Column>,
    spare_caps: Vec<u32>,
    jobs: Slab<Job>,
    uses: Vec<Use>,
    job_of_use: Vec<u32>,
    /// Starts of free runs in `uses`, by length.
    spare_uses: Vec<Vec<u32>>,
    groups: Groups,
    cells: Cells,
    queue: Queue,
    /// Scratch for `repair`: levels with their demands, and jobs to move.
    rivals: Vec<(f64, f64)>,
    stolen: Vec<u32>,
}

/// The resources whose invariant may be broken, keyed by a lower bound on both their old and their new level.
#[derive(Default)]
struct Queue {
    heap: Heap,
    positions: Vec<u32>,
}

impl Queue {
    /// To be called whenever a resource's sums have changed.
    #[inline]
    fn touch(&mut self, id: u32, resource: &mut Resource) {
        if resource.group != NONE {
            let fair = resource.capacity / resource.total;
            let key = lesser(greater((resource.capacity - resource.foreign) / resource.own, fair), resource.level);
            self.lower(id, resource, key);
        } else if resource.is_overfull() {
            self.lower(id, resource, resource.capacity / resource.total);
        }
    }

    #[inline]
    fn lower(&mut self, id: u32, resource: &mut Resource, key: f64) {
        if key < resource.queued_at {
            resource.queued_at = key;
            self.heap.lower(id, key, &mut self.positions);
        }
    }
}

// One instruction each, where `f64::min` and `f64::max` take several to treat NaN with care.
#[inline]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Solver {
    pub(super) fn add_resource(&mut self, capacity: f64, bound: Bound) -> u32 {
        self.resources.push(Resource::new(capacity));
        self.columns.push(Column::new(bound));
        self.queue.positions.push(NONE);
        index(self.resources.len() - 1)
    }

    /// Stores an activity that does not use anything yet.
    pub(super) fn prepare(&mut self, activity: &Activity, token: Token) -> u32 {
        let can_bind = |cap: f64| {
            activity.loads.iter().all(|load| cap * load.coefficient < self.resources[load.resource.0 as usize].capacity)
        };
        let cap = if can_bind(activity.cap) { self.private_resource(activity.cap) } else { NONE };
        let use_count = activity.loads.len() + usize::from(cap != NONE);
        let first_use = self.allocate_uses(use_count);
        let distance = activity.work / activity.weight;
        let id = self.jobs.insert(Job { distance, first_use, use_count: index(use_count), cap, token });
        let range = self.jobs[id].uses();
        self.job_of_use[range.clone()].fill(id);
        let uses = &mut self.uses[range];
        uses[use_count - 1] = Use { demand: activity.weight, resource: cap, slot: NONE };
        for (slot, load) in uses.iter_mut().zip(activity.loads) {
            *slot = Use { demand: load.coefficient * activity.weight, resource: load.resource.0, slot: NONE };
        }
        id
    }

    fn private_resource(&mut self, capacity: f64) -> u32 {
        let id = self.spare_caps.pop().unwrap_or_else(|| self.add_resource(capacity, Bound::Sum));
        self.resources[id as usize].capacity = capacity;
        id
    }

    fn allocate_uses(&mut self, count: usize) -> u32 {
        if self.spare_uses.len() <= count {
            self.spare_uses.resize_with(count + 1, Vec::new);
        }
        self.spare_uses[count].pop().unwrap_or_else(|| {
            let end = self.uses.len() + count;
            self.uses.resize(end, Use { demand: 0.0, resource: NONE, slot: NONE });
            self.job_of_use.resize(end, NONE);
            index(end) - index(count)
        })
    }

    /// Puts a prepared activity in the group of its likeliest bottleneck. A wrong guess only costs a move.
    pub(super) fn arrive(&mut self, job: u32) {
        let uses = self.jobs[job].uses();
        let (mut likeliest, mut lowest) = (0, f64::INFINITY);
        for (at, used) in self.uses[uses.clone()].iter().enumerate() {
            let resource = &mut self.resources[used.resource as usize];
            resource.total += used.demand;
            let leftover = (resource.capacity - resource.foreign) / (resource.own + used.demand);
            let level = greater(leftover, resource.capacity / resource.total);
            likeliest = std::hint::select_unpredictable(level < lowest, at, likeliest);
            lowest = lesser(level, lowest);
        }
        self.uses.swap(uses.start, uses.start + likeliest);
        let Use { resource: bottleneck, demand, .. } = self.uses[uses.start];
        let resource = &self.resources[bottleneck as usize];
        // A new group that takes exactly what is left, and outranks the others there, needs no repair.
        let mut is_settled = false;
        if resource.group == NONE {
            is_settled = resource.top <= lowest
                && resource.slack_cells == 0
                && lowest == (resource.capacity - resource.foreign) / demand
                && self.columns[bottleneck as usize].bound == Bound::Sum;
            self.open_group(bottleneck, lowest);
        }
        let group = self.resources[bottleneck as usize].group;
        self.enlist(job, group, self.jobs[job].distance);
        self.charge(uses.start + 1..uses.end, group);
        self.promote_if_large(group);
        if !is_settled {
            self.queue.touch(bottleneck, &mut self.resources[bottleneck as usize]);
        }
    }

    /// Moves the clock to `now` and ends every activity due by `horizon`.
    #[inline]
    pub(super) fn finish(&mut self, now: f64, horizon: f64, ended: &mut Vec<Token>) {
        self.now = now;
        while let Some(job) = self.groups.next_due(now, horizon) {
            ended.push(self.jobs[job].token);
            self.depart(job);
        }
    }

    fn depart(&mut self, job: u32) {
        let uses = self.jobs[job].uses();
        let Use { resource: bottleneck, demand, .. } = self.uses[uses.start];
        let group = self.resources[bottleneck as usize].group;
        for at in uses.start + 1..uses.end {
            let Use { resource, demand, .. } = self.uses[at];
            self.resources[resource as usize].total -= demand;
            self.detach(at, group);
            self.queue.touch(resource, &mut self.resources[resource as usize]);
        }
        self.resources[bottleneck as usize].total -= demand;
        self.dismiss(job, group, demand);
        self.queue.touch(bottleneck, &mut self.resources[bottleneck as usize]);
        let Job { first_use, cap, .. } = self.jobs[job];
        if cap != NONE {
            self.spare_caps.push(cap);
        }
        self.spare_uses[uses.len()].push(first_use);
        self.jobs.release(job);
    }

    /// Infinite if nothing runs. Valid after a repair.
    #[inline]
    pub(super) fn next_finish(&mut self) -> f64 {
        self.groups.next_finish(self.now)
    }

    /// The level of every running activity.
    #[cfg(test)]
    pub(super) fn levels(&self) -> impl Iterator<Item = (Token, f64)> {
        self.resources.iter().filter(|resource| resource.group != NONE).flat_map(|resource| {
            self.groups.all[resource.group].members.items().iter().map(|job| (self.jobs[job.id].token, resource.level))
        })
    }
}
