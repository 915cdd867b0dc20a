//! `--timeline`, as Perfetto's format defines it and as PajeNG reads it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{assert_close, assert_refused, read_json};
use crate::{folder, run, words};

/// Collectives, transfers that overlap on one lane, and a real run.
const RUNS: [&str; 3] = [
    "simulate hpcg --platform ethernet --ranks 8 --set iterations=1",
    "simulate cholesky --platform ethernet --ranks 64",
    "inspect chain.json",
];

fn slices(folder: &Path, line: &str) -> (Value, Vec<Value>) {
    let result = run(folder, &format!("{line} --timeline t.json"));
    let events = read_json(&folder.join("t.json"))["traceEvents"].take();
    (result, events.as_array().unwrap().iter().filter(|event| event["ph"] == "X").cloned().collect())
}

#[test]
fn perfetto_gets_microseconds_on_a_thread_for_each_rank() {
    let (_, slices) = slices(folder().path(), "simulate t.trace --platform p.toml");
    let last = slices.iter().rfind(|slice| slice["name"] == "computing").unwrap();
    assert_close(&json!({"tid": 2, "ts": 6e6, "dur": 4e6}), last, 1e-4, 0.0, "computing");
    let message = json!([
        {"tid": 1, "ts": 2e6, "flow_out": true, "bind_id": "0x1", "args": {"bytes": 3e6}},
        {"tid": 2, "ts": 6e6, "flow_in": true, "bind_id": "0x1"},
    ]);
    assert_close(&message, &json!(slices[5..]), 1e-4, 0.0, "message");
}

#[test]
fn perfetto_gets_slices_that_never_overlap_and_flows_with_both_ends() {
    for line in RUNS {
        let (mut threads, mut flows) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for slice in slices(folder().path(), line).1 {
            let [start, length] = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as u64);
            match slice["bind_id"].as_str() {
                Some(id) => flows.entry(id.to_owned()).or_default().push((slice["flow_in"] == true, start)),
                None => threads.entry(slice["tid"].as_u64()).or_default().push([start, start + length]),
            }
        }
        threads.values_mut().for_each(|spans| spans.sort_unstable());
        assert!(threads.len() > 1 && threads.values().all(|spans| spans.as_flattened().is_sorted()), "{line}");
        assert!(flows.len() >= 20, "{line}");
        assert!(
            flows.values().all(|ends| matches!(ends[..], [(false, left), (true, arrived)] if left <= arrived)),
            "{line}"
        );
    }
}

/// The result, and the fields of each state and of each link that `pj_dump` finds.
fn dumped(line: &str) -> (Value, [Vec<Vec<String>>; 2]) {
    let folder = folder();
    let result = run(folder.path(), &format!("{line} --timeline t.paje"));
    // It fails on a link that lacks an end.
    let output = Command::new("pj_dump").args(["-l", "12"]).arg(folder.path().join("t.paje")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{line}: {:.500}", text);
    let rows = |kind| {
        text.lines()
            .filter(|row| row.starts_with(kind))
            .map(|row| row.split(", ").map(String::from).collect())
            .collect()
    };
    (result, ["State", "Link"].map(rows))
}

fn seconds(field: &str) -> f64 {
    field.parse().unwrap()
}

#[test]
#[ignore = "needs pj_dump"]
fn pajeng_reads_every_state_and_both_ends_of_every_message() {
    let (_, [states, links]) = dumped("simulate t.trace --platform p.toml");
    let link = &links[0];
    assert_eq!((states.len(), links.len(), link[6..9].join(" ")), (5, 1, "3000000B rank 0 rank 1".to_owned()));
    assert_close(&json!([2, 6]), &json!([seconds(&link[3]), seconds(&link[4])]), 1e-4, 0.0, "the message");

    let (result, [states, links]) = dumped(RUNS[0]);
    assert_eq!(json!(links.len()), result["messages"]);
    assert!(links.iter().all(|link| link[7..9].iter().all(|end| end.starts_with("rank ")) && seconds(&link[5]) > 0.0));
    let computing: f64 = states.iter().filter(|state| state[7] == "computing").map(|state| seconds(&state[5])).sum();
    assert_close(&result["compute_s"], &json!(computing / 8.0), 1e-6, 0.0, "compute");

    let (result, [states, _]) = dumped(RUNS[1]);
    assert_eq!(json!(states.iter().filter(|state| state[7] != "copy").count()), result["tasks"]);
    assert!(states.iter().all(|state| seconds(&state[6]) == 0.0), "no state lies within another");
    assert_eq!(dumped(RUNS[2]).1.map(|rows| rows.len()), [21, 20]);
}

#[test]
#[ignore = "needs pj_dump"]
fn pajeng_reads_awkward_names_and_tasks_of_no_length() {
    let table = "subject,kernel,resource,amount,start_s,end_s\n\"a \"\"b\"\" #c\",k 1,my core,0,-1,2\nd,%k,my core,0,2,2\ne,é,my core,0,2,3\n";
    let folder = crate::common::folder_with(&[("t.csv", table)]);
    let (_, [states, _]) = dumped(&format!("inspect {}", folder.path().join("t.csv").display()));
    let states: Vec<_> = states.iter().map(|state| (&*state[1], seconds(&state[5]), &*state[7])).collect();
    assert_eq!(states, [("my core", 3.0, "k 1"), ("my core", 0.0, "%k"), ("my core", 1.0, "é")]);
}

#[test]
fn an_export_needs_a_format_and_a_run_and_never_replaces_a_graph() {
    let folder = folder();
    for (line, text) in [
        ("simulate t.trace --platform p.toml --timeline t.txt", ".paje"),
        ("simulate chain.json --platform p.toml --timeline chain.json", "not a timeline"),
        ("inspect denoise --timeline t.json", "prever simulate"),
        ("inspect fat-tree --timeline t.json", "prever simulate"),
    ] {
        assert_refused(folder.path(), &words(line), &[text]);
    }
    assert_eq!(slices(folder.path(), RUNS[2]), slices(folder.path(), RUNS[2]));
}
