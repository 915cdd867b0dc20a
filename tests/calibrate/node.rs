//! Node benchmarks' output, and the kernels on this machine.

use crate::common::{assert_refused, folder_with, json};
use crate::{assert_near, calibrate, warnings, words, written};

const HPL: &str = "T/V N NB P Q Time Gflops
WR11C2R4 50000 192 4 8 100.0 8.0e+02
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)= 1.1e-03 ...... PASSED
WR11C2R4 50000 256 4 8 90.0 9.0e+02
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)= 3.1e+03 ...... FAILED
";
const LIKWID: &str =
    "LIKWID MICRO BENCHMARK\nTest: peakflops_avx_fma\nUsing 2 threads\nMFlops/s: 80000.0\nMByte/s: 9.0\n";

#[test]
fn the_rate_of_a_passed_run_is_split_over_nodes_and_cores() {
    let folder = folder_with(&[("hpl", HPL), ("work", "0 compute 1e11\n")]);
    for (flags, cores, node_rate) in [("", 32, 8e11), (" --nodes 4", 8, 2e11), (" --nodes 2 --cores 64", 64, 4e11)] {
        let result = calibrate(folder.path(), &format!("node --from hpl{flags}"));
        assert_eq!(result["cores"], cores);
        assert_near(result["flop_per_s"].clone(), node_rate, 1e-9);
        let makespan = json(folder.path(), &words("simulate work --platform p.toml"))["makespan_s"].clone();
        assert_near(makespan, 1e11 / (node_rate / f64::from(cores)), 1e-3);
    }
}

#[test]
fn a_run_on_some_cores_gives_the_rate_of_each() {
    let folder = folder_with(&[("peak", LIKWID)]);
    let result = calibrate(folder.path(), "node --from peak --cores 16");
    assert_near(result["flop_per_s"].clone(), 16.0 * 4e10, 1e-9);
    assert!(result["memory_bandwidth_B_per_s"].is_null());
}

#[test]
fn only_the_named_host_changes() {
    let platform = "format = 1\nhost = [{name = 'a', flop_rate = '1 Gflop/s'}, {name = 'b', flop_rate = '2 Gflop/s'}]";
    let folder = folder_with(&[("peak", LIKWID), ("two", platform)]);
    calibrate(folder.path(), "node --from peak --platform two --only b");
    let text = written(folder.path());
    assert!(
        text.contains("\"1 Gflop/s\"") && text.contains("\"40 Gflop/s\"") && !text.contains("\"2 Gflop/s\""),
        "{text}"
    );
    assert_refused(folder.path(), &words("calibrate node --platform two --only c --output p.toml"), &["`c`", "a, b"]);
}

#[test]
fn doubtful_and_bad_output_is_named() {
    let small = "Total memory required = 2.3 MiB\nTriad: 90000.0 0.1 0.1 0.1\n";
    assert!(warnings(folder_with(&[("out", small)]).path(), "node --from out").contains("cache"));
    for (text, said) in [
        ("hello\n", "known node benchmark"),
        ("STREAM version 5.10\n", "no valid result"),
        ("STREAM\nTriad: 9,5 0.1\n", "out:2"),
        ("STREAM\nTriad: 9.5 0.1\nFailed Validation on array a[]\n", "its own check"),
        ("STREAM\nCopy: 9000.5 0.1\n", "neither"),
        ("HPC Challenge Benchmark\nCommWorldProcs=4\n", "SingleDGEMM_Gflops"),
    ] {
        assert_refused(
            folder_with(&[("out", text)]).path(),
            &words("calibrate node --from out --output p.toml"),
            &[said],
        );
    }
}

#[test]
fn a_live_run_covers_every_kernel_and_gives_a_platform_that_runs() {
    let folder = folder_with(&[("work", "0 compute 1e9\n")]);
    let result = calibrate(folder.path(), "node --duration 0.3s --threads 1 --report node.html");
    let listed = |list: &str, key: &str, value: &str| {
        result[list].as_array().unwrap().iter().filter(|entry| entry[key] == value).count()
    };
    assert_eq!([listed("flop_rates", "precision", "double"), listed("flop_rates", "precision", "single")], [1, 1]);
    assert_eq!(listed("bandwidths", "level", "memory"), 4);
    let makespan = json(folder.path(), &words("simulate work --platform p.toml"))["makespan_s"].clone();
    assert!(written(folder.path()).contains("calibrated = [\"node\"]"));
    assert_near(makespan, 1e9 / result["flop_per_s"].as_f64().unwrap(), 1e-3);
}
