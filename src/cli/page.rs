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
    #[arg(long, value_name = "FILE.html", value_parser = page_path)]
    report: Option<PathBuf>,
}

/// `--report data.csv`, with the page's name forgotten, must not cost anyone their data.
fn page_path(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    let is_page =
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
    if is_page || !path.exists() {
        return Ok(path);
    }
    Err(Error::new("this file exists and is not a page", "give a name that ends in .html"))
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
