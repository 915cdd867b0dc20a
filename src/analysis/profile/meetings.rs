//! The messages and collectives of a recording that are under way. Ranks join and leave them in the order of time.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::workload::mpi::{CommunicatorId, Rank, Tag};

/// Those with one topic take place in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    Message { communicator: u32, from: Rank, to: Rank, tag: Tag },
    Collective(u32),
}

/// A rank's part in one: its topic, and the how-manieth.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub(super) topic: Topic,
    turn: u64,
    pub(super) is_receiver: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Meeting {
    /// When the latest rank so far joined.
    pub(super) last_joined: f64,
    /// When a message left, and its size, until its receive has taken them.
    pub(super) sent: Option<(f64, u64)>,
    yet_to_leave: usize,
}

#[derive(Default)]
pub(super) struct Meetings {
    turns: FxHashMap<(Topic, Rank, bool), u64>,
    open: FxHashMap<(Topic, u64), Meeting>,
}

impl Topic {
    pub(super) fn message(communicator: CommunicatorId, [from, to]: [Rank; 2], tag: Tag) -> Self {
        Self::Message { communicator: communicator.0, from, to, tag }
    }
}

impl Meetings {
    /// `ranks` is how many take part. A sender gives the message's size.
    pub(super) fn join(&mut self, rank: Rank, topic: Topic, ranks: usize, now: f64, bytes: Option<u64>) -> Seat {
        let is_receiver = matches!(topic, Topic::Message { .. }) && bytes.is_none();
        let turn = *self.turns.entry((topic, rank, is_receiver)).and_modify(|turn| *turn += 1).or_default();
        let meeting =
            self.open.entry((topic, turn)).or_insert(Meeting { last_joined: now, sent: None, yet_to_leave: ranks });
        (meeting.last_joined, meeting.sent) = (now, meeting.sent.or(bytes.map(|bytes| (now, bytes))));
        Seat { topic, turn, is_receiver }
    }

    /// The meeting as the rank finds it when it is done.
    pub(super) fn leave(&mut self, seat: Seat) -> Meeting {
        let Entry::Occupied(mut entry) = self.open.entry((seat.topic, seat.turn)) else {
            unreachable!("the rank has joined")
        };
        let (found, meeting) = (*entry.get(), entry.get_mut());
        meeting.yet_to_leave -= 1;
        meeting.sent = meeting.sent.filter(|_| !seat.is_receiver);
        if meeting.yet_to_leave == 0 && meeting.sent.is_none() {
            entry.remove();
        }
        found
    }

    /// The ends and sizes of the messages that no receive was seen to take after they had left.
    pub(super) fn loose_messages(&self) -> impl Iterator<Item = ([Rank; 2], u64)> {
        self.open.iter().filter_map(|((topic, _), meeting)| match (*topic, meeting.sent) {
            (Topic::Message { from, to, .. }, Some((_, bytes))) => Some(([from, to], bytes)),
            _ => None,
        })
    }
}
