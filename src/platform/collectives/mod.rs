//! Which algorithm an MPI library picks for a collective, by the number of ranks and the size of a block.

mod mpich;
mod open_mpi;
mod simgrid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The root serves one rank after another, with blocking calls.
    Sequential,
    /// The root asks each rank in turn for its block.
    OnRequest,
    /// Each rank has one child. In segments, this is a pipeline.
    Chain,
    Binary,
    /// Half of the message goes down each side of a binary tree, and the sides then swap.
    SplitBinary,
    /// A binary tree that keeps the ranks' order, topped by the last rank.
    InOrderBinary,
    /// A binomial tree whose ranks serve their children at the same time.
    ConcurrentBinomial,
    /// As `ConcurrentBinomial`, in base 4.
    Knomial,
    /// A binomial scatter, then an allgather by recursive doubling.
    ScatterDoubling,
    ScatterRing,
    /// As `Rabenseifner`, where the ranks beyond a power of two first swap halves.
    SplitRabenseifner,
    /// Pairs of blocks are swapped with the left and the right neighbour in turn.
    Neighbours,
    RecursiveHalving,
    Butterfly,
    /// As `Pairwise`, 32 exchanges at a time.
    Scattered,
    /// One collective towards rank 0 and one away from it, each with its own choice of algorithm.
    ViaRoot,
    /// Within each host, and among one rank of each.
    ByHost,
    /// The call returns at once.
    Skipped,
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
            Self::Barrier => ("barrier", &[Linear, Bruck, RecursiveDoubling, Binomial, ByHost]),
            Self::Bcast => (
                "bcast",
                &[
                    Linear,
                    Binomial,
                    ConcurrentBinomial,
                    Knomial,
                    Chain,
                    Binary,
                    SplitBinary,
                    ScatterDoubling,
                    ScatterRing,
                    ByHost,
                ],
            ),
            Self::Reduce => (
                "reduce",
                &[
                    Linear,
                    Sequential,
                    Binomial,
                    ConcurrentBinomial,
                    Chain,
                    Binary,
                    InOrderBinary,
                    Rabenseifner,
                    SplitRabenseifner,
                    ByHost,
                ],
            ),
            Self::Allreduce => (
                "allreduce",
                &[Linear, Sequential, RecursiveDoubling, Rabenseifner, SplitRabenseifner, Ring, ViaRoot, ByHost],
            ),
            Self::Gather => ("gather", &[Linear, Sequential, OnRequest, Binomial]),
            Self::Gatherv => ("gatherv", &[Linear, Sequential]),
            Self::Scatter => ("scatter", &[Linear, Sequential, Binomial]),
            Self::Scatterv => ("scatterv", &[Linear, Sequential]),
            Self::Allgather => ("allgather", &[Linear, Ring, Pairwise, Bruck, RecursiveDoubling, Neighbours]),
            Self::Allgatherv => ("allgatherv", &[Linear, Ring, Bruck, RecursiveDoubling, Neighbours, ViaRoot]),
            Self::Alltoall => ("alltoall", &[Linear, Pairwise, PairwiseXor, Bruck, Batched, Scattered]),
            Self::Alltoallv => ("alltoallv", &[Linear, Pairwise, Scattered]),
            Self::ReduceScatter => {
                ("reducescatter", &[Pairwise, Ring, RecursiveHalving, Butterfly, ViaRoot, SimgridMixed])
            }
            Self::Scan => ("scan", &[Linear, Chain, RecursiveDoubling]),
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
            Sequential => "sequential",
            OnRequest => "on-request",
            Chain => "chain",
            Binary => "binary",
            SplitBinary => "split-binary",
            InOrderBinary => "in-order-binary",
            ConcurrentBinomial => "concurrent-binomial",
            Knomial => "knomial",
            ScatterDoubling => "scatter-doubling",
            ScatterRing => "scatter-ring",
            SplitRabenseifner => "split-rabenseifner",
            Neighbours => "neighbours",
            RecursiveHalving => "recursive-halving",
            Butterfly => "butterfly",
            Scattered => "scattered",
            ViaRoot => "via-root",
            ByHost => "by-host",
            Skipped => "skipped",
        }
    }
}

/// A library's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    /// Few steps for short messages, and few bytes for long ones.
    Textbook,
    OpenMpi,
    Mpich,
    Simgrid,
    SimgridOmpi,
    SimgridMpich,
}

impl Selector {
    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("textbook", Self::Textbook),
        ("openmpi", Self::OpenMpi),
        ("mpich", Self::Mpich),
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

/// What a library knows of a call when it chooses. It is the same on every rank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) ranks: u64,
    /// Bytes for one rank, on average; for a broadcast or a reduction, the whole vector.
    pub(crate) block: u64,
    pub(crate) elements: u64,
    /// Whether the ranks lie on several hosts, and some share one.
    pub(crate) has_two_levels: bool,
}

impl Shape {
    fn total(&self) -> u64 {
        self.ranks.saturating_mul(self.block)
    }

    /// Whether halving the vector in each of log2(ranks) steps leaves every rank an element.
    fn can_be_halved(&self) -> bool {
        self.elements >= 1 << self.ranks.ilog2()
    }
}

#[derive(Clone)]
pub(crate) struct Choices {
    /// One for each of [`Operation::ALL`].
    pub(crate) algorithms: Vec<Choice>,
    /// Likewise: the most bytes in one message of an algorithm that can be segmented.
    pub(crate) segments: Vec<Option<u64>>,
    /// Whether an exchange posts its receive before its send.
    pub(crate) receives_first: bool,
}

impl Choices {
    /// `None` where the library would use an algorithm that is not modelled.
    pub(crate) fn pick(&self, operation: Operation, shape: &Shape) -> Option<Algorithm> {
        use Operation::*;
        let (n, z) = (shape.ranks, shape.block);
        let is_empty = z == 0 && matches!(operation, Bcast | Reduce | Allreduce | Allgather | Alltoall | Scan);
        match self.algorithms[operation as usize] {
            Choice::By(Selector::OpenMpi | Selector::Mpich) if is_empty => Some(Skipped),
            Choice::By(Selector::OpenMpi) => Some(open_mpi::pick(operation, shape)),
            Choice::Always(ByHost) if shape.has_two_levels => Some(ByHost),
            Choice::By(Selector::Mpich) | Choice::Always(ByHost) => Some(mpich::pick(operation, shape)),
            Choice::Always(algorithm) => Some(algorithm),
            Choice::By(Selector::Textbook) => Some(textbook(operation, n, z)),
            Choice::By(Selector::Simgrid) => simgrid::default(operation, n, z),
            Choice::By(Selector::SimgridOmpi) => simgrid::ompi(operation, n, z),
            Choice::By(Selector::SimgridMpich) => simgrid::mpich(operation, n, z),
        }
    }

    /// Whether the choice depends on which ranks share a host.
    pub(crate) fn minds_hosts(&self, operation: Operation) -> bool {
        matches!(self.algorithms[operation as usize], Choice::By(Selector::Mpich) | Choice::Always(ByHost))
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
