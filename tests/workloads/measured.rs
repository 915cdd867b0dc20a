//! Skeletons against real runs that their platforms' calibrations have not seen.

use crate::common::in_repository;
use crate::run;

#[test]
fn skeletons_predict_the_emulated_clusters_within_a_tenth() {
    for cluster in ["star-4x100", "dumbbell-8x100-100", "star-9x60"] {
        let result = run(&in_repository("validation/skeletons"), &format!("validate {cluster}"));
        assert_eq!(result["cases"].as_array().unwrap().len(), 9);
        assert!(result["median_error"].as_f64().unwrap() < 0.1, "{result}");
        assert_eq!(result["cases"][0]["uncalibrated_parts"][0], "node");
    }
}
