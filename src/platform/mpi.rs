//! How the machine's MPI library behaves.

use super::collectives::Choices;
use super::network::BySize;
use super::placement::Placement;
use crate::units::Seconds;

/// Time that a call takes on its own rank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Overhead {
    pub(crate) fixed: Seconds,
    pub(crate) per_byte: Seconds,
}

impl BySize<Overhead> {
    #[inline]
    pub(crate) fn seconds_for(&self, bytes: u64) -> f64 {
        let overhead = self.at(bytes);
        overhead.fixed.0 + overhead.per_byte.0 * bytes as f64
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Overheads {
    pub(crate) send: BySize<Overhead>,
    pub(crate) isend: BySize<Overhead>,
    pub(crate) receive: BySize<Overhead>,
}

/// What happens to a message too large to be buffered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rendezvous {
    /// A request goes out and a grant comes back before the data leaves. Both ends pay their overheads.
    Handshake,
    /// The data leaves as soon as both ends are posted. `send` and the receiver pay no overhead.
    Immediate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matching {
    /// The oldest that fits, as the MPI standard has it.
    InOrder,
    /// Sizes below the eager limit queue apart from the others.
    BySize,
}

pub(crate) struct MpiModel {
    /// Bytes added to every message.
    pub(crate) header: u64,
    /// A message of fewer bytes leaves without waiting for its receive.
    pub(crate) eager_limit: u64,
    /// A send of fewer bytes returns without waiting for its transfer. At least the eager limit.
    pub(crate) buffer_limit: u64,
    pub(crate) rendezvous: Rendezvous,
    pub(crate) matching: Matching,
    /// Whether a rank inside MPI keeps its core: overheads then compete for it, and waiting draws power.
    pub(crate) holds_core: bool,
    pub(crate) test_delay: Seconds,
    /// Whether the delay grows by itself with each failed test in a row, counted over all ranks.
    pub(crate) test_backoff: bool,
    pub(crate) placement: Placement,
    pub(crate) collectives: Choices,
}
