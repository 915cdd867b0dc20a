//! `--tolerance` against exact runs, which the other tests hold to SimGrid's answers.

use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::common::{assert_refused, folder_with, json, prever};
use crate::{CLUSTER, SIMULATE, simulate, xml};

const TOPOLOGIES: [&str; 4] = [
    "",
    r#"bb_bw="5GBps" bb_lat="1us""#,
    r#"topology="FAT_TREE" topo_parameters="2;8,4;1,2;1,1""#,
    r#"topology="TORUS" topo_parameters="4,4,2""#,
];
const RANKS: usize = 32;

/// Steps in which every rank computes and then swaps messages with random peers. Sizes and work vary between cases by
/// orders of magnitude, and a case may mix two sizes.
fn random_trace(random: &mut Xoshiro256PlusPlus) -> String {
    let sizes = [(); 2].map(|()| *[8.0, 60.0, 500.0, 4e3, 3e4, 3e5].choose(random).unwrap());
    let (flop, jitter) =
        (*[1.0, 1e3, 3e4, 1e6].choose(random).unwrap(), *[0.0, 0.02, 0.1, 0.5].choose(random).unwrap());
    let (steps, degree, is_incast) = (random.random_range(1..5), random.random_range(1..7), random.random_bool(0.2));
    let mut lines = vec![String::new(); RANKS];
    for _ in 0..steps {
        let around = |mean: f64, random: &mut Xoshiro256PlusPlus| {
            (mean * (1.0 + jitter * random.random_range(-1.0..1.0))).ceil()
        };
        (0..RANKS).for_each(|rank| lines[rank] += &format!("{rank} compute {}\n", around(flop, random)));
        for (tag, from) in (0..RANKS * degree).map(|tag| (tag, tag % RANKS)) {
            let to = if is_incast && from > 0 { 0 } else { (from + random.random_range(1..RANKS)) % RANKS };
            let bytes = around(*sizes.choose(random).unwrap(), random);
            lines[to] += &format!("{to} irecv {from} {tag} {bytes}\n");
            lines[from] += &format!("{from} isend {to} {tag} {bytes}\n");
        }
        (0..RANKS).for_each(|rank| lines[rank] += &format!("{rank} waitall\n"));
    }
    lines.concat()
}

fn error(folder: &Path, command: &[&str], tolerance: &str) -> f64 {
    let makespan = |options: &[&str]| json(folder, &[command, options].concat())["makespan_s"].as_f64().unwrap();
    (makespan(&["--tolerance", tolerance]) / makespan(&[]) - 1.0).abs()
}

#[test]
fn random_traffic_stays_within_the_tolerance() {
    let mut largest = 0.0_f64;
    for seed in 0..std::env::var("PREVER_SEEDS").map_or(120, |count| count.parse().unwrap()) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let nodes = r#"prefix="n" suffix="" radical="0-31" speed="1Gf" bw="1250MBps" lat="1us""#;
        let platform = xml(&format!(r#"<cluster id="c" {nodes} {}/>"#, TOPOLOGIES.choose(&mut random).unwrap()));
        let folder = folder_with(&[("platform", &platform), ("trace", &random_trace(&mut random))]);
        let tolerance = if seed % 4 == 0 { 0.001 } else { 0.01 };
        let error = error(folder.path(), &SIMULATE, &tolerance.to_string());
        assert!(error <= tolerance, "seed {seed}: off by {error} at a tolerance of {tolerance}");
        largest = largest.max(error);
    }
    assert!(largest > 1e-4, "nothing was approximated");
}

#[test]
fn skeletons_stay_within_the_tolerance() {
    let folder = folder_with(&[]);
    let cases = [
        ("halo3d", "fat-tree"),
        ("halo2d", "ethernet"),
        ("wavefront", "torus"),
        ("transpose", "dragonfly"),
        ("farm", "ethernet"),
    ];
    for (workload, platform) in cases {
        let command = ["simulate", workload, "--platform", platform, "--ranks", "128", "--set", "imbalance=0.1"];
        let error = error(folder.path(), &command, "1%");
        assert!(error <= 0.01, "{workload} on {platform} is off by {error}");
    }
}

#[test]
fn a_burst_of_tiny_messages_still_shares_its_link() {
    let trace: String = (2..32).map(|rank| format!("{rank} send 0 0 8\n0 irecv {rank} 0 8\n").repeat(10)).collect();
    let result = simulate(CLUSTER, &format!("{trace}0 waitall\n1 init\n"), &["--tolerance", "0.01"]);
    // 300 messages of 8 B enter one node at 1 MB/s, after 1 ms. Each alone would take under a hundredth of that.
    let makespan = result["makespan_s"].as_f64().unwrap();
    assert!((makespan / 3.4e-3 - 1.0).abs() < 0.01, "{makespan}");
}

#[test]
fn runs_that_hang_on_races_stay_exact_and_say_so() {
    let trace = "0 recv 1 3 1e6\n0 irecv 1 5 1e6\n0 isend 1 7 1e6\n0 waitall\n\
        1 send 0 3 1e6\n1 isend 0 5 1e6\n1 irecv 0 7 1e6\n1 waitall\n";
    let folder = folder_with(&[("trace", trace)]);
    let lines = [
        "simulate trace --platform ethernet --set cluster.cores=1 --set mpi.tcp.frame_payload=1448B --runs 1",
        "simulate cholesky --platform two-sites --scheduler work-stealing",
    ];
    for line in lines {
        let command: Vec<&str> = line.split(' ').collect();
        let result = json(folder.path(), &[&command[..], &["--tolerance", "0.01"]].concat());
        assert_eq!(result["makespan_s"], json(folder.path(), &command)["makespan_s"], "{line}");
        assert!(result["approximate"] == false && result["warnings"].to_string().contains("are exact"), "{line}");
    }
}

#[test]
fn an_approximate_result_says_so_and_exact_is_the_default() {
    let trace = "0 send 1 0 1000\n1 recv 0 0 1000\n";
    assert_eq!(simulate(CLUSTER, trace, &[])["approximate"], false);
    let result = simulate(CLUSTER, trace, &["--tolerance", "0.02"]);
    assert_eq!((&result["approximate"], &result["tolerance"]), (&true.into(), &0.02.into()));
    let folder = folder_with(&[("platform", CLUSTER), ("trace", trace)]);
    let text = prever(folder.path(), &[&SIMULATE[..], &["--tolerance", "2%"]].concat()).stdout;
    assert!(String::from_utf8(text).unwrap().contains("approximate, to about 2"));
    let scaled =
        json(folder.path(), &["scale", "halo2d", "--platform", "platform", "--ranks", "1,4", "--tolerance", "0.01"]);
    assert!(scaled["warnings"].to_string().contains("approximate"));
    assert_refused(folder.path(), &[&SIMULATE[..], &["--tolerance", "1"]].concat(), &["--tolerance", "1% or 0.01"]);
}
