//! SimGrid itself, as the oracle.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::common::{assert_close, json};

/// Replays the files that `list` names in both tools, and compares the time at which each rank ends.
/// `shared` holds options that both take, such as `--cfg=...`.
pub(crate) fn assert_same_times(folder: &Path, list: &str, platform: &str, hostfile: Option<&str>, shared: &[String]) {
    let mut args = vec!["simulate", list, "--platform", platform];
    args.extend(hostfile.iter().flat_map(|hostfile| ["--hostfile", hostfile]).chain(shared.iter().map(String::as_str)));
    let ours = json(folder, &args);
    let ranks = ours["rank_end_s"].as_array().unwrap().len();
    let output = Command::new("smpirun")
        .current_dir(folder)
        .args(["-np", &ranks.to_string(), "-platform", platform, "-replay", list])
        .args(hostfile.iter().flat_map(|hostfile| ["-hostfile", hostfile]))
        .args(shared)
        // SimGrid's lazy update can leave links overfull; the full one cannot.
        .args(["--cfg=network/optim:Full", "--log=smpi_process.thres:debug", "--log=root.fmt:%.15r|%a|%m%n"])
        .output()
        .expect("smpirun, from Debian's libsimgrid-dev, is installed");
    let log = String::from_utf8_lossy(&output.stderr);
    let mut ends = vec![None; ranks];
    for line in log.lines().filter(|line| line.ends_with("Process left the game")) {
        let fields: Vec<&str> = line.split('|').collect();
        ends[fields[1].parse::<usize>().unwrap()] = Some(fields[0].parse::<f64>().unwrap());
    }
    let case = format!("{args:?} in {}", folder.display());
    assert!(output.status.success() && !ends.contains(&None), "smpirun failed on {case}: {log}");
    assert_close(&json!(ends), &ours["rank_end_s"], 1e-6, 2e-9, &case);
}
