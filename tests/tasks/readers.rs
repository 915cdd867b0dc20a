//! Each format on a small file, and its faults.

use serde_json::{Value, json};

use crate::common::{assert_refused, check_input_cases, folder_with, json, read_json};
use crate::{CLUSTER, assert_has, assert_near, assert_warns, makespan};

fn inspect(text: &str) -> Value {
    json(folder_with(&[("graph", text)]).path(), &["inspect", "graph"])
}

#[test]
fn the_awkward_workflows() {
    check_input_cases("tests/tasks/inputs");
}

/// `a` (1 s) sends 10 B to `b` (2 s) and 20 B to `c` (4 s), which both come before `d` (1 s).
const DIAMONDS: [&str; 7] = [
    r#"{"tasks": [{"id": "d", "time_s": 1, "after": ["b", "c"]}, {"id": "a", "time_s": 1},
        {"id": "b", "time_s": 2, "after": [{"task": "a", "size_B": 10}]},
        {"id": "c", "time_s": 4, "after": [{"task": "a", "size_B": 20}]}]}"#,
    r#"{"tasks": [{"id": "a", "time_s": 1, "writes": ["x", "y"]}, {"id": "b", "time_s": 2, "reads": ["x", "x"]},
        {"id": "c", "time_s": 4, "reads": ["y"], "writes": ["z"]}, {"id": "d", "time_s": 1, "reads": ["z"], "after": ["b"]}],
        "data": [{"id": "x", "size_B": 10}, {"id": "y", "size_B": 20}, {"id": "z", "size_B": 0}], "format": 1}"#,
    r#"{"schemaVersion": "1.5", "workflow": {"execution": {"tasks": [{"id": "d", "runtimeInSeconds": 1},
        {"id": "c", "runtimeInSeconds": 4}, {"id": "\u0062", "runtimeInSeconds": 2}, {"id": "a", "runtimeInSeconds": 1}]},
        "specification": {"files": [{"id": "x", "sizeInBytes": 10}, {"id": "y", "sizeInBytes": 20}], "tasks": [
        {"id": "a", "children": ["b"], "outputFiles": ["x", "y"]}, {"id": "b", "inputFiles": ["x"], "children": ["d"]},
        {"id": "c", "parents": ["a"], "inputFiles": ["y"]}, {"id": "d", "parents": ["b", "c"]}]}}}"#,
    r#"{"workflow": {"jobs": [{"name": "a", "runtime": 1, "files": [{"link": "output", "name": "x", "size": 10},
        {"link": "output", "name": "y", "size": 20}]},
        {"name": "b", "runtime": 2, "parents": ["a"], "files": [{"link": "input", "name": "x", "size": 10}]},
        {"name": "c", "runtime": 4, "parents": ["a"], "files": [{"link": "input", "name": "y", "size": 20}]},
        {"name": "d", "runtime": 1, "parents": ["b", "c"]}]}, "schemaVersion": "1.1"}"#,
    r#"<adag><job id="a" runtime="1"><uses file="x" link="output" size="10"/><uses name="y" link="output" size="20"/></job>
        <job id="b" runtime="2"><argument>-i &amp; <file name="x"/></argument><uses file="x" link="input" size="3"/></job>
        <job id="c"><profile namespace="pegasus" key="runtime"> 4 </profile><uses file="y" link="input"/></job>
        <job id="d" runtime="1"/><child ref="d"><parent ref="b"/><parent ref="c"/></child></adag>"#,
    "/* a diamond */ strict DiGraph \"x y\" { rankdir=LR; node [time_s=1, shape=box]\n a; b [time_s=2e+0] \"c\" [time_s=\"4\"][label=<<b>c</b>>]\n\
        a:s -> b [size=99] a -> \"\" + \"b\" [size=10] // the last stands\n subgraph s { edge [size=20] a -> c } {b c} -> d }",
    "2\n0 1 0\n1 2 1\n  0 10\n2 4 1 # comment\n  0 20\n3 1 2 1 2\n",
];

#[test]
fn every_format_reads_the_same_diamond_and_converts_it() {
    let want = || json!({"tasks": 4, "edges": 4, "edge_B": 30, "work_s": 8, "critical_path_s": 6, "warnings": []});
    for text in DIAMONDS {
        let folder = folder_with(&[("graph", text), ("windows", &format!("\u{feff}{}", text.replace('\n', "\r\n")))]);
        for format in ["json", "dot"] {
            json(folder.path(), &["convert", "graph", "--to", format, "--output", format]);
        }
        for name in ["graph", "windows", "json", "dot"] {
            println!("{name} of {text}");
            assert_has(&json(folder.path(), &["inspect", name]), want());
        }
    }
}

