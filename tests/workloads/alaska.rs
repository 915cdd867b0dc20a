//! `hpl` against a real run that its calibration has not seen.

use crate::common::{folder_with, in_shared, json};
use crate::run;

#[test]
#[ignore = "needs ../shared/public"]
fn hpl_on_one_node_of_alaska_predicts_sixteen() {
    let folder = folder_with(&[]);
    let path = |name: &str| in_shared(&format!("public/{name}.out")).display().to_string();
    let one_node = path("tool-output/hpl/alaska-IntelHpl_single");
    let [latency, stream] = ["latency", "bw"].map(|test| path(&format!("network/osu/alaska-ib-intelmpi/Osu_{test}")));
    json(folder.path(), &["calibrate", "node", "--from", &one_node, "--output=p.toml"]);
    json(folder.path(), &["calibrate", "network", "--from", &latency, &stream, "--platform=p.toml", "--output=p.toml"]);
    let result = run(folder.path(), "simulate hpl --platform p.toml --ranks 16 --set n=419328 --set nb=192");
    // The time in alaska-IntelHpl_all.out.
    assert!((result["makespan_s"].as_f64().unwrap() / 3054.87 - 1.0).abs() < 0.05, "{}", result["makespan_s"]);
    assert_eq!(result["calibrated"], true);
}
