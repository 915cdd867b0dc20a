//! Peak, roofline, ECM and message costs.

use std::collections::HashMap;

use serde_json::json;

use crate::common::in_shared;
use crate::{expect, list, number, refused, run, run_with, warns};

#[test]
fn the_published_peaks() {
    for (flags, gflops) in [
        ("--sockets 2 --cores 4 --clock 2.5GHz --width 128", 80.0),
        ("--sockets 4 --cores 8 --clock 2.3GHz --width 128 --fma", 589.0),
        ("--cores 64 --clock 1.3GHz --width 512 --fma", 2662.0),
        ("--sockets 2 --cores 16 --clock 1.7GHz --width 256 --fma", 870.0),
        ("--sockets 2 --cores 16 --clock 1.7GHz --width 256 --fma --precision single", 1741.0),
    ] {
        assert_eq!((number(&run(&format!("model peak --units 2 {flags}"))["flop_per_s"]) / 1e9).round(), gflops);
    }
    expect(
        &run("model peak --sockets 2 --channels 8 --transfer-rate 3200MT/s"),
        1e-12,
        json!({"memory_bandwidth_B_per_s": 409.6e9}),
    );
    refused(&[], "model peak --cores 4 --clock 2.5", &["no unit"]);
    refused(&[], "model peak --cores 4 --clock 2.5GHz --width 4", &["bits"]);
}

#[test]
fn kernels_are_placed_under_the_roof() {
    let got = run("model roofline --flop-rate 800Gflop/s --flop-rate scalar=100Gflop/s --bandwidth 100GB/s \
        --kernel add=1flop,12B --kernel copy=0flop,16B --kernel spin=8Gflop,0B --kernel gemm=80Gflop,1GB,1s");
    expect(
        &got,
        5e-3,
        json!({"ridge_flop_per_B": 8, "kernels": [
            {"intensity_flop_per_B": 0.083, "bound": "memory", "flop_per_s": 8.33e9},
            {"intensity_flop_per_B": 0, "bound": "memory", "flop_per_s": 0, "time_s": 1.6e-10},
            {"intensity_flop_per_B": null, "bound": "compute", "time_s": 0.01},
            {"bound": "compute", "share_of_roof": 0.1, "next_ceiling": "scalar"},
        ]}),
    );
    refused(&[], "model roofline --platform fat-tree --kernel idle=0flop,0B", &["idle"]);
}

#[test]
fn the_roof_comes_from_a_platform_and_kernels_from_a_table() {
    let platform = "format = 1\n[cluster]\nnodes = 2\ncores = 4\nflop_rate = '10 Gflop/s'\nmemory_bandwidth = '20 GB/s'\n\
        [network]\nbetween = { alpha = '1 us', beta = '1 GB/s' }";
    let files = [("p.toml", platform), ("k.csv", "name,flop,bytes (GB),time (ms)\ntriad,2e9,32,800\n")];
    let got = run_with(&files, "model roofline --platform p.toml --kernels k.csv");
    expect(&got, 1e-12, json!({"ridge_flop_per_B": 2, "kernels": [{"time_s": 1.6, "share_of_roof": 2}]}));
    assert!(warns(&got, "faster than the roof"));
    let gpu = "--set cluster.gpu.flop_rate=12Tflop/s --set cluster.gpu.memory_bandwidth=2TB/s";
    expect(&run(&format!("model roofline --platform gpu-node --gpu {gpu}")), 1e-12, json!({"ridge_flop_per_B": 6}));
    refused(&files, "model roofline --platform p.toml --gpu", &["p.toml", "no GPU"]);
}

#[test]
fn each_overlap_rule_adds_its_own_terms() {
    for (rule, levels) in [("none", [6, 9, 14, 24]), ("inner", [6, 6, 6, 15]), ("full", [6, 6, 6, 10])] {
        let got = run(&format!("model ecm --core 6 --load 4 --transfers 5,5,10 --overlap {rule}"));
        expect(&got, 1e-12, json!({"levels": levels.map(|cycles| json!({"cycles": cycles}))}));
    }
    let got = run("model ecm --core 6 --load 4 --transfers 5,5,10 --cores 5 --domain-cores 4 --conflict 0");
    expect(
        &got,
        1e-12,
        json!({"saturation_cores": 3, "scaling": ([24, 12, 10, 10, 8].map(|cycles| json!({"cycles": cycles})))}),
    );
    assert!(run("model ecm --core 6 --load 4 --transfers 5,0")["saturation_cores"].is_null());
}

