//! GOAL schedules and the LogGOPS model. The answers in `loggops/` come from LogGOPSim, and the others from its rules.

use serde_json::{Value, json};

use crate::common::{self, assert_close, assert_refused, entries, folder_with, in_repository, read_json};
use crate::recordings::recording;
use crate::{CLUSTER, simulate};

const PING: &str =
    "num_ranks 2\nrank 0 {\na: calc 100\nb: send 11b to 1 tag 7\nb requires a\n}\nrank 1 {\nrecv 11b from 0 tag 7\n}\n";

pub(crate) fn run(text: &str, parameters: &str, options: &[&str]) -> Value {
    let folder = folder_with(&[("input", text)]);
    common::json(folder.path(), &[&["simulate", "input", "--loggops", parameters], options].concat())
}

#[track_caller]
fn assert_has(got: &Value, want: Value) {
    assert_close(&want, got, 1e-12, 0.0, "");
}

#[test]
fn every_rank_ends_when_loggopsim_says() {
    for case in entries(&in_repository("tests/replay/loggops")) {
        let want = read_json(&case.join("expected.json"));
        let parameters: Vec<String> =
            want["loggops"].as_object().unwrap().iter().map(|(key, value)| format!("{key}={value}")).collect();
        let got = common::json(&case, &["simulate", "schedule.goal", "--loggops", &parameters.join(",")]);
        for key in ["makespan_s", "rank_end_s"] {
            assert_close(&want[key], &got[key], 1e-12, 0.0, &format!("{}: {key}", case.display()));
        }
    }
}

#[test]
fn parameters_may_be_left_out_or_have_units() {
    // 100 + 2 o + L + 10 G, of which the receiver is busy for o + 10 G.
    let want = json!({"rank_end_s": [1600e-9, 5660e-9], "rank_transfer_s": [1500e-9, 1560e-9], "messages": 1, "traffic_B": 11});
    assert_has(&run(PING, "auto", &[]), want);
    assert_has(
        &run(PING, "L=1 us, G=0.25, S=1 KiB", &[]),
        json!({"makespan_s": 4102.5e-9, "loggops": {"L_s": 1e-6, "S_B": 1024}}),
    );
}

#[test]
fn an_empty_message_gets_a_bytes_time_back_as_in_loggopsim() {
    for (parameters, end_ns) in [("G=6,O=0", 5594.0), ("G=6,O=2", 5598.0), ("o=0,G=6,O=0", 2600.0)] {
        assert_has(&run(&PING.replace("11b", "0b"), parameters, &[]), json!({"makespan_s": end_ns * 1e-9}));
    }
}

#[test]
fn a_schedule_may_be_typed_loosely() {
    let loose = "\u{feff}/* a\r\n ping */ num_ranks 2 // two\r\n\r\nrank 1\r\n{\r\n\trecv 11 b from 0 cpu 0 tag 7 }\r\n\
        rank 0 {\r\n  a_long_label : calc 100 /* } */\r\n  b: send 11b to 1 tag 7  \r\n  b requires a_long_label\r\n}";
    assert_eq!(run(loose, "auto", &[]), run(PING, "auto", &[]));
}

#[test]
fn a_fault_in_a_schedule_is_named_with_its_line() {
    let faults: [(&str, &str, &[&str]); 15] = [
        ("calc 100", "calc 1.5", &["input:3", "whole number"]),
        ("calc 100", "wait 100", &["input:3", "`send`, `recv` or `calc`"]),
        ("11b to 1", "11kb to 1", &["input:4", "found `kb to"]),
        ("to 1", "to 2", &["input:4", "no rank 2"]),
        ("to 1 tag 7", "to 1 tag 7 cpu 256", &["input:4", "0 to 255"]),
        ("b: send", "a: send", &["input:4", "`a` is defined twice"]),
        ("requires a", "requires c", &["input:5", "label `c`"]),
        ("requires a\n}", "requires a", &["input:6", "still open"]),
        ("tag 7\n}\n", "tag 7\n", &["input:7", "never ends"]),
        ("rank 1 {", "rank 0 {", &["input:7", "already, on line 2"]),
        ("num_ranks 2", "num_ranks 3", &["rank 2 of 3 has no block"]),
        ("num_ranks 2", "", &["input:2", "no `num_ranks`"]),
        ("b requires a", "b requires a\na irequires b", &["input:3", "cycle", "lines 3, 4"]),
        (
            "0 tag 7",
            "0 tag 8",
            &["deadlock", "input:8: rank 1 waits for rank 0 to send with tag 8, but rank 0 has finished"],
        ),
        ("a: calc 100", "a: send 70000b to 1", &["input:3: rank 0 waits for rank 1 to receive", "over S"]),
    ];
    for (old, new, texts) in faults {
        let folder = folder_with(&[("input", &PING.replace(old, new))]);
        assert_refused(folder.path(), &["simulate", "input", "--loggops=auto"], texts);
    }
    let unread = run(&PING.replace("recv 11b from 0 tag 7", ""), "auto", &[]);
    assert_eq!(unread["warnings"], json!(["input:4: this message is never received"]));
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let folder = folder_with(&[("input", PING)]);
    for (args, text) in [
        ("input", "--platform"),
        ("input --platform fat-tree", "--loggops auto"),
        ("input --loggops l=1", "unknown parameter `l`"),
        ("input --loggops o=1,o=2", "twice"),
        ("input --loggops L=-1", "cannot be -1"),
        ("input --loggops auto --ranks 3", "2 ranks, not 3"),
        ("input --loggops auto --explain", "critical path"),
        ("input --loggops auto --runs 5", "no noise"),
        ("denoise --loggops auto", "task graph"),
    ] {
        assert_refused(folder.path(), &format!("simulate {args}").split(' ').collect::<Vec<_>>(), &[text]);
    }
}

