//! Random graphs on random mixed platforms, under every scheduler, judged from the timeline alone.

use std::collections::HashMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::common::json;
use crate::{Row, SIMULATE, files, timeline};

const SCHEDULERS: [&str; 7] = ["fixed", "in-order", "heft", "peft", "eager", "work-stealing", "dmda"];
const SLACK: f64 = 1e-9;

struct Task {
    /// On a CPU and on a GPU.
    times: [Option<f64>; 2],
    cores: usize,
    reads: Vec<usize>,
    writes: Vec<usize>,
    after: Vec<usize>,
}

struct Case {
    platform: String,
    graph: Value,
    tasks: Vec<Task>,
    cores: usize,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut below = |limit: usize| random.random_range(0..limit);
        let (nodes, cores, gpus, data) = (1 + below(3), 1 + below(4), below(3), 2 + below(10));
        let peers = ["", "peer_bandwidth = '5 MB/s'", "shared_bandwidth = '2 MB/s'"][below(3)];
        let platform = format!(
            "format = 1\n[network]\nbetween = {{ alpha = '10 ms', beta = '1 MB/s' }}\n[cluster]\nnodes = {nodes}\ncores = {cores}\n\
             flop_rate = '1 Gflop/s'\n[cluster.gpu]\ncount = {gpus}\nflop_rate = '1 Tflop/s'\nmemory_bandwidth = '1 TB/s'\n\
             link_bandwidth = '2 MB/s'\nhandover = '1 ms'\nsubmit_kernel = '2 ms'\ncopy_engines = {}\n{peers}",
            1 + below(2)
        );
        let (mut tasks, mut written) = (Vec::new(), Vec::new());
        for id in 0..10 + below(40) {
            // Whole times make events coincide.
            let on_gpu = (gpus > 0 && below(3) > 0).then(|| below(4) as f64);
            let times = [(on_gpu.is_none() || below(4) > 0).then(|| below(6) as f64), on_gpu];
            let (width, node) = (if below(4) == 0 { 1 + below(cores) } else { 1 }, below(nodes));
            let on = match (times, below(3)) {
                ([None, _], _) | ([_, Some(_)], 0) => format!("node{node}/gpu{}", below(gpus)),
                (_, 1) => format!("node{node}/cpu{}", below(cores)),
                _ => format!("node{node}"),
            };
            let mut some =
                |most, limit: usize| (0..below(most) * limit.min(1)).map(|_| below(limit)).collect::<Vec<_>>();
            let task = Task { times, cores: width, reads: some(3, data), writes: some(2, data), after: some(2, id) };
            let time_s: Value =
                ["cpu", "gpu"].into_iter().zip(times).filter_map(|(kind, time)| Some((kind, time?))).collect();
            let Task { reads, writes, after, .. } = &task;
            written.push(json!({"id": id, "time_s": time_s, "cores": width, "on": on, "reads": reads, "writes": writes, "after": after}));
            tasks.push(task);
        }
        let datum = |id| json!({"id": id, "size_B": below(4) * 500_000, "home": format!("node{}", below(nodes))});
        let graph = json!({"data": (0..data).map(datum).collect::<Vec<_>>(), "tasks": written, "outputs": [0, 1]});
        Self { platform, graph, tasks, cores }
    }

    /// Bernstein's conditions, pair by pair.
    fn must_precede(&self, earlier: usize, later: usize) -> bool {
        let (a, b) = (&self.tasks[earlier], &self.tasks[later]);
        let meet = |left: &[usize], right: &[usize]| left.iter().any(|datum| right.contains(datum));
        b.after.contains(&earlier)
            || meet(&a.writes, &b.reads)
            || meet(&a.reads, &b.writes)
            || meet(&a.writes, &b.writes)
    }

    fn check(&self, rows: &[Row], shares_workers: bool) {
        let spans_of = |id: usize| {
            rows.iter().filter(|row| row.kernel != "copy" && row.subject == id.to_string()).collect::<Vec<_>>()
        };
        let spans: Vec<Vec<&Row>> = (0..self.tasks.len()).map(spans_of).collect();
        for (id, task) in self.tasks.iter().enumerate() {
            let (own, is_on_gpu) = (spans[id][0], spans[id][0].resource.contains("gpu"));
            assert_eq!(spans[id].len(), if is_on_gpu { 1 } else { task.cores }, "workers of {own:?}");
            let excess =
                own.end_s - own.start_s - task.times[usize::from(is_on_gpu)].expect("it ran where it has no time");
            assert!(excess > -SLACK && (shares_workers || excess < SLACK), "duration of {own:?}");
            for earlier in (0..id).filter(|&earlier| self.must_precede(earlier, id)) {
                assert!(
                    spans[earlier][0].end_s <= own.start_s + SLACK,
                    "{own:?} starts before {:?} ends",
                    spans[earlier][0]
                );
            }
        }
        let mut lanes: HashMap<&str, Vec<&Row>> = HashMap::new();
        let is_exclusive =
            |row: &&Row| if row.kernel == "copy" { !row.resource.ends_with("network") } else { !shares_workers };
        rows.iter().filter(is_exclusive).for_each(|row| lanes.entry(&row.resource).or_default().push(row));
        for (name, lane) in &mut lanes {
            assert!(
                name.split_once("cpu").is_none_or(|(_, core)| core.parse::<usize>().unwrap() < self.cores),
                "{name}"
            );
            lane.sort_by(|a, b| (a.start_s + a.end_s).total_cmp(&(b.start_s + b.end_s)));
            lane.windows(2).for_each(|pair| assert!(pair[0].end_s <= pair[1].start_s + SLACK, "{pair:?} overlap"));
        }
    }

    fn critical_path(&self) -> f64 {
        let mut ends: Vec<f64> = Vec::new();
        for (id, task) in self.tasks.iter().enumerate() {
            let start = (0..id)
                .filter(|&earlier| self.must_precede(earlier, id))
                .map(|earlier| ends[earlier])
                .fold(0.0, f64::max);
            ends.push(start + task.times.into_iter().flatten().fold(f64::INFINITY, f64::min));
        }
        ends.into_iter().fold(0.0, f64::max)
    }
}

