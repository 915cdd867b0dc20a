//! Task graphs in DOT. As in SimGrid, a node's `size` is its flop and an edge's its bytes.

mod syntax;

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use super::{File, amount, check_amount, number};
use crate::error::{Error, Result, excerpt, nearest};
use crate::workload::graph::{Dependencies, GraphBuilder, Mention, Record, Task, TaskGraph, TaskId};
use syntax::{Attribute, Drawing};

/// The last of the attributes that has one of these keys, read by `read`.
fn find<'a, T>(
    file: &File,
    attributes: &'a [Attribute],
    keys: &[&str],
    read: impl Fn(&str, &'a str) -> Result<T>,
) -> Result<Option<T>> {
    let found = attributes.iter().rfind(|attribute| keys.contains(&&*attribute.key));
    found
        .map(|found| read(&format!("`{}`", found.key), &found.value).map_err(|error| file.blame(error, found.offset)))
        .transpose()
}

pub(super) fn starts(text: &str) -> bool {
    syntax::starts(text)
}

pub(super) fn read(file: &File) -> Result<TaskGraph> {
    let mut drawing = syntax::parse(file)?;
    let mut builder = GraphBuilder::default();
    let mut tasks = Vec::new();
    for (name, attributes) in &drawing.nodes {
        let task = task(file, &mut builder, attributes)?;
        tasks.push(builder.task(name, task)?);
    }
    if drawing.is_strict {
        let mut seen = FxHashSet::default();
        drawing.edges.reverse();
        drawing.edges.retain(|edge| seen.insert((edge.0, edge.1)));
    }
    for (from, to, attributes) in &drawing.edges {
        // SimGrid writes -1 for an edge that carries nothing.
        let bytes = find(file, attributes, &["size", "size_B", "Weight"], |what, text| {
            check_amount(number(what, text)?.max(0.0))
        })?;
        builder.edge(tasks[*from], tasks[*to], bytes.unwrap_or(0.0));
    }
    match find(file, &drawing.attributes, &["format"], amount)? {
        None => join_root_and_end(&drawing, &tasks, &mut builder),
        Some(1.0) => {}
        Some(other) => {
            return Err(Error::new(
                format!("the file has format {other}, but this release reads format 1"),
                "use a newer prever",
            ));
        }
    }
    file.finish(builder, Dependencies::Listed)
}

fn task(file: &File, builder: &mut GraphBuilder, attributes: &[Attribute]) -> Result<Task> {
    // Graphviz has scores of attributes of its own, so only a near miss of a cost counts as a slip.
    let is_slip = |attribute: &&Attribute| {
        attribute.key.len() <= 6
            && attribute.key != "sides"
            && nearest(&attribute.key, ["size", "flop", "time_s"]).is_some_and(|meant| meant != attribute.key)
    };
    if let Some(slip) = attributes.iter().find(is_slip) {
        return Err(
            file.blame(Error::unknown("attribute", &excerpt(&slip.key), ["size", "flop", "time_s"]), slip.offset)
        );
    }
    let stated = |keys| find(file, attributes, keys, amount);
    let text = |keys| find(file, attributes, keys, |_, text| Ok(text));
    Ok(Task {
        flop: stated(&["size", "flop"])?.unwrap_or(0.0),
        bytes: stated(&["bytes"])?.unwrap_or(0.0),
        cores: stated(&["cores"])?.map_or(1, |cores| cores.ceil() as u32),
        on: text(&["on"])?.map(|name| builder.place(name)),
        record: stated(&["time_s", "Weight"])?.map(Record::lasting),
        ..Task::new(builder.kernel(text(&["kernel", "category"])?.unwrap_or_default()))
    })
}

/// SimGrid puts a node called `root` before every task with no parent, and `end` after every task with no child.
fn join_root_and_end(drawing: &Drawing, tasks: &[Mention], builder: &mut GraphBuilder) {
    let parents: FxHashSet<usize> = drawing.edges.iter().map(|edge| edge.0).collect();
    let children: FxHashSet<usize> = drawing.edges.iter().map(|edge| edge.1).collect();
    let root = drawing.nodes.get_index_of("root").filter(|root| !children.contains(root));
    let end = drawing.nodes.get_index_of("end").filter(|end| !parents.contains(end));
    for (node, &task) in tasks.iter().enumerate() {
        if let Some(root) = root.filter(|&root| root != node && !children.contains(&node)) {
            builder.edge(tasks[root], task, 0.0);
        }
        if let Some(end) = end.filter(|&end| end != node && !parents.contains(&node)) {
            builder.edge(task, tasks[end], 0.0);
        }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

pub(crate) fn write(graph: &TaskGraph, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph tasks {{\n  format=1;")?;
    for id in graph.ids() {
        writeln!(out, "  {} [{}];", quoted(graph.name(id)), attributes(graph, id).join(" "))?;
    }
    for id in graph.ids() {
        for edge in graph.children(id) {
            let size = if edge.bytes > 0.0 { format!(" [size=\"{}\"]", edge.bytes) } else { String::new() };
            writeln!(out, "  {} -> {}{size};", quoted(graph.name(id)), quoted(graph.name(edge.task)))?;
        }
    }
    writeln!(out, "}}")
}

/// A node has one cost: its time if that is not to be scaled, or else its flop.
fn attributes(graph: &TaskGraph, id: TaskId) -> Vec<String> {
    let task = graph.task(id);
    let given = graph.times(id).iter().map(|time| time.1).reduce(f64::min);
    let flop = match (given, task.record) {
        (Some(_), _) => 0.0,
        (None, Some(record)) if task.flop + task.bytes == 0.0 => record.time * record.flop_rate,
        (None, _) => task.flop,
    };
    let time = given.or(task.record.map(|record| record.time)).filter(|_| flop == 0.0);
    let positive = |value: f64| (value > 0.0).then(|| value.to_string());
    let entries = [
        ("kernel", Some(graph.kernel_name(id).to_owned()).filter(|name| !name.is_empty())),
        ("size", positive(flop)),
        ("bytes", positive(task.bytes).filter(|_| given.is_none())),
        ("time_s", time.map(|time| time.to_string())),
        ("cores", (task.cores != 1).then(|| task.cores.to_string())),
        ("on", task.on.map(|on| graph.places.get(on.0).to_owned())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", quoted(&value?)))).collect()
}
