//! What `prever inspect` says about each kind of input. Nothing here simulates.

pub(crate) mod graph;
pub(crate) mod parametric;
pub(crate) mod platform;
pub(crate) mod regimes;
pub(crate) mod trace;
