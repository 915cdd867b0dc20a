//! How much bandwidth does an FFT on 128 ranks need? Run with `cargo run --example bandwidth`.

use prever::{Options, Overrides, Platform, Workload};

const RANKS: u32 = 128;

fn main() -> prever::Result<()> {
    let workload = Workload::load_for("transpose", Some(RANKS), &[])?;
    for gigabits in [10, 25, 100, 400] {
        let mut overrides = Overrides::default();
        overrides.ranks = Some(RANKS);
        overrides.set.push(format!("network.between.beta={gigabits} Gb/s"));
        let platform = Platform::load_with("fat-tree", &overrides)?;
        let prediction = prever::simulate(&platform, &workload, &Options::default())?;
        println!("{gigabits:>3} Gb/s: {:.3} s", prediction.makespan_s());
        for warning in prediction.warnings() {
            eprintln!("warning: {warning}");
        }
    }
    Ok(())
}
