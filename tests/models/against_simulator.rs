//! The formulas and the simulator check each other.

use serde_json::{Value, json};

use crate::{expect, list, named_case, number, run, run_with, warns};

/// The formula's `headline` must lie in its 95% interval. Of the many other means, one in twenty is expected
/// outside its own, so each gets twice the width.
#[track_caller]
fn assert_agree(result: &Value, headline: &str) {
    let simulation = &result["simulation"];
    assert!(
        simulation["formula_applies"] == true
            && simulation["settled"] == true
            && number(&simulation["warm_up_jobs"]) > 0.0
    );
    let estimates = list(&simulation["estimates"]);
    assert!(estimates.iter().any(|estimate| estimate["quantity"] == headline));
    for estimate in estimates {
        let [formula, simulated, high] =
            [&estimate["formula"], &estimate["simulated"], &estimate["interval"][1]].map(number);
        let widths = if estimate["quantity"] == headline { 1.0 } else { 2.0 };
        assert!((formula - simulated).abs() <= widths * (high - simulated) + 1e-9, "{estimate}");
        assert!(estimate["quantity"] != headline || high < 1.06 * simulated, "too wide to prove anything: {estimate}");
    }
}

#[test]
fn single_queues_agree_within_their_intervals() {
    for queue in [
        "--arrival-rate 13 --service-rate 2 --servers 8",
        "--arrival-rate 7 --service-rate 2 --servers 4 --capacity 10",
        "--arrival-rate 8 --service-rate 10 --service constant",
        "--arrival-rate 6 --service-rate 10 --service hyperexponential:3",
        "--arrival-rate 3 --service-rate 1 --servers 4 --capacity 4 --service lognormal:2",
        "--arrival-rate 14 --service-rate 10 --servers 2 --service lognormal:2 --discipline ps",
    ] {
        assert_agree(&run(&format!("model queue {queue} --simulate")), "response_time");
    }
}

fn simulate(case: &str, flags: &str) -> Value {
    run_with(&[("m.json", &named_case(case).0)], &format!("model solve m.json --simulate --jobs 100000 {flags}"))
}

#[test]
fn networks_agree_within_their_intervals() {
    for (case, flags, headline) in [
        ("mva-interactive", "", "system_response_time"),
        ("mva-multi-server-delay", "--service exponential,exponential,constant", "system_response_time"),
        ("jackson-multi-server-feedback", "", "system_response_time"),
        ("mva-multiclass-two-classes", "--service uniform", "class_response_time"),
    ] {
        assert_agree(&simulate(case, &format!("--seed 1 {flags}")), headline);
    }
}

#[test]
fn a_simulation_says_when_it_or_the_formula_is_not_to_be_trusted() {
    assert!(warns(&simulate("mva-multi-server-delay", "--service lognormal:5"), "not exact"));
    assert!(warns(&simulate("mm1-near-saturation", ""), "too short"));
}

#[test]
fn the_seed_alone_decides_a_simulation() {
    let with = |flags| simulate("mm1-moderate", flags)["simulation"]["estimates"].clone();
    assert!(with("--threads 1") == with("--threads 2") && with("--seed 2") != with(""));
}

/// One rank on each node. No send returns before its message has arrived, so none competes with the next.
const CLUSTER: &str = "format = 1\n[cluster]\nnodes = 16\ncores = 1\nflop_rate = '1 Gflop/s'\n\
    [network]\nbetween = { alpha = '5 us', beta = '1 GB/s' }\n[mpi]\neager_limit = 0\n";

fn collective(operation: &str, bytes: u32, ranks: u32) -> String {
    let arguments = match operation {
        "barrier" => String::new(),
        "bcast" => format!("{bytes} 0 6"),
        "reduce" => format!("{bytes} 0 0 6"),
        "allreduce" | "scan" => format!("{bytes} 0 6"),
        "gather" | "scatter" => format!("{bytes} {bytes} 0 6 6"),
        "reducescatter" => format!("{}0 6", format!("{bytes} ").repeat(ranks as usize)),
        _ => format!("{bytes} {bytes} 6 6"),
    };
    (0..ranks).map(|rank| format!("{rank} {operation} {arguments}\n")).collect()
}

