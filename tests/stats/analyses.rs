//! Default choices, warnings, equivalence and analysis of variance. Expected figures are R's or worked by hand.

use serde_json::{Value, json};

use crate::common::{folder_with, in_repository, prever};
use crate::{expect, refused_on, run, run_on, table};

fn on_case(case: &str, line: &str) -> Value {
    run(&in_repository("tests/stats/cases").join(case), line)
}

fn two_groups(a: &[f64], b: &[f64]) -> String {
    table("g,time_s", a.iter().map(|x| format!("a,{x}")).chain(b.iter().map(|x| format!("b,{x}"))))
}

#[test]
fn the_average_suits_the_quantity() {
    let estimate = |name: &str, flags: &str| {
        run_on(&format!("{name}\n40\n50\n100\n80\n"), &format!("stats summary t.csv{flags}"))["estimate"].clone()
    };
    let harmonic = json!({"statistic": "harmonic_mean", "value": 4.0 / 0.0675, "ci": [35.932_812_12, 168.910_850_3]});
    let geometric =
        json!({"statistic": "geometric_mean", "value": 4000_f64.sqrt(), "ci": [32.396_516_49, 123.470_065_1]});
    for name in ["Gflop/s", "triad_GB_per_s", "Rate (MB/s)", "throughput"] {
        expect(&estimate(name, ""), harmonic.clone());
    }
    expect(&estimate("speedup", ""), geometric.clone());
    expect(&estimate("x", " --kind ratio"), geometric);
    expect(&estimate("rate_limit_s", ""), json!({"statistic": "mean", "value": 67.5}));
    for (case, statistic) in [("summary-normal-30", "mean"), ("summary-lognormal-200", "median")] {
        assert_eq!(on_case(case, "stats summary data.csv")["estimate"]["statistic"], statistic);
    }
}

#[test]
fn each_flaw_gets_its_warning() {
    for (case, kinds) in [
        ("summary-warmup-60", &["warm_up", "drift", "autocorrelation"][..]),
        ("summary-autocorrelated-500", &["autocorrelation"]),
        ("summary-bimodal-120", &["several_modes"]),
        ("summary-coarse-timer-80", &["coarse_values"]),
        ("summary-n3", &["few_runs"]),
        ("summary-normal-30", &[]),
        ("summary-heavy-tail-5000", &[]),
    ] {
        let got = on_case(case, "stats summary data.csv");
        assert_eq!(
            got["warnings"].as_array().unwrap().iter().map(|warning| &warning["kind"]).collect::<Vec<_>>(),
            kinds,
            "{case}"
        );
    }
}

#[test]
fn the_shape_of_the_data_picks_the_test() {
    for (case, test, verdict) in [
        // Shapiro-Wilk in R gives p 0.095 and 0.15 for the first case, and 0.045 and 0.17 for the second.
        ("compare-paired-ties-zeros-30", "welch", "cannot_tell"),
        ("compare-exact-12v15", "mann_whitney", "different"),
        ("compare-tiny-3v3", "mann_whitney", "cannot_tell"),
        ("compare-three-groups", "kruskal_wallis", "cannot_tell"),
        ("compare-paired-exact-14", "mann_whitney", "cannot_tell"),
    ] {
        expect(&on_case(case, "stats compare data.csv --by group"), json!({"test": test, "verdict": verdict}));
    }
    assert_eq!(
        on_case("compare-paired-exact-14", "stats compare data.csv --by group --paired")["verdict"],
        "different"
    );
}

#[test]
fn the_verdict_is_in_plain_words_and_rates_read_the_other_way() {
    let times = two_groups(&[1.0, 1.1, 1.2, 1.3, 1.4], &[2.0, 2.1, 2.2, 2.3, 2.4]);
    for (text, headline) in [
        (times.replace("time_s", "rate_B_per_s"), "a is slower than b."),
        (times, "a is faster than b."),
        (two_groups(&[1.0; 9], &[1.0; 9]), "Cannot tell a and b apart."),
    ] {
        let output = prever(folder_with(&[("t.csv", &text)]).path(), &["stats", "compare", "t.csv", "--by", "g"]);
        assert_eq!(String::from_utf8(output.stdout).unwrap().lines().next(), Some(headline));
    }
}

