//! `prever inspect`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::output::Common;
use super::overrides::OverrideArgs;
use crate::error::Result;
use crate::study::description::PlatformDescription;

#[derive(Args)]
#[command(after_help = "Example:\n  prever inspect fat-tree --route node0 node40")]
pub(super) struct InspectArgs {
    /// A platform's file or built-in name
    input: PathBuf,
    /// Show the route between these hosts [default: the first and the last]
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    route: Option<Vec<String>>,
    #[command(flatten)]
    overrides: OverrideArgs,
}

pub(super) fn run(args: &InspectArgs, common: &Common) -> Result<ExitCode> {
    let ends = args.route.as_ref().map(|ends| [ends[0].as_str(), ends[1].as_str()]);
    common.print(&PlatformDescription::new(&args.input, &args.overrides.for_platform()?, ends)?)?;
    Ok(ExitCode::SUCCESS)
}
