//! The replays in `cases/`, whose answers come from SimGrid 3.32, and the awkward files in `inputs/`.

use crate::common::{assert_close, check_input_cases, entries, in_repository, json, read_json};

#[test]
fn every_time_and_energy_is_simgrids() {
    for case in entries(&in_repository("tests/replay/cases")).iter().filter(|path| path.is_dir()) {
        let want = read_json(&case.join("expected.json"));
        let mut args =
            ["simulate", "trace.txt", "--platform=platform.xml", "--hostfile=hostfile"].map(String::from).to_vec();
        let options = want["config"].as_object().unwrap().iter();
        args.extend(options.map(|(name, value)| format!("--cfg={name}:{}", value.as_str().unwrap())));
        let (got, exact) = (json(case, &args), want.get("full_update").unwrap_or(&want));
        let at = |key| format!("{}: {key}", case.display());
        for key in ["makespan_s", "rank_end_s"] {
            assert_close(&exact[key], &got[key], 1e-6, 2e-9, &at(key));
        }
        for key in ["energy_j", "host_energy_j"].into_iter().filter(|key| want.get(key).is_some()) {
            assert_close(&want[key], &got[key], 1e-6, 1e-5, &at(key));
        }
    }
}

#[test]
fn awkward_inputs_are_read_or_refused() {
    check_input_cases("tests/replay/inputs");
}
