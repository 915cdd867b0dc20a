//! Runs of a workload on a platform, and what they show.

pub(crate) mod description;
pub(crate) mod prediction;
pub(crate) mod simulate;
