//! `prever calibrate network`.

use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, Args};

use super::Target;
use crate::cli::output::Common;
use crate::cli::page::PageFlag;
use crate::error::Result;
use crate::formats::benchmarks::network::{Locality, Measurements};
use crate::measure::network::library::{Library, Transport};
use crate::measure::network::{self, Stated};

#[derive(Args)]
#[command(
    group = ArgGroup::new("timings").args(["from", "inside"]).required(true).multiple(true),
    after_help = "Example:\n  prever calibrate network --from osu_latency.out --mpi openmpi --output cluster.toml"
)]
pub(in crate::cli) struct Arguments {
    /// Read times between nodes: our CSV, OSU, Intel MPI Benchmarks, NetPIPE, HPCC or SimGrid's calibration
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// As --from, for times within one node
    #[arg(long, value_name = "FILE", num_args = 1..)]
    inside: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// The platform's hosts between which the times were taken [default: the first and the last]
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = ArgAction::Set)]
    hosts: Option<Vec<String>>,
    /// The MPI library, for its protocol and its choice of collectives
    #[arg(long, value_name = "LIBRARY", ignore_case = true)]
    mpi: Option<Library>,
    /// What carries messages between nodes, if it has rules of its own
    #[arg(long, ignore_case = true)]
    transport: Option<Transport>,
    #[command(flatten)]
    page: PageFlag,
}

pub(super) fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let draft = arguments.target.draft()?;
    let mut measurements = Measurements::default();
    arguments.from.iter().try_for_each(|path| measurements.add_file(path, Locality::Between))?;
    arguments.inside.iter().try_for_each(|path| measurements.add_file(path, Locality::Inside))?;
    let hosts = arguments.hosts.clone().and_then(|hosts| hosts.try_into().ok());
    let stated = Stated { library: arguments.mpi, transport: arguments.transport, hosts };
    arguments.page.print(&network::calibrate(measurements, stated, draft)?, common)
}
