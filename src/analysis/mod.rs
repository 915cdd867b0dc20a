//! Reads a timeline, simulated or recorded alike.

pub(crate) mod anomalies;
pub(crate) mod clusters;
pub(crate) mod profile;
pub(crate) mod recorded;
