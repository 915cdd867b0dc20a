//! What each group puts on the resources that are not its bottleneck.
//!
//! A resource's *column* lists those foreign loads. A small group has one entry for each job. A large group merges its
//! jobs into one *cell* for each resource, and lists the cells in its *row*. A cell on a resource with room to spare is
//! *slack*: it is charged a published level a little above the true one, and so need not be visited while the level
//! stays in that band. The overcharge only ever hides resources that cannot be full, so the answer stays exact.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Resource, Solver, Use, greater};
use crate::engine::Bound;
use crate::slab::{NONE, Slab, index};

/// A group with more members gets a row, and keeps it until it empties.
const SMALL_GROUP: usize = 8;
/// A published level is this factor above the true one when set, and at most its square above later.
const BAND: f64 = 1.15;
/// Below this load a cell turns slack. Times the square of `BAND` it is under 1, so the cell does not turn back at once.
const SLACK_LOAD: f64 = 0.72;
/// Marks an entry's `item` as a cell; any other is a use.
const IS_CELL: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) demand: f64,
    /// The resource whose level these activities have.
    pub(super) bottleneck: u32,
    item: u32,
}

pub(super) struct Column {
    pub(super) entries: Vec<Entry>,
    pub(super) bound: Bound,
    /// The cell last looked up here, which spares most searches.
    recent_cell: u32,
}

impl Column {
    pub(super) fn new(bound: Bound) -> Self {
        Self { entries: Vec::new(), bound, recent_cell: NONE }
    }
}

#[derive(Default)]
pub(super) struct Row {
    published: f64,
    /// The tight cells, then the slack ones.
    cells: [Vec<u32>; 2],
}

struct Cell {
    demand: f64,
    resource: u32,
    group: u32,
    column_position: u32,
    row_position: u32,
    first_use: u32,
    is_slack: bool,
}

#[derive(Default)]
pub(super) struct Cells {
    all: Slab<Cell>,
    by_group_and_resource: FxHashMap<(u32, u32), u32>,
    /// For each use in a cell, the previous and the next one there.
    neighbours: Vec<[u32; 2]>,
}

impl Cells {
    /// The uses that an entry stands for.
    pub(super) fn uses_in(&self, entry: Entry) -> impl Iterator<Item = u32> {
        let is_cell = entry.item & IS_CELL != 0;
        let first = if is_cell { self.all[entry.item & !IS_CELL].first_use } else { entry.item };
        let next = move |&at: &u32| is_cell.then(|| self.neighbours[at as usize][1]).filter(|&next| next != NONE);
        std::iter::successors(Some(first), next)
    }

    fn list(&mut self, id: u32, row: &mut Row, is_slack: bool) {
        let list = &mut row.cells[usize::from(is_slack)];
        (self.all[id].row_position, self.all[id].is_slack) = (index(list.len()), is_slack);
        list.push(id);
    }

    fn unlist(&mut self, id: u32, row: &mut Row) {
        let Cell { row_position, is_slack, .. } = self.all[id];
        let list = &mut row.cells[usize::from(is_slack)];
        list.swap_remove(row_position as usize);
        if let Some(&moved) = list.get(row_position as usize) {
            self.all[moved].row_position = row_position;
        }
    }
}

impl Resource {
    #[inline]
    fn has_room(&self) -> bool {
        self.group == NONE && self.foreign < self.capacity * SLACK_LOAD
    }
}

impl Solver {
    /// Enters these uses of a member of `group` in their resources' columns, and queues those that need it.
    #[inline]
    pub(super) fn charge(&mut self, uses: Range<usize>, group: u32) {
        for at in uses {
            self.attach(at, group);
            let resource = self.uses[at].resource;
            self.queue.touch(resource, &mut self.resources[resource as usize]);
        }
    }

    #[inline(always)]
    pub(super) fn attach(&mut self, at: usize, group: u32) {
        let owner = &self.groups.all[group];
        if owner.is_large {
            return self.attach_to_cell(at, group);
        }
        let used = &mut self.uses[at];
        let entries = &mut self.columns[used.resource as usize].entries;
        used.slot = entries.len() as u32;
        entries.push(Entry { demand: used.demand, bottleneck: owner.resource, item: at as u32 });
        let resource = &mut self.resources[used.resource as usize];
        resource.foreign += used.demand * owner.level;
        resource.top = greater(resource.top, owner.level);
    }

