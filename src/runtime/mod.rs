//! Programs running on the engine. `machine` turns a platform into the engine's resources for all of them.

pub(crate) mod loggops;
pub(crate) mod machine;
pub(crate) mod mpi;
pub(crate) mod path;
pub(crate) mod queues;
pub(crate) mod tasks;
