//! Cases whose answers were worked in exact or 60-digit arithmetic. `check` in each says what Octave gives.

use crate::common::{assert_close, entries, in_repository, json, read_json};
use crate::{case, list, refused, run_with};

#[test]
fn queues_chains_and_nets_have_their_exact_values() {
    for path in entries(&in_repository("tests/models/queueing")) {
        let (text, expected) = case(&path);
        let files = [("model.json", text.as_str())];
        match expected["error"].as_str() {
            Some(word) => refused(&files, "model solve model.json", &[word]),
            None => assert_close(
                &expected,
                &run_with(&files, "model solve model.json"),
                1e-8,
                1e-300,
                &path.display().to_string(),
            ),
        }
    }
}

#[test]
fn awkward_tables_are_fitted() {
    for folder in entries(&in_repository("tests/models/inputs")) {
        let case = read_json(&folder.join("case.json"));
        let args: Vec<&str> = list(&case["args"]).iter().map(|word| word.as_str().unwrap()).collect();
        assert_close(&case["expect"], &json(&folder, &args), 1e-3, 0.0, &folder.display().to_string());
    }
}
