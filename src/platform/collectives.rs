//! Which algorithm an MPI library picks for a collective, by the number of ranks and the size of a block.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    ReduceScatter,
    Scan,
}

/// A pattern of messages. `runtime::mpi::collectives` gives each its meaning for the operations that list it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algorithm {
    /// Everything at once, directly to its destination.
    Linear,
    Binomial,
    RecursiveDoubling,
    /// Steps of 1, 2, 4, ... ranks round a ring.
    Bruck,
    /// Reduce-scatter by halving, then allgather by doubling.
    Rabenseifner,
    /// One exchange at a time, with the ranks 1, 2, 3, ... places away.
    Pairwise,
    /// As `Pairwise`, with the rank whose number differs by an exclusive or.
    PairwiseXor,
    /// As `Pairwise`, four exchanges at a time.
    Batched,
    /// Blocks are passed on from neighbour to neighbour.
    Ring,
    /// SimGrid's default reduce-scatter, which is one of three patterns depending on the counts.
    SimgridMixed,
}

use Algorithm::*;

impl Operation {
    pub(crate) const ALL: [Self; 14] = {
        use Operation::*;
        [
            Barrier,
            Bcast,
            Reduce,
            Allreduce,
            Gather,
            Gatherv,
            Scatter,
            Scatterv,
            Allgather,
            Allgatherv,
            Alltoall,
            Alltoallv,
            ReduceScatter,
            Scan,
        ]
    };

    pub(crate) fn name(self) -> &'static str {
        self.describe().0
    }

    pub(crate) fn algorithms(self) -> &'static [Algorithm] {
        self.describe().1
    }

    fn describe(self) -> (&'static str, &'static [Algorithm]) {
        match self {
            Self::Barrier => ("barrier", &[Linear, Bruck, RecursiveDoubling]),
            Self::Bcast => ("bcast", &[Linear, Binomial]),
            Self::Reduce => ("reduce", &[Linear, Binomial]),
            Self::Allreduce => ("allreduce", &[Linear, RecursiveDoubling, Rabenseifner]),
            Self::Gather => ("gather", &[Linear, Binomial]),
            Self::Gatherv => ("gatherv", &[Linear]),
            Self::Scatter => ("scatter", &[Linear, Binomial]),
            Self::Scatterv => ("scatterv", &[Linear]),
            Self::Allgather => ("allgather", &[Linear, Ring, Pairwise, Bruck, RecursiveDoubling]),
            Self::Allgatherv => ("allgatherv", &[Linear, Ring]),
            Self::Alltoall => ("alltoall", &[Linear, Pairwise, PairwiseXor, Bruck, Batched]),
            Self::Alltoallv => ("alltoallv", &[Linear, Pairwise]),
            Self::ReduceScatter => ("reducescatter", &[Pairwise, SimgridMixed]),
            Self::Scan => ("scan", &[Linear, RecursiveDoubling]),
        }
    }
}

impl Algorithm {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Linear => "linear",
            Binomial => "binomial",
            RecursiveDoubling => "recursive-doubling",
            Bruck => "bruck",
            Rabenseifner => "rabenseifner",
            Pairwise => "pairwise",
            PairwiseXor => "pairwise-xor",
            Batched => "batched",
            Ring => "ring",
            SimgridMixed => "simgrid-mixed",
        }
    }
}

/// A library's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    /// Few steps for short messages, and few bytes for long ones.
    Textbook,
    Simgrid,
    SimgridOmpi,
    SimgridMpich,
}

