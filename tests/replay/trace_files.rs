//! One trace, stored in the ways that people store it, gives one answer.

use std::io::Write;

use serde_json::{Value, json};

use crate::common::{assert_close, assert_refused, folder_with, json};
use crate::{CLUSTER, SIMULATE, simulate};

const RANKS: [&str; 3] = [
    "0 init 1\n0 compute 1e6\n0 gatherv 10 10 20 30\n0 send 2 7 500\n",
    "1 init 1\n1 gatherv 20 0 0 0\n",
    "2 init 1\n2 gatherv 30 0 0 0\n2 recv -555 -444 500\n",
];

/// The last message leaves after the 1 ms that both the computation and the gather's latency take.
fn assert_right(got: &Value) {
    let want = json!({"makespan_s": 1e-3 + 240e-6 + 1e-3 + 4000e-6, "traffic_B": 160 + 240 + 4000, "warnings": []});
    assert_close(&want, got, 1e-9, 0.0, "trace");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn line_ends_marks_comments_and_compression_change_nothing() {
    let text = RANKS.concat();
    let typed =
        format!("\u{feff}# a comment\r\n\r\n  {}", text.replace(' ', " \t").replace('\n', " # why\r\n").trim_end());
    let utf16: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        text.clone().into_bytes(),
        gzip(&text),
        RANKS.map(gzip).concat(),
        typed.replace('\n', "").into_bytes(),
        typed.into_bytes(),
        utf16,
    ] {
        let folder = folder_with(&[("platform", CLUSTER)]);
        std::fs::write(folder.path().join("trace"), bytes).unwrap();
        assert_right(&json(folder.path(), &SIMULATE));
    }
}

#[test]
fn a_list_is_read_from_any_folder_in_any_order_on_any_number_of_threads() {
    let folder = folder_with(&[("platform", CLUSTER), ("trace", "c\na b\nd.gz"), ("a b", RANKS[0]), ("c", RANKS[1])]);
    std::fs::write(folder.path().join("d.gz"), gzip(RANKS[2])).unwrap();
    let answers =
        ["--threads=1", "--threads=3"].map(|threads| json(folder.path(), &[&SIMULATE[..], &[threads]].concat()));
    assert_eq!(answers[0], answers[1]);
    assert_right(&answers[0]);
    std::fs::create_dir(folder.path().join("elsewhere")).unwrap();
    assert_right(&json(&folder.path().join("elsewhere"), &["simulate", "../trace", "--platform", "../platform"]));
}

#[test]
fn a_gzipped_trace_that_is_cut_short_is_refused() {
    let (folder, whole) = (folder_with(&[("platform", CLUSTER)]), gzip(&RANKS.concat()));
    std::fs::write(folder.path().join("trace"), &whole[..whole.len() - 12]).unwrap();
    assert_refused(folder.path(), &SIMULATE, &["trace: cannot read"]);
}

#[test]
fn lines_are_counted_across_buffers_and_chunks() {
    let trace = format!("{}#{}\n0 recv 0 0 1\n", "0 compute 1\n".repeat(30_000), "x".repeat(200_000));
    let folder = folder_with(&[("platform", CLUSTER), ("trace", &trace)]);
    assert_refused(folder.path(), &SIMULATE, &["trace:30002: rank 0 waits for rank 0"]);
}

#[test]
fn thousands_of_open_requests_are_matched_and_waited_for_in_any_order() {
    let tags = || 0..3000;
    let mut trace: String = tags().map(|tag| format!("0 irecv 1 {tag} {tag}\n")).collect();
    trace.extend(tags().rev().map(|tag| format!("1 isend 0 {tag} {tag}\n0 wait 1 0 {tag}\n")));
    // All share one link, which is never idle after the first α.
    let want = json!({"makespan_s": 1e-3 + f64::from(tags().sum::<i32>()) * 1e-6, "warnings": []});
    assert_close(&want, &simulate(CLUSTER, &trace, &["--set=cluster.cores=1"]), 1e-9, 0.0, "trace");
}

#[test]
fn what_was_probably_not_meant_is_warned_of() {
    let got = simulate(CLUSTER, "0 send 1 0 8\n0 wait 1 0 0\n1 compute 1\n3 compute 1", &[]);
    let warnings = got["warnings"].to_string();
    for text in ["trace:1: this message is never received", "trace:2: no open request", "the first being 2"] {
        assert!(warnings.contains(text), "`{text}` is not in {warnings}");
    }
}
