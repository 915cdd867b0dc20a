//! Random schedules against the slow, obvious twin of the event loop: one queue, whose entries are redated.

use std::collections::BTreeSet;
use std::fmt::Write;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::loggops::run;

const RANKS: usize = 5;
const ANY: i64 = -1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Send,
    Recv,
    Calc,
}

#[derive(Clone)]
struct Operation {
    rank: usize,
    kind: Kind,
    amount: i64,
    peer: i64,
    tag: i64,
    cpu: usize,
    nic: usize,
    /// Each with whether it need only have started.
    requires: Vec<(usize, bool)>,
}

/// Dependencies point back in one global order, and nothing waits for a wildcard, so no schedule deadlocks.
fn random_schedule(rng: &mut StdRng) -> Vec<Operation> {
    let (mut all, units): (Vec<Operation>, usize) = (Vec::new(), rng.random_range(1..=2));
    for tag in 0..150 {
        let [rank, peer] = [(); 2].map(|()| rng.random_range(0..RANKS));
        let [cpu, nic] = [(); 2].map(|()| rng.random_range(0..units));
        let amount = [1, 2, 11, 101][rng.random_range(0..4)];
        let send = Operation { rank, kind: Kind::Send, amount, peer: peer as i64, tag, cpu, nic, requires: Vec::new() };
        let receive = Operation { rank: peer, kind: Kind::Recv, peer: rank as i64, ..send.clone() };
        let new = match rng.random_range(0..5) {
            0 => vec![Operation { kind: Kind::Calc, amount: 10 * rng.random_range(0..9), ..send }],
            1 => vec![
                Operation { tag: 1000, amount: 2, ..send },
                Operation { tag: 1000, amount: 2, peer: ANY, ..receive },
            ],
            _ => vec![send, receive],
        };
        let earlier = all.len();
        for mut operation in new {
            let candidates =
                (0..earlier).rev().filter(|&at| all[at].rank == operation.rank && all[at].peer != ANY).take(5);
            for needed in candidates {
                operation.requires.extend(rng.random_bool(0.3).then(|| (needed, rng.random_bool(0.3))));
            }
            all.push(operation);
        }
    }
    all
}

fn text(all: &[Operation]) -> String {
    let mut text = format!("num_ranks {RANKS}\n");
    for rank in 0..RANKS {
        writeln!(text, "rank {rank} {{").unwrap();
        for (at, Operation { kind, amount, peer, tag, cpu, nic, requires, .. }) in
            all.iter().enumerate().filter(|one| one.1.rank == rank)
        {
            match kind {
                Kind::Calc => writeln!(text, "l{at}: calc {amount} cpu {cpu}"),
                Kind::Send => writeln!(text, "l{at}: send {amount}b to {peer} tag {tag} cpu {cpu} nic {nic}"),
                Kind::Recv => writeln!(text, "l{at}: recv {amount}b from {peer} tag {tag} cpu {cpu} nic {nic}"),
            }
            .unwrap();
            for &(needed, is_start) in requires {
                writeln!(text, "l{at} {}requires l{needed}", if is_start { "i" } else { "" }).unwrap();
            }
        }
        text += "}\n";
    }
    text
}

