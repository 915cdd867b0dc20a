//! Our own platforms against arithmetic: α + n/β, fair shares, and none of SimGrid's habits.

use serde_json::{Value, json};

use crate::common::assert_close;
use crate::{CLUSTER, simulate};

const SPREAD: &str = "--set=mpi.placement=spread";

#[track_caller]
fn check(trace: &str, options: &[&str], want: Value) {
    assert_close(&want, &simulate(CLUSTER, trace, options), 1e-9, 1e-15, trace);
}

fn on_all(ranks: u32, action: &str) -> String {
    (0..ranks).map(|rank| format!("{rank} {action}\n")).collect()
}

#[test]
fn a_lone_message_takes_alpha_plus_size_over_beta() {
    let trace = "0 send 1 0 1000\n1 recv 0 0 1000";
    check(trace, &[SPREAD], json!({"rank_end_s": [0.0, 2e-3], "messages": 1, "traffic_B": 1000}));
    check(trace, &[], json!({"makespan_s": 11e-6, "hosts_used": 1, "busiest_links": []}));
    check(trace, &[SPREAD, "--set=network.between.beta=8 Gb/s"], json!({"makespan_s": 1.001e-3}));
}

#[test]
fn each_size_has_its_own_segment() {
    let segments =
        r#"--set=network.between=[{alpha="1 ms", beta="1 MB/s"}, {from="2 kB", alpha="2 ms", beta="4 MB/s"}]"#;
    check("0 send 1 0 1999\n1 recv 0 0 1999", &[SPREAD, segments], json!({"makespan_s": 2.999e-3}));
    check("0 send 1 0 2000\n1 recv 0 0 2000", &[SPREAD, segments], json!({"makespan_s": 2.5e-3}));
}

#[test]
fn a_small_message_leaves_before_its_receive_and_a_large_one_shakes_hands() {
    check("0 send 1 0 1000\n1 compute 1e9\n1 recv 0 0 1000", &[SPREAD], json!({"makespan_s": 1.0}));
    check("0 send 1 0 1e6\n1 recv 0 0 1e6", &[SPREAD], json!({"rank_end_s": [1.003, 1.003]}));
    // The request is there already, so only the grant and the data remain.
    let late = json!({"makespan_s": 3.002, "rank_wait_s": [2.0, 0.0], "rank_transfer_s": [1.002, 1.002]});
    check("0 send 1 0 1e6\n1 compute 2e9\n1 recv 0 0 1e6", &[SPREAD], late);
}

#[test]
fn flows_share_a_link_equally_and_the_two_directions_are_independent() {
    let incast = "0 send 2 0 1e6\n1 send 2 0 1e6\n2 irecv 0 0 1e6\n2 irecv 1 0 1e6\n2 waitall";
    let got = simulate(CLUSTER, incast, &[SPREAD]);
    let link = json!({"name": "cluster/switch -> node2", "traffic_B": 2e6, "utilisation": 2.0 / 2.003});
    assert_close(&json!([2.003, link]), &json!([got["makespan_s"], got["busiest_links"][0]]), 1e-9, 0.0, "incast");
    let swap = "0 sendRecv 1e6 1 1e6 1 2 2\n1 sendRecv 1e6 0 1e6 0 2 2";
    check(swap, &[SPREAD], json!({"makespan_s": 1.003}));
    check(swap, &[SPREAD, "--set=cluster.sharing=shared"], json!({"makespan_s": 2.003}));
}

#[test]
fn copies_inside_a_node_share_its_memory_bandwidth() {
    // Two copies each read and write 50 kB: 200 kB at 200 MB/s.
    let swap = "0 sendRecv 5e4 1 5e4 1 2 2\n1 sendRecv 5e4 0 5e4 0 2 2";
    check(swap, &[], json!({"makespan_s": 501e-6}));
    check(swap, &["--set=cluster.memory_bandwidth=200 MB/s"], json!({"makespan_s": 1001e-6}));
}

#[test]
fn a_tapered_fat_tree_slows_traffic_that_leaves_its_switch() {
    // Six nodes on a leaf send to six on another, over two cables up.
    let trace: String = (0..6).map(|rank| format!("{rank} send {} 0 6e4\n{0} recv {rank} 0 6e4\n", rank + 6)).collect();
    let tree = [SPREAD, "--set=cluster.topology=fat-tree", "--set=cluster.switch_ports=8", "--set=cluster.taper=3"];
    check(&trace, &tree, json!({"makespan_s": 1e-3 + 3.0 * 0.06}));
}

