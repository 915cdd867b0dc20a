//! The flags that change a platform as it is loaded.

use clap::Args;

use crate::error::{Error, Result};
use crate::formats::platform::Overrides;

#[derive(Args)]
pub(super) struct OverrideArgs {
    /// Change a value of the platform, such as cluster.nodes=128; `prever inspect` lists the keys
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// An option of SimGrid's, such as network/model:CM02, for a platform in its XML
    #[arg(long, value_name = "OPTION:VALUE")]
    cfg: Vec<String>,
}

impl OverrideArgs {
    /// A key without a dot would be a parameter of the workload.
    pub(super) fn for_platform(&self) -> Result<Overrides> {
        let mut keys = self.set.iter().filter_map(|assignment| Some((assignment, assignment.split_once('=')?.0)));
        if let Some((assignment, key)) = keys.find(|entry| !entry.1.contains('.')) {
            let remedy =
                format!("a platform's keys have a dot, as in cluster.{key}; `prever inspect PLATFORM` lists them");
            return Err(Error::new(format!("there is no workload parameter `{key}`"), remedy)
                .at(format_args!("--set {assignment}")));
        }
        Ok(Overrides { set: self.set.clone(), simgrid_options: self.cfg.clone() })
    }
}
