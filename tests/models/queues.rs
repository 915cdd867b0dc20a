//! Queues and networks beyond the conformance cases, and the faults of model files.

use serde_json::json;

use crate::{expect, number, refused, run, run_with, solve, unsolved, warns};

#[test]
fn flags_give_the_same_queue_as_a_file() {
    let (_, expected) = crate::named_case("mmck-small");
    expect(&run("model queue --arrival-rate 7 --service-time 500ms --servers 4 --capacity 10"), 1e-10, expected);
}

#[test]
fn measured_service_times_give_the_mean_and_the_variance() {
    // Pollaczek and Khinchine: the wait is λ E[S²] / 2(1 - ρ).
    let got =
        run_with(&[("s.csv", "time_ms\n100\n100\n400\n")], "model queue --arrival-rate 2 --service samples:s.csv");
    expect(&got, 1e-12, json!({"queue": "M/G/1", "exact": true, "waiting_time": 2.0 * 0.06 / 1.2}));
}

#[test]
fn the_general_queue_is_near_its_simulation_and_says_that_it_is_approximate() {
    for shapes in
        ["--arrivals erlang:2 --service 0.5", "--arrivals hyperexponential:2 --service 2", "--service constant"]
    {
        let line = format!("model queue --arrival-rate 3.4 --service-rate 1 --servers 4 {shapes}");
        assert!(warns(&run(&line), "approximation"));
        let got = run(&format!("{line} --simulate --jobs 2000000"));
        let wait = &got["simulation"]["estimates"][5];
        let error = number(&wait["formula"]) / number(&wait["simulated"]) - 1.0;
        println!("{shapes}: {error:+.3}");
        assert!(wait["quantity"] == "waiting_time" && error.abs() < 0.1, "{shapes}: {wait}");
    }
    let clockwork =
        solve("ggc", "arrival_rate = 1\narrival_scv = 0\nservice_mean = 1.5\nservice_scv = 0\nservers = 2", "");
    expect(&clockwork, 0.0, json!({"queue": "D/D/2", "waiting_time": 0}));
}

#[test]
fn an_unstable_station_is_named() {
    let network = |routing| {
        format!("stations = ['cpu', 'disk']\nexternal_rates = [3, 0]\nservice_times = [0.05, 0.1]\nrouting = {routing}")
    };
    unsolved("jackson", &network("[[0, 1], [0.75, 0]]"), &["`disk` is unstable", "rate 12"]);
    unsolved("jackson", &network("[[0, 0.5], [0, 1]]"), &["`disk` is unstable", "never leave"]);
    refused(&[], "model queue --arrival-rate 0.3 --service-rate 0.1 --servers 3", &["unstable"]);
}

#[test]
fn faults_in_a_file_are_placed_and_explained() {
    unsolved("mm1", "arrival_rate = 1\nservice_rte = 2", &["m.toml:5", "did you mean `service_rate`"]);
    unsolved("mm1", "arrival_rate = -1\nservice_rate = 2", &["m.toml:4", "negative"]);
    unsolved("mmc", "arrival_rate = 1\nservice_rate = 2", &["`servers` is missing"]);
    unsolved("mmck", "arrival_rate = 1\nservice_rate = 2\nservers = 4\ncapacity = 2", &["in service"]);
    unsolved("jacksn", "", &["m.toml:2", "`jackson`"]);
    unsolved("mva", "population = 3\nservice_times = [1, 2]\nvisits = [1]", &["m.toml:6", "1 values for 2 stations"]);
    unsolved("mva_multiclass", "populations = [900, 900, 900]\ndemands = [[1], [1], [1]]", &["too large", "1e7"]);
    for (text, texts) in [
        ("{\"model\": \"mm1\"}", &["format"][..]),
        ("{\"format\": 1,\n\"model\": \"mm1\",\n\"input\": {\n\"arival_rate\": 1}}", &["m.json:4", "`arrival_rate`"]),
        ("{\"format\": 1,\n\"model\": \"mm1\",\n\"model\": \"mmc\"}", &["m.json:3", "twice"]),
        ("{\"format\": 1,\n\"model\": }", &["m.json:2", "JSON"]),
    ] {
        refused(&[("m.json", text)], "model solve m.json", texts);
    }
}
