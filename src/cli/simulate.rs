//! `prever simulate`.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;

use super::output::{Common, tell};
use super::overrides::OverrideArgs;
use super::progress_bar::showing_progress;
use crate::error::Result;
use crate::formats::workload::Loading;
use crate::study::setup;
use crate::study::simulate::{Options, simulate_with_progress};
use crate::units::Seconds;
use crate::workload::mpi::MOST_RANKS;

#[derive(Args)]
#[command(after_help = "Examples:
  prever simulate halo3d --platform fat-tree --ranks 512 --set n=1024
  prever simulate denoise --platform gpu-node --scheduler all
  prever simulate traces.txt --platform cluster.xml --hostfile hosts --cfg=network/model:CM02")]
pub(super) struct SimulateArgs {
    /// A parametric workload, a trace, a list of trace files, a task graph, or a built-in name such as halo3d
    workload: PathBuf,
    /// A TOML or SimGrid XML file, or a built-in name such as fat-tree
    #[arg(long, value_name = "FILE")]
    platform: PathBuf,
    /// The host of each rank: one a line, or NAME:COUNT
    #[arg(long, value_name = "FILE")]
    hostfile: Option<PathBuf>,
    /// How many ranks the program has, or cores a task graph may use [default: as many as the workload names, or all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RANKS)))]
    ranks: Option<u32>,
    /// For a task graph: fixed, in-order, heft, peft, eager, work-stealing, dmda, or all to rank them
    /// [default: in-order if every task says `on`, else heft]
    #[arg(long, value_name = "NAME")]
    scheduler: Option<String>,
    /// Run so often with the platform's noise, and report the median and a 90% interval
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU16>,
    /// Seed of that noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    overrides: OverrideArgs,
}

pub(super) fn run(args: SimulateArgs, common: &Common) -> Result<ExitCode> {
    let started = Instant::now();
    let prediction = showing_progress(|progress| {
        let (parameters, overrides) = args.overrides.split();
        let loading = Loading { ranks: args.ranks, parameters: &parameters, threads: common.threads(), progress };
        let (workload, platform) = setup::load(&args.workload, &args.platform, &loading, &overrides)?;
        let SimulateArgs { hostfile, scheduler, ranks: cores, runs, seed, .. } = args;
        let options = Options {
            hostfile,
            scheduler,
            cores,
            runs,
            seed,
            threads: NonZeroUsize::new(common.threads()),
            keeps_timeline: common.wants_rows(),
        };
        simulate_with_progress(&platform, &workload, &options, progress)
    })?;
    common.print(&prediction)?;
    // On standard error, so that the result is the same every time.
    if common.is_for_people() {
        tell(format_args!("\n(prever itself ran for {})", Seconds(started.elapsed().as_secs_f64())));
    }
    Ok(ExitCode::SUCCESS)
}
