//! `stats design`, and its runs fed back to `stats factorial`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{expect, refused_on, run_on, table};

fn design(line: &str) -> (Value, Vec<Vec<String>>) {
    let got = run_on("", &format!("stats design {line}"));
    let runs = serde_json::from_value(got["runs"].clone()).unwrap();
    (got, runs)
}

#[test]
fn a_full_design_has_every_combination_in_an_order_that_the_seed_fixes() {
    let runs = |seed: u32| design(&format!("full a=x,y,z b=1,2 --replicates 2 --seed {seed}")).1;
    let mut sorted: Vec<String> = runs(1).iter().map(|run| run.concat()).collect();
    sorted.sort();
    assert_eq!(sorted.join(" "), "x1 x1 x2 x2 y1 y1 y2 y2 z1 z1 z2 z2");
    assert_eq!(runs(1), runs(1));
    assert_ne!(runs(1), runs(2));
}

#[test]
fn a_fraction_has_its_aliases_and_gives_back_the_effects_put_into_it() {
    let (got, runs) = design("fractional A=-1,1 B=-1,1 C=-1,1 D=-1,1 E=-1,1 --generator D=A:B --generator E=-A:C");
    let relation = json!(["A:B:D", "-A:C:E", "-B:C:D:E"]);
    expect(&got, json!({"resolution": 3, "defining_relation": relation}));
    expect(&got["effects"][0], json!({"term": "A", "aliases": ["B:D", "-C:E", "-A:B:C:D:E"]}));
    let rows = runs.iter().enumerate().map(|(number, run)| {
        let level = |factor: usize| run[factor].parse::<f64>().unwrap();
        assert_eq!(level(4), -level(0) * level(2));
        format!("{number},{},{}", run.join(","), 10.0 + 3.0 * level(0) - level(4))
    });
    let found = run_on(&table("run,A,B,C,D,E,time_s", rows), "stats factorial t.csv");
    expect(&found, json!({"defining_relation": relation, "mean": 10}));
    expect(&found["effects"][0], json!({"coefficient": 3, "variation": 0.9}));
    expect(&found["effects"][4], json!({"term": "E", "coefficient": -1}));
}

#[test]
fn a_latin_hypercube_has_one_run_in_each_slice() {
    let (_, runs) = design("latin x=0us..20us size=1..1048576:log kind=a,b --runs 20");
    let slices = |slice: &dyn Fn(&[String]) -> f64| runs.iter().map(|run| slice(run) as usize).collect::<BTreeSet<_>>();
    assert_eq!(slices(&|run| run[0].strip_suffix("us").unwrap().parse().unwrap()), (0..20).collect());
    assert_eq!(slices(&|run| run[1].parse::<f64>().unwrap().log2()), (0..20).collect());
    assert_eq!(runs.iter().filter(|run| run[2] == "a").count(), 10);
}

#[test]
fn impossible_designs_are_refused() {
    for (line, says) in [
        ("fractional a=0,1 b=0,1 c=0,1 d=0,1 --runs 4", "from 8 to 16"),
        ("fractional a=0,1,2 b=0,1 --runs 4", "two levels"),
        ("fractional a=0,1 b=0,1 c=0,1 --generator c=a:d", "unknown factor `d`"),
        ("fractional a=0,1 b=0,1 c=0,1 --generator c=a:c", "not a generator"),
        ("full a=0..1", "range"),
        ("full a=1,2 a=3,4", "twice"),
        ("full a=1,2 --replicates 9999999", "million"),
        ("latin a=1us..1s --runs 3", "one unit"),
    ] {
        refused_on("", &format!("stats design {line}"), &[says]);
    }
}