#[test]
fn a_write_waits_for_earlier_reads_and_writes() {
    let graph = json!({"tasks": [
        {"id": "write", "time_s": 1, "writes": ["x"]},
        {"id": "read", "time_s": 2, "reads": ["x"]},
        {"id": "read too", "time_s": 3, "reads": ["x"]},
        {"id": "overwrite", "time_s": 1, "writes": ["x"]},
        {"id": "again", "time_s": 1, "writes": ["x"]},
    ]});
    assert_has(&inspect(&graph.to_string()), json!({"critical_path": ["write", "read too", "overwrite", "again"]}));
}

#[test]
fn simgrids_root_and_end_enclose_a_dot_graph() {
    let text = "digraph { root [size=1e9] a [size=2e9] b [size=3e9] end [size=4e9] root -> a [size=-1] }";
    assert_near(makespan(CLUSTER, text, &[]), 1.0 + 3.0 + 4.0);
}

#[test]
fn a_dot_edge_keeps_its_bytes() {
    let text = "strict digraph { node [size=1 height=2 sides=5] a -> b [bytes=300 weight=9] b -> c [size=20] b -> c [color=red] }";
    assert_has(&inspect(text), json!({"edges": 2, "edge_B": 320}));
}

#[test]
fn comments_in_dot_end_where_graphviz_ends_them() {
    assert_has(&inspect("digraph {\r a -> b // one\r b -> c /*/ -> d */\r}"), json!({"tasks": 3, "edges": 2}));
}

#[test]
fn writing_dot_says_what_is_lost() {
    let convert = |task: &Value, format| {
        let mut graph = json!({"tasks": [task]});
        if task.get("reads").is_some() {
            graph["data"] = json!([{"id": "x", "size_B": 8}]);
        }
        json(
            folder_with(&[("graph", &graph.to_string())]).path(),
            &["convert", "graph", "--to", format, "--output", "out"],
        )
    };
    let whole = json!({"id": "a", "kernel": "k", "flop": 5, "bytes": 2, "cores": 2, "on": "cpu0"});
    assert_has(&convert(&whole, "dot"), json!({"warnings": []}));
    for (task, loss) in [
        (json!({"id": "a", "recorded": {"time_s": 1, "flop_per_s": 1e9}}), "become flop"),
        (json!({"id": "a", "recorded": {"time_s": 1, "on": "node0"}}), "where and when"),
        (json!({"id": "a", "flop": 1, "recorded": {"time_s": 1}}), "the recorded times"),
        (json!({"id": "a", "time_s": {"gpu": 1}}), "only on a CPU"),
        (json!({"id": "a", "flop": 1, "kernel": "k", "size": 8}), "kernel models"),
        (json!({"id": "a", "flop": 1, "reads": ["x"]}), "data become"),
        (json!({"id": "a", "flop": 1, "priority": 1}), "priorities"),
    ] {
        assert_warns(&convert(&task, "dot"), loss);
        assert_has(&convert(&task, "json"), json!({"warnings": []}));
    }
}

#[test]
fn odd_names_survive_both_writers() {
    let names = ["a \"b\"", "back\\", "\\\"", "x -> y;", "end", "é\n"];
    let task = |(at, name): (usize, &&str)| json!({"id": name, "time_s": 1, "after": names[at.saturating_sub(1)..at]});
    let folder = folder_with(&[(
        "graph",
        &json!({"tasks": names.iter().enumerate().map(task).collect::<Vec<_>>()}).to_string(),
    )]);
    json(folder.path(), &["convert", "graph", "--to", "dot", "--output", "dot"]);
    json(folder.path(), &["convert", "dot", "--to", "json", "--output", "json"]);
    assert_has(&json(folder.path(), &["inspect", "json"]), json!({"critical_path": names}));
    assert_eq!(read_json(&folder.path().join("json"))["format"], 1);
    assert_refused(folder.path(), &["convert", "graph", "--to", "dot", "--output", "./graph"], &["replace the input"]);
    assert_refused(folder.path(), &["convert", "ring", "--to", "dot", "--output", "x"], &["not a task graph"]);
}

#[test]
fn a_starpu_trace_keeps_idle_tasks_blocking_calls_and_messages() {
    let tasks = "JobId,Name,SubmitOrder,MPIRank,WorkerId,MemoryNode,StartTime,EndTime,DependsOn,Control\n\
        0_1,setup,1,0,1,0,100,1100,,\n0_2,_starpu_data_acquire_post,2,0,,,,,0_1,\n0_3,solve,3,0,0,1,1100,3100,,\n\
        7,,4,0,,,,,,WontUse\n1_1,gather,1,1,0,0,3500,4000,,\n";
    let edges = "Dependent,JobId\n0_3,mpi_5_0\nmpi_5_0,1_1\n";
    let links = "Size, Key\n4096, mpicom_0\n";
    let folder = folder_with(&[("rec.tasks.csv", tasks), ("dag.csv", edges), ("paje.link.csv", links)]);
    let want = json!({
        "critical_path": ["0_1", "0_2", "0_3", "1_1"], "critical_path_s": 3.5, "edge_B": 4096, "measured_s": 3.9,
        "resources": [{"name": "rank0/cpu0", "idle_s": 2.9}, {"name": "rank1/cpu0"}, {"name": "rank0/gpu0", "busy_s": 2}],
    });
    assert_has(&json(folder.path(), &["inspect", "."]), want.clone());
    assert_has(&json(folder.path(), &["inspect", "rec.tasks.csv"]), want);
}

