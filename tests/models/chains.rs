//! Markov chains and Petri nets beyond the conformance cases.

use serde_json::json;

use crate::{expect, number, run_with, solve, unsolved, warns};

#[test]
fn a_chain_may_be_a_list_of_named_transitions_or_a_generator() {
    let named = solve("ctmc_steady", "transitions = [['up', 'down', 1], ['down', 'up', 9]]", "");
    expect(&named, 1e-12, json!({"states": ["up", "down"], "distribution": [0.9, 0.1]}));
    expect(&solve("ctmc_steady", "rates = [[-1, 1], [9, -9]]", ""), 1e-12, json!({"distribution": [0.9, 0.1]}));
    unsolved("ctmc_steady", "rates = [[0.5, 0.5], [0.1, 0.9]]", &["diagonal"]);
    unsolved("dtmc_steady", "matrix = [\n[0.5, 0.5],\n[0.1, 0.8]]", &["m.toml:6", "sum to 0.9"]);
    unsolved("ctmc_steady", "states = ['up', 'down']\ntransitions = [['up', 'dwon', 1]]", &["did you mean `down`"]);
}

#[test]
fn a_chain_with_two_ends_needs_a_start() {
    let chain = "transitions = [['s', 'a', 1], ['s', 'b', 3], ['b', 'c', 1], ['c', 'b', 2]]";
    unsolved("ctmc_steady", chain, &["`initial`"]);
    expect(
        &solve("ctmc_steady", &format!("{chain}\ninitial = 's'"), ""),
        1e-12,
        json!({"distribution": [0, 0.25, 0.5, 0.25]}),
    );
    unsolved("ctmc_absorption", &format!("{chain}\ninitial = 's'"), &["from state `b`"]);
    expect(
        &solve("ctmc_absorption", &format!("{chain}\ninitial = 'a'"), ""),
        0.0,
        json!({"mean_time_to_absorption": 0}),
    );
}

#[test]
fn a_gambler_with_100000_states_is_ruined_on_time() {
    // From k of n, a fair game lasts k (n - k) steps, and is won with probability k / n.
    let moves: Vec<_> = (1..100_000).flat_map(|k| [json!([k, k - 1, 0.5]), json!([k, k + 1, 0.5])]).collect();
    let file = json!({"format": 1, "model": "dtmc_absorption", "input": {"transitions": moves, "initial": 30_000}});
    let got = run_with(&[("m.json", &file.to_string())], "model solve m.json");
    expect(&json!([got["mean_time_to_absorption"], got["absorption_probability"][100_000]]), 1e-9, json!([2.1e9, 0.3]));
}

fn net(places: &str, transitions: &[&str]) -> String {
    format!("places = [{places}]\ntransitions = [{{{}}}]", transitions.join("}, {"))
}

#[test]
fn a_ring_of_queues_as_a_large_net_matches_the_closed_network() {
    let rates = [1.0, 1.5, 2.0, 2.5, 3.0, 3.5];
    let places: Vec<String> =
        (0..6).map(|at| format!("{{name = 'p{at}', tokens = {}}}", if at == 0 { 18 } else { 0 })).collect();
    let step =
        |at: usize| format!("name = 't{at}', rate = {}, inputs.p{at} = 1, outputs.p{} = 1", rates[at], (at + 1) % 6);
    let steps: Vec<String> = (0..6).map(step).collect();
    let got = solve("gspn", &net(&places.join(", "), &steps.iter().map(String::as_str).collect::<Vec<_>>()), "");
    let network = solve("mva", &format!("population = 18\nservice_times = {:?}", rates.map(f64::recip)), "");
    expect(
        &got,
        1e-9,
        json!({"tangible_markings": 33_649, "method": "iteration", "mean_tokens": network["mean_in_system"]}),
    );
}

#[test]
fn nets_that_grow_spin_or_stop_are_told_apart() {
    let places = "{name = 'a', tokens = 1}, {name = 'b'}";
    unsolved("gspn", &net(places, &["name = 't', rate = 1, outputs.b = 1"]), &["limit of 2000000", "`b`"]);
    unsolved(
        "gspn",
        &net(places, &["name = 't', type = 'immediate', inputs.a = 1, outputs.a = 1"]),
        &["`t`", "for ever"],
    );
    unsolved("gspn", &net(places, &["name = 't', rate = 1, inputs.c = 1"]), &["unknown place `c`"]);
    let stopped = solve("gspn", &net(places, &["name = 't', rate = 1, inputs.a = 1, outputs.b = 1"]), "");
    assert!(warns(&stopped, "deadlock") && number(&stopped["mean_tokens"][1]) == 1.0);
}
