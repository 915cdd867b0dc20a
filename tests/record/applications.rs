//! A real program that polls millions of times, cancels, probes and receives from anyone.

use crate::common::in_shared;
use crate::recorder::Job;

#[test]
#[ignore = "needs Open MPI, hpcc and ../shared"]
fn hpcc_records_in_little_space_and_replays() {
    let job = Job::empty("openmpi");
    std::fs::copy(in_shared("testbed/apps/hpccinf.txt"), job.path().join("hpccinf.txt")).unwrap();
    let (result, _) = job.record("MPIRUN -np 2 hpcc");
    assert!(std::fs::read_to_string(job.path().join("hpccoutf.txt")).unwrap().contains("Success=1"));
    assert!(result["unmodelled"].as_array().unwrap().is_empty(), "{result}");
    let text = job.text();
    let counts = text.lines().filter(|line| line.starts_with("polls")).filter_map(|line| line.split_once("count="));
    let polls: u64 = counts.map(|(_, rest)| rest.split(' ').next().unwrap().parse::<u64>().unwrap()).sum();
    assert!(polls > 1_000_000 && text.lines().count() as u64 * 5 < polls, "{polls} polls");
    let sends = text.lines().filter(|line| line.starts_with("  send to")).count();
    assert_eq!(sends, text.lines().filter(|line| line.starts_with("  receive from")).count());
    assert!(job.replay()["messages"].as_u64().unwrap() > sends as u64);
}