fn stencil_rows(name: &str) -> Vec<HashMap<String, f64>> {
    let mut file = csv::ReaderBuilder::new()
        .flexible(true)
        .from_path(in_shared(&format!("public/ecm/stencils/{name}.csv")))
        .unwrap();
    let header = file.headers().unwrap().clone();
    let numbers = |row: csv::StringRecord| {
        header.iter().zip(&row).filter_map(|(name, cell)| Some((name.to_owned(), cell.trim().parse().ok()?))).collect()
    };
    file.records().map(|row| numbers(row.unwrap())).collect()
}

fn summary(mut errors: Vec<f64>) -> String {
    errors.sort_by(f64::total_cmp);
    format!(
        "median {:.1}%, worst {:.1}% of {}",
        100.0 * errors[errors.len() / 2],
        100.0 * errors[errors.len() - 1],
        errors.len()
    )
}

/// With `--nocapture` it prints the errors against the measured rates that the docs quote.
#[test]
#[ignore = "needs ../shared"]
fn ecm_gives_kerncrafts_predictions() {
    // The box stencil's file scales linearly up to saturation, and the others with the bus conflict.
    for (stencil, chip) in [
        ("star-r1-SandyBridgeEP_E5-2680", "--clock 2.7GHz --cores 8"),
        ("star-r1-BroadwellEP_E5-2697_CoD", "--clock 2.3GHz --cores 18 --domain-cores 9"),
        ("box-r1-BroadwellEP_E5-2697_CoD", "--clock 2.3GHz --cores 18 --domain-cores 9 --conflict 0"),
        ("star-r1-SkylakeSP_Gold-6148_SNC", "--clock 2.4GHz --cores 20 --domain-cores 10"),
    ] {
        let predict = |row: &HashMap<String, f64>, method: &str| {
            let [core, load, l2, l3, memory] =
                ["Tol", "Tnol", "Tl1l2", "Tl2l3", "Tl3mem"].map(|term| row[&format!("ECM {method} {term}")]);
            run(&format!("model ecm --core {core} --load {load} --transfers {l2},{l3},{memory} {chip}"))
        };
        let error = |got: &serde_json::Value, want: f64| (number(got) / want - 1.0).abs();
        let (sizes, mut from_peer) = (stencil_rows(&format!("{stencil}-results")), Vec::new());
        for method in ["LC", "CS"] {
            let mut from_machine = Vec::new();
            for row in sizes.iter().filter(|row| row.contains_key(&format!("ECM {method} cycl"))) {
                let one_core = &predict(row, method)["scaling"][0];
                from_peer.push(error(&one_core["cycles"], row[&format!("ECM {method} cycl")]));
                from_machine
                    .extend(row.get("Benchmark MLUPs").map(|rate| error(&one_core["updates_per_s"], rate * 1e6)));
            }
            println!("{stencil}, one core, {method}: {}", summary(from_machine));
        }
        let threads = stencil_rows(&format!("{stencil}-scaling"));
        let scaling = predict(sizes.iter().find(|row| row["N^3"] == threads[0]["N"]).unwrap(), "LC");
        let against = |column: &str| -> Vec<f64> {
            list(&scaling["scaling"])
                .iter()
                .zip(&threads)
                .map(|(got, row)| error(&got["updates_per_s"], row[column] * 1e6))
                .collect()
        };
        from_peer.extend(against("MLUP/s (ECM)"));
        println!(
            "{stencil}, by cores: {}; against Kerncraft: {}",
            summary(against("Mlup/s")),
            summary(from_peer.clone())
        );
        assert!(from_peer.len() > 200 && from_peer.iter().all(|&error| error < 0.01), "{stencil}");
    }
}

#[test]
fn messages_cost_what_the_textbooks_say() {
    let got = run("model message --alpha 2us --beta 1GB/s --size 1MB --ranks 8 --collective allreduce");
    expect(&got, 1e-12, json!({"half_latency_B": 2000, "tenth_latency_B": 18000, "messages": [{"time_s": 1.002e-3}]}));
    // Rabenseifner's takes 2 log2(p) α + 2 (p - 1)/p n/β.
    expect(&got["collectives"][2], 1e-12, json!({"algorithm": "rabenseifner", "rounds": 6, "time_s": 12e-6 + 1.75e-3}));

    // L + 2o + (n - 1)G, and g + (n - 1)G more for each further message from one rank.
    let got = run("model message --loggp L=2500,o=1500,g=1000,G=6 --size 101B --ranks 4 --collective scatter");
    expect(&got["messages"][0], 1e-12, json!({"time_s": 6100e-9}));
    expect(&got["collectives"][0], 1e-12, json!({"algorithm": "linear", "time_s": 6100e-9 + 2.0 * 1600e-9}));
    refused(&[], "model message --loggp L=1,o=1,G=1", &["g"]);
    refused(&[], "model message --alpha 1us --beta 1GB/s --ranks 4 --collective alreduce", &["allreduce"]);
}
