//! What a program does. Plain data, no file syntax.

mod chunks;
mod encoding;
pub(crate) mod graph;
pub(crate) mod mpi;
pub(crate) mod trace;

use graph::TaskGraph;
use trace::Trace;

/// A program whose run can be predicted.
pub struct Workload {
    /// The file or built-in name that it came from.
    pub(crate) source: String,
    pub(crate) program: Program,
    pub(crate) warnings: Vec<String>,
}

pub(crate) enum Program {
    Trace(Trace),
    Graph(Box<TaskGraph>),
}