#[test]
fn each_fault_is_refused_with_its_place() {
    let deep = format!("digraph {}", "{".repeat(10_000));
    let rows: [(&str, &[&str]); 31] = [
        ("{\"tasks\": [\n{\"id\": \"a\", \"flops\": 1}]}", &["graph:2", "did you mean `flop`"]),
        ("{\"task\": []}", &["graph:1", "did you mean `tasks`"]),
        ("{\"tasks\": []}", &["no tasks"]),
        ("{\"format\": 2, \"tasks\": [{\"id\": 1, \"new\": 1}]}", &["format 2", "newer"]),
        ("{\"tasks\": [\n{\"id\": \"a\", \"time_s\": -1}]}", &["graph:2", "negative"]),
        ("{\"tasks\": [\n{\"id\": \"a\", \"time_s\": \"1 s\"}]}", &["graph:2", "no unit"]),
        ("{\"tasks\": [{\"id\": \"a\"},\n{\"id\": \"a\"}]}", &["graph:2", "two tasks are called `a`"]),
        (
            "{\"tasks\": [{\"id\": \"solve\"},\n{\"id\": \"b\", \"after\": [\"solv\"]}]}",
            &["graph:2", "did you mean `solve`"],
        ),
        (
            "{\"data\": [{\"id\": \"mesh\", \"size_B\": 1}],\n\"tasks\": [{\"id\": 1, \"reads\": [\"mehs\"]}]}",
            &["graph:2", "`mesh`"],
        ),
        ("{\"tasks\": [{\"id\": \"a\", \"after\": [\"a\"]}]}", &["cycle: `a` -> `a`"]),
        ("{\"tasks\": [{\"id\": \"a\", \"cores\": 0, \"flop\": 1}]}", &["no core"]),
        ("{\"tasks\": [\n{\"id\": \"a\"", &["graph:2", "ends before"]),
        ("{\"schemaVersion\": \"2.0\", \"workflow\": {}}", &["WfFormat 2.0"]),
        (
            "{\"workflow\": {\"specification\": {\"tasks\": [{\"id\": \"a\"}]},\n\"execution\": {\"tasks\": [{\"id\": \"zz\", \"runtimeInSeconds\": 1}]}}}",
            &["graph:2", "`zz`"],
        ),
        ("<adag>\n<job id='a' runtime='1,5'/></adag>", &["graph:2", "`1,5`"]),
        ("<adag><job id='a'/>\n<child ref='a'><parent ref='b'/></child></adag>", &["graph:2", "unknown task `b`"]),
        ("<adag>\n<dax id='a'/></adag>", &["graph:2", "sub-workflow"]),
        ("graph { a -- b }", &["undirected"]),
        ("digraph { s -> a\na -> b -> c -> a; c -> z }", &["cycle: `a` -> `b` -> `c` -> `a`"]),
        ("digraph {\na [size=big] }", &["graph:2", "`big`"]),
        ("digraph {\na [siz=1] }", &["graph:2", "did you mean `size`"]),
        ("digraph {\n\"a -> b }", &["graph:2", "never closed"]),
        ("digraph {\na [size=1 core=2] }", &["graph:2", "did you mean `cores`"]),
        ("digraph {\na -> b [sise=1] }", &["graph:2", "did you mean `size`"]),
        ("digraph {\nedge [byte=1] a -> b }", &["graph:2", "did you mean `bytes`"]),
        ("digraph {\na -> b [time_s=1] }", &["graph:2", "`time_s`"]),
        ("digraph {\na -> b [size=-500] }", &["graph:2", "negative"]),
        (&deep, &["nest"]),
        ("3\n0 0 0\n1 5 1 0\n2 5 1 1\n", &["graph:1", "announces 3 tasks"]),
        ("1\n0 0 0\n1 5 2 0\n2 0 1 1\n", &["graph:3", "2 parents"]),
        ("JobId,StartTime,EndTime\n1,5,6\n2,5,4\n", &["graph:3", "does not end after"]),
    ];
    for (text, messages) in rows {
        assert_refused(folder_with(&[("graph", text)]).path(), &["inspect", "graph"], messages);
    }
}

#[test]
fn tasks_with_no_cost_are_pointed_out() {
    let warning = inspect("digraph { a -> b; b [size=5] }")["warnings"][0].take();
    assert!(warning.as_str().unwrap().contains("1 of 2 tasks, such as `a`"), "{warning}");
}
