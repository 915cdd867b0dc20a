//! What to tell the user about a replay that cannot finish, or that finishes but was probably not meant so.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::Replay;
use super::mailbox::Label;
use super::protocol::COMPLETE;
use super::ranks::Phase;
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::workload::mpi::{ANY_SOURCE, ANY_TAG, Rank};

const MOST_RANKS_LISTED: usize = 16;

/// The first request that a blocked rank awaits in vain.
struct Obstacle {
    label: Label,
    peer: Rank,
    is_send: bool,
    position: u64,
}

pub(super) fn crowding(platform: &Platform, residents: &[u32]) -> Option<String> {
    let mut crowded = platform.host_ids().filter(|&host| residents[host.0 as usize] > platform.host(host).cores);
    let host = crowded.next()?;
    let (name, ranks, cores) = (platform.host_name(host), residents[host.0 as usize], platform.host(host).cores);
    let others = Some(crowded.count()).filter(|&count| count > 0).map(|count| format!(", as on {count} more"));
    Some(format!(
        "more ranks than cores on host {name} ({ranks} on {cores}){}: they slow each other's computation",
        others.unwrap_or_default()
    ))
}

/// Lists the stuck ranks, each of which waits for the `peer` of its obstacle.
pub(in crate::runtime) fn deadlock<T>(
    obstacles: &BTreeMap<Rank, T>,
    ranks: usize,
    peer: impl Fn(&T) -> Rank,
    describe: impl Fn(Rank, &T) -> String,
) -> String {
    // Whom the first rank waits for, and whom that one does, leads to the cause: a cycle, or a rank that has left.
    let mut chain = obstacles.keys().copied().take(1).collect::<IndexSet<Rank>>();
    while let Some(next) = chain.last().and_then(|rank| obstacles.get(rank)).map(&peer)
        && obstacles.contains_key(&next)
        && chain.insert(next)
    {}
    let mut listed: IndexSet<Rank> =
        chain.iter().skip(chain.len().saturating_sub(MOST_RANKS_LISTED)).copied().collect();
    listed.extend(obstacles.keys().take(MOST_RANKS_LISTED));
    listed.truncate(MOST_RANKS_LISTED);
    let mut problem = format!("deadlock: {} of {ranks} ranks wait for ever", obstacles.len());
    problem.extend(listed.iter().map(|rank| format!("\n  {}", describe(*rank, &obstacles[rank]))));
    if obstacles.len() > listed.len() {
        problem += &format!("\n  and {} more", obstacles.len() - listed.len());
    }
    problem
}

impl Replay<'_> {
    /// To be called when no event is left.
    pub(super) fn check_finished(&self) -> Result<()> {
        if self.ranks.iter().all(|rank| rank.phase == Phase::Finished) {
            return Ok(());
        }
        let is_endless =
            |rank: &super::RankState| !matches!(rank.phase, Phase::Finished | Phase::Blocked) || rank.moving > 0;
        if let Some((rank, _)) = (0..).zip(&self.ranks).find(|rank| is_endless(rank.1)) {
            let error =
                Error::new("this takes longer than a number can hold", "check the platform's rates and their units");
            return Err(self.blame(rank, error));
        }
        let obstacles = self.obstacles();
        let describe = |rank, obstacle: &Obstacle| self.describe(rank, obstacle);
        let problem = deadlock(&obstacles, self.ranks.len(), |obstacle| obstacle.peer, describe);
        let mut remedy =
            "each receive needs a send with its source and tag, and all ranks need the same collectives".to_owned();
        if obstacles.values().any(|obstacle| obstacle.is_send) {
            remedy += &format!("; a send of {} B or more waits for its receive", self.model.buffer_limit);
        }
        Err(Error::new(problem, remedy))
    }

    fn obstacles(&self) -> BTreeMap<Rank, Obstacle> {
        let mut obstacles = BTreeMap::new();
        for (host, state) in (0..).zip(&self.ranks) {
            let sends = state.mailbox.unmatched_messages().map(|message| (self.messages[message].send, true));
            let receives = state.mailbox.unmatched_receives().map(|receive| (receive, false));
            for (id, is_send) in receives.chain(sends).filter(|entry| entry.0 != COMPLETE) {
                let request = &self.requests[id];
                let (label, position) = (request.label, request.position);
                if request.is_awaited {
                    let peer = if is_send { host } else { label.source };
                    obstacles.entry(request.owner).or_insert(Obstacle { label, peer, is_send, position });
                }
            }
        }
        for (&rank, &label) in self.named.iter().flat_map(|named| &named.probes) {
            let position = self.ranks[rank as usize].position;
            obstacles.insert(rank, Obstacle { label, peer: label.source, is_send: false, position });
        }
        obstacles
    }

    fn describe(&self, rank: Rank, &Obstacle { label, peer, is_send, position }: &Obstacle) -> String {
        let stands_at = self.ranks[rank as usize].position;
        let whom = if peer == ANY_SOURCE { "any rank".to_owned() } else { format!("rank {peer}") };
        let what = match label.collective() {
            Some(operation) => format!("to join in {}", operation.name()),
            None if label.tag == ANY_TAG => "to send with any tag".to_owned(),
            None => format!("to {} with tag {}", if is_send { "receive" } else { "send" }, label.tag),
        };
        let mut line = format!("{}: rank {rank} waits for {whom} {what}", self.actions.place(rank, stands_at));
        if position != stands_at {
            line += &format!(" (posted at {})", self.actions.place(rank, position));
        }
        if self.ranks.get(peer as usize).is_some_and(|peer| peer.phase == Phase::Finished) {
            line += &format!(", but rank {peer} has finished");
        }
        line
    }

    pub(super) fn loose_ends(&self) -> Vec<String> {
        let mailboxes = || self.ranks.iter().map(|rank| &rank.mailbox);
        let messages = || mailboxes().flat_map(|mailbox| mailbox.unmatched_messages()).map(|id| &self.messages[id]);
        let receives = || mailboxes().flat_map(|mailbox| mailbox.unmatched_receives()).map(|id| &self.requests[id]);
        let first_message = messages().next().map(|message| (message.label.source, message.position));
        let first_receive = receives().next().map(|receive| (receive.owner, receive.position));
        let ends = [
            (first_message, messages().count() as u64, "this message is never received"),
            (first_receive, receives().count() as u64, "this receive never gets a message"),
            (
                self.idle_waits.1,
                self.idle_waits.0,
                "no open request has this source, destination and tag, so the line does nothing",
            ),
        ];
        let warning = |(first, count, what): (Option<(Rank, u64)>, u64, &str)| {
            let others = if count > 1 { format!(" ({count} in all)") } else { String::new() };
            first.map(|(rank, position)| format!("{}: {what}{others}", self.actions.place(rank, position)))
        };
        ends.into_iter().filter_map(warning).collect()
    }
}
