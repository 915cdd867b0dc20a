//! `--scaling` and `--weak`, for the commands that tell strong scaling from weak.

use clap::{Args, ValueEnum};

use crate::models::scaling::Mode;

#[derive(Args)]
pub(super) struct ScalingFlags {
    /// Whether the problem stays the same or grows with the count [default: worked out from the input]
    #[arg(long, value_name = "KIND")]
    scaling: Option<Kind>,
    /// Short for --scaling weak
    #[arg(long, conflicts_with = "scaling")]
    weak: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Strong,
    Weak,
}

impl ScalingFlags {
    pub(super) fn mode(&self) -> Option<Mode> {
        match (self.scaling, self.weak) {
            (Some(Kind::Weak), _) | (_, true) => Some(Mode::Weak),
            (Some(Kind::Strong), _) => Some(Mode::Strong),
            (None, false) => None,
        }
    }
}
