//! Other people's files, read in place, and SimGrid as a peer.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use serde_json::Value;

use crate::common::{assert_close, assert_refused, entries, folder_with, in_shared, json, read_json};

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn every_workflow_and_trace_runs_or_is_refused_for_its_shape() {
    let scratch = folder_with(&[]);
    let workflows = entries(&in_shared("public/workflows")).into_iter().flat_map(|folder| entries(&folder));
    for path in workflows.chain(entries(&in_shared("public/starpu"))) {
        let simulate = ["simulate", text(&path), "--platform", "ethernet", "--ranks", "40", "--scheduler", "all"];
        if text(&path).contains("with_cycle") {
            assert_refused(scratch.path(), &simulate, &["cycle: `"]);
            continue;
        }
        if text(&path).ends_with("atree.dot") {
            assert_refused(scratch.path(), &simulate, &["undirected"]);
            continue;
        }
        let result = json(scratch.path(), &simulate);
        let bound = result["critical_path_s"].as_f64().unwrap();
        assert!(bound > 0.0 && result["makespan_s"].as_f64().unwrap() >= bound * (1.0 - 1e-9), "{path:?}");
        json(scratch.path(), &["convert", text(&path), "--to", "json", "--output", "copy"]);
        let [mut original, mut copy] = [text(&path), "copy"].map(|graph| json(scratch.path(), &["inspect", graph]));
        for inspection in [&mut original, &mut copy] {
            (inspection["workload"], inspection["warnings"]) = (Value::Null, Value::Null);
        }
        assert_eq!(original, copy, "{path:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn five_schema_versions_of_one_run_give_one_graph() {
    let (scratch, mut paths) = (folder_with(&[]), entries(&in_shared("public/workflows/wfformat-older")));
    paths.push(in_shared("public/workflows/wfformat-1.5/srasearch-chameleon-10a-001.json"));
    fn sort_lists(value: &mut Value) {
        match value {
            Value::Array(items) => {
                items.iter_mut().for_each(sort_lists);
                items.sort_by_key(Value::to_string);
            }
            Value::Object(entries) => entries.values_mut().for_each(sort_lists),
            _ => {}
        }
    }
    let converted = |path: &std::path::PathBuf| {
        json(scratch.path(), &["convert", text(path), "--to", "json", "--output", "copy"]);
        let mut graph = read_json(&scratch.path().join("copy"));
        sort_lists(&mut graph);
        graph
    };
    let graphs: Vec<Value> = paths.iter().map(converted).collect();
    assert_eq!((graphs.len(), graphs[0]["tasks"].as_array().unwrap().len()), (5, 22));
    graphs.iter().for_each(|graph| assert_eq!(graph, &graphs[0]));
}

#[test]
#[ignore = "needs ../shared"]
fn standard_task_graphs_have_the_critical_path_and_parallelism_that_they_state() {
    let mut checked = 0;
    for path in entries(&in_shared("public/workflows/stg")) {
        let (file, inspection) = (fs::read_to_string(&path).unwrap(), json(Path::new("."), &["inspect", text(&path)]));
        for (label, key) in [("# CP Length", "critical_path_s"), ("# Parallelism", "parallelism")] {
            let Some(line) = file.lines().find(|line| line.starts_with(label)) else { continue };
            let stated: f64 = line.rsplit(':').next().unwrap().trim().parse().unwrap();
            assert_close(&stated.into(), &inspection[key], 1e-6, 0.0, text(&path));
            checked += 1;
        }
    }
    assert_eq!(checked, 10);
}

/// The header of qr_mumps' table of tasks, and its rows.
fn qr_mumps() -> (Vec<String>, Vec<Vec<String>>) {
    let mut table = String::new();
    let file = fs::File::open(in_shared("public/starpu/qr_mumps/rec.tasks.csv.gz")).unwrap();
    flate2::read::GzDecoder::new(file).read_to_string(&mut table).unwrap();
    let mut rows = table.lines().map(|line| line.split(',').map(str::to_owned).collect());
    (rows.next().unwrap(), rows.collect())
}

fn write_trace(header: &[String], rows: &[Vec<String>]) -> tempfile::TempDir {
    let lines: Vec<String> = std::iter::once(header.join(",")).chain(rows.iter().map(|row| row.join(","))).collect();
    folder_with(&[("rec.tasks.csv", &lines.join("\n"))])
}

#[test]
#[ignore = "needs ../shared"]
fn qr_mumps_is_replayed_without_its_dates() {
    let (header, mut rows) = qr_mumps();
    let [submit, start, end] =
        ["SubmitTime", "StartTime", "EndTime"].map(|name| header.iter().position(|known| known == name).unwrap());
    for row in &mut rows {
        row[submit].clear();
        if let (Ok(from), Ok(to)) = (row[start].parse::<f64>(), row[end].parse::<f64>()) {
            (row[start], row[end]) = ("0".to_owned(), (to - from).to_string());
        }
    }
    let folder = write_trace(&header, &rows);
    for scheduler in ["heft", "peft", "eager", "work-stealing", "dmda"] {
        let result = json(
            folder.path(),
            &["simulate", ".", "--platform", "ethernet", "--ranks", "10", "--scheduler", scheduler],
        );
        assert_close(&15.78.into(), &result["makespan_s"], 0.2, 0.0, scheduler);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn slowed_tasks_of_qr_mumps_are_flagged() {
    const TRIALS: usize = 30;
    let (header, rows) = qr_mumps();
    let [id, start, end] =
        ["JobId", "StartTime", "EndTime"].map(|name| header.iter().position(|known| known == name).unwrap());
    let duration = |at: usize| Some((rows[at][end].parse::<f64>().ok()? - rows[at][start].parse::<f64>().ok()?, at));
    let mut ran: Vec<(f64, usize)> = (0..rows.len()).filter_map(duration).collect();
    ran.sort_by(|a, b| a.0.total_cmp(&b.0));
    let trial = |seed| {
        let (mut rows, mut slowed) = (rows.clone(), BTreeSet::new());
        for &(duration, at) in ran[ran.len() / 2..].sample(&mut Xoshiro256PlusPlus::seed_from_u64(seed), 20) {
            rows[at][end] = (rows[at][start].parse::<f64>().unwrap() + 3.0 * duration).to_string();
            slowed.insert(rows[at][id].clone());
        }
        let inspection = json(write_trace(&header, &rows).path(), &["inspect", "."]);
        let flagged = inspection["anomalies"]["flagged"].as_array().unwrap();
        let found = flagged.iter().filter(|anomaly| slowed.contains(anomaly["task"].as_str().unwrap())).count();
        assert!(flagged.len() - found <= (ran.len() - 20) / 20, "{} others are flagged", flagged.len() - found);
        (found, flagged.len() - found)
    };
    let outcomes: Vec<(usize, usize)> = (0..TRIALS as u64).map(trial).collect();
    println!("slowed and other tasks flagged: {outcomes:?}");
    // A sample now and then holds three block copies, whose own times vary more than threefold.
    assert!(outcomes.iter().filter(|outcome| outcome.0 >= 18).count() >= TRIALS * 9 / 10, "{outcomes:?}");
}

#[test]
#[ignore = "needs ../shared, g++, python3 and libsimgrid-dev"]
fn fixed_gives_simgrids_makespan() {
    let (bench, folder) = (in_shared("bench"), folder_with(&[]));
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    run("g++", &["-std=c++17", text(&bench.join("simgrid_dag.cpp")), "-o", "peer", "-lsimgrid"]);
    let cases = [
        ["layered", "fattree", "500000"],
        ["forkjoin", "flat", "40000000"],
        ["cholesky", "torus", "9000000"],
        ["layered", "flat", "1"],
    ];
    for [pattern, topology, bytes] in cases {
        let shape =
            [pattern, "--topology", topology, "--bytes", bytes, "--tasks", "400", "--ranks", "16", "--out", "."];
        run("python3", &[&[text(&bench.join("make_inputs.py"))], &shape[..]].concat());
        let theirs: Value =
            serde_json::from_slice(&run(text(&folder.path().join("peer")), &["platform.xml", "workflow.json"]))
                .unwrap();
        let simulate = [
            "simulate",
            "workflow.json",
            "--platform",
            "platform.xml",
            "--scheduler",
            "fixed",
            "--cfg=network/model:LV08",
        ];
        let ours = json(folder.path(), &simulate);
        for key in ["makespan_s", "messages", "tasks"] {
            assert_close(&theirs[key], &ours[key], 1e-5, 0.0, pattern);
        }
    }
}