fn ends(all: &[Operation], [latency, overhead, gap, gap_per_byte, overhead_per_byte, limit]: [i64; 6]) -> Vec<i64> {
    let [mut cpus, mut tx, mut rx] = [[[0_i64; 2]; RANKS]; 3];
    let mut needs: Vec<usize> = all.iter().map(|operation| operation.requires.len()).collect();
    let mut free: Vec<usize> = (0..all.len()).filter(|&at| needs[at] == 0).collect();
    // A date, a seniority, an operation, and whether this is its message's arrival.
    let (mut queue, mut seniority) = (BTreeSet::new(), 0..);
    let (mut posted, mut unexpected): (Vec<usize>, Vec<usize>) = (Vec::new(), Vec::new());
    let fits = |send: usize, receive: usize| {
        let (send, receive) = (&all[send], &all[receive]);
        send.peer == receive.rank as i64 && send.tag == receive.tag && [ANY, send.rank as i64].contains(&receive.peer)
    };
    loop {
        free.sort_by_key(|&at| (all[at].rank, all[at].kind));
        for at in free.drain(..) {
            let Operation { rank, kind, cpu, nic, .. } = all[at];
            queue.insert((
                cpus[rank][cpu].max(if kind == Kind::Send { tx[rank][nic] } else { 0 }),
                seniority.next(),
                at,
                false,
            ));
        }
        let Some((now, age, at, arrives)) = queue.pop_first() else { return cpus.map(|[a, b]| a.max(b)).to_vec() };
        let Operation { rank, kind, amount, peer, cpu, nic, .. } = all[at];
        let (rank, more) = (if arrives { peer as usize } else { rank }, amount - 1);
        let ready = match kind {
            Kind::Send => cpus[rank][cpu].max(if arrives { rx } else { tx }[rank][nic]),
            Kind::Recv => 0,
            Kind::Calc => cpus[rank][cpu],
        };
        if ready > now {
            queue.insert((ready, age, at, arrives));
            continue;
        }
        let (mut reached, mut pair) = (Vec::from_iter((!arrives).then_some((at, true))), None);
        if arrives {
            cpus[rank][cpu] = now + overhead + more * gap_per_byte.max(overhead_per_byte);
            rx[rank][nic] = now + gap + more * gap_per_byte;
            pair = posted.iter().position(|&receive| fits(at, receive)).map(|found| (at, posted.remove(found)));
            unexpected.extend(pair.is_none().then_some(at));
        } else if kind == Kind::Recv {
            pair = unexpected.iter().position(|&send| fits(send, at)).map(|found| (unexpected.remove(found), at));
            posted.extend(pair.is_none().then_some(at));
        } else if kind == Kind::Send {
            (cpus[rank][cpu], tx[rank][nic]) =
                (now + overhead + more * overhead_per_byte, now + gap + more * gap_per_byte);
            queue.insert((now + overhead + latency, seniority.next(), at, true));
            reached.extend((amount <= limit).then_some((at, false)));
        } else {
            cpus[rank][cpu] = now + amount;
            reached.push((at, false));
        }
        if let Some((send, receive)) = pair {
            if amount > limit {
                for clock in [&mut cpus[all[send].rank][cpu], &mut tx[all[send].rank][nic]] {
                    *clock = now.max(*clock);
                }
                reached.push((send, false));
            }
            reached.push((receive, false));
        }
        for milestone in reached {
            for dependent in (0..all.len()).filter(|&dependent| all[dependent].requires.contains(&milestone)) {
                needs[dependent] -= 1;
                free.extend((needs[dependent] == 0).then_some(dependent));
            }
        }
    }
}

#[test]
fn every_rank_ends_as_with_one_plain_queue() {
    for seed in 0..60 {
        let mut rng = StdRng::seed_from_u64(seed);
        let all = random_schedule(&mut rng);
        // Round values, so that many dates tie.
        let values = [(10, 0..5), (10, 0..3), (10, 0..4), (1, 0..3), (1, 0..3), (10, 1..13)]
            .map(|(step, range)| step * rng.random_range(range));
        let parameters: Vec<String> =
            "LogGOS".chars().zip(values).map(|(key, value)| format!("{key}={value}")).collect();
        let got = run(&text(&all), &parameters.join(","), &[]);
        let ns = |end: &serde_json::Value| (end.as_f64().unwrap() * 1e9).round() as i64;
        assert_eq!(
            got["rank_end_s"].as_array().unwrap().iter().map(ns).collect::<Vec<_>>(),
            ends(&all, values),
            "seed {seed}"
        );
    }
}
