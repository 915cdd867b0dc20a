//! An interrupt leaves no half-written result, no draft and no process.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use crate::common::{entries, folder_with};
use crate::{shell, text};

type Sender = fn(Pid, Signal) -> rustix::io::Result<()>;
/// As a terminal sends it, and as `kill` does.
const WAYS: [(Sender, Signal); 3] =
    [(kill_process_group, Signal::INT), (kill_process, Signal::INT), (kill_process, Signal::TERM)];

/// Stands in for any program that prever starts. Its own child ignores Ctrl-C, as one in the background does.
const ENDLESS: &str = "sleep 600 & : > started; exec sleep 600";
const IDLE_COMPILER: &str = "exit 0";

fn all_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut all: Vec<_> = paths.flat_map(|path| [all_below(&path), vec![path]].concat()).collect();
    all.sort();
    all
}

fn has_draft(folder: &Path) -> bool {
    let is_draft = |path: &PathBuf| path.file_name().unwrap().as_encoded_bytes().starts_with(b".prever-");
    all_below(folder).iter().any(is_draft)
}

fn has_started(folder: &Path) -> bool {
    folder.join("started").exists()
}

/// The names of those that work in this folder.
fn processes_in(folder: &Path) -> Vec<String> {
    let here = folder.canonicalize().unwrap();
    let ours =
        entries(Path::new("/proc")).into_iter().filter(|at| at.join("cwd").read_link().is_ok_and(|cwd| cwd == here));
    ours.filter_map(|at| fs::read_to_string(at.join("comm")).ok()).collect()
}

fn with_programs(programs: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = folder_with(&[]);
    for (name, script) in programs {
        // By another process, since a file that a forked thread still holds open for writing cannot be run.
        let write = format!("printf '#!/bin/sh\\n%s\\n' '{script}' > {name}; chmod +x {name}");
        assert!(shell(folder.path(), &write).status.success());
    }
    folder
}

/// Interrupts prever once `is_under_way`, and gives what it has added to the folder. It must end by that signal, or
/// with a shell's code for it, report no error and leave no process.
#[track_caller]
fn interrupt(folder: &Path, line: &str, way: (Sender, Signal), is_under_way: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    // A job in the background would hand down its deafness to Ctrl-C; a signal with a handler is reset instead.
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, Arc::new(true.into())).unwrap();
    let (before, cache, mut said) = (all_below(folder), folder_with(&[]), tempfile::NamedTempFile::new().unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_prever"));
    command.args(line.split(' ')).current_dir(folder).process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
    command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    command.env("TMPDIR", folder).env("XDG_CACHE_HOME", cache.path()).stderr(said.as_file_mut().try_clone().unwrap());
    let mut prever = command.spawn().unwrap();
    let (id, started, said) = (Pid::from_child(&prever), Instant::now(), || text(&fs::read(said.path()).unwrap()));
    // It is looked at while it stands still, so that the state that is seen is the one that the signal meets.
    loop {
        kill_process(id, Signal::STOP).unwrap();
        let state = waitid(WaitId::Pid(id), WaitIdOptions::STOPPED | WaitIdOptions::EXITED).unwrap().unwrap();
        assert!(state.stopped(), "`{line}` ended first: {}", said());
        if is_under_way(folder) || started.elapsed() > Duration::from_secs(120) {
            break;
        }
        kill_process(id, Signal::CONT).unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
    let was_under_way = is_under_way(folder);
    way.0(id, way.1).and_then(|()| kill_process(id, Signal::CONT)).unwrap();
    let (status, signal) = (prever.wait().unwrap(), way.1.as_raw());
    assert!(was_under_way, "`{line}` never got under way");
    assert!(status.signal() == Some(signal) || status.code() == Some(128 + signal), "`{line}`: {status}: {}", said());
    assert!(!said().contains("error:"), "`{line}`: {}", said());
    assert_eq!(processes_in(folder), [""; 0], "`{line}`");
    let _ = fs::remove_file(folder.join("started"));
    all_below(folder).into_iter().filter(|path| !before.contains(path)).collect()
}

#[track_caller]
fn assert_leaves_nothing(folder: &Path, line: &str, is_under_way: impl Fn(&Path) -> bool) {
    for way in WAYS {
        assert_eq!(interrupt(folder, line, way, &is_under_way), Vec::<PathBuf>::new(), "`{line}`");
    }
}

fn long_recording() -> String {
    format!("prever recording 1\nranks 1\nrank 0\n{}end\n", "call MPI_Barrier compute=1ms\nbarrier\n".repeat(100_000))
}

#[test]
fn a_file_that_is_being_written_leaves_the_earlier_one_as_it_was() {
    const SIMULATE: &str = "simulate halo3d --platform fat-tree --ranks 64 --set iterations=20";
    const EARLIER: &str = "{\"traceEvents\": []}";
    for line in [
        format!("{SIMULATE} --timeline out.json"),
        format!("{SIMULATE} --timeline out.paje"),
        "convert long.txt --to text --output out.txt".to_owned(),
    ] {
        let name = line.rsplit(' ').next().unwrap();
        let folder = folder_with(&[(name, EARLIER), ("long.txt", &long_recording())]);
        assert_leaves_nothing(folder.path(), &line, has_draft);
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), EARLIER);
    }
}

