//! The cases in `cases/`, whose answers come from R, and the awkward tables in `inputs/`.

use serde_json::Value;

use crate::common::{assert_close, check_input_cases, entries, in_repository, json, read_json};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn arguments(want: &Value) -> Vec<String> {
    let kind = want["kind"].as_str().unwrap();
    let mut arguments = ["stats", kind, "data.csv", "--column=time_s"].map(String::from).to_vec();
    arguments.extend((kind == "compare").then(|| "--by=group".into()));
    arguments.extend((want["paired"] == true).then(|| "--paired".into()));
    arguments.extend(
        list(&want["terms"]).map(|term| format!("--term={}^{}", term["column"].as_str().unwrap(), term["power"])),
    );
    arguments.extend(list(&want["quantile_regression"]).map(|fit| format!("--quantile={}", fit["tau"])));
    for prediction in list(&want["predictions"]) {
        let point = prediction["at"].as_object().unwrap().iter().map(|(name, value)| format!("{name}={value}"));
        arguments.push(format!("--at={}", point.collect::<Vec<_>>().join(",")));
    }
    arguments
}

#[test]
fn every_figure_is_that_of_r() {
    for case in entries(&in_repository("tests/stats/cases")).iter().filter(|path| path.is_dir()) {
        let want = read_json(&case.join("expected.json"));
        let got = json(case, &arguments(&want));
        for (key, value) in want.as_object().unwrap() {
            if !["kind", "about", "terms", "detail"].contains(&key.as_str()) {
                let may_vanish = key.ends_with("_p")
                    || ["p_values", "pairwise", "effects", "sse", "sd", "cv"].contains(&key.as_str());
                let at = format!("{}: {key}", case.display());
                assert_close(value, got.get(key).expect(&at), 1e-6, if may_vanish { 1e-12 } else { 0.0 }, &at);
            }
        }
    }
}

#[test]
fn awkward_tables_are_read_or_refused() {
    check_input_cases("tests/stats/inputs");
}
