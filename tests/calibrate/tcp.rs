//! TCP's cost on the hosts, from tables made with known costs.

use crate::common::{folder_with, json};
use crate::{assert_near, calibrate, replayed, words};

const FRAME: f64 = 1514.0;
const WRITE: f64 = 7e-6;
const READ: f64 = 3e-6;
const SEND_FRAME: f64 = 6e-6;
const RECEIVE_FRAME: f64 = 1e-6;
const RATE: f64 = 125e6;

/// Beyond the first frame, with Open MPI's header.
fn later_frames(bytes: f64) -> f64 {
    ((bytes + 22.0 + 66.0 * ((bytes + 22.0) / 1448.0).ceil()) / FRAME - 1.0).max(0.0)
}

fn ping_pong(bytes: f64) -> f64 {
    (WRITE + READ) * if bytes < 65481.0 { 1.0 } else { 3.0 } + later_frames(bytes) * FRAME / RATE
}

fn samples() -> String {
    let rows = |kind: &str, steps: i32, time: &dyn Fn(f64) -> f64| -> String {
        let sizes = (0..=steps).map(|step| (f64::from(step) / 4.0).exp2().round());
        sizes.map(|bytes| format!("{kind},{bytes},{}\n", time(bytes))).collect()
    };
    [
        "kind,size_B,time_s\n".to_owned(),
        rows("ping-pong", 88, &ping_pong),
        rows("send", 63, &|_| WRITE),
        rows("send-cpu", 63, &|bytes| WRITE + SEND_FRAME * later_frames(bytes)),
        rows("receive", 63, &|bytes| READ + RECEIVE_FRAME * later_frames(bytes)),
    ]
    .concat()
}

const BETWEEN: &str = "network --from samples.csv --mpi openmpi --transport tcp";

#[test]
fn timed_calls_give_the_hosts_costs_and_the_ping_pong_stays() {
    let overlap = "0 send 1 0 6e4\n0 compute 1e9\n1 compute 1e9\n1 recv 0 0 6e4";
    let folder = folder_with(&[("samples.csv", &samples()), ("overlap", overlap)]);
    calibrate(folder.path(), BETWEEN);
    for bytes in [1, 1400, 9000, 60_000, 70_000, 4 << 20] {
        assert_near(replayed(folder.path(), ["node0", "node1"], bytes), ping_pong(bytes as f64), 0.02);
    }
    let lost = json(folder.path(), &words("simulate overlap --platform p.toml --hostfile hosts"));
    assert_near(lost["rank_transfer_s"][0].clone(), WRITE + SEND_FRAME * later_frames(6e4), 0.02);
    assert_near(lost["rank_transfer_s"][1].clone(), READ + RECEIVE_FRAME * later_frames(6e4), 0.02);
}

#[test]
fn times_within_a_node_keep_the_noise_between_nodes() {
    let scattered =
        (0..200).map(|at| format!("{},{}\n", 1 << (at % 20), 1e-6 * f64::from(1 + at % 7 + (1 << (at % 20)) / 4000)));
    let inside = format!("size_B,time_s\n{}", scattered.collect::<String>());
    let folder = folder_with(&[("samples.csv", &samples()), ("inside.csv", &inside)]);
    let noise = |line| {
        calibrate(folder.path(), line);
        crate::written(folder.path()).parse::<toml::Table>().unwrap()["noise"].clone()
    };
    let (alone, between) = (noise("network --inside inside.csv"), noise(BETWEEN));
    assert_ne!(alone, between);
    assert_eq!(noise("network --inside inside.csv --platform p.toml"), between);
}
