//! Recorded messages against those worked out by hand from the programs' text.

use crate::recorder::{Job, LIBRARIES};

fn lines(text: &str) -> Vec<String> {
    text.trim().lines().map(|line| line.trim().to_owned()).collect()
}

/// The vector type holds 3 × 2 ints. Each rank passes its successor rank + 1 doubles.
fn split_by_hand() -> Vec<Vec<String>> {
    let ranks = [
        ("2,0", "receive from=2 size=24 tag=12 among=2,0 any=source,tag", "from=3 size=32", "to=1 size=8"),
        ("3,1", "receive from=3 size=24 tag=13 among=3,1 any=source,tag", "from=0 size=8", "to=2 size=16"),
        ("2,0", "send to=0 size=24 tag=12 among=2,0", "from=1 size=16", "to=3 size=24"),
        ("3,1", "send to=1 size=24 tag=13 among=3,1", "from=2 size=24", "to=0 size=32"),
    ];
    let all = ranks.map(|(team, within_team, from, to)| {
        lines(&format!(
            "allgather sent=8
             {within_team}
             receive {from} tag=7 #1 any=source
             send {to} tag=7 #2 mode=synchronous
             complete #1 #2
             allreduce sent=24 element=8 among={team}
             bcast sent=20 root=1 among={team}
             reduce sent=4 element=4"
        ))
    });
    all.into()
}

#[test]
#[ignore = "needs Open MPI, MPICH and gfortran"]
fn c_and_every_fortran_binding_give_the_messages_of_split_communicators() {
    let bindings: [(&str, &[&str]); 4] =
        [("split.c", &[]), ("split.F90", &[]), ("split.F90", &["-DF08"]), ("split.F90", &["-DHEADER"])];
    for library in LIBRARIES {
        for (source, flags) in bindings {
            let job = Job::new(library, source, flags);
            let (result, said) = job.record("MPIRUN -np 4 ./app");
            assert!(result["ranks"] == 4 && said.contains("total 6"), "{result} {said}");
            assert_eq!(job.effects(), split_by_hand(), "{source} {flags:?} under {library}");
            assert!(job.replay()["makespan_s"].as_f64().unwrap() > 0.0);
        }
    }
}

/// Under each library, the tour's ranks must do just this, and replay.
#[track_caller]
fn check_tour(part: &str, by_hand: [&str; 2], and: impl Fn(&Job)) {
    for library in LIBRARIES {
        let job = Job::new(library, "tour.c", &[]);
        job.record(&format!("MPIRUN -np 2 ./app {part}"));
        let mut effects = job.effects();
        effects.iter_mut().for_each(Vec::dedup);
        assert_eq!(effects, by_hand.map(lines), "under {library}");
        job.replay();
        and(&job);
    }
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn send_modes_and_probes() {
    let sender = "
        send to=1 size=4 tag=1 mode=buffered
        send to=1 size=8 tag=2 mode=synchronous
        send to=1 size=12 tag=3 mode=ready
        send to=1 size=20 tag=5 #1
        release #1
        receive from=1 size=28 tag=6 #2 any=tag
        send to=1 size=24 tag=6 #3
        complete #2 #3";
    let receiver = "
        receive from=0 size=12 tag=3 #1
        probe from=0 size=4 tag=1
        receive from=0 size=4 tag=1
        probe from=0 size=8 tag=2
        receive from=0 size=8 tag=2
        complete #1
        receive from=0 size=20 tag=5
        receive from=0 size=24 tag=6 #2 any=tag
        send to=0 size=28 tag=6 #3
        complete #2 #3";
    check_tour("modes", [sender, receiver], |_| ());
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn persistent_and_cancelled_requests() {
    let [first, second] = [1, 0].map(|other| {
        format!(
            "receive from={other} size=8 tag=1 #1 any=source
             send to={other} size=8 tag=1 #2
             complete #1 #2
             receive from={other} size=8 tag=1 #3 any=source
             send to={other} size=8 tag=1 #4
             complete #3 #4
             receive void=true #5
             receive from={other} size=12 tag=3 #6
             send to={other} size=12 tag=3
             complete #6
             complete #5"
        )
    });
    check_tour("requests", [&first, &second], |_| ());
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn a_wildcard_is_resolved_after_its_block_has_been_written() {
    let [first, second] = [(0, 1), (1, 0)].map(|(own, other)| {
        format!(
            "receive from={other} size=12 tag=300 #1 any=source,tag
             barrier among={own}
             send to={other} size=12 tag=300
             complete #1"
        )
    });
    check_tour("late", [&first, &second], |job| assert_eq!(job.text().matches("  barrier").count(), 40_000));
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn collectives_with_their_sizes() {
    let ending = "
        reducescatter sent=4,12 element=4
        exscan sent=12 element=2
        alltoall sent=20 #1
        barrier #2
        complete #2
        complete #1
        bcast sent=28 root=1";
    let first = "
        gather sent=8 root=1
        scatter sent=12
        gatherv sent=4 received=4,12
        scatterv received=4 root=1
        allgather sent=16
        allgatherv sent=4 received=4,12
        alltoallv sent=4,20 received=4,8
        alltoallv sent=1,10 received=1,2";
    let second = "
        gather sent=8 root=1
        scatter sent=12
        gatherv sent=12 received=0
        scatterv sent=4,12 received=12 root=1
        allgather sent=16
        allgatherv sent=12 received=4,12
        alltoallv sent=8,24 received=20,24
        alltoallv sent=2,12 received=10,12";
    check_tour("collectives", [&(first.to_owned() + ending), &(second.to_owned() + ending)], |_| ());
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn copies_topologies_groups_and_bridges() {
    let ranks = [(0, 1, 4, 8, "send to=1"), (1, 0, 8, 4, "receive from=0")];
    let [first, second] = ranks.map(|(own, other, sent, received, bridged)| {
        format!(
            "allreduce sent=4 element=4
             allreduce sent=4 element=4 #1
             complete #1
             receive from={other} size={received} among=0,1 #2
             send to={other} size={sent} among=0,1 #3
             complete #2 #3
             barrier among=0,1
             allreduce sent=4 element=4
             receive from={other} size=12 tag=-2 among=0,1 #4
             send to={other} size=12 tag=-2 among=0,1 #5
             complete #4 #5
             allreduce sent=4 element=4 among=1,0
             allreduce sent=4 element=4 among={own}
             {bridged} size=16 among=0,1"
        )
    });
    // Two copies, the line and the bridge have the same members, and each is one communicator to both ranks.
    check_tour("communicators", [&first, &second], |job| assert_eq!(job.text().matches("members=0,1\n").count(), 4));
}
