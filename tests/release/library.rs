//! The public API, as a caller uses it. Whatever is called here must go on compiling.

use std::fmt::Debug;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::Path;

use prever::{Error, LogGops, Options, Overrides, Platform, Prediction, Workload, simulate};

use crate::common::{folder_with, json};

/// A core takes 1 s for 1e9 flop. A message takes 0.5 s, and 1 s more for each MB.
const PLATFORM: &str = r#"format = 1
[cluster]
nodes = 2
flop_rate = "1 Gflop/s"
power = { idle = "10 W", full = "10 W" }
[network]
between = { alpha = "0.5 s", beta = "1 MB/s" }
[mpi]
eager_limit = "1 GB"
"#;
const TRACE: &str = "0 compute 2e9\n0 send 1 0 1e6\n1 recv 0 0 1e6\n";

fn predict(set: &[&str], options: &Options) -> prever::Result<Prediction> {
    let folder = folder_with(&[("platform", PLATFORM), ("trace", TRACE)]);
    let mut overrides = Overrides::default();
    overrides.set = set.iter().map(|&assignment| assignment.to_owned()).collect();
    let platform = Platform::load_with(folder.path().join("platform"), &overrides)?;
    simulate(&platform, &Workload::load(folder.path().join("trace"))?, options)
}

#[test]
fn every_type_can_be_shown_and_shared_between_threads() {
    fn promise<T: Debug + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error>() {}
    promise::<(Platform, Workload, Overrides, Options, LogGops, Prediction, Error)>();
    is_error::<Error>();
}

#[test]
fn a_prediction_gives_its_main_figures() {
    let got = predict(&[], &Options::default()).unwrap();
    assert_eq!((got.makespan_s(), got.rank_end_s(), got.messages()), (3.5, &[2.0, 3.5][..], 1));
    assert_eq!((got.energy_j(), got.makespan_interval_s(), got.warnings()), (Some(70.0), None, &[][..]));
}

#[test]
fn options_choose_the_model_and_the_noise() {
    let mut options = Options::default();
    options.loggops = Some("L=1s,o=0,g=0,G=0".parse().unwrap());
    assert_eq!(predict(&[], &options).unwrap().makespan_s(), 3.0);

    let mut options = Options::default();
    (options.runs, options.seed, options.threads) = (NonZeroU16::new(4001), 1, NonZeroUsize::new(1));
    let interval = predict(&["noise.compute=0.1"], &options).unwrap().makespan_interval_s().unwrap();
    // A normal distribution's middle 90% lie within 1.645 standard deviations.
    for (got, exponent) in interval.into_iter().zip([-0.1645_f64, 0.1645]) {
        assert!((got - (1.5 + 2.0 * exponent.exp())).abs() < 0.03, "{interval:?}");
    }
}

#[test]
fn an_error_has_its_place_its_problem_and_its_remedy() {
    let error = predict(&["cluster.node=4"], &Options::default()).unwrap_err();
    assert!(error.place().unwrap().contains("cluster.node=4") && error.problem().contains("node"), "{error}");
    assert!(error.remedy().contains("nodes"), "{error}");
}

#[test]
fn the_library_gives_the_command_s_json() {
    for (name, parameter, ranks) in [("halo3d", "n=64", 8), ("cholesky", "n=4096", 4)] {
        let workload = Workload::load_for(name, Some(ranks), &[parameter.to_owned()]).unwrap();
        let (mut overrides, mut options) = (Overrides::default(), Options::default());
        (overrides.ranks, options.cores) = (Some(ranks), Some(ranks));
        let prediction = simulate(&Platform::load_with("torus", &overrides).unwrap(), &workload, &options).unwrap();
        let args = ["simulate", name, "--platform=torus", "--set", parameter, "--ranks", &ranks.to_string()];
        let mut want = json(Path::new("."), &args);
        want.as_object_mut().unwrap().remove("format");
        assert_eq!(serde_json::to_value(&prediction).unwrap(), want, "{name}");
    }
}
