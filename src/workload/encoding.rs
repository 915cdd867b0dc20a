//! Actions as a few bytes each: one byte for the kind, then variable-length integers, seven bits a byte.
//!
//! Only bytes written by `encode` are decoded, so decoding does not check them.

use super::mpi::{Action, Collective, CommunicatorId, Completion, Envelope, Rank, Sizes};
use crate::platform::collectives::Operation;

const WHOLE_FLOP: u8 = 0;
const ANY_FLOP: u8 = 1;
const SLEEP: u8 = 2;
const WAIT: u8 = 3;
const TEST: u8 = 4;
const WAIT_ALL: u8 = 5;
const COLLECTIVE: u8 = 6;
/// These two add the completion's index.
const SEND: u8 = 8;
const RECEIVE: u8 = 12;
const COMPLETIONS: [Completion; 3] = [Completion::Now, Completion::WithNext, Completion::Later];

const KIND: u8 = 0x3f;
/// Flags for the rare cases, which take one more integer each.
const SKIPS_LINES: u8 = 0x40;
const HAS_COMMUNICATOR: u8 = 0x80;

#[inline]
fn put(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
fn take(bytes: &mut &[u8]) -> u64 {
    let (mut value, mut length) = (0, 0);
    loop {
        let byte = bytes[length];
        value |= u64::from(byte & 0x7f) << (7 * length);
        length += 1;
        if byte < 0x80 {
            *bytes = &bytes[length..];
            return value;
        }
    }
}

/// `lines` is how far the action stands below the rank's previous one.
#[inline]
pub(super) fn encode(action: &Action, lines: u64, out: &mut Vec<u8>) {
    let mut write = |kind: u8, CommunicatorId(communicator), values: &[u64]| {
        out.push(
            kind | if lines == 1 { 0 } else { SKIPS_LINES } | if communicator == 0 { 0 } else { HAS_COMMUNICATOR },
        );
        if lines != 1 {
            put(out, lines);
        }
        if communicator != 0 {
            put(out, communicator.into());
        }
        values.iter().for_each(|&value| put(out, value));
    };
    let world = CommunicatorId::WORLD;
    match *action {
        Action::Compute { flop } if flop as u64 as f64 == flop => write(WHOLE_FLOP, world, &[flop as u64]),
        Action::Compute { flop } => write(ANY_FLOP, world, &[flop.to_bits()]),
        Action::Sleep { seconds } => write(SLEEP, world, &[seconds.to_bits()]),
        Action::Send { envelope: Envelope { communicator, destination, tag, .. }, bytes, completion } => {
            write(SEND + completion as u8, communicator, &[destination.into(), (tag as u32).into(), bytes]);
        }
        Action::Receive { envelope: Envelope { communicator, source, tag, .. }, bytes, completion } => {
            write(RECEIVE + completion as u8, communicator, &[source.into(), (tag as u32).into(), bytes]);
        }
        Action::Wait(Envelope { communicator, source, destination, tag })
        | Action::Test(Envelope { communicator, source, destination, tag }) => {
            let kind = if matches!(action, Action::Wait(_)) { WAIT } else { TEST };
            write(kind, communicator, &[source.into(), destination.into(), (tag as u32).into()]);
        }
        Action::WaitAll => write(WAIT_ALL, world, &[]),
        Action::Collective(ref call) => {
            write(COLLECTIVE, call.communicator, &[call.operation as u64, call.root.into(), call.element_bytes]);
            for sizes in [&call.send, &call.receive] {
                let (count, each) = match sizes {
                    Sizes::Same(bytes) => (0, std::slice::from_ref(bytes)),
                    Sizes::Each(each) => (each.len() as u64, &each[..]),
                };
                put(out, count);
                each.iter().for_each(|&bytes| put(out, bytes));
            }
        }
    }
}

/// Takes the next action of `rank` off the front of `bytes`, with its `lines`.
#[inline]
pub(super) fn decode(bytes: &mut &[u8], rank: Rank) -> (Action, u64) {
    let head = bytes[0];
    *bytes = &bytes[1..];
    let lines = if head & SKIPS_LINES == 0 { 1 } else { take(bytes) };
    let communicator = CommunicatorId(if head & HAS_COMMUNICATOR == 0 { 0 } else { take(bytes) as u32 });
    let action = match head & KIND {
        WHOLE_FLOP => Action::Compute { flop: take(bytes) as f64 },
        ANY_FLOP => Action::Compute { flop: f64::from_bits(take(bytes)) },
        SLEEP => Action::Sleep { seconds: f64::from_bits(take(bytes)) },
        WAIT_ALL => Action::WaitAll,
        kind @ (WAIT | TEST) => {
            let (source, destination) = (take(bytes) as Rank, take(bytes) as Rank);
            let envelope = Envelope { communicator, source, destination, tag: take(bytes) as i32 };
            if kind == WAIT { Action::Wait(envelope) } else { Action::Test(envelope) }
        }
        COLLECTIVE => {
            let (operation, root, element_bytes) =
                (Operation::ALL[take(bytes) as usize], take(bytes) as u32, take(bytes));
            let [send, receive] = [(); 2].map(|()| match take(bytes) {
                0 => Sizes::Same(take(bytes)),
                count => Sizes::Each((0..count).map(|_| take(bytes)).collect()),
            });
            Action::Collective(Box::new(Collective { operation, communicator, root, element_bytes, send, receive }))
        }
        kind => {
            let (peer, tag, bytes) = (take(bytes) as Rank, take(bytes) as i32, take(bytes));
            let completion = COMPLETIONS[usize::from(kind % 4)];
            if kind < RECEIVE {
                Action::Send {
                    envelope: Envelope { communicator, source: rank, destination: peer, tag },
                    bytes,
                    completion,
                }
            } else {
                Action::Receive {
                    envelope: Envelope { communicator, source: peer, destination: rank, tag },
                    bytes,
                    completion,
                }
            }
        }
    };
    (action, lines)
}
