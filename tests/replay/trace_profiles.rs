//! `inspect` on recordings, traces and schedules, against sums worked out by hand.

use serde_json::{Value, json};

use crate::CLUSTER;
use crate::common::{self, assert_close, assert_refused, folder_with, prever};

/// Rank 0 sends at 3 s, for which rank 1 has waited since 1 s. They reach the allreduce at 4 s and 6 s.
const RUN: &str = "prever recording 1
ranks 2
measured_s 8
rank 0
enter main
enter @solve compute=1s
enter @solve compute=1s
leave @solve compute=1s
call MPI_Send duration=1s
send to=1 size=20000
leave @solve
call MPI_Allreduce duration=3s
allreduce sent=8
leave main
end
rank 1
call MPI_Irecv
receive from=0 request=1
call MPI_Wait compute=1s duration=4s
complete requests=1
polls MPI_Iprobe count=50 duration=0.5s
call MPI_Allreduce compute=0.5s gap=1s duration=1s
allreduce sent=8
call MPI_File_write duration=1s
unmodelled
end
";

fn inspect(text: &str, options: &[&str]) -> Value {
    common::json(
        folder_with(&[("input", text), ("platform", CLUSTER)]).path(),
        &[&["inspect", "input"], options].concat(),
    )
}

#[track_caller]
fn assert_has(got: &Value, want: Value) {
    assert_close(&want, got, 1e-9, 1e-12, "");
}

#[test]
fn a_recordings_time_is_split_by_call_and_region() {
    let calls = json!([
        {"name": "MPI_Allreduce", "class": "collective", "count": 2, "time_s": 4, "wait_s": 2, "longest_s": 3, "sent_B": 16},
        {"name": "MPI_Wait", "count": 1, "time_s": 4, "wait_s": 2, "longest_rank": 1},
        {"name": "MPI_Send", "time_s": 1, "wait_s": 0, "sent_B": 20000},
        {"name": "MPI_File_write", "class": "not_modelled", "time_s": 1},
        {"name": "MPI_Iprobe", "count": 50, "time_s": 0.5},
        {"name": "MPI_Irecv", "time_s": 0},
    ]);
    let got = inspect(RUN, &[]);
    let regions = json!([{"name": "@solve", "count": 2, "time_s": 3, "exclusive_s": 2}, {"name": "main", "time_s": 7, "exclusive_s": 1}]);
    assert_has(
        &got,
        json!({"calls": calls, "regions": regions, "unmodelled": [{"call": "MPI_File_write", "count": 1}]}),
    );
    assert_has(
        &got,
        json!({"compute_s": 2.25, "mpi_s": 5.25, "wait_s": 2.25, "collective_share": 4.0 / 10.5, "load_imbalance": 3.0 / 2.25}),
    );
    assert_has(
        &got["sizes"],
        json!([{"from_B": 8, "messages": 0, "collective_calls": 2}, {"from_B": 16384, "messages": 1}]),
    );
}

#[test]
fn a_recordings_rows_page_and_timeline_are_written() {
    let folder = folder_with(&[("input", &RUN.replace("main", "<b>"))]);
    let rows =
        prever(folder.path(), &["inspect", "input", "--csv", "--report=page.html", "--timeline=run.json"]).stdout;
    let rows = String::from_utf8(rows).unwrap();
    assert!(
        rows.contains("\n0,region,'@solve,2,3,2,0,0,0\n") && rows.contains("\n1,point_to_point,MPI_Wait,1,4,0,2,0,0\n"),
        "{rows}"
    );
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        ["Timeline", "Traffic matrix", "Time by call", "&lt;b&gt;"].iter().all(|text| page.contains(text))
            && !page.contains("<b>")
    );
    let events = common::read_json(&folder.path().join("run.json"))["traceEvents"].take();
    let has = |start: f64, seconds: f64| {
        events
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["tid"] == 2 && event["ts"] == start * 1e6 && event["dur"] == seconds * 1e6)
    };
    assert!(has(1.0, 2.0) && has(3.0, 2.0), "rank 1 waits, then receives: {events}");
}

#[test]
fn sizes_are_set_against_the_platforms_latency_and_bandwidth() {
    // Ranks 0 and 1 share a host. α β is 100 B there, and 1000 B between hosts.
    let trace = "0 compute 3e9\n0 send 1 0 99\n0 isend 2 0 999\n0 send 2 0 5000\n0 send 2 0 10000\n2 compute 1e9\n2 bcast 100 0\n1 init\n";
    let got = inspect(trace, &["--platform=platform"]);
    let within =
        json!({"within_hosts": true, "half_latency_B": 100, "latency_bound": {"messages": 1, "time_s": 1.99e-6}});
    let between = json!({
        "half_latency_B": 1000, "tenth_latency_B": 9000, "latency_bound": {"messages": 1, "collective_calls": 1},
        "mixed": {"messages": 1, "time_s": 6e-3}, "bandwidth_bound": {"traffic_B": 10000},
    });
    assert_has(
        &got,
        json!({"timed": false, "messages": 4, "load_imbalance": 2.25, "collective_share": 0.2, "platform": {"routes": [within, between]}}),
    );
}

#[test]
fn a_schedule_has_counts_and_compute_times() {
    let schedule = "num_ranks 2\nrank 0 {\ncalc 100\nsend 11b to 1\n}\nrank 1 {\ncalc 300\nrecv 11b from 0\n}\n";
    assert_has(
        &inspect(schedule, &[]),
        json!({"compute_s": 200e-9, "load_imbalance": 1.5, "busiest_rank": 1, "traffic_B": 11}),
    );
    let folder = folder_with(&[("input", schedule)]);
    assert_refused(folder.path(), &["inspect", "input", "--timeline=run.json"], &["does not say when"]);
    assert_refused(folder.path(), &["inspect", "input", "--set=cluster.nodes=2"], &["no --platform"]);
    assert_refused(folder.path(), &["inspect", "torus", "--platform=torus"], &["applies to a trace"]);
}
