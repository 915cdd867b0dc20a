//! Made-up runs in which the slow tasks are known.

use std::collections::BTreeSet;
use std::fmt::Write;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::common::{assert_refused, folder_with, json, prever};
use crate::{assert_has, assert_warns};

const TASKS: usize = 1000;

/// Task `id` starts at `id` seconds on core `id % 5`, and lasts `work ^ power` milliseconds, give or take 3.
fn inspect(power: f64, is_slowed: impl Fn(usize) -> bool, options: &[&str]) -> Value {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = "subject,kernel,resource,amount,start_s,end_s\n".to_owned();
    for id in 0..TASKS {
        let time = random.random_range(30.0..130.0_f64);
        let took =
            (time + 3.0 * random.sample::<f64, _>(rand_distr::StandardNormal)) * if is_slowed(id) { 2.0 } else { 1.0 };
        writeln!(text, "{id},k,cpu{},{},{id},{}", id % 5, time.powf(1.0 / power), id as f64 + took / 1e3).unwrap();
    }
    json(folder_with(&[("run.csv", &text)]).path(), &[&["inspect", "run.csv"], options].concat())["anomalies"].take()
}

/// Every slowed task is flagged, and at most the interval's 2.5% of the others.
fn assert_found(anomalies: &Value, is_slowed: impl Fn(usize) -> bool) {
    let id = |anomaly: &Value| anomaly["task"].as_str().unwrap().parse().unwrap();
    let flagged: BTreeSet<usize> = anomalies["flagged"].as_array().unwrap().iter().map(id).collect();
    assert!((0..TASKS).filter(|&id| is_slowed(id)).all(|id| flagged.contains(&id)));
    assert!(flagged.iter().filter(|&&id| !is_slowed(id)).count() <= TASKS / 40);
}

#[test]
fn scattered_slow_tasks_are_flagged_and_do_not_cluster() {
    let anomalies = inspect(2.0 / 3.0, |id| id % 47 == 0, &[]);
    assert_found(&anomalies, |id| id % 47 == 0);
    assert_has(&anomalies, serde_json::json!({"judged": TASKS, "on_resources": [], "in_time": []}));
    let fit = serde_json::json!({"slope": 1e-3, "residual_sd_s": 3e-3});
    crate::common::assert_close(&fit, &anomalies["kernels"][0], 0.05, 0.0, "fit");
}

#[test]
fn a_slow_core_is_named_though_it_runs_a_fifth_of_the_tasks() {
    let anomalies = inspect(2.0 / 3.0, |id| id % 5 == 3, &[]);
    assert_found(&anomalies, |id| id % 5 == 3);
    assert_has(&anomalies, serde_json::json!({"on_resources": [{"resource": "cpu3", "flagged": 200}], "in_time": []}));
}

#[test]
fn a_slow_spell_is_dated() {
    let anomalies = inspect(2.0 / 3.0, |id| (400..450).contains(&id), &[]);
    let want = serde_json::json!({"on_resources": [], "in_time": [{"from_s": 400, "to_s": 450}]});
    crate::common::assert_close(&want, &anomalies, 0.01, 0.0, "anomalies");
}

#[test]
fn the_power_can_be_given_or_fitted() {
    assert_found(&inspect(2.0, |id| id % 47 == 0, &["--power", "2"]), |id| id % 47 == 0);
    let fitted = inspect(2.0, |id| id % 47 == 0, &["--power", "fit"])["kernels"][0]["power"].as_f64().unwrap();
    assert!((fitted - 2.0).abs() < 0.11, "{fitted}");
    assert_refused(folder_with(&[]).path(), &["inspect", "denoise", "--power", "1"], &["no real run"]);
}

#[test]
fn a_power_that_fits_badly_is_pointed_out() {
    let run = |power: f64, options: &[&str]| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut text = "subject,kernel,resource,amount,start_s,end_s\n".to_owned();
        for id in 0..400 {
            let work = 10_f64.powf(random.random_range(0.0..2.0));
            let noise = 1.0 + 0.02 * random.sample::<f64, _>(rand_distr::StandardNormal);
            let took = work.powf(power) * noise * if id % 40 == 0 { 3.0 } else { 1.0 };
            writeln!(text, "{id},k,cpu0,{work},{id},{}", f64::from(id) + took / 1e3).unwrap();
        }
        json(folder_with(&[("run.csv", &text)]).path(), &[&["inspect", "run.csv"], options].concat())
    };
    assert_warns(&run(1.0, &[]), "try --power fit");
    assert_warns(&run(2.0 / 3.0, &["--power", "1"]), "try --power fit");
    for suited in [run(2.0 / 3.0, &[]), run(1.0, &["--power", "1"]), run(1.0, &["--power", "fit"])] {
        assert_eq!(suited["warnings"], serde_json::json!([]));
    }
}

#[test]
fn one_slow_task_among_ten_equal_ones_stands_out() {
    let row = |id| format!("{id},k,gpu0,5,{id},{id}.{}\n", if id == 4 { 3 } else { 1 });
    let text = format!(
        "subject,kernel,resource,amount,start_s,end_s\n{}lone,other,gpu0,1,20,29\n",
        (0..10).map(row).collect::<String>()
    );
    let want = serde_json::json!({"not_judged": 1, "flagged": [{"task": "4", "expected_s": 0.1}]});
    assert_has(&json(folder_with(&[("run.csv", &text)]).path(), &["inspect", "run.csv"])["anomalies"], want);
}

#[test]
fn a_simulated_timeline_reads_back() {
    let (folder, simulate) = (folder_with(&[]), ["simulate", "denoise", "--platform", "gpu-node"]);
    std::fs::write(folder.path().join("run.csv"), prever(folder.path(), &[&simulate[..], &["--csv"]].concat()).stdout)
        .unwrap();
    let makespan = json(folder.path(), &simulate)["makespan_s"].take();
    assert_has(&json(folder.path(), &["inspect", "run.csv"])["measured_s"], makespan);
}

#[test]
fn an_accent_that_is_stored_apart_makes_no_second_kernel() {
    let row = |task: u32| {
        let kernel = if task == 0 { "re\u{301}duire" } else { "r\u{e9}duire" };
        format!("t{task},{kernel},cpu0,1,{task},{}\n", task + 1)
    };
    let table = format!("subject,kernel,resource,amount,start_s,end_s\n{}", (0..12).map(row).collect::<String>());
    let got = json(folder_with(&[("run.csv", &table)]).path(), &["inspect", "run.csv"]);
    assert_eq!(got["anomalies"]["judged"], 12);
}

#[test]
fn keywords_in_full_width_letters_keep_their_meaning() {
    let table = "subject,kernel,resource,amount,start_s,end_s\na,ｃｏｐｙ,bus,1,0,1\nb,k,ＧＰＵ0,1,1,2\n";
    let got = json(folder_with(&[("run.csv", table)]).path(), &["inspect", "run.csv"]);
    assert_has(&got["resources"], serde_json::json!([{"kind": "gpu"}, {"name": "bus", "kind": "transfer"}]));
}
