//! What `convert` wrote.

use std::io::{self, Write};

use serde::Serialize;

use super::{Report, counted};

#[derive(Serialize)]
pub(crate) struct Converted {
    pub(crate) output: String,
    pub(crate) tasks: usize,
    pub(crate) edges: usize,
    pub(crate) warnings: Vec<String>,
}

impl Report for Converted {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Wrote {}: {} and {}", self.output, counted(self.tasks, "task"), counted(self.edges, "edge"))
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
