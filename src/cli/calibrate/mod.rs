//! `prever calibrate`, with one file for each part of a machine.

mod gpu;
mod network;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::output::Common;
use crate::error::Result;
use crate::formats::platform::Overrides;
use crate::measure::draft::Draft;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Fit latency and bandwidth by message size
    Network(network::Arguments),
    /// Fit a GPU node's kernels, copies and overheads
    Gpu(gpu::Arguments),
}

pub(super) fn run(command: &Command, common: &Common) -> Result<ExitCode> {
    match command {
        Command::Network(arguments) => network::run(arguments, common),
        Command::Gpu(arguments) => gpu::run(arguments, common),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// The platform that a calibration starts from, and the one that it writes.
#[derive(Args)]
struct Target {
    /// Write the calibrated platform here
    #[arg(long, value_name = "P.toml")]
    output: PathBuf,
    /// Start from this platform, such as a topology or an earlier calibration [default: 64 nodes on one switch; for gpu, one node]
    #[arg(long, value_name = "PLATFORM")]
    platform: Option<PathBuf>,
    /// Change a value of that platform first, such as cluster.nodes=128
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Target {
    fn draft(&self) -> Result<Draft> {
        Draft::open(
            self.platform.as_deref(),
            &Overrides { set: self.set.clone(), ..Overrides::default() },
            &self.output,
        )
    }
}
