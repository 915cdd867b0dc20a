//! Results as people and programs read them. Text, JSON and CSV come from the same result types.

mod calibration;
pub(crate) mod conversion;
mod distribution;
pub(crate) mod gpu;
pub(crate) mod grid;
mod inspection;
pub(crate) mod measure;
pub(crate) mod model;
pub(crate) mod page;
mod parameters;
mod platform;
pub(crate) mod plot;
mod prediction;
mod schedule;
pub(crate) mod stats;
mod style;

use std::io::{self, Write};

use serde::Serialize;

use grid::Grid;

/// The version of every command's JSON object.
const JSON_FORMAT: u32 = 1;

/// What a command has to say. Its serialised form, a map, is the command's JSON.
pub(crate) trait Report: Serialize {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// The rows for `--csv`, in base units, if the result is tabular.
    fn rows(&self) -> Option<Grid> {
        None
    }

    /// Doubts about the result, for standard error.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(crate) fn write_json(report: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format: u32,
        #[serde(flatten)]
        report: &'a T,
    }
    serde_json::to_writer(&mut *out, &Versioned { format: JSON_FORMAT, report })?;
    writeln!(out)
}

/// "1 rank", "2 ranks".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