#[test]
fn every_schedule_respects_dependencies_and_capacity_and_none_beats_the_bounds() {
    for seed in 0..80 {
        let case = Case::new(seed);
        let folder = files(&case.platform, &case.graph);
        let all = json(folder.path(), &[&SIMULATE[..], &["--scheduler", "all"]].concat());
        let [path, area] = ["critical_path_s", "area_bound_s"].map(|key| all[key].as_f64().unwrap());
        assert_eq!(path, case.critical_path(), "seed {seed}");
        let ranking = all["schedulers"].as_array().unwrap();
        assert!(ranking.is_sorted_by_key(|ranked| ranked["makespan_s"].as_f64()), "seed {seed}");
        for scheduler in SCHEDULERS {
            println!("seed {seed}, {scheduler}");
            let rows = timeline(folder.path(), &["--scheduler", scheduler]);
            case.check(&rows, scheduler == "fixed");
            let makespan =
                ranking.iter().find(|ranked| ranked["name"] == scheduler).unwrap()["makespan_s"].as_f64().unwrap();
            assert!((rows.iter().map(|row| row.end_s).fold(0.0, f64::max) - makespan).abs() < SLACK);
            assert!(makespan >= path.max(area) - SLACK, "{makespan} beats {path} or {area}");
        }
    }
}

#[test]
fn a_graph_written_as_json_runs_as_before() {
    for seed in 0..10 {
        let case = Case::new(seed);
        let folder = files(&case.platform, &case.graph);
        let rank = |graph| {
            json(folder.path(), &["simulate", graph, "--platform", "platform", "--scheduler", "all"])["schedulers"]
                .take()
        };
        json(folder.path(), &["convert", "graph", "--to", "json", "--output", "copy"]);
        assert_eq!(rank("graph"), rank("copy"));
    }
}
