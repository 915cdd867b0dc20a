//! `calibrate gpu`: on tables made from known values, on a real H200's, and with a stand-in for the compiler.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::common::{assert_close, assert_refused, entries, folder_with, in_shared, json};

const CALIBRATE: [&str; 6] = ["calibrate", "gpu", "--from", ".", "--output", "node.toml"];

/// Copies take 2 µs + n / (10 GB/s), and a quarter longer in duplex. One sample in five of a kernel is a wild one.
fn tables() -> tempfile::TempDir {
    let mut copy = "direction,mode,size_B,time_s\n".to_owned();
    for (direction, size) in
        ["h2d", "d2h"].into_iter().flat_map(|direction| [0.0, 1e6, 1e9].map(|size| (direction, size)))
    {
        let time = 2e-6 + size / 10e9;
        writeln!(
            copy,
            "{direction},stream,{size},{time}\n{direction},duplex,{size},{}\n{direction},single,{size},1",
            1.25 * time
        )
        .unwrap();
    }
    let header = "kernel,size,flop,bytes,time_s\n";
    let gemm =
        format!("{header}{}gemm,1000,2e9,32e6,1\nsgemm,1000,2e9,16e6,1e-4\n", "gemm,1000,2e9,32e6,1e-3\n".repeat(4));
    let cpu = |size: f64| {
        [(1, 1.0), (4, 1.5)]
            .map(|(workers, factor)| format!("sort,{size},0,0,{workers},{}\n", factor * size * 1e-3).repeat(3))
    };
    let overhead = "what,time_s\nkernel,1e-6\ncycle_h2d_kernel,9.4096e-6\nsubmit_kernel,4e-6\nlaunch_and_sync,12e-6\n";
    folder_with(&[
        ("copy.csv", &copy),
        ("gemm.csv", &gemm),
        ("triad.csv", &format!("{header}triad,1e8,2e8,2.4e9,3e-3\ntriad,1e5,2e5,2.4e6,1e-6\n")),
        (
            "cpu_kernels.csv",
            &format!("kernel,size,flop,bytes,workers,time_s\n{}", [100.0, 200.0, 400.0].map(cpu).concat().concat()),
        ),
        ("overhead.csv", overhead),
    ])
}

#[test]
fn known_values_are_recovered_and_then_predict() {
    let folder = tables();
    let want = json!({
        "flop_per_s": 2e12, "memory_bandwidth_B_per_s": 8e11, "cores": 4,
        "to_gpu": {"latency_s": 2e-6, "bandwidth_B_per_s": 10e9, "duplex_bandwidth_B_per_s": 8e9},
        "overheads": {"launch_s": 1e-6, "handover_s": 3e-6, "synchronise_s": 7e-6},
    });
    assert_close(&want, &json(folder.path(), &CALIBRATE), 1e-3, 0.0, "calibration");
    let sorts = |count: u32| {
        let tasks: Vec<_> = (0..count).map(|id| json!({"id": id, "kernel": "sort", "size": 300})).collect();
        fs::write(folder.path().join("graph"), json!({"tasks": tasks}).to_string()).unwrap();
        json(folder.path(), &["simulate", "graph", "--platform", "node.toml"])["makespan_s"].take()
    };
    assert_close(&json!(0.3), &sorts(1), 1e-3, 0.0, "one sort");
    assert_close(&json!(0.45), &sorts(4), 1e-3, 0.0, "four sorts at once");
}

#[test]
fn a_base_platform_keeps_what_was_not_measured() {
    let folder = tables();
    json(folder.path(), &[&CALIBRATE[..], &["--platform", "gpu-node", "--set", "cluster.nodes=2"]].concat());
    let result = json(folder.path(), &["simulate", "denoise", "--platform", "node.toml"]);
    assert_eq!(
        (result["resources"].as_array().unwrap().len(), &result["resources"][0]["workers"]),
        (2 * (1 + 4), &json!(32))
    );
    let written = fs::read_to_string(folder.path().join("node.toml")).unwrap();
    assert!(written.contains("flop_rate = \"2 Tflop/s\"") && written.contains("peer_bandwidth"), "{written}");
}

