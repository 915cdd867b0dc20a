//! Runs of a workload on a platform, and what they show.

pub(crate) mod description;
mod parallel;
pub(crate) mod prediction;
pub(crate) mod replays;
pub(crate) mod simulate;
