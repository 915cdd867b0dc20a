//! `--report`, for every command that has something to draw.

use std::path::PathBuf;

use clap::Args;

use super::output::Common;
use crate::error::{Error, Result};
use crate::files;
use crate::report::page::Illustrated;

#[derive(Args)]
pub(super) struct PageFlag {
    /// Also write the result, with its plots, as one self-contained page
    #[arg(long, value_name = "FILE.html", value_parser = |text: &str| output_path(text, "a page", &["html", "htm"]))]
    report: Option<PathBuf>,
}

/// `--report data.csv`, with the page's name forgotten, must not cost anyone their data.
pub(super) fn output_path(text: &str, what: &str, endings: &[&str]) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    if !path.exists() || path.extension().is_some_and(|end| endings.iter().any(|ours| end.eq_ignore_ascii_case(ours))) {
        return Ok(path);
    }
    Err(Error::new(format!("this file exists and is not {what}"), format!("give a name that ends in .{}", endings[0])))
}

impl PageFlag {
    pub(super) fn is_given(&self) -> bool {
        self.report.is_some()
    }

    /// Writes the page if one was asked for, and prints the result.
    pub(super) fn print(&self, result: &impl Illustrated, common: &Common) -> Result<()> {
        if let Some(path) = &self.report {
            files::write_whole(path, |out| result.page().write_html(&result.warnings(), out))?;
        }
        common.print(result)
    }
}
