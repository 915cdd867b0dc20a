//! `prever sweep --on slurm`, against the private cluster of `with-slurm.sh`.

use std::fs;
use std::process::{Child, Command};

use super::common::in_repository;
use super::sweep::{LONG_STUDY, results, start, wait_until};
use super::{assert_says, folder, text, words};

/// It would break a script that did not quote it, and a log's name that did not escape it.
const OUTPUT: &str = "it's $(a) 100%a \"b\"";

fn run(line: &str) -> String {
    let output = Command::new("sh").args(["-c", line]).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Each as its number and its comment.
fn jobs() -> Vec<String> {
    run("squeue --noheader --array --format='%i %k'").lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_ends(sweep: Child, code: i32, phrases: &[&str]) {
    let output = sweep.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{said}");
    assert_says(&said, phrases);
}

#[test]
#[ignore = "needs root and Slurm"]
fn interrupted_killed_and_with_a_job_cancelled_it_gives_the_local_table() {
    if std::env::var_os("WITH_SLURM_INSIDE").is_none() {
        let mut inside = Command::new(in_repository("tests/studies/with-slurm.sh"));
        let output = inside.arg(std::env::current_exe().unwrap()).args(["--ignored", "slurm::"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        return assert!(output.status.success() && said.contains("1 passed"), "{said}");
    }
    let folder = folder(&[("study.toml", &format!("{LONG_STUDY}\n[slurm]\noptions = ['--comment=a; b']"))]);
    let here = folder.path();
    text(here, "sweep study.toml --output local");
    let submit =
        |more: &[&str]| start(here, &[&words("sweep study.toml --on slurm --output")[..], &[OUTPUT], more].concat());
    assert_ends(submit(&["--sbatch=--partition=none"]), 2, &["`sbatch` failed", "partition"]);

    // Jobs now wait in the queue, so that what follows does not depend on timing.
    run("scontrol update PartitionName=all State=DOWN");
    let interrupted = submit(&[]);
    wait_until(|| jobs().len() == 4);
    assert!(jobs().iter().all(|job| job.ends_with(" a; b")));
    run(&format!("kill -INT {}", interrupted.id()));
    assert_ends(interrupted, 130, &["4 jobs for 120 runs", "cancelled"]);
    assert_eq!(jobs(), [""; 0]);

    let mut killed = submit(&[]);
    wait_until(|| jobs().len() == 4);
    killed.kill().unwrap();
    killed.wait().unwrap();
    run(&format!("scancel {}", words(&jobs()[1])[0]));
    let mut resumed = submit(&[]);
    let mut first_line = [0; 20];
    std::io::Read::read_exact(resumed.stderr.as_mut().unwrap(), &mut first_line).unwrap();
    assert_eq!(&first_line, b"waiting for the jobs");
    run("scontrol update PartitionName=all State=UP");
    assert_ends(resumed, 0, &["4 jobs for 30 runs"]);
    assert_eq!(results(&here.join(OUTPUT)), results(&here.join("local")));
    assert_eq!(fs::read_dir(here.join(OUTPUT).join("slurm")).unwrap().count(), 3 + 4, "a log for each job that ran");

    run("scontrol update PartitionName=all State=DOWN");
    let afresh = submit(&["--restart"]);
    wait_until(|| jobs().len() == 4);
    run(&format!("scancel {} && scontrol update PartitionName=all State=UP", words(&jobs()[2])[0]));
    assert_ends(afresh, 0, &["4 jobs for 120 runs", "4 jobs for 30 runs, whose jobs were lost"]);
    assert_eq!(results(&here.join(OUTPUT)), results(&here.join("local")));
}