    #[inline(always)]
    pub(super) fn detach(&mut self, at: usize, group: u32) {
        let owner = &self.groups.all[group];
        if owner.is_large {
            return self.detach_from_cell(at);
        }
        let Use { demand, resource, slot } = self.uses[at];
        self.resources[resource as usize].foreign -= demand * owner.level;
        self.remove_entry(resource, slot);
    }

    #[inline(always)]
    fn remove_entry(&mut self, resource: u32, position: u32) {
        let entries = &mut self.columns[resource as usize].entries;
        let last = entries[entries.len() - 1];
        entries.swap_remove(position as usize);
        if last.item & IS_CELL == 0 {
            self.uses[last.item as usize].slot = position;
        } else {
            self.cells.all[last.item & !IS_CELL].column_position = position;
        }
        if entries.is_empty() {
            // Sums start afresh, so that rounding errors do not outlive their causes.
            let resource = &mut self.resources[resource as usize];
            (resource.foreign, resource.top) = (0.0, 0.0);
        }
    }

    fn attach_to_cell(&mut self, at: usize, group: u32) {
        let Use { demand, resource, .. } = self.uses[at];
        let id = self.cell_for(group, resource);
        self.uses[at].slot = id;
        let cells = &mut self.cells;
        if cells.neighbours.len() <= at {
            cells.neighbours.resize(self.uses.len(), [NONE; 2]);
        }
        let cell = &mut cells.all[id];
        let next = std::mem::replace(&mut cell.first_use, at as u32);
        cells.neighbours[at] = [NONE, next];
        if next != NONE {
            cells.neighbours[next as usize][0] = at as u32;
        }
        self.change_demand(id, demand);
    }

    fn detach_from_cell(&mut self, at: usize) {
        let Use { demand, resource, slot: id } = self.uses[at];
        self.change_demand(id, -demand);
        let cells = &mut self.cells;
        let [previous, next] = cells.neighbours[at];
        if next != NONE {
            cells.neighbours[next as usize][0] = previous;
        }
        if previous != NONE {
            cells.neighbours[previous as usize][1] = next;
            return;
        }
        cells.all[id].first_use = next;
        if next == NONE {
            let Cell { group, column_position, is_slack, .. } = cells.all[id];
            cells.unlist(id, &mut self.groups.all[group].row);
            cells.by_group_and_resource.remove(&(group, resource));
            cells.all.release(id);
            self.columns[resource as usize].recent_cell = NONE;
            self.resources[resource as usize].slack_cells -= u32::from(is_slack);
            self.remove_entry(resource, column_position);
        }
    }

    #[inline]
    fn change_demand(&mut self, id: u32, change: f64) {
        let cell = &mut self.cells.all[id];
        cell.demand += change;
        self.columns[cell.resource as usize].entries[cell.column_position as usize].demand = cell.demand;
        let group = &self.groups.all[cell.group];
        let resource = &mut self.resources[cell.resource as usize];
        resource.foreign += change * if cell.is_slack { group.row.published } else { group.level };
        resource.top = greater(resource.top, group.level);
    }

    #[inline]
    fn cell_for(&mut self, group: u32, resource: u32) -> u32 {
        let column = &mut self.columns[resource as usize];
        if column.recent_cell != NONE && self.cells.all[column.recent_cell].group == group {
            return column.recent_cell;
        }
        let mut is_new = false;
        let id = *self.cells.by_group_and_resource.entry((group, resource)).or_insert_with(|| {
            is_new = true;
            let column_position = index(column.entries.len());
            let (row_position, first_use) = (NONE, NONE);
            let cell = Cell { demand: 0.0, resource, group, column_position, row_position, first_use, is_slack: false };
            self.cells.all.insert(cell)
        });
        if is_new {
            let (owner, resource) = (&mut self.groups.all[group], &mut self.resources[resource as usize]);
            column.entries.push(Entry { demand: 0.0, bottleneck: owner.resource, item: IS_CELL | id });
            self.cells.list(id, &mut owner.row, resource.has_room());
            resource.slack_cells += u32::from(resource.has_room());
        }
        column.recent_cell = id;
        id
    }

