//! Measuring real runs, and the machine that they ran on.

pub(crate) mod clock;
pub(crate) mod machine;
mod process;
mod samples;
pub(crate) mod timing;
