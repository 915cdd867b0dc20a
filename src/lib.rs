//! Predicts how a parallel program will run before it runs.
//!
//! Load a [`Platform`] and a [`Workload`], each from a file or by a built-in name, and [`simulate`] one on the other.
//! [`Overrides`] changes a platform as it is loaded, and [`Options`] how the workload is run. A [`Prediction`]
//! serialises, with serde, to the keys of `prever simulate --json`. Bad input gives an [`Error`] that names its place and
//! a remedy. `examples/bandwidth.rs` is a whole program.
//!
//! ```
//! let platform = prever::Platform::load("fat-tree")?;
//! let workload = prever::Workload::load("heat")?;
//! let prediction = prever::simulate(&platform, &workload, &prever::Options::default())?;
//! println!("{} s", prediction.makespan_s());
//! # Ok::<(), prever::Error>(())
//! ```

mod analysis;
#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod files;
mod formats;
mod lists;
mod measure;
mod models;
mod names;
mod parallel;
mod platform;
mod progress;
mod report;
mod runtime;
mod slab;
mod stats;
mod study;
mod table;
mod timeline;
mod units;
mod workload;

pub use error::{Error, Result};
pub use formats::platform::Overrides;
pub use platform::Platform;
pub use platform::loggops::LogGops;
pub use study::prediction::Prediction;
pub use study::simulate::{Options, simulate};
pub use workload::Workload;
