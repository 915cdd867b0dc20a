//! Gives collectives their sizes. An archive has only each member's totals, by Score-P's rule: every block counts once for
//! each rank that it goes to, its owner included unless the call is in place.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::calls::{Effect, History, Part};
use crate::platform::collectives::Operation::*;
use crate::workload::mpi::Sizes;
use crate::workload::recording::Builder;
use crate::workload::recording::event::{
    BLOCKING, CollectiveCall, CollectiveKind, Event, RequestId, Transfer, Wildcards,
};

enum Blocks {
    Same(u64),
    /// One for each member.
    Each(Vec<u64>),
    /// What each member sends and receives in all, and the sum of all that is received.
    Totals(Vec<[u64; 2]>, u128),
}

pub(super) struct Collectives {
    /// Each with its root.
    calls: Vec<(Blocks, u32)>,
    /// By a part's communicator, place and effect.
    of_part: FxHashMap<[u32; 3], usize>,
}

fn key(part: &Part) -> [u32; 3] {
    [part.communicator.0, part.place, part.effect]
}

impl Collectives {
    /// The members' parts belong together in order, for as long as all have one and agree on its kind.
    pub(super) fn new(histories: &[History], builder: &Builder) -> Self {
        let mut by_communicator: FxHashMap<u32, Vec<Vec<&Part>>> = FxHashMap::default();
        for effect in histories.iter().flat_map(|history| &history.effects) {
            if let Effect::Collective(_, Some(part)) = effect {
                let members = || vec![Vec::new(); builder.members(part.communicator).len()];
                by_communicator.entry(part.communicator.0).or_insert_with(members)[part.place as usize].push(part);
            }
        }
        let mut all = Self { calls: Vec::new(), of_part: FxHashMap::default() };
        for members in by_communicator.values() {
            let turns = (0..)
                .map_while(|turn| members.iter().map(|own| own.get(turn).copied()).collect::<Option<Vec<&Part>>>());
            for parts in turns.take_while(|parts| parts.iter().all(|part| part.kind == parts[0].kind)) {
                all.of_part.extend(parts.iter().map(|part| (key(part), all.calls.len())));
                all.calls.push((blocks(&parts), parts[0].root));
            }
        }
        all
    }

    pub(super) fn has_estimates(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.0, Blocks::Totals(..)))
    }

    pub(super) fn events(&self, request: RequestId, part: Option<&Part>) -> SmallVec<[Event; 2]> {
        let Some((part, &call)) = part.and_then(|part| Some((part, self.of_part.get(&key(part))?))) else {
            // Its request stays, for the call that completes it.
            let void = Event::Receive(Transfer { request, message: None }, Wildcards::default());
            return [Event::Unmodelled].into_iter().chain((request != BLOCKING).then_some(void)).collect();
        };
        let (&Part { communicator, place, kind, .. }, &(ref blocks, root)) = (part, &self.calls[call]);
        let (sent, received) = match blocks {
            &Blocks::Same(bytes) => (Sizes::Same(bytes), Sizes::Same(bytes)),
            Blocks::Each(each) => {
                let (own, all) = (Sizes::Same(each[place as usize]), || Sizes::Each(each.clone()));
                let at_root = || if place == root { all() } else { Sizes::Same(0) };
                match kind.operation() {
                    Gatherv => (own, at_root()),
                    Scatterv => (at_root(), own),
                    Allgatherv => (own, all()),
                    _ => (all(), all()),
                }
            }
            // Each sender's total is spread in proportion to what the receivers get.
            Blocks::Totals(totals, sum) => {
                let share = |sent: u64, received: u64| (u128::from(sent) * u128::from(received) / sum.max(&1)) as u64;
                let [sent, received] = totals[place as usize];
                let each = |share: &dyn Fn(&[u64; 2]) -> u64| Sizes::Each(totals.iter().map(share).collect());
                (each(&|peer| share(sent, peer[1])), each(&|peer| share(peer[0], received)))
            }
        };
        let is_reduction = matches!(kind.operation(), Reduce | Allreduce | Scan | ReduceScatter);
        let fits = |width: &u64| is_reduction && sent.listed().iter().all(|bytes| bytes.is_multiple_of(*width));
        let element_bytes = [8, 4].into_iter().find(fits).unwrap_or(1);
        smallvec![Event::Collective(Box::new(CollectiveCall {
            kind,
            request,
            communicator,
            root,
            element_bytes,
            sent,
            received
        }))]
    }
}

fn blocks(parts: &[&Part]) -> Blocks {
    let count = parts.len() as u64;
    let [sent, received] = [0, 1].map(|way| parts.iter().map(move |part| part.totals[way]));
    let most = |totals: &dyn Fn(&&Part) -> u64| parts.iter().map(totals).max().unwrap_or(0);
    match parts[0].kind {
        CollectiveKind::Is(Barrier) => Blocks::Same(0),
        CollectiveKind::Is(Bcast | Scatter) => Blocks::Same(most(&|part| part.totals[1])),
        CollectiveKind::Is(Reduce | Gather) => Blocks::Same(most(&|part| part.totals[0])),
        CollectiveKind::Is(Allreduce | Allgather | Alltoall) => {
            Blocks::Same(one_block(most(&|part| part.totals[1]), count))
        }
        // The first member that receives anything gets one vector.
        CollectiveKind::Is(Scan) | CollectiveKind::Exscan => {
            Blocks::Same(received.clone().find(|&bytes| bytes > 0).unwrap_or(0))
        }
        CollectiveKind::Is(Gatherv) => Blocks::Each(sent.collect()),
        CollectiveKind::Is(Scatterv) => Blocks::Each(received.collect()),
        CollectiveKind::Is(Allgatherv) => Blocks::Each(sent.map(|total| one_block(total, count)).collect()),
        CollectiveKind::Is(ReduceScatter) => Blocks::Each(received.map(|total| one_block(total, count)).collect()),
        CollectiveKind::Is(Alltoallv) => {
            Blocks::Totals(parts.iter().map(|part| part.totals).collect(), received.map(u128::from).sum())
        }
    }
}

/// Of a total over so many members, or over one fewer if only that gives whole words or whole bytes.
fn one_block(total: u64, members: u64) -> u64 {
    let counts = [4, 1].into_iter().flat_map(|word| [(members, word), (members - 1, word)]);
    total
        / counts
            .into_iter()
            .find(|&(count, word)| count > 0 && total.is_multiple_of(count * word))
            .map_or(members, |fit| fit.0)
}