#[test]
fn a_bad_table_is_refused_and_nothing_is_written() {
    let rows: [(&str, &str, &[&str]); 4] = [
        ("copy.csv", "direction,mode,size_B,time_s\nh2d,stream,1,1\nup,stream,2,2\n", &["copy.csv:3", "`up`"]),
        ("copy.csv", "direction,mode,size_B,time_s\nh2d,stream,1,1\n", &["h2d copies"]),
        ("gemm.csv", "kernel,size,flop,bytes,time_s\ngemm,1,1,1,0\n", &["gemm.csv:2", "`time_s`"]),
        ("gemm.csv", "kernel,size,bytes,time_s\ngemm,1,1,1\n", &["gemm.csv", "`flop`"]),
    ];
    for (name, text, messages) in rows {
        let folder = tables();
        fs::write(folder.path().join(name), text).unwrap();
        assert_refused(folder.path(), &CALIBRATE, messages);
        assert!(!folder.path().join("node.toml").exists());
    }
    assert_refused(folder_with(&[]).path(), &CALIBRATE, &["no copy.csv"]);
}

#[test]
fn a_kernel_that_is_typed_in_two_ways_is_one_or_is_pointed_out() {
    let kernels_of = |second: &str| {
        let folder = tables();
        let rows = format!("kernel,size,flop,bytes,time_s\nr\u{e9}duire,1,1,1,1\n{second},2,2,2,2\n");
        fs::write(folder.path().join("cpu_kernels.csv"), rows).unwrap();
        let warnings = json(folder.path(), &CALIBRATE)["warnings"].to_string();
        let written = fs::read_to_string(folder.path().join("node.toml")).unwrap();
        (written.matches("duire\"").count(), warnings.contains("spell them alike"))
    };
    assert_eq!(kernels_of("re\u{301}duire"), (1, false));
    assert_eq!(kernels_of("R\u{e9}duire"), (2, true));
}

/// The stand-in "compiles" the probe into a shell script, so this tests all but the probe itself.
#[test]
fn the_probe_is_built_run_and_read() {
    let folder = tables();
    let compiling_to = |script: &str| {
        let nvcc = folder.path().join("nvcc");
        let text = format!(
            "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift; done\ngrep -q cublasDgemm \"$3\" || exit 1\n\
            printf '#!/bin/sh\\n%s\\n' '{script}' > \"$2\"\nchmod +x \"$2\"\n"
        );
        fs::write(&nvcc, text).unwrap();
        fs::set_permissions(&nvcc, fs::Permissions::from_mode(0o755)).unwrap();
        ["calibrate", "gpu", "--nvcc", "./nvcc", "--output", "node.toml"]
    };
    assert_refused(folder.path(), &compiling_to("echo no device >&2; exit 3"), &["no GPU was found", "--from"]);
    assert_refused(
        folder.path(),
        &compiling_to("echo out of memory >&2; exit 1"),
        &["probe failed\n  | out of memory"],
    );
    assert_eq!(json(folder.path(), &compiling_to("cp ./*.csv \"$1\""))["flop_per_s"], 2e12);
}

#[test]
#[ignore = "needs ../shared"]
fn real_runs_on_an_h200_are_predicted_from_its_calibration_alone() {
    let (testbed, folder) = (in_shared("testbed/gpu"), folder_with(&[]));
    json(
        folder.path(),
        &["calibrate", "gpu", "--from", testbed.join("calibration").to_str().unwrap(), "--output", "node.toml"],
    );
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
    };
    let error = |case: &std::path::PathBuf| {
        let runs = fs::read_to_string(case.join("measured.csv")).ok()?;
        let measured =
            median(runs.lines().skip(1).map(|line| line.split(',').next().unwrap().parse().unwrap()).collect());
        fs::copy(case.join("dag.json"), folder.path().join("graph")).unwrap();
        let predicted =
            json(folder.path(), &["simulate", "graph", "--platform", "node.toml"])["makespan_s"].as_f64().unwrap();
        Some((predicted / measured - 1.0).abs())
    };
    let errors: Vec<f64> = entries(&testbed).iter().filter_map(error).collect();
    assert!(errors.len() >= 15 && errors.iter().all(|&error| error <= 0.15), "{errors:?}");
    assert!(median(errors) <= 0.04);
}