impl Selector {
    pub(crate) const NAMED: [(&str, Self); 4] = [
        ("textbook", Self::Textbook),
        ("simgrid", Self::Simgrid),
        ("simgrid-ompi", Self::SimgridOmpi),
        ("simgrid-mpich", Self::SimgridMpich),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Always(Algorithm),
    By(Selector),
}

/// One choice for each of [`Operation::ALL`].
pub(crate) struct Choices(pub(crate) Vec<Choice>);

impl Choices {
    /// `None` where the library would use an algorithm that is not modelled.
    pub(crate) fn pick(&self, operation: Operation, ranks: u32, block_bytes: u64) -> Option<Algorithm> {
        let (n, z) = (u64::from(ranks), block_bytes);
        match self.0[operation as usize] {
            Choice::Always(algorithm) => Some(algorithm),
            Choice::By(Selector::Textbook) => Some(textbook(operation, n, z)),
            Choice::By(Selector::Simgrid) => simgrid(operation, n, z),
            Choice::By(Selector::SimgridOmpi) => simgrid_ompi(operation, n, z),
            Choice::By(Selector::SimgridMpich) => simgrid_mpich(operation, n, z),
        }
    }
}

fn textbook(operation: Operation, n: u64, z: u64) -> Algorithm {
    match operation {
        Operation::Barrier => Bruck,
        Operation::Bcast | Operation::Reduce | Operation::Gather | Operation::Scatter => Binomial,
        Operation::Allreduce if z > 2048 => Rabenseifner,
        Operation::Allreduce | Operation::Scan => RecursiveDoubling,
        Operation::Allgather if n.saturating_mul(z) < 512 << 10 => Bruck,
        Operation::Allgather | Operation::Allgatherv => Ring,
        Operation::Alltoall if z <= 256 && n >= 8 => Bruck,
        Operation::Alltoall | Operation::Alltoallv | Operation::ReduceScatter => Pairwise,
        Operation::Gatherv | Operation::Scatterv => Linear,
    }
}

fn simgrid(operation: Operation, n: u64, z: u64) -> Option<Algorithm> {
    match operation {
        Operation::Bcast => Some(Binomial),
        Operation::Alltoall => simgrid_ompi(operation, n, z),
        Operation::ReduceScatter => Some(SimgridMixed),
        _ => Some(Linear),
    }
}

/// Ranks, bytes, and the algorithm for them. The first rule that holds wins.
type Rule = (Range<u64>, Range<u64>, Algorithm);
const END: u64 = u64::MAX;

const OMPI_ALLTOALL: &[Rule] = &[
    (2..3, 0..2, PairwiseXor),
    (2..3, 4..16, PairwiseXor),
    (2..3, 64..256, PairwiseXor),
    (2..3, 4096..32768, PairwiseXor),
    (2..3, 1 << 20..END, PairwiseXor),
    (3..8, 1 << 19..1 << 20, PairwiseXor),
    (16..32, 4..512, Bruck),
    (32..64, 0..512, Bruck),
    (64..512, 0..1024, Bruck),
    (64..256, 1 << 18..END, PairwiseXor),
    (256..512, 32768..END, PairwiseXor),
    (512..1024, 1 << 18..END, PairwiseXor),
    (512..2048, 0..512, Bruck),
    (2048..4096, 0..1024, Bruck),
    (4096..END, 0..2048, Bruck),
    (0..END, 0..END, Linear),
];
const OMPI_BARRIER: &[Rule] = &[(4..8, 0..END, Linear), (0..64, 0..END, RecursiveDoubling), (64..256, 0..END, Bruck)];
const OMPI_ALLREDUCE: &[Rule] = &[
    (4..8, 16..8192, RecursiveDoubling),
    (8..16, 0..8192, RecursiveDoubling),
    (4..16, 8192..END, Rabenseifner),
    (16..32, 64..4096, RecursiveDoubling),
    (16..32, 4096..END, Rabenseifner),
    (32..64, 128..END, Rabenseifner),
    (64..128, 0..1 << 18, RecursiveDoubling),
    (64..128, 1 << 18..END, Rabenseifner),
];
const OMPI_ALLGATHER: &[Rule] = &[
    (3..32, 0..END, RecursiveDoubling),
    (32..64, 0..1024, RecursiveDoubling),
    (64..256, 0..512, RecursiveDoubling),
    (32..128, 65536..END, Pairwise),
];
const OMPI_BCAST: &[Rule] = &[(16..32, 4096..1 << 20, Binomial), (32..64, 0..2048, Binomial)];

fn simgrid_ompi(operation: Operation, n: u64, z: u64) -> Option<Algorithm> {
    let rules = match operation {
        Operation::Alltoall => OMPI_ALLTOALL,
        Operation::Barrier => OMPI_BARRIER,
        Operation::Allreduce => OMPI_ALLREDUCE,
        Operation::Allgather => OMPI_ALLGATHER,
        Operation::Bcast => OMPI_BCAST,
        _ => return beyond_selectors(operation),
    };
    rules.iter().find(|rule| rule.0.contains(&n) && rule.1.contains(&z)).map(|rule| rule.2)
}

fn simgrid_mpich(operation: Operation, n: u64, z: u64) -> Option<Algorithm> {
    Some(match operation {
        Operation::Alltoall if z < 256 && n >= 8 => Bruck,
        Operation::Alltoall if z < 32768 => Batched,
        Operation::Alltoall if n.is_multiple_of(2) => Pairwise,
        Operation::Alltoall => PairwiseXor,
        Operation::Allgather if n.is_power_of_two() && n.saturating_mul(z) < 524_288 => RecursiveDoubling,
        Operation::Allgather if n.saturating_mul(z) <= 81920 => Bruck,
        Operation::Allgather => Pairwise,
        Operation::Barrier => Bruck,
        _ => return beyond_selectors(operation),
    })
}

/// SimGrid has one algorithm for these, whatever the selector.
fn beyond_selectors(operation: Operation) -> Option<Algorithm> {
    matches!(operation, Operation::Gatherv | Operation::Scatterv | Operation::Scan).then_some(Linear)
}