/// Long enough to be read in many pieces, and to take minutes if the queue or the matching were quadratic.
#[test]
fn a_long_incast_is_matched_in_reverse_on_any_number_of_threads() {
    const COUNT: usize = 60_000;
    let receives: String =
        (1..=COUNT).rev().map(|tag| format!("r{tag}: recv 1b from -1 tag {tag}\nr{tag} requires all\n")).collect();
    let senders: String =
        (1..=COUNT).map(|rank| format!("rank {rank} {{\n/*\n}}\n*/\nsend 1b to 0 tag {rank}\n}}\n")).collect();
    let last = "rank 60001 {\nc: calc 1000000000\ns: send 1b to 0\ns requires c\n}\n";
    let text = format!("num_ranks {}\nrank 0 {{\nall: recv 1b from 60001\n{receives}}}\n{senders}{last}", COUNT + 2);
    let got = run(&text, "auto", &["--threads=2"]);
    assert_has(&got, json!({"makespan_s": 1.0 + 5500e-9, "messages": COUNT + 1, "warnings": []}));
    assert_has(&got["rank_transfer_s"][0], json!((COUNT + 1) as f64 * 1500e-9));
    assert_eq!(got, run(&text, "auto", &["--threads=1"]));
    let folder = folder_with(&[("input", &text.replace("s requires c", "s requires d"))]);
    let place = format!("input:{}:", text.lines().count() - 1);
    assert_refused(folder.path(), &["simulate", "input", "--loggops=auto", "--threads=2"], &[&place]);
}

#[test]
fn a_trace_runs_as_the_schedule_that_it_stands_for() {
    let trace = "0 compute 900\n0 irecv 1 5 80000\n0 isend 1 4 100\n0 compute 300\n0 waitall\n0 send 1 6 8\n\
        1 send 0 5 80000\n1 recv 0 4 99999\n1 sleep 1e-5\n1 recv 0 6 8\n";
    let schedule = "num_ranks 2\nrank 0 {\na: calc 900\nb: recv 80000b from 1 tag 5\nc: send 100b to 1 tag 4\nd: calc 300\n\
        e: send 8b to 1 tag 6\nb requires a\nc requires a\nd requires a\ne requires b\ne requires c\ne requires d\n}\n\
        rank 1 {\na: send 80000b to 0 tag 5\nb: recv 100b from 0 tag 4\nc: calc 10000\nd: recv 8b from 0 tag 6\n\
        b requires a\nc requires b\nd requires c\n}\n";
    let want =
        json!({"rank_end_s": run(schedule, "auto", &[])["rank_end_s"], "rank_sleep_s": [0, 1e-5], "messages": 3});
    assert_has(&run(trace, "auto", &[]), want);
    let folder = folder_with(&[("input", "0 barrier\n1 recv 0 3 8\n")]);
    let texts =
        ["input:1: rank 0 waits for rank 1 to join in barrier", "input:2: rank 1 waits for rank 0 to send with tag 3"];
    assert_refused(folder.path(), &["simulate", "input", "--loggops=auto"], &texts);
}