#[test]
fn messages_match_in_order_whatever_their_size() {
    // The first message belongs to the first receive, although only the second receive is large.
    let trace = "0 irecv 1 0 10\n0 irecv 1 0 1e6\n0 waitall\n1 send 0 0 10\n1 send 0 0 1e6";
    check(trace, &[SPREAD], json!({"makespan_s": 1.003}));
}

#[test]
fn time_imbalance_energy_and_cost_are_accounted_for() {
    let trace = "0 compute 3e9\n0 send 1 0 1000\n1 compute 1e9\n1 sleep 0.5\n1 recv 0 0 1000";
    let options = [SPREAD, "--set=cluster.nodes=3", r#"--set=cluster.power={idle="100 W", full="200 W"}"#];
    // A rank that waits keeps its core, one of two, busy. One that sleeps or has finished does not.
    let joules = [150.0 * 3.0 + 100.0 * 0.002, 150.0 * 2.502 + 100.0 * 0.5, 100.0 * 3.002];
    let want = json!({
        "makespan_s": 3.002, "load_imbalance": 1.5, "rank_compute_s": [3.0, 1.0], "rank_sleep_s": [0.0, 0.5],
        "rank_wait_s": [0.0, 1.5], "rank_transfer_s": [0.0, 0.002], "finished_s": 0.001,
        "host_energy_j": {"node0": joules[0], "node1": joules[1], "node2": joules[2]},
        "energy_j": joules.iter().sum::<f64>(), "used_hosts_energy_j": joules[0] + joules[1],
    });
    check(trace, &options, want);
    check(trace, &[SPREAD, "--set=cluster.price_per_hour=1800"], json!({"cost": 3.002}));
}

#[test]
fn overheads_compete_for_a_core() {
    let trace = "0 send 1 0 0\n1 compute 1e9\n1 recv 0 0 0";
    let one_core = ["--set=cluster.nodes=1", "--set=cluster.cores=1", "--set=mpi.send_overhead.fixed=1 s"];
    check(trace, &one_core, json!({"rank_end_s": [2.0, 2.000_001]}));
}

#[test]
fn collectives_take_the_steps_and_bytes_of_their_formulas() {
    // On 8 ranks. Each row: the action, its steps in sequence, and the bytes on the longest chain of them.
    let rows = [
        ("barrier", 3, 0),
        ("allreduce 800 0", 3, 3 * 800),
        ("allreduce 8000 0", 6, 2 * 7000),
        ("scan 800 0", 3, 3 * 800),
        ("allgather 1000 1000", 3, 7 * 1000),
        ("allgatherv 900 900 900 900 900 900 900 900 900", 7, 7 * 900),
        ("alltoall 100 100", 3, 3 * 400),
        ("alltoall 1000 1000", 7, 7 * 1000),
        ("reducescatter 500 500 500 500 500 500 500 500 0", 7, 7 * 500),
    ];
    for (action, steps, bytes) in rows {
        check(&on_all(8, action), &[SPREAD], json!({"makespan_s": f64::from(steps) * 1e-3 + f64::from(bytes) * 1e-6}));
    }
    // Large messages go one after another, each with a handshake: three levels of a tree.
    for action in ["bcast 1e6 5", "reduce 1e6 0 5"] {
        let got = simulate(CLUSTER, &on_all(8, action), &[SPREAD]);
        let makespan = got["makespan_s"].as_f64().unwrap();
        assert!((3.006..=3.009 + 1e-9).contains(&makespan) && got["messages"] == 7, "{action}: {got}");
    }
    // Among 6 ranks, the subtrees that hang from the edges hold 1, 2, 1, 2 and 1 blocks.
    for action in ["gather 1000 1000 4", "scatter 1000 1000 4"] {
        check(&on_all(6, action), &[SPREAD], json!({"messages": 5, "traffic_B": 7000}));
    }
}

#[test]
fn the_shortest_route_is_the_one_of_least_latency() {
    let platform = r#"format = 1
        host = [{name = "a", flop_rate = "1 Gflop/s"}, {name = "b", flop_rate = "1 Gflop/s"}]
        router = [{name = "r"}]
        link = [
          {name = "direct", ends = ["a", "b"], bandwidth = "1 MB/s", latency = "9 ms"},
          {name = "in", ends = ["a", "r"], bandwidth = "2 MB/s", latency = "1 ms"},
          {name = "out", ends = ["r", "b"], bandwidth = "4 MB/s", latency = "2 ms"},
        ]"#;
    let got = simulate(platform, "1 send 0 0 2000\n0 recv 1 0 2000", &[]);
    assert_close(&json!({"makespan_s": 4e-3}), &got, 1e-9, 0.0, "detour");
}
