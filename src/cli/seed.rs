//! `--seed`, for every command that draws at random.

use clap::Args;

#[derive(Args, Clone, Copy)]
pub(super) struct SeedFlag {
    /// Seed of all that is drawn at random: the same seed gives the same draws
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub(super) seed: u64,
}