#[test]
fn a_recordings_send_modes_probes_and_non_blocking_collectives_are_timed() {
    let check = |ranks: &[&str], ends_us: &[f64]| {
        let got =
            run(&recording("", ranks), "L=10us,o=1us,g=0,G=0", &["--set=mpi.algorithms.allreduce=recursive-doubling"]);
        assert_has(&got["rank_end_s"], ends_us.iter().map(|us| us * 1e-6).collect());
    };
    // The message waits for the receiver's processor, and then a synchronous sender for the match.
    check(&["0s send to=1 size=8", "50us receive from=0"], &[1.0, 51.0]);
    check(&["0s send to=1 size=8 mode=synchronous", "50us receive from=0"], &[50.0, 51.0]);
    check(&["0s send to=1 size=70000 mode=buffered", "50us receive from=0"], &[50.0, 51.0]);
    check(&["5us send to=1 size=70000", "0s probe from=0; 0s probe from=0; 20us receive from=0"], &[37.0, 37.0]);
    // Two rounds of 2 o + L, the first of which hides the computation.
    check(&["0s allreduce sent=8 request=1; 5us complete requests=1"; 4], &[24.0; 4]);
    check(&["0s allreduce sent=8; 5us"; 4], &[29.0; 4]);
}

#[test]
fn the_timeline_has_each_stint_of_the_processors() {
    let folder = folder_with(&[("input", PING)]);
    common::json(folder.path(), &["simulate", "input", "--loggops=auto", "--timeline=run.json"]);
    let events = read_json(&folder.path().join("run.json"))["traceEvents"].take();
    let spans = events.as_array().unwrap().iter().filter(|event| event["ph"] == "X" && event["dur"] != 0.0);
    let mut spans: Vec<[i64; 2]> =
        spans.map(|span| ["ts", "dur"].map(|key| (span[key].as_f64().unwrap() * 1e3).round() as i64)).collect();
    spans.sort_unstable();
    assert_eq!(spans, [[0, 100], [0, 4100], [100, 1500], [4100, 1560]]);
}

#[test]
fn a_binomial_broadcast_takes_one_message_time_a_level() {
    let trace: String = (0..16).map(|rank| format!("{rank} bcast 1001 0\n")).collect();
    let got = run(&trace, "L=9000,o=10,g=0,G=0,O=0", &["--set=mpi.algorithms.bcast=binomial"]);
    assert_has(&got, json!({"makespan_s": 4.0 * 9020e-9, "messages": 15}));
}

#[test]
fn a_platform_implies_the_parameters_of_its_lone_message() {
    let platform = format!(
        "{CLUSTER}[mpi]\nplacement = \"spread\"\nsend_overhead = {{ fixed = \"30 us\" }}\nreceive_overhead = {{ fixed = \"10 us\" }}\n"
    );
    let trace = "0 compute 2e6\n0 send 1 0 5001\n1 recv 0 0 5001\n";
    let implied = json!({"L_s": 1e-3, "o_s": 20e-6, "G_s_per_B": 1e-6, "S_B": 65535});
    assert_has(&simulate(&platform, trace, &["--loggops=auto"]), json!({"makespan_s": 8.04e-3, "loggops": implied}));
    assert_has(&simulate(&platform, trace, &["--loggops=L=0"]), json!({"makespan_s": 7.04e-3}));
    assert_has(&simulate(&platform, PING, &["--loggops=auto"]), json!({"makespan_s": 1.0501e-3}));
}

#[test]
fn scaling_under_loggops_has_transfer_but_no_contention() {
    let got = common::json(&in_repository("."), &["scale", "halo2d", "--ranks=4,16", "--loggops=L=1e6"]);
    let split = &got["points"][1]["split_s"];
    assert!(split["transfer"].as_f64().unwrap() >= 1e-3, "{split}");
    assert_eq!(split["network_contention"], 0.0);
}

#[test]
fn crowded_hosts_and_free_memory_traffic_are_warned_of_as_in_the_default_model() {
    // Four ranks on two cores take twice their 1 s, and their bytes no time.
    let workload = "format = 1\n[[phase]]\nkind = \"compute\"\nflop = 1e9\nmemory_bytes = 1e12\n";
    for model in [&[][..], &["--loggops=auto"]] {
        let got = simulate(CLUSTER, workload, &[&["--ranks=4", "--set=cluster.nodes=1"], model].concat());
        assert_has(&got, json!({"makespan_s": 2}));
        let warnings = got["warnings"].to_string();
        assert!(warnings.contains("(4 on 2)") && warnings.contains("no `memory_bandwidth`"), "{model:?}: {warnings}");
    }
}
