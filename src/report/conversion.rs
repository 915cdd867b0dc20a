//! What `convert` wrote.

use std::io::{self, Write};

use serde::Serialize;

use super::{Report, counted};

#[derive(Serialize)]
pub(crate) struct Converted {
    pub(crate) output: String,
    #[serde(flatten)]
    pub(crate) content: Content,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Content {
    Graph { tasks: usize, edges: usize },
    Platform { hosts: usize },
    Recording { ranks: usize },
    Parametric {},
}

impl Report for Converted {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let content = match self.content {
            Content::Graph { tasks, edges } => format!("{} and {}", counted(tasks, "task"), counted(edges, "edge")),
            Content::Recording { ranks } => counted(ranks, "rank"),
            Content::Parametric {} => "a parametric workload".to_owned(),
            Content::Platform { hosts } => counted(hosts, "host"),
        };
        writeln!(out, "Wrote {}: {content}", self.output)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
