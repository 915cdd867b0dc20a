//! A collective is nothing but point-to-point messages. Reductions and local copies are free.
//!
//! An algorithm writes one rank's part into a script. One that takes a step for each rank writes a round at a time,
//! so that memory stays in proportion to the messages in flight.

mod all_to_all;
mod reductions;
mod rooted;
mod script;

use std::collections::VecDeque;

use super::protocol::Post;
use crate::error::{Error, Result};
use crate::platform::collectives::{Algorithm, Choices, Operation};
use crate::slab::index;
use crate::workload::mpi::{Collective, Communicator, Envelope, Rank, Tag};
use script::{Line, Script};

pub(super) enum Step {
    Send(Post),
    Receive(Post),
    /// Waits for all that is awaited.
    Collect,
    Wait(u32),
}

/// One rank's way through one collective.
pub(super) struct Running {
    call: Collective,
    algorithm: Option<Algorithm>,
    script: Script,
    /// Requests to be waited for one by one.
    held: VecDeque<u32>,
}

impl Running {
    pub(super) fn new(call: Collective, rank: Rank, communicator: &Communicator, choices: &Choices) -> Result<Self> {
        let (name, size) = (call.operation.name(), index(communicator.members().len()));
        let outsider =
            || Error::new(format!("rank {rank} is not in the communicator of this {name}"), "check the program");
        let me = communicator.place_of(rank).ok_or_else(outsider)?;
        let block = call.send.of(me);
        let algorithm = choices.pick(call.operation, size, block);
        let needs_power_of_two = matches!(
            (call.operation, algorithm),
            (_, Some(Algorithm::PairwiseXor)) | (Operation::Allgather, Some(Algorithm::RecursiveDoubling))
        );
        let obstacle = match algorithm {
            None if size > 1 => "an algorithm that is not modelled".to_owned(),
            Some(picked) if needs_power_of_two && !size.is_power_of_two() => {
                format!("`{}`, which needs a power of two", picked.name())
            }
            _ => return Ok(Self { call, algorithm, script: Script::new(me, size), held: VecDeque::new() }),
        };
        let names: Vec<&str> = call.operation.algorithms().iter().map(|algorithm| algorithm.name()).collect();
        Err(Error::new(
            format!("{name} of {block} B among {size} ranks is unsupported: the platform picks {obstacle}"),
            format!("choose one with --set mpi.algorithms.{name}=NAME, from: {}", names.join(", ")),
        ))
    }

    pub(super) fn hold(&mut self, request: u32) {
        self.held.push_back(request);
    }

    pub(super) fn next(&mut self, rank: Rank, communicators: &[Communicator]) -> Option<Step> {
        let line = loop {
            match self.script.lines.pop_front() {
                Some(line) => break line,
                None if self.script.begin_round() => write_round(&self.call, self.algorithm?, &mut self.script),
                None => return self.held.pop_front().map(Step::Wait),
            }
        };
        let (communicator, tag) = (self.call.communicator, self.call.operation as Tag);
        let member = |place: u32| communicators[communicator.0 as usize].members()[place as usize];
        let post = |source, destination, bytes, completion| Post {
            envelope: Envelope { communicator, source, destination, tag },
            bytes,
            completion,
            is_collective: true,
        };
        Some(match line {
            Line::Send(to, bytes, completion) => Step::Send(post(rank, member(to), bytes, completion)),
            Line::Receive(from, bytes, completion) => Step::Receive(post(member(from), rank, bytes, completion)),
            Line::Collect => Step::Collect,
        })
    }
}

/// Each operation's arms are the algorithms that `Operation::algorithms` lists for it.
fn write_round(call: &Collective, algorithm: Algorithm, script: &mut Script) {
    use Algorithm::*;
    use Operation::*;
    let (root, bytes) = (call.root, call.send.of(script.me));
    match (call.operation, algorithm) {
        (Barrier, Bruck) => all_to_all::dissemination(script),
        (Barrier, RecursiveDoubling) => all_to_all::doubling_barrier(script),
        (Barrier, _) => rooted::central_barrier(script),
        (Bcast, Binomial) => rooted::down_binomial(script, root, |_| bytes),
        (Scatter, Binomial) => {
            let block = if script.me == root { bytes } else { call.receive.of(root) };
            rooted::down_binomial(script, root, |blocks| block.saturating_mul(blocks));
        }
        (Bcast | Scatter | Scatterv, _) => rooted::from_root(script, root, &call.send, &call.receive),
        (Reduce, Binomial) if bytes == 0 => {}
        (Reduce, Binomial) => rooted::up_binomial(script, root, |_| bytes),
        (Gather, Binomial) => {
            let block = if script.me == root { call.receive.of(root) } else { bytes };
            rooted::up_binomial(script, root, |blocks| block.saturating_mul(blocks));
        }
        (Reduce | Gather | Gatherv, _) => rooted::to_root(script, root, &call.send, &call.receive),
        (Allreduce, RecursiveDoubling) => reductions::doubling_allreduce(script, bytes),
        (Allreduce, Rabenseifner) => reductions::rabenseifner(script, bytes, call.element_bytes),
        (Allreduce, _) => {
            rooted::to_root(script, 0, &call.send, &call.receive);
            rooted::down_binomial(script, 0, |_| bytes);
        }
        (Scan, RecursiveDoubling) => reductions::doubling_scan(script, bytes),
        (Scan, _) => reductions::linear_scan(script, bytes),
        (ReduceScatter, SimgridMixed) => reductions::simgrid_reduce_scatter(script, &call.send, call.element_bytes),
        (ReduceScatter, _) => reductions::pairwise_reduce_scatter(script, &call.send),
        (_, Pairwise) => all_to_all::pairwise(script, call),
        (_, PairwiseXor) => all_to_all::pairwise_xor(script, call),
        (_, Batched) => all_to_all::batched(script, call),
        (_, Ring) => all_to_all::ring_allgather(script, &call.receive),
        (Allgather, Bruck) => all_to_all::bruck_allgather(script, bytes),
        (Allgather, RecursiveDoubling) => all_to_all::doubling_allgather(script, bytes),
        (Allgather | Allgatherv, _) => all_to_all::linear_allgather(script, call),
        (Alltoall, Bruck) => all_to_all::bruck_alltoall(script, bytes),
        (Alltoall, _) => all_to_all::linear_alltoall(script, call),
        (Alltoallv, _) => all_to_all::linear_alltoallv(script, call),
    }
}
