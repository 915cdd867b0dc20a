//! A GOAL schedule: for each rank, sends, receives and calculations, and which of them wait for which.

use super::mpi::Rank;
use crate::lists::Lists;

/// As a receive's peer or tag, it matches every one.
pub(crate) const ANY: u32 = u32::MAX;

/// In the order in which operations that become free together are queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Send,
    Receive,
    Calc,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    /// Bytes, or a calculation's nanoseconds.
    pub(crate) amount: f64,
    pub(crate) peer: Rank,
    pub(crate) tag: u32,
    /// How many dependencies it has.
    pub(crate) needs: u32,
    pub(crate) kind: Kind,
    pub(crate) cpu: u8,
    pub(crate) nic: u8,
}

/// What a dependency waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Milestone {
    Started,
    Done,
}

/// One rank's operations, numbered from 0 as written.
#[derive(Default)]
pub(crate) struct Block {
    operations: Box<[Operation]>,
    /// List 0 has the operations with no dependency. Then come two lists for each operation, one for each milestone.
    dependents: Lists<u32>,
    pub(crate) first_line: u64,
    /// Counted from `first_line`.
    lines: Box<[u32]>,
}

/// Collects one block after another in the same buffers.
#[derive(Default)]
pub(crate) struct BlockWriter {
    operations: Vec<Operation>,
    lines: Vec<u32>,
    dependents: Vec<(u32, u32)>,
}

fn list_of(operation: u32, milestone: Milestone) -> u32 {
    1 + 2 * operation + milestone as u32
}

impl BlockWriter {
    /// Returns its number. `line` counts from the block's first.
    #[inline]
    pub(crate) fn add(&mut self, operation: Operation, line: u32) -> u32 {
        self.operations.push(operation);
        self.lines.push(line);
        crate::slab::index(self.lines.len() - 1)
    }

    #[inline]
    pub(crate) fn require(&mut self, dependent: u32, needed: u32, milestone: Milestone) {
        self.operations[dependent as usize].needs += 1;
        self.dependents.push((list_of(needed, milestone), dependent));
    }

    pub(crate) fn line(&self, operation: u32) -> u32 {
        self.lines[operation as usize]
    }

    pub(crate) fn finish(&mut self, first_line: u64) -> Block {
        self.dependents.extend((0..).zip(&self.operations).filter(|free| free.1.needs == 0).map(|free| (0, free.0)));
        let dependents = Lists::grouped(1 + 2 * self.operations.len(), self.dependents.iter().copied());
        let block =
            Block { operations: self.operations[..].into(), dependents, first_line, lines: self.lines[..].into() };
        self.operations.clear();
        self.lines.clear();
        self.dependents.clear();
        block
    }
}

impl Block {
    #[inline]
    pub(crate) fn operations(&self) -> &[Operation] {
        &self.operations
    }

    pub(crate) fn independent(&self) -> &[u32] {
        self.dependents.get(0)
    }

    /// In the order of their dependency lines.
    #[inline]
    pub(crate) fn dependents(&self, operation: u32, milestone: Milestone) -> &[u32] {
        self.dependents.get(list_of(operation, milestone))
    }

    pub(crate) fn line(&self, operation: u32) -> u64 {
        self.first_line + u64::from(self.lines[operation as usize])
    }
}

pub(crate) struct Goal {
    pub(crate) file: String,
    /// One for each rank.
    pub(crate) blocks: Vec<Block>,
    /// The most processors and interfaces that any rank uses.
    pub(crate) cpus: usize,
    pub(crate) nics: usize,
}

impl Goal {
    pub(crate) fn ranks(&self) -> u32 {
        crate::slab::index(self.blocks.len())
    }

    /// The time of all calculations together.
    pub(crate) fn calc_ns(&self) -> f64 {
        let operations = self.blocks.iter().flat_map(Block::operations);
        operations.filter(|operation| operation.kind == Kind::Calc).map(|calc| calc.amount).sum()
    }
}
