//! Releases a schedule's operations as their dependencies are met.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::diagnosis::duty_by_tag;
use super::{Driver, Entry, Needs, Released, Run, Timed};
use crate::error::{Error, Result};
use crate::platform::loggops::Parameters;
use crate::progress::Progress;
use crate::workload::goal::{Block, Goal, Kind, Milestone, Operation};
use crate::workload::mpi::Rank;

const MOST_LINES_LISTED: usize = 12;

struct Dependencies<'a> {
    goal: &'a Goal,
    /// How many are met, for an operation that has several. Zeroed memory costs nothing until it is touched.
    met: Vec<u32>,
    /// Where each rank's operations start in `met`.
    starts: Vec<usize>,
    released: u64,
}

pub(crate) fn run_goal(
    goal: &Goal,
    parameters: Parameters,
    logged_events: Option<usize>,
    progress: &Progress,
) -> Result<Timed> {
    let mut count = 0;
    let start = |block: &Block| {
        count += block.operations().len();
        count - block.operations().len()
    };
    let starts = goal.blocks.iter().map(start).collect();
    progress.begin("simulating", count as u64);
    let driver = Dependencies { goal, met: vec![0; count], starts, released: 0 };
    Run::new(driver, parameters, goal.ranks(), [goal.cpus, goal.nics]).run(logged_events, progress)
}

impl Dependencies<'_> {
    #[inline(always)]
    fn release(&mut self, rank: Rank, id: u32, operation: &Operation, free: &mut Vec<Released>) {
        let Operation { amount, peer, tag, kind, cpu, nic, .. } = *operation;
        self.released += 1;
        free.push(Released {
            rank,
            needs: Needs { kind: Some(kind), cpu, nic },
            entry: Entry { amount, peer, tag, context: 0, id },
        });
    }
}

impl Driver for Dependencies<'_> {
    fn begin(&mut self, rank: Rank, free: &mut Vec<Released>) -> Result<()> {
        let block = &self.goal.blocks[rank as usize];
        block.independent().iter().for_each(|&id| self.release(rank, id, &block.operations()[id as usize], free));
        Ok(())
    }

    #[inline(always)]
    fn reach(&mut self, rank: Rank, id: u32, milestone: Milestone, free: &mut Vec<Released>) -> Result<()> {
        let block = &self.goal.blocks[rank as usize];
        for &dependent in block.dependents(id, milestone) {
            let operation = &block.operations()[dependent as usize];
            if operation.needs > 1 {
                let met = &mut self.met[self.starts[rank as usize] + dependent as usize];
                *met += 1;
                if *met < operation.needs {
                    continue;
                }
            }
            self.release(rank, dependent, operation, free);
        }
        Ok(())
    }

    fn released(&self) -> u64 {
        self.released
    }

    fn place(&self, rank: Rank, id: u32) -> String {
        format!("{}:{}", self.goal.file, self.goal.blocks[rank as usize].line(id))
    }

    fn is_awaited(&self, _: u32) -> bool {
        true
    }

    fn duty(&self, entry: &Entry, kind: Kind) -> String {
        duty_by_tag(entry.tag, kind)
    }

    fn check(&self) -> Result<()> {
        if self.released == self.met.len() as u64 {
            return Ok(());
        }
        let found = (0..).zip(&self.goal.blocks).find_map(|(rank, block)| Some((rank, block, cycle(block)?)));
        let Some((rank, block, cycle)) = found else { return Ok(()) };
        let mut lines: Vec<String> =
            cycle.iter().take(MOST_LINES_LISTED).map(|&id| block.line(id).to_string()).collect();
        lines.extend((cycle.len() > lines.len()).then(|| format!("and {} more", cycle.len() - lines.len())));
        let problem = match lines.len() {
            1 => format!("rank {rank} has a cycle: this operation requires itself"),
            _ => format!("rank {rank} has a cycle: the operations on lines {} require each other", lines.join(", ")),
        };
        Err(Error::new(problem, "remove or turn round one of their dependencies").at(self.place(rank, cycle[0])))
    }
}

/// The first set of operations that all depend on each other, in the order written.
fn cycle(block: &Block) -> Option<Vec<u32>> {
    let dependents = |id| {
        [Milestone::Started, Milestone::Done].into_iter().flat_map(move |milestone| block.dependents(id, milestone))
    };
    let edges =
        (0..block.operations().len() as u32).flat_map(|id| dependents(id).map(move |&dependent| (id, dependent)));
    let sets = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)).into_iter().map(|set| {
        let mut ids: Vec<u32> = set.iter().map(|node| node.index() as u32).collect();
        ids.sort_unstable();
        ids
    });
    sets.filter(|ids| ids.len() > 1 || dependents(ids[0]).any(|&dependent| dependent == ids[0])).min()
}
