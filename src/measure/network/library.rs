//! What is known of an MPI library and of its transport, as platform keys. Samples and fit in, document edits out.

use clap::ValueEnum;
use serde::Serialize;

use super::Findings;
use crate::error::Result;
use crate::measure::draft::Draft;
use crate::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Library {
    /// Open MPI
    Openmpi,
    /// MPICH, and those derived from it: Cray MPICH, Intel MPI, MVAPICH
    Mpich,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Transport {
    /// TCP over Ethernet
    Tcp,
}

/// Runs before the fitted curves are written, while `network.between` holds a provisional line. If this replaces
/// it, that value stands and no overheads are added; otherwise the curve goes there, less what the other keys
/// already charge a lone message (see `steps`).
pub(super) fn describe(draft: &mut Draft, findings: &Findings) -> Result<()> {
    let Some(library) = findings.library else { return Ok(()) };
    let (collectives, name) = match library {
        Library::Openmpi => ("simgrid-ompi", "Open MPI"),
        Library::Mpich => ("simgrid-mpich", "MPICH"),
    };
    let mpi = draft.section("mpi");
    mpi.explain("collectives", collectives, format!("the algorithms that {name} chooses"));
    if (library, findings.transport) == (Library::Openmpi, Some(Transport::Tcp)) {
        mpi.explain("eager_limit", Bytes(65481.0), "Open MPI's btl_tcp_eager_limit, less its header");
    }
    Ok(())
}
