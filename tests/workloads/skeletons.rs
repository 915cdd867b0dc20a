//! Each skeleton's flop, messages and bytes against formulas, on numbers of ranks that are not powers of two.

use serde_json::{Value, json};

use crate::common::{folder_with, prever};
use crate::{PLAIN, check, run};

/// Recursive doubling: 4 of 12 ranks hand their part over and get the sum back, and the other 8 swap three times.
const ALLREDUCE_OF_12: f64 = 2.0 * 4.0 + 8.0 * 3.0;

fn simulate(words: &str) -> Value {
    run(folder_with(&[("plain.toml", PLAIN)]).path(), &format!("simulate --platform plain.toml {words}"))
}

/// The flop are read off the simulated time, so that they are those that ran. Imbalance must change no total.
#[track_caller]
fn check_counts(words: &str, flop: f64, messages: f64, bytes: f64) {
    let result = simulate(words);
    let seconds: f64 = result["rank_compute_s"].as_array().unwrap().iter().map(|time| time.as_f64().unwrap()).sum();
    check(json!(flop), &json!(seconds * 1e9));
    check(json!({ "messages": messages, "traffic_B": bytes }), &result);
    let words: Vec<&str> = words.split(" --set mpi.").collect();
    check(json!({ "flop": flop }), &run(".".as_ref(), &format!("inspect {}", words[0])));
}

#[test]
fn halo2d_on_4_by_3_ranks() {
    // Blocks of 300 x 400 cells. There are 3 x 3 borders across x and 4 x 2 across y, each crossed both ways.
    let (messages, bytes) = (18.0 + 16.0, 8.0 * (18.0 * 400.0 + 16.0 * 300.0));
    for more in ["", "--set overlap=true --set imbalance=30%"] {
        check_counts(
            &format!("halo2d --ranks 12 --set n=1200 --set iterations=5 {more}"),
            5.0 * 9.0 * 1200.0 * 1200.0,
            5.0 * (messages + ALLREDUCE_OF_12),
            5.0 * (bytes + 8.0 * ALLREDUCE_OF_12),
        );
    }
}

#[test]
fn halo3d_on_3_by_2_by_2_ranks() {
    // The cube is cut by 2 + 1 + 1 planes, across each of which 4 layers go both ways.
    let (messages, bytes) = (2.0 * (2.0 * 4.0 + 6.0 + 6.0), 4.0 * 2.0 * 4.0 * 60.0 * 60.0 * 8.0);
    check_counts(
        "halo3d --ranks 12 --set n=60 --set iterations=3 --set imbalance=0.1",
        3.0 * (25.0 + 24.0) * 60_f64.powi(3),
        3.0 * (messages + ALLREDUCE_OF_12),
        3.0 * (bytes + 8.0 * ALLREDUCE_OF_12),
    );
}

#[test]
fn wavefront_on_5_by_3_ranks() {
    // In each sweep, 4 + 2 planes of 30 x 40 cells are crossed once.
    check_counts(
        "wavefront --ranks 15 --set n=30 --set depth=40 --set blocks=8 --set iterations=3",
        3.0 * 30.0 * 30.0 * 40.0 * 4.0 * (2.0 * 25.0),
        3.0 * 8.0 * (4.0 * 3.0 + 5.0 * 2.0),
        3.0 * 6.0 * 30.0 * 40.0 * 5.0 * 8.0,
    );
}

#[test]
fn transpose_on_6_ranks() {
    // All but a sixth of the array moves.
    check_counts(
        "transpose --ranks 6 --set n=384 --set iterations=3",
        3.0 * 384.0 * (5.0 * 384.0 * 384_f64.log2()),
        3.0 * 6.0 * 5.0,
        3.0 * 16.0 * 384.0 * 384.0 * 5.0 / 6.0,
    );
}

#[test]
fn farm_with_6_workers() {
    for (tasks, more) in [(45.0, ""), (45.0, "--set dynamic=false"), (4.0, "--set longest=4"), (0.0, "")] {
        check_counts(
            &format!("farm --ranks 7 --set tasks={tasks} --set iterations=2 --set result_bytes=200kB {more}"),
            2.0 * tasks * 1e9,
            2.0 * (2.0 * tasks + 6.0),
            2.0 * (tasks * 300e3 + 6.0 * 8.0),
        );
    }
    check_counts("farm --ranks 1 --set tasks=45", 45e9, 0.0, 0.0);
}

