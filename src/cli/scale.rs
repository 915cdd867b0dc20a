//! `prever scale`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::output::Common;
use super::page::PageFlag;
use super::progress_bar::showing_progress;
use super::scenario::{ConditionArgs, rank_count};
use crate::error::Result;
use crate::models::scaling::Mode;
use crate::study::provenance::Provenance;
use crate::study::scale;
use crate::units::share;

#[derive(Args)]
#[command(after_help = "Examples:
  prever scale halo3d --platform fat-tree --ranks 1,8,64,512,4096
  prever scale run-4.trace run-8.trace run-16.trace --platform cluster.toml --report scaling.html")]
pub(super) struct ScaleArgs {
    /// A parametric workload or a task graph; or one trace for each count, which {ranks} in a name may stand for
    #[arg(required = true, value_name = "WORKLOAD")]
    workloads: Vec<PathBuf>,
    /// A TOML or SimGrid XML file, or a built-in name such as fat-tree
    #[arg(long, value_name = "FILE", required_unless_present = "loggops")]
    platform: Option<PathBuf>,
    /// The counts of ranks, or of cores for a task graph [default: those of the traces]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = rank_count())]
    ranks: Vec<u32>,
    /// The efficiency that is worth keeping
    #[arg(long, value_name = "SHARE", default_value = "70%", value_parser = share)]
    efficiency: f64,
    /// Whether the problem stays the same or grows with the ranks [default: as its flop do]
    #[arg(long, value_name = "KIND")]
    scaling: Option<Scaling>,
    #[command(flatten)]
    conditions: ConditionArgs,
    #[command(flatten)]
    page: PageFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scaling {
    Strong,
    Weak,
}

pub(super) fn run(mut args: ScaleArgs, common: &Common) -> Result<ExitCode> {
    let platform = args.conditions.platform_or_plain(args.platform);
    let conditions = args.conditions.conditions(common);
    let mode = args.scaling.map(|scaling| match scaling {
        Scaling::Strong => Mode::Strong,
        Scaling::Weak => Mode::Weak,
    });
    let (scaling, set_up) = showing_progress(|progress| {
        let series = scale::load(&args.workloads, &platform, &args.ranks, &conditions, progress)?;
        let set_up = Provenance::new(&conditions, series.iter().map(|point| &point.1));
        scale::scale(&series, mode, args.efficiency, progress).map(|scaling| (scaling, set_up))
    })?;
    args.page.print_with(&scaling, Some(&set_up), common)?;
    Ok(ExitCode::SUCCESS)
}
