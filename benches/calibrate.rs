//! `cargo bench --bench calibrate [-- node | network]`: live calibrations against figures known another way.
//!
//! `node` runs in turn with likwid-bench. `network` needs root, Open MPI and `../shared/testbed/cluster.sh`.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use serde_json::Value;

const NODE_TOLERANCE: f64 = 0.10;
const LINK_TOLERANCE: f64 = 0.03;
/// The payload's share of a full Ethernet frame, as a shaper counts it.
const PAYLOAD: f64 = 1448.0 / 1514.0;

fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::piped()).output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn calibrate(folder: &Path, part: &str, rest: &[&str]) -> (Value, f64) {
    let (mut command, start) = (Command::new(env!("CARGO_BIN_EXE_prever")), Instant::now());
    command.current_dir(folder).args(["calibrate", part, "--json", "--output", "p.toml"]).args(rest);
    (serde_json::from_str(&output_of(&mut command)).unwrap(), start.elapsed().as_secs_f64())
}

fn judge(what: &str, ours: &Value, theirs: f64, tolerance: f64) -> bool {
    let ours = ours.as_f64().unwrap();
    println!("{what}: {ours:.4e} against {theirs:.4e}, ratio {:.3}", ours / theirs);
    (ours / theirs - 1.0).abs() <= tolerance
}

fn node(folder: &Path) -> bool {
    let (ours, seconds) = calibrate(folder, "node", &[]);
    let cores = ours["cores"].as_u64().unwrap();
    let widest = if ours["flop_rates"][0]["source"].as_str().unwrap().contains("AVX-512") { "avx512" } else { "avx" };
    println!("calibrate node took {seconds:.1} s on {cores} cores");
    let in_cache = format!("{}kB", 16 * cores);
    let peers = [
        ("peakflops", in_cache.as_str(), "MFlops/s:", "flop_per_s"),
        ("stream", "2GB", "MByte/s:", "memory_bandwidth_B_per_s"),
        ("triad", "2GB", "MByte/s:", "memory_bandwidth_B_per_s"),
    ];
    let verdicts = peers.map(|(kernel, size, label, key)| {
        let test = format!("{kernel}_{widest}_fma");
        let text = output_of(Command::new("likwid-bench").args(["-t", &test, "-W", &format!("N:{size}:{cores}")]));
        let theirs: f64 = text.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim().parse().unwrap();
        judge(&format!("{key} beside {test}"), &ours[key], 1e6 * theirs, NODE_TOLERANCE)
    });
    !verdicts.contains(&false)
}

struct Cluster(&'static str);

impl Drop for Cluster {
    fn drop(&mut self) {
        output_of(Command::new(self.0).arg("down"));
    }
}

fn network(folder: &Path) -> bool {
    const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/testbed/cluster.sh");
    let verdicts = [50, 400].map(|megabits: u32| {
        output_of(Command::new(SCRIPT).args(["up", "star", "2", &megabits.to_string()]));
        let _cluster = Cluster(SCRIPT);
        let (ours, seconds) = calibrate(folder, "network", &["--", SCRIPT, "run", "-n", "2"]);
        let rate = &ours["segments"].as_array().unwrap().last().unwrap()["beta_B_per_s"];
        judge(
            &format!("{megabits} Mb/s in {seconds:.1} s"),
            rate,
            PAYLOAD * f64::from(megabits) * 1e6 / 8.0,
            LINK_TOLERANCE,
        )
    });
    !verdicts.contains(&false)
}

fn main() -> ExitCode {
    let folder = tempfile::tempdir().unwrap();
    let chosen = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let wants = |part| chosen.as_deref().is_none_or(|chosen| chosen == part);
    let met = (!wants("node") || node(folder.path())) & (!wants("network") || network(folder.path()));
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