#[test]
fn equivalence_needs_the_whole_interval_within_the_margin() {
    let (a, b) = ([10.1, 10.3, 9.9, 10.2, 10.0, 10.4], [10.0, 9.8, 10.1, 10.2, 9.9, 10.0]);
    let test = |a: &[f64], b: &[f64], flags: &str| {
        run_on(&two_groups(a, b), &format!("stats compare t.csv --by g --margin {flags}"))
    };
    for (flags, verdict, p) in [
        ("5%", "equivalent", 0.002_673_406_01),
        ("0.05 --paired", "equivalent", 0.011_366_822_34),
        ("2%", "cannot_tell", 0.308_071_990_1),
    ] {
        let got = test(&a, &b, flags);
        assert_eq!((got["verdict"].as_str(), flags), (Some(verdict), flags));
        expect(&got["equivalence"], json!({"tost_p": p}));
    }
    // One value is a prediction, and two runs are too few to judge it by.
    for (predicted, measured, verdict) in
        [(10.1, &b[..], "equivalent"), (12.0, &b, "different"), (12.0, &b[..2], "cannot_tell")]
    {
        expect(&test(&[predicted], measured, "5%"), json!({"verdict": verdict}));
    }
}

#[test]
fn a_general_factorial_has_the_table_of_aov() {
    let with_rows = |keep: fn(&usize) -> bool| {
        let rows = (0..18)
            .filter(keep)
            .map(|i| format!("{},{},{}", ["x", "y", "z"][i / 2 % 3], 1 << (i / 6), i * i * 7 % 11 + i));
        run_on(&table("a,b,time_s", rows), "stats factorial t.csv")
    };
    let effects = json!([
        {"term": "a", "df": 2, "sum_of_squares": 80.777_777_78, "f": 2.733_082_707, "p": 0.118_168_268_6},
        {"term": "b", "df": 2, "sum_of_squares": 563.111_111_1, "p": 0.000_582_477_075_9},
        {"term": "a:b", "df": 4, "sum_of_squares": 47.555_555_56, "p": 0.552_180_213},
    ]);
    expect(&with_rows(|_| true), json!({"balanced": true, "sse": 133, "error_df": 9, "effects": effects}));
    let effects = json!([{"p": 0.542_539_275_6}, {"p": 0.001_504_824_997}, {"p": 0.393_796_478_1}]);
    expect(
        &with_rows(|i| ![0, 7].contains(i)),
        json!({"balanced": false, "sse": 76.5, "error_df": 7, "effects": effects}),
    );
    let effects = json!([{"p": 0.157_050_754_5}, {"p": 0.002_190_862_406}]);
    expect(&with_rows(|i| i % 2 == 0), json!({"sse": 23.777_777_78, "error_df": 4, "effects": effects}));
}

#[test]
fn levels_go_from_low_to_high_whatever_the_order_of_the_runs() {
    let got = run_on("load,size,time_s\nhigh,1 MB,9\nlow,1 MB,5\nhigh,64 kB,7\nlow,64 kB,3\n", "stats factorial t.csv");
    let effects = json!([{"coefficient": 2}, {"coefficient": 1}, {"coefficient": 0}]);
    expect(&got, json!({"levels": [["low", "high"], ["64 kB", "1 MB"]], "effects": effects}));
}

#[test]
fn terms_may_be_products_with_logarithms() {
    let rows = (1..=12)
        .map(|i| (f64::from(i), f64::from(1 << (i % 4))))
        .map(|(n, p)| format!("{n},{p},{}", 1.0 + 2.0 * n * n / p + 3.0 * p.log2()));
    let got = run_on(
        &table("n,p,time_s", rows),
        "stats regress t.csv --term n^2*p^-1 --term log2(p) --at n=20,p=4 --quantile 0.5",
    );
    let fit = json!([1, 2, 3]);
    expect(
        &got,
        json!({"coefficients": fit, "anomalies": [], "predictions": [{"fit": 207, "extrapolated": true}], "quantile_regression": [{"coefficients": fit}]}),
    );
}

#[test]
fn questions_that_the_data_cannot_answer_are_refused() {
    let text = "g,x,time_s\na,0,1\na,1,2\nb,2,4\nb,3,5\nb,4,9\n";
    for (line, says) in [
        ("compare t.csv --by g --paired", "`a` has 2 values and `b` has 3"),
        ("compare t.csv --by g --where g=a", "only one group"),
        ("compare t.csv --by x --margin 5%", "two groups"),
        ("compare t.csv --by g --margin 5", "like 5%"),
        ("regress t.csv --term x^-1", "t.csv:2"),
        ("regress t.csv --term x --term x^1", "cannot be told apart"),
        ("regress t.csv --term x --where g=a", "too few"),
        ("regress t.csv --term x --at y=1", "unknown variable `y`"),
        ("regress t.csv --term x^two", "not a term"),
        ("factorial t.csv --factor g --where g=b", "only one level"),
    ] {
        refused_on(text, &format!("stats {line}"), &[says]);
    }
}
