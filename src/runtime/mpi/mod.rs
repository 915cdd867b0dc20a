//! Replays the actions of MPI ranks on a machine. Each rank is a small state machine, with no thread or stack.
//!
//! `ranks` steps them, `protocol` moves their messages, `mailbox` matches those, `collectives` expands a collective
//! into messages, and `diagnosis` says what went wrong in a program that cannot finish. Over ordered
//! connections, `inbox` moves the messages. If asked, an `observer` follows the critical path, and a `chronicle` notes
//! what happened when. `named` and `background` add what only recorded programs do.

mod background;
mod chronicle;
pub(super) mod collectives;
mod diagnosis;
mod inbox;
pub(super) mod keyed_queue;
mod lookahead;
mod mailbox;
mod named;
mod observer;
mod protocol;
mod ranks;
mod wildcards;

use super::machine::{Chance, Machine, Usage};
use super::path::Observed;
use crate::engine::Token;
use crate::error::Result;
use crate::platform::mpi::MpiModel;
use crate::platform::{HostId, Platform};
use crate::progress::Progress;
use crate::slab::{Slab, index};
use crate::timeline::ranks::RankLog;
use crate::workload::mpi::{Actions, Rank};
use collectives::Planner;
pub(super) use diagnosis::deadlock;
use inbox::Inboxes;
use named::Named;
use observer::Observers;
pub(crate) use observer::Watch;
pub(super) use protocol::Post;
use protocol::{Message, Request};
use ranks::RankState;
pub(crate) use ranks::Times;
pub(super) use ranks::open_key;

/// The kinds of token: a rank's own computation or sleep has ended, or a message has arrived.
const RANK_WAKES: u32 = 0;
const MESSAGE_ARRIVES: u32 = 1;
/// Over ordered connections only.
const INBOX_IS_READ: u32 = 2;
const SEND_IS_HANDED_OVER: u32 = 3;
const ACTIONS_PER_REPORT: u64 = 1 << 14;

pub(crate) struct Replayed {
    pub(crate) ranks: Vec<Times>,
    pub(crate) usage: Usage,
    pub(crate) observed: Option<Observed>,
    pub(crate) log: Option<Box<RankLog>>,
    pub(crate) warnings: Vec<String>,
}

impl Replayed {
    pub(crate) fn makespan(&self) -> f64 {
        self.ranks.iter().map(|rank| rank.end).fold(0.0, f64::max)
    }
}

struct Replay<'a> {
    machine: Machine<'a>,
    model: &'a MpiModel,
    planner: Planner<'a>,
    actions: &'a mut dyn Actions,
    progress: &'a Progress,
    actions_done: u64,
    ranks: Vec<RankState<'a>>,
    /// Ranks that can go on at this instant.
    ready: Vec<Rank>,
    messages: Slab<Message>,
    requests: Slab<Request>,
    inboxes: Option<Box<Inboxes<'a>>>,
    named: Option<Box<Named>>,
    observer: Option<Box<Observers>>,
    /// One more than the tests that have failed in a row, on any rank.
    test_streak: u32,
    /// How many waits and tests named no open request, and the first of them.
    idle_waits: (u64, Option<(Rank, u64)>),
}

/// `hosts` has the host of each rank.
pub(crate) fn replay(
    platform: &Platform,
    actions: &mut dyn Actions,
    hosts: &[HostId],
    chance: Chance,
    watch: Watch,
    progress: &Progress,
) -> Result<Replayed> {
    let mut residents = vec![0; platform.hosts.len()];
    hosts.iter().for_each(|host| residents[host.0 as usize] += 1);
    progress.begin("replaying", actions.count());
    let mut replay = Replay {
        machine: Machine::new(platform).with_tolerance(platform.mpi_tolerance()),
        model: &platform.mpi,
        planner: Planner::new(&platform.mpi.collectives, hosts),
        actions,
        progress,
        actions_done: 0,
        ranks: hosts.iter().map(|&host| RankState::new(platform, host, residents[host.0 as usize])).collect(),
        ready: (0..index(hosts.len())).collect(),
        messages: Slab::default(),
        requests: Slab::default(),
        inboxes: Inboxes::new(&platform.mpi, hosts.len()),
        named: None,
        observer: Observers::new(watch, hosts.len()),
        test_streak: 1,
        idle_waits: (0, None),
    };
    replay.machine.chance = chance;
    replay.run()?;
    let warnings = diagnosis::crowding(platform, &residents).into_iter().chain(replay.loose_ends()).collect();
    Ok(Replayed {
        ranks: replay.ranks.iter().map(|rank| rank.times).collect(),
        observed: replay.observed(),
        log: replay.take_log(),
        usage: replay.machine.finish(),
        warnings,
    })
}

impl Replay<'_> {
    fn run(&mut self) -> Result<()> {
        let mut ended: Vec<Token> = Vec::new();
        let looks_ahead = self.ranks.len() >= lookahead::FEWEST_RANKS;
        loop {
            // A rank never wakes another directly: even an empty message goes through the engine.
            for at in 0..self.ready.len() {
                if looks_ahead {
                    self.look_ahead_of_ranks(&self.ready[at..]);
                }
                self.resume(self.ready[at])?;
            }
            self.ready.clear();
            if self.named.is_some() {
                self.drive_backgrounds()?;
            }
            self.end_instant();
            self.machine.engine.advance(&mut ended);
            if ended.is_empty() {
                return self.check_finished();
            }
            if self.inboxes.is_some() {
                ended.iter().try_for_each(|&token| self.handle_ordered(token))?;
                continue;
            }
            for (at, token) in ended.iter().enumerate() {
                if looks_ahead {
                    self.look_ahead_of_arrivals(&ended[at..]);
                }
                if token.kind() == RANK_WAKES { self.ready.push(token.index()) } else { self.arrive(token.index()) }
            }
        }
    }
}
