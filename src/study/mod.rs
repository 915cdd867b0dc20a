//! Runs of a workload on a platform, and what they show.

pub(crate) mod compare;
pub(crate) mod description;
pub(crate) mod explain;
pub(crate) mod inspection;
mod loggops;
pub(crate) mod parameters;
pub(crate) mod prediction;
pub(crate) mod provenance;
pub(crate) mod replays;
pub(crate) mod scale;
pub(crate) mod scenario;
pub(crate) mod schedule;
pub(crate) mod setup;
pub(crate) mod simulate;
pub(crate) mod sweep;
pub(crate) mod trace;
pub(crate) mod validation;