/// Every algorithm's time by the formula and by the simulator.
fn both_ways(ranks: u32, flags: &str) -> Vec<(String, f64, f64)> {
    let costs = run_with(
        &[("p.toml", CLUSTER)],
        &format!("model message --platform p.toml --ranks {ranks} --size 48kB {flags}"),
    );
    let replay = |cost: &Value| {
        let [operation, algorithm] = ["operation", "algorithm"].map(|key| cost[key].as_str().unwrap());
        let files = [("p.toml", CLUSTER), ("t.trace", &collective(operation, 48_000, ranks))];
        let got = run_with(
            &files,
            &format!("simulate t.trace --platform p.toml --set mpi.algorithms.{operation}={algorithm} {flags}"),
        );
        (format!("{algorithm} {operation}"), number(&cost["time_s"]), number(&got["makespan_s"]))
    };
    list(&costs["collectives"]).iter().map(replay).collect()
}

#[test]
fn collectives_without_contention_agree_exactly() {
    let times = both_ways(16, "");
    assert_eq!(times.len(), 29);
    for (name, formula, simulated) in times {
        assert!((formula / simulated - 1.0).abs() < 1e-9, "{name}: {formula} by formula, {simulated} simulated");
    }
}

#[test]
fn at_other_counts_the_formula_is_an_upper_bound() {
    for (name, formula, simulated) in both_ways(12, "") {
        println!("{name} {}", formula / simulated);
        assert!(
            (1.0 - 1e-9..1.5).contains(&(formula / simulated)),
            "{name}: {formula} by formula, {simulated} simulated"
        );
    }
}

#[test]
fn one_message_agrees_exactly_with_every_overhead_and_protocol() {
    let overheads = "--set mpi.eager_limit=4kB --set mpi.header=64B --set network.return_load=0.05 --set network.bandwidth_factor=0.9 \
        --set mpi.send_overhead={fixed='1us',per_byte='0.1ns'} --set mpi.receive_overhead={fixed='2us'}";
    for bytes in [100, 1_000_000] {
        let trace = format!("0 send 1 0 {bytes} 6\n1 recv 0 0 {bytes} 6\n");
        let files = [("p.toml", CLUSTER), ("t.trace", &trace)];
        let simulated = run_with(&files, &format!("simulate t.trace --platform p.toml {overheads}"));
        let costs = run_with(&files, &format!("model message --platform p.toml --size {bytes}B {overheads}"));
        expect(&costs["messages"][0], 1e-9, json!({"time_s": simulated["makespan_s"]}));
    }
}

#[test]
fn an_amdahl_shaped_graph_agrees_exactly() {
    // Two seconds to start and one to finish, round 24 tasks of half a second: 3 of 15 seconds are serial.
    let parts: Vec<String> = (0..24).map(|part| format!("part{part}")).collect();
    let mut tasks = vec![json!({"id": "start", "flop": 2e9, "writes": ["input"]})];
    tasks.extend(parts.iter().map(|part| json!({"id": part, "flop": 0.5e9, "reads": ["input"], "writes": [part]})));
    tasks.push(json!({"id": "finish", "flop": 1e9, "reads": parts}));
    let data: Vec<Value> =
        parts.iter().map(String::as_str).chain(["input"]).map(|id| json!({"id": id, "size_B": 0})).collect();
    let graph = json!({"format": 1, "data": data, "tasks": tasks}).to_string();
    for cores in [1, 2, 3, 8, 24] {
        let line = format!("simulate g.json --platform p.toml --set cluster.nodes=1 --set cluster.cores={cores}");
        let simulated = run_with(&[("p.toml", CLUSTER), ("g.json", &graph)], &line);
        let law = run(&format!("model amdahl --serial 0.2 --time 15s --processes {cores}"));
        expect(&law["points"][0], 1e-12, json!({"time_s": simulated["makespan_s"]}));
    }
}

#[test]
fn an_overhead_counts_only_at_the_sizes_where_it_is_positive() {
    // A send pays from 1000 B on, and a receive up to 2000 B.
    let platform = "format = 1\n[cluster]\nnodes = 2\nflop_rate = '1 Gflop/s'
        [network]\nbetween = { alpha = '1 ms', beta = '100 kB/s' }
        [mpi]\nsend_overhead = { fixed = '-1 ms', per_byte = '1 us' }
        receive_overhead = { fixed = '4 ms', per_byte = '-2 us' }\n";
    for (bytes, ms) in [(500, 0.0 + 6.0 + 3.0), (1500, 0.5 + 16.0 + 1.0), (3000, 2.0 + 31.0 + 0.0)] {
        let trace = format!("0 send 1 0 {bytes}\n1 recv 0 0 {bytes}\n");
        let run = |line: &str| run_with(&[("p.toml", platform), ("t", &trace)], line);
        expect(&run("simulate t --platform p.toml"), 1e-9, json!({"makespan_s": ms / 1e3}));
        let formula = run(&format!("model message --platform p.toml --size {bytes}B"));
        expect(&formula, 1e-9, json!({"messages": [{"time_s": ms / 1e3}]}));
    }
}
