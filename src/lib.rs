//! Predicts how a parallel program will run before it runs.

#[doc(hidden)]
pub mod cli;
mod error;
mod files;
mod measure;
mod report;
mod stats;
mod table;
mod units;

pub use error::{Error, Result};
