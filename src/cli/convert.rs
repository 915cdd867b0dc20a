//! `prever convert`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::output::Common;
use crate::error::Result;
use crate::files;
use crate::formats::{built_in, graph};
use crate::report::conversion::Converted;

#[derive(Args)]
#[command(after_help = "Example:\n  prever convert denoise --to dot --output denoise.dot")]
pub(super) struct Arguments {
    /// A task graph in any format that prever reads, or a built-in name
    input: PathBuf,
    /// The format to write
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Format,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// prever's task graph, which keeps everything
    Json,
    /// For Graphviz and SimGrid: tasks with one cost each, and edges with their bytes
    Dot,
}

pub(super) fn run(arguments: &Arguments, common: &Common) -> Result<ExitCode> {
    let source = built_in::WORKLOADS.find(&arguments.input)?;
    let graph = graph::read(&source, common.threads())?.ok_or_else(|| graph::not_a_graph().at(&source))?;
    if arguments
        .output
        .canonicalize()
        .is_ok_and(|output| arguments.input.canonicalize().is_ok_and(|input| input == output))
    {
        let error = crate::Error::new("the output would replace the input", "give the output another name");
        return Err(error.at(arguments.output.display()));
    }
    let write = match arguments.to {
        Format::Json => graph::write_json,
        Format::Dot => graph::write_dot,
    };
    files::write_whole(&arguments.output, |out| write(&graph, out))?;
    let output = arguments.output.display().to_string();
    common.print(&Converted { output, tasks: graph.len(), edges: graph.edges().len(), warnings: graph.warnings })?;
    Ok(ExitCode::SUCCESS)
}
