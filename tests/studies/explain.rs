use serde_json::{Value, json};

use super::common::assert_close;
use super::{assert_says, check, folder, json, text};

const RENDEZVOUS: &str = "--set mpi.eager_limit=1kB";
const ORDERED: &str = "--set mpi.connections=ordered --set mpi.progress=in-calls --set mpi.control_size=0";

fn explained(trace: &str, options: &str) -> Value {
    json(folder(&[("t", trace)]).path(), format!("simulate t --platform slow.toml --explain {options}").trim_end())
}

#[track_caller]
fn assert_path(got: &Value, [compute, transfer]: [f64; 2]) {
    let want =
        json!({"makespan_s": compute + transfer, "critical_path": {"compute_s": compute, "transfer_s": transfer}});
    assert_close(&want, got, 1e-6, 1e-9, "");
}

#[test]
fn the_path_and_the_gains_of_a_gather() {
    let what_if = |change: &str, time: f64| json!({"change": change, "makespan_s": time, "gain": 1.0 - time / 6.6});
    let place =
        |line: u32, doing: &str, time: f64| json!({"name": format!("gather:{line}"), "doing": doing, "time_s": time});
    let want = json!({
        "overlap": 0,
        "critical_path": {"compute_s": 4.5, "transfer_s": 2.1, "wait_s": 0, "workers_crossed": 2,
            "places": [{"time_s": 3}, {"doing": "transfer", "time_s": 2.1}, place(4, "compute", 1.5)],
            "workers": [{"name": "rank 0", "time_s": 3.6}, {"time_s": 3}]},
        "what_if": [what_if("double_flop_rate", 4.35), what_if("double_bandwidth", 5.6), what_if("half_latency", 6.55),
            what_if("double_memory_bandwidth", 6.6)],
    });
    let (folder, line) = (folder(&[]), "simulate gather --platform slow.toml --explain");
    check(folder.path(), line, &want);
    assert_says(&text(folder.path(), line), &["The critical path", "gather:4", "Overlap: 0.0%", "twice the flop rate"]);
}

#[test]
fn a_late_receiver_is_on_the_path_and_its_sender_is_not() {
    let trace = "0 compute 1e9\n0 send 1 0 1e6\n0 compute 2e9\n1 compute 5e9\n1 recv 0 0 1e6\n";
    // The grant takes 0.1 s and the data 1.1 s; then the sender goes on.
    let got = explained(trace, RENDEZVOUS);
    assert_path(&got, [7.0, 1.2]);
    assert_eq!(got["critical_path"]["places"][0]["name"], "t:4");
    // An eager message has long arrived.
    assert_path(&explained(trace, ""), [5.0, 0.0]);
}

#[test]
fn overlap_needs_a_library_that_moves_messages_in_the_background() {
    let trace = "0 isend 1 0 1e6\n0 compute 3e9\n0 waitall\n1 irecv 0 0 1e6\n1 compute 0.55e9\n1 waitall\n";
    // The message takes 1.1 s. The sender computes for all of it and the receiver for half.
    let eager = explained(trace, "");
    assert_path(&eager, [3.0, 0.0]);
    assert_close(&json!(0.75), &eager["overlap"], 1e-6, 0.0, "overlap");
    // The sender reads its grant only after 3 s.
    let stalled = explained(trace, &format!("{RENDEZVOUS} {ORDERED}"));
    assert_path(&stalled, [3.0, 1.1]);
    assert_eq!(stalled["overlap"], 0.0);
}

#[test]
fn a_long_path_is_summed_by_phase() {
    let workload = "format = 1\nrepeat = 100000\n[[phase]]\nkind = \"compute\"\nflop = 1e6\n";
    let want = json!([{"doing": "compute", "steps": 100_000, "time_s": 100}]);
    assert_close(&want, &explained(workload, "--ranks 1")["critical_path"]["places"], 1e-6, 0.0, "places");
}

#[test]
fn a_task_graph_s_path_follows_data_and_busy_cores() {
    let graph = json!({"data": [{"id": "d", "size_B": 1e6}], "tasks": [
        {"id": "make", "kernel": "make", "flop": 2e9, "on": "node0", "writes": ["d"]},
        {"id": "fill", "kernel": "fill", "flop": 2.55e9, "on": "node1"},
        {"id": "use", "kernel": "use", "flop": 4e9, "on": "node1", "reads": ["d"]},
        {"id": "last", "kernel": "last", "flop": 1e9, "on": "node1"},
    ]});
    let got = explained(&graph.to_string(), "");
    assert_path(&got, [7.0, 1.1]);
    let places = ["use", "make", "use", "last"].map(|name| json!({"name": name}));
    assert_close(&json!({"overlap": 0.5, "critical_path": {"places": places}}), &got, 1e-6, 0.0, "");
}

#[test]
fn explaining_changes_no_result_and_the_path_is_as_long_as_the_run() {
    let folder = folder(&[]);
    for run in [
        "heat --platform ethernet --set mpi.send_overhead.fixed=2us --set mpi.receive_overhead.fixed=3us",
        "heat --platform ethernet --set mpi.tcp.burst=10kB",
        "ring --platform two-sites",
        "farm --platform torus --ranks 20 --set imbalance=0.3",
        "hpcg --platform dragonfly --ranks 18",
        "cholesky --platform ethernet --ranks 40",
        "denoise --platform gpu-node --scheduler dmda",
    ] {
        let mut plain = json(folder.path(), &format!("simulate {run}"));
        let got = json(folder.path(), &format!("simulate {run} --explain"));
        plain.as_object_mut().unwrap().remove("warnings");
        assert_close(&plain, &got, 0.0, 0.0, run);
        let parts =
            ["compute_s", "transfer_s", "wait_s", "sleep_s"].map(|key| got["critical_path"][key].as_f64().unwrap());
        assert_close(&plain["makespan_s"], &json!(parts.iter().sum::<f64>()), 1e-9, 0.0, run);
    }
}

#[test]
fn a_what_if_equals_the_platform_written_that_way() {
    let (folder, run) = (folder(&[]), "simulate halo3d --platform fat-tree --ranks 48 --set radius=2");
    let got = json(folder.path(), &format!("{run} --explain"));
    assert_says(&got["critical_path"]["places"].to_string(), &["(compute)", "(halo)", "(allreduce)"]);
    for (change, values) in [
        ("half_latency", "cluster.latency=0.05us network.between.alpha=0.5us network.inside.alpha=0.15us"),
        ("double_bandwidth", "network.between.beta=200Gb/s network.inside.beta=20GB/s"),
        ("double_flop_rate", "cluster.flop_rate=40Gflop/s"),
        ("double_memory_bandwidth", "cluster.memory_bandwidth=320GB/s"),
    ] {
        let want = json(folder.path(), &format!("{run} --set {}", values.replace(' ', " --set ")));
        let what_if = got["what_if"].as_array().unwrap().iter().find(|what_if| what_if["change"] == change).unwrap();
        assert_close(&want["makespan_s"], &what_if["makespan_s"], 1e-9, 0.0, change);
    }
}