#[test]
fn hpl_on_3_by_5_ranks() {
    let (n, nb, panels, p, q) = (1500_f64, 150.0, 10.0, 3.0, 5.0);
    // The rows below each panel, summed over the panels.
    let below = nb * panels * (panels - 1.0) / 2.0;
    // A recursive doubling among 3 takes 4 messages. The last panel has no rows to swap.
    let pivots = [4.0 * panels, 4.0 * panels * 8.0 * nb * (2.0 * nb + 4.0)];
    let broadcasts = [panels * p * (q - 1.0), (q - 1.0) * 8.0 * nb * (below + p * panels * (nb + 1.0))];
    let swaps = [(panels - 1.0) * q * (p - 1.0) * (1.0 + p), 8.0 * nb * below * (p - 1.0) * (1.0 / p + 1.0)];
    check_counts(
        "hpl --ranks 15 --set n=1500 --set nb=150 --set mpi.algorithms.allreduce=recursive-doubling \
            --set mpi.algorithms.allgather=ring",
        2.0 * n.powi(3) / 3.0 + (p - 1.0) * nb * nb * below,
        pivots[0] + broadcasts[0] + swaps[0],
        pivots[1] + broadcasts[1] + swaps[1],
    );
    check_counts("hpl --ranks 1 --set n=1000 --set nb=96", 2e9 / 3.0, 0.0, 0.0);
}

#[test]
fn hpcg_on_3_by_2_by_2_ranks() {
    // Along a side of k blocks of s points, the blocks and their halos hold k s + 2 (k - 1) points.
    let halo_points = |s: f64| (3.0 * s + 4.0) * (2.0 * s + 2.0) * (2.0 * s + 2.0) - 12.0 * s.powi(3);
    // By level: its side, its exchanges, and its flop for each entry of the matrix.
    let levels = [(16_f64, 4.0, 12.0), (8.0, 3.0, 10.0), (4.0, 3.0, 10.0), (2.0, 1.0, 4.0)];
    let matrix_flop: f64 = levels.iter().map(|(side, _, flop)| 27.0 * flop * side.powi(3)).sum();
    let points: f64 = levels.iter().map(|(side, exchanges, _)| exchanges * halo_points(*side)).sum();
    check_counts(
        "hpcg --ranks 12 --set n=16 --set iterations=2",
        2.0 * 12.0 * (matrix_flop + 6.0 * 2.0 * 16_f64.powi(3)),
        2.0 * (11.0 * halo_points(1.0) + 3.0 * ALLREDUCE_OF_12),
        2.0 * 8.0 * (points + 3.0 * ALLREDUCE_OF_12),
    );
}

#[test]
fn cholesky_of_6_by_6_tiles() {
    let (t, tile_flop, tile_bytes) = (6.0, 1e6, 8e4);
    let (solves, products) = (t * (t - 1.0) / 2.0, t * (t - 1.0) * (t - 2.0) / 6.0);
    // An edge for each tile that a task reads, less the first reading of each tile.
    let edges = t + 2.0 * 2.0 * solves + 3.0 * products - (t + solves);
    let counts = json!({
        "tasks": t + 2.0 * solves + products,
        "flop": 600_f64.powi(3) / 3.0,
        "edges": edges,
        "edge_B": edges * tile_bytes,
        "data_B": (t + solves) * tile_bytes,
        "critical_path_flop": tile_flop * (1.0 / 3.0 + 1.0 + (t - 2.0) * (2.0 + 1.0) + 1.0 + 1.0 / 3.0),
    });
    check(counts, &run(".".as_ref(), "inspect cholesky --set n=600 --set tile=100"));
    let words = "cholesky --set n=600 --set tile=100";
    check(json!({ "makespan_s": 0.072, "messages": 0 }), &simulate(&format!("{words} --ranks 1")));
    // Whatever moves among three hosts is a whole tile.
    let spread = simulate(&format!("{words} --ranks 3 --scheduler eager"));
    assert!(spread["messages"].as_f64() > Some(0.0));
    check(json!({ "traffic_B": spread["messages"].as_f64().unwrap() * tile_bytes }), &spread);
}

#[test]
fn each_says_that_it_is_a_skeleton_and_what_it_leaves_out() {
    for name in ["halo2d", "halo3d", "wavefront", "transpose", "farm", "cholesky", "hpl", "hpcg"] {
        let text = String::from_utf8(prever(".".as_ref(), &["inspect", name]).stdout).unwrap();
        for words in ["A skeleton of", "Counts:", "Left out:", "imbalance"] {
            assert!(text.contains(words), "{name} lacks `{words}`");
        }
    }
}

#[test]
fn weak_scaling_keeps_the_work_of_a_rank() {
    for name in ["halo2d", "halo3d", "wavefront", "farm", "hpcg"] {
        let on = |ranks: u32| run(".".as_ref(), &format!("inspect {name} --ranks {ranks} --set weak=true"));
        check(json!({ "weak": true, "flop": 5.0 * on(6)["flop"].as_f64().unwrap() }), &on(30));
    }
}