#[test]
fn a_program_that_prever_started_ends_with_all_of_its_own() {
    let folder = with_programs(&[("endless", ENDLESS), ("mpicc", IDLE_COMPILER)]);
    for line in [
        "measure --output runs.csv -- endless",
        "record --speed 1Gflop/s --output t --mpicc endless -- true",
        "record --speed 1Gflop/s --output t -- endless",
        "calibrate network --output p.toml --mpicc endless -- true",
        "calibrate network --output p.toml -- endless",
        "calibrate gpu --output p.toml --nvcc endless",
    ] {
        assert_leaves_nothing(folder.path(), line, has_started);
    }
}

#[test]
fn a_program_that_will_not_end_is_killed() {
    let folder = with_programs(&[("deaf", &format!("trap \"\" INT TERM; {ENDLESS}"))]);
    assert!(interrupt(folder.path(), "measure -- deaf", WAYS[0], has_started).is_empty());
}

#[test]
fn a_node_that_is_being_measured_gets_no_file() {
    let is_running = |folder: &Path| !processes_in(folder).is_empty();
    assert_leaves_nothing(folder_with(&[]).path(), "calibrate node --threads 1 --output p.toml", is_running);
}

#[test]
fn a_sweep_keeps_its_journal_and_writes_no_table() {
    let study =
        "format = 1\nworkload = 'halo3d'\nplatform = 'fat-tree'\n[factors]\nn = { from = 64, to = 512, steps = 400 }";
    for way in WAYS {
        let folder = folder_with(&[("study.toml", study)]);
        let is_journal = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "jsonl");
        let has_run =
            |at: &Path| all_below(at).iter().any(|path| is_journal(path) && path.metadata().unwrap().len() > 0);
        let left = interrupt(folder.path(), "sweep study.toml --output out --threads 1", way, has_run);
        assert!(left.iter().any(is_journal) && !has_draft(folder.path()), "{left:?}");
        assert!(!folder.path().join("out/results.csv").exists());
    }
}

/// Its session's files are in TMPDIR, which is the folder.
#[test]
#[ignore = "needs Open MPI"]
fn open_mpi_gets_to_tidy_up() {
    let launcher = "mpirun.openmpi --allow-run-as-root --oversubscribe -n 2";
    let folder = with_programs(&[("endless", ": > started; exec sleep 600"), ("mpicc", IDLE_COMPILER)]);
    let line = format!("calibrate network --output p.toml --mpicc mpicc -- {launcher} endless");
    assert_leaves_nothing(folder.path(), &line, has_started);
}