    #[inline]
    pub(super) fn promote_if_large(&mut self, id: u32) {
        let group = &self.groups.all[id];
        if !group.is_large && group.members.items().len() > SMALL_GROUP {
            self.promote(id);
        }
    }

    fn promote(&mut self, id: u32) {
        let group = &mut self.groups.all[id];
        group.row.published = group.level * BAND;
        for member in 0..group.members.items().len() {
            for at in self.jobs[self.groups.all[id].members.items()[member].id].foreign_uses() {
                self.detach(at, id);
                self.attach_to_cell(at, id);
                let resource = self.uses[at].resource;
                self.queue.touch(resource, &mut self.resources[resource as usize]);
            }
        }
        self.groups.all[id].is_large = true;
    }

    /// Tells the other resources of a group that its level has just changed from `old`.
    #[inline]
    pub(super) fn recharge(&mut self, id: u32, old: f64) {
        let group = &self.groups.all[id];
        if group.is_large {
            return self.recharge_row(id, old);
        }
        let (level, change) = (group.level, group.level - old);
        for member in group.members.items() {
            for used in &self.uses[self.jobs[member.id].foreign_uses()] {
                let resource = &mut self.resources[used.resource as usize];
                resource.foreign += used.demand * change;
                resource.top = greater(resource.top, level);
                self.queue.touch(used.resource, resource);
            }
        }
    }

    fn recharge_row(&mut self, id: u32, old: f64) {
        let group = &mut self.groups.all[id];
        let (level, row) = (group.level, &mut group.row);
        if level > row.published || level * BAND * BAND < row.published {
            let change = level * BAND - std::mem::replace(&mut row.published, level * BAND);
            for &cell in &row.cells[1] {
                let Cell { demand, resource: at, .. } = self.cells.all[cell];
                self.resources[at as usize].foreign += demand * change;
                self.queue.touch(at, &mut self.resources[at as usize]);
            }
        }
        // Backwards, because a cell that turns slack is replaced by the last one.
        for position in (0..row.cells[0].len()).rev() {
            let cell = row.cells[0][position];
            let Cell { demand, resource: at, .. } = self.cells.all[cell];
            let resource = &mut self.resources[at as usize];
            resource.foreign += demand * (level - old);
            resource.top = greater(resource.top, level);
            if resource.has_room() {
                resource.foreign += demand * (row.published - level);
                resource.slack_cells += 1;
                self.cells.unlist(cell, row);
                self.cells.list(cell, row, true);
            }
            self.queue.touch(at, resource);
        }
    }

    /// Charges a resource the true level of each of its cells.
    #[inline]
    pub(super) fn tighten(&mut self, resource: u32) {
        if self.resources[resource as usize].slack_cells > 0 {
            self.refresh(resource);
        }
    }

    /// Recomputes a resource's sums from its column, exactly, and leaves each entry's level and demand in `rivals`.
    pub(super) fn refresh(&mut self, id: u32) {
        let entries = &self.columns[id as usize].entries;
        if std::mem::take(&mut self.resources[id as usize].slack_cells) > 0 {
            for cell in entries.iter().filter(|entry| entry.item & IS_CELL != 0).map(|entry| entry.item & !IS_CELL) {
                if self.cells.all[cell].is_slack {
                    let row = &mut self.groups.all[self.cells.all[cell].group].row;
                    self.cells.unlist(cell, row);
                    self.cells.list(cell, row, false);
                }
            }
        }
        let (mut foreign, mut top) = (0.0, 0.0);
        self.rivals.clear();
        self.rivals.extend(entries.iter().map(|entry| {
            let level = self.resources[entry.bottleneck as usize].level;
            foreign += entry.demand * level;
            top = greater(top, level);
            (level, entry.demand)
        }));
        let resource = &mut self.resources[id as usize];
        (resource.foreign, resource.top) = (foreign, top);
    }
}
