//! Builds the programs in `programs/`, records them, and reads the result back as text.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use crate::common;

pub(crate) const LIBRARIES: [&str; 2] = ["openmpi", "mpich"];

/// A folder to run MPI programs in. There is one at a time, since ranks that wait keep a core busy.
pub(crate) struct Job {
    folder: TempDir,
    pub(crate) library: &'static str,
    _turn: MutexGuard<'static, ()>,
}

impl Job {
    pub(crate) fn empty(library: &'static str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { folder: tempfile::tempdir().unwrap(), library, _turn }
    }

    /// With this program as `./app`.
    pub(crate) fn new(library: &'static str, source: &str, flags: &[&str]) -> Self {
        let job = Self::empty(library);
        let mut compiler =
            Command::new(format!("{}.{library}", if source.ends_with(".c") { "mpicc" } else { "mpif90" }));
        compiler.arg(common::in_repository("tests/record/programs").join(source)).args(["-rdynamic", "-o", "app"]);
        let built = compiler.args(flags).current_dir(job.path()).output().unwrap();
        assert!(built.status.success(), "{source}: {}", String::from_utf8_lossy(&built.stderr));
        job
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// prever with these words, in which `MPIRUN` stands for this library's launcher.
    pub(crate) fn prever(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_prever"));
        command.args(line.replace("MPIRUN", &format!("mpirun.{}", self.library)).split(' ')).current_dir(self.path());
        command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env("OMP_NUM_THREADS", "1");
        command
    }

    pub(crate) fn recording(&self, command: &str) -> Command {
        self.prever(&format!("record --json --speed 1Gflop/s --output run.trace -- {command}"))
    }

    /// The result, and all that was said besides.
    pub(crate) fn record(&self, command: &str) -> (Value, String) {
        succeeded(self.recording(command).output().unwrap())
    }

    pub(crate) fn replay(&self) -> Value {
        common::json(self.path(), &["simulate", "run.trace", "--platform", "ethernet"])
    }

    pub(crate) fn text(&self) -> String {
        common::json(self.path(), &["convert", "run.trace", "--to", "text", "--output", "run.txt"]);
        std::fs::read_to_string(self.path().join("run.txt")).unwrap()
    }

    /// What each rank's calls did, without times. A communicator is shown by its members, and a request by how many
    /// the rank had started with it.
    pub(crate) fn effects(&self) -> Vec<Vec<String>> {
        let text = self.text();
        let definitions = text.lines().filter_map(|line| line.strip_prefix("communicator ")?.split_once(" members="));
        let members: HashMap<&str, &str> = definitions.collect();
        text.split("\nrank ").skip(1).map(|rank| effects_of(rank, &members)).collect()
    }
}

pub(crate) fn succeeded(output: Output) -> (Value, String) {
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{said}");
    (serde_json::from_slice(&output.stdout).unwrap(), said)
}

fn effects_of(rank: &str, members: &HashMap<&str, &str>) -> Vec<String> {
    let (mut ordinals, mut started, mut effects) = (HashMap::new(), 0, Vec::new());
    for line in rank.lines().filter_map(|line| line.strip_prefix("  ")) {
        let words = line.split(' ').map(|word| match word.split_once('=') {
            Some(("communicator", number)) => format!("among={}", members[number]),
            Some(("request", number)) => {
                if !line.starts_with("release") {
                    started += 1;
                    ordinals.insert(number, started);
                }
                format!("#{}", ordinals[number])
            }
            Some(("requests", numbers)) => {
                let mut listed: Vec<String> =
                    numbers.split(',').map(|number| format!("#{}", ordinals[number])).collect();
                listed.sort();
                listed.join(" ")
            }
            _ => word.to_owned(),
        });
        effects.push(words.collect::<Vec<_>>().join(" "));
    }
    effects
}
