//! The LogGOPS model, by LogGOPSim's rules: messages compete for a rank's processor and interface, never for links.
//!
//! The loop here times operations as a [`Driver`] releases them: `goal` by a schedule's dependencies, and `mpi` by a
//! program's order. `agenda` picks the next one, `matching` pairs messages with receives, and `diagnosis` says why a run
//! is stuck. If asked, a `chronicle` notes what happened when.
//! Times are nanoseconds, in floats, which hold whole numbers exactly.

mod agenda;
mod chronicle;
mod diagnosis;
mod goal;
mod matching;
mod mpi;

use super::machine::Usage;
use super::mpi::Times;
use crate::error::Result;
use crate::platform::loggops::{NS_PER_S, Parameters};
use crate::progress::Progress;
use crate::slab::prefetch;
use crate::timeline::ranks::RankLog;
use crate::workload::goal::{Kind, Milestone};
use crate::workload::mpi::Rank;
use agenda::Agenda;
use chronicle::Chronicle;
pub(crate) use goal::run_goal;
use matching::Matching;
pub(crate) use mpi::run_mpi;

const STEPS_PER_REPORT: u64 = 1 << 16;
const MOST_RANKS_IN_CACHE: u32 = 512;
/// The bit of a context that keeps collectives from the program's own messages.
const IS_COLLECTIVE: u32 = 1;

pub(crate) struct Timed {
    pub(crate) ranks: Vec<Times>,
    pub(crate) usage: Usage,
    pub(crate) log: Option<Box<RankLog>>,
    pub(crate) warnings: Vec<String>,
}

/// An operation, or a message on its way.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// Bytes, or a calculation's nanoseconds.
    amount: f64,
    /// Of a message, its sender.
    peer: Rank,
    tag: u32,
    /// Only equal ones match.
    context: u32,
    /// The driver's number for the operation; of a message, for its send.
    id: u32,
}

/// The first three are the kinds of operation, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Send,
    Receive,
    Calc,
    Arrival,
}

impl Step {
    const ALL: [Self; 4] = [Self::Send, Self::Receive, Self::Calc, Self::Arrival];
}

/// Which clocks an entry waits for and advances.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(4))]
struct Needs {
    step: Step,
    cpu: u8,
    nic: u8,
}

impl Needs {
    #[inline(always)]
    fn new(kind: Kind, cpu: u8, nic: u8) -> Self {
        Self { step: Step::ALL[kind as usize], cpu, nic }
    }

    /// On the first processor and interface.
    #[inline(always)]
    fn usual(step: Step) -> Self {
        Self { step, cpu: 0, nic: 0 }
    }

    #[inline(always)]
    fn is_usual(self) -> bool {
        self.cpu | self.nic == 0
    }
}

/// What sets an operation of an MPI program apart from a schedule's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Plain,
    /// A send that waits for its receive whatever its size.
    Synchronous,
    /// A receive that leaves its message for another.
    Probe,
    /// A calculation that stands for no work.
    Sleep,
}

/// An operation that may start.
#[derive(Clone, Copy)]
struct Released {
    rank: Rank,
    needs: Needs,
    entry: Entry,
}

/// Decides when operations may start. It adds them to `free`.
trait Driver {
    fn begin(&mut self, rank: Rank, free: &mut Vec<Released>) -> Result<()>;

    fn reach(&mut self, rank: Rank, id: u32, milestone: Milestone, free: &mut Vec<Released>) -> Result<()>;

    fn manner(&self, _id: u32) -> Manner {
        Manner::Plain
    }

    /// The message of this send has met its receive.
    fn matched(&mut self, _send: u32) {}

    /// Whether any operation of this rank waits for another to start.
    fn heeds_starts(&self, _rank: Rank) -> bool {
        false
    }

    /// The rank's turn comes soon. Then, sooner: this operation's, or else the completion of a receive.
    fn prefetch_rank(&self, _rank: Rank) {}

    fn prefetch_operation(&self, _rank: Rank, _id: Option<u32>) {}

    /// How far the run has come, in the unit of the progress that it began.
    fn released(&self) -> u64;

    fn place(&self, rank: Rank, id: u32) -> String;

    /// For a timeline.
    fn describe(&self, rank: Rank, id: u32) -> String {
        self.place(rank, id)
    }

    /// Whether its rank cannot finish without this operation, which is not done.
    fn is_awaited(&self, id: u32) -> bool;

    /// What a peer has to do for the send or receive to be done, such as "to send with tag 3".
    fn duty(&self, entry: &Entry, kind: Kind) -> String;

    /// Once nothing is left to do: an error for a fault in the program that matching does not explain.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Processor {
    free: f64,
    calculating: f64,
    in_overheads: f64,
}

#[derive(Clone, Copy, Default)]
struct Interface {
    sending: f64,
    receiving: f64,
}

/// When each processor and interface is next free. They never go back.
struct Clocks {
    processors: Vec<Processor>,
    interfaces: Vec<Interface>,
    /// How many each rank has.
    cpus: usize,
    nics: usize,
}

impl Clocks {
    #[inline(always)]
    fn places(&self, rank: Rank, needs: Needs) -> (usize, usize) {
        (rank as usize * self.cpus + usize::from(needs.cpu), rank as usize * self.nics + usize::from(needs.nic))
    }

    #[inline(always)]
    fn of(&mut self, rank: Rank, needs: Needs) -> (&mut Processor, &mut Interface) {
        let (cpu, nic) = self.places(rank, needs);
        (&mut self.processors[cpu], &mut self.interfaces[nic])
    }

    /// For each step, when the clocks are free that it would need on this processor and interface.
    #[inline(always)]
    fn free_for(&self, rank: Rank, needs: Needs) -> [f64; 4] {
        let (cpu, nic) = self.places(rank, needs);
        let (cpu, nic) = (self.processors[cpu].free, self.interfaces[nic]);
        [later(cpu, nic.sending), 0.0, cpu, later(cpu, nic.receiving)]
    }

    /// Those of the processor that ends last.
    fn times(&self) -> Vec<Times> {
        let times = |processors: &[Processor]| {
            let last = processors.iter().rev().max_by(|a, b| a.free.total_cmp(&b.free)).copied().unwrap_or_default();
            let idle = (last.free - last.calculating - last.in_overheads).max(0.0);
            let [end, compute, transfer, wait] =
                [last.free, last.calculating, last.in_overheads, idle].map(|ns| ns / NS_PER_S);
            Times { end, compute, transfer, wait, ..Times::default() }
        };
        self.processors.chunks(self.cpus).map(times).collect()
    }
}

/// Unlike `f64::max`, one instruction.
#[inline(always)]
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

struct Run<D> {
    driver: D,
    parameters: Parameters,
    ranks: u32,
    clocks: Clocks,
    agenda: Agenda,
    matching: Matching,
    /// What the current step has released.
    free: Vec<Released>,
    chronicle: Option<Chronicle>,
    messages: u64,
    bytes: f64,
}

impl<D: Driver> Run<D> {
    fn new(driver: D, parameters: Parameters, ranks: u32, [cpus, nics]: [usize; 2]) -> Self {
        let count = ranks as usize;
        let (processors, interfaces) =
            (vec![Processor::default(); count * cpus], vec![Interface::default(); count * nics]);
        Self {
            driver,
            parameters,
            ranks,
            clocks: Clocks { processors, interfaces, cpus, nics },
            agenda: Agenda::new(count),
            matching: Matching::new(count),
            free: Vec::new(),
            chronicle: None,
            messages: 0,
            bytes: 0.0,
        }
    }

    /// A log is kept if there is a number of events for it.
    fn run(&mut self, logged_events: Option<usize>, progress: &Progress) -> Result<Timed> {
        self.chronicle = logged_events.map(|most| Chronicle::new(self.ranks as usize, most));
        for rank in 0..self.ranks {
            self.driver.begin(rank, &mut self.free)?;
            self.queue_released();
            self.agenda.refresh(rank, &self.clocks);
        }
        let (mut steps, mut reported) = (0_u64, 0);
        while let Some((rank, needs, now, entry)) = self.agenda.pop() {
            let sender = self.step(rank, needs, now, &entry)?;
            self.queue_released();
            self.agenda.refresh(rank, &self.clocks);
            if let Some(sender) = sender {
                self.agenda.refresh(sender, &self.clocks);
            }
            if self.ranks > MOST_RANKS_IN_CACHE {
                self.look_ahead(rank);
            }
            steps += 1;
            if steps.is_multiple_of(STEPS_PER_REPORT) {
                progress.advance(self.driver.released() - std::mem::replace(&mut reported, self.driver.released()));
            }
        }
        self.check_finished()?;
        let usage = Usage { messages: self.messages, bytes: self.bytes, links: Vec::new(), host_joules: None };
        Ok(Timed { ranks: self.clocks.times(), usage, log: self.take_log(), warnings: self.loose_ends() })
    }

    /// Ranks take turns at random, so each step would wait for memory many times in a row. The agenda tells whose turn
    /// comes soon: first that rank's state is fetched, and a little later what that points to.
    #[inline(always)]
    fn look_ahead(&self, last: Rank) {
        if let Some((rank, _)) = self.agenda.leader_beside(last, 4) {
            self.prefetch_rank(rank);
        }
        let Some((rank, step)) = self.agenda.leader_beside(last, 2) else { return };
        let (entry, step) = (self.agenda.preview(rank, step), Step::ALL[step]);
        self.matching.prefetch_queues(rank);
        self.driver.prefetch_operation(rank, (step != Step::Arrival).then_some(entry.id));
        if step == Step::Send {
            self.prefetch_rank(entry.peer);
        } else if step == Step::Arrival && entry.amount > self.parameters.eager_limit {
            self.prefetch_rank(entry.peer);
            self.driver.prefetch_operation(entry.peer, Some(entry.id));
        }
    }

    #[inline(always)]
    fn prefetch_rank(&self, rank: Rank) {
        self.agenda.prefetch(rank);
        self.matching.prefetch(rank);
        self.driver.prefetch_rank(rank);
        prefetch(&self.clocks.processors[rank as usize * self.clocks.cpus].free);
        prefetch(&self.clocks.interfaces[rank as usize * self.clocks.nics].sending);
    }

    /// Returns the sender that a rendezvous has let go on.
    #[inline(always)]
    fn step(&mut self, rank: Rank, needs: Needs, now: f64, entry: &Entry) -> Result<Option<Rank>> {
        let Parameters { latency, overhead, gap, gap_per_byte, overhead_per_byte, eager_limit } = self.parameters;
        let (cpu, nic) = self.clocks.of(rank, needs);
        // The first byte is free, so an empty message gets a byte's time back, though never more than it costs.
        let cost = |fixed: f64, per_byte: f64| later(fixed + (entry.amount - 1.0) * per_byte, 0.0);
        let is_large = entry.amount > eager_limit;
        let (message, receive) = match needs.step {
            Step::Calc => {
                (cpu.free, cpu.calculating) = (now + entry.amount, cpu.calculating + entry.amount);
                self.observe(rank, needs, now, entry);
                self.reach(rank, entry.id, Milestone::Started)?;
                return self.reach(rank, entry.id, Milestone::Done).map(|()| None);
            }
            Step::Send => {
                let busy = cost(overhead, overhead_per_byte);
                (cpu.free, cpu.in_overheads, nic.sending) =
                    (now + busy, cpu.in_overheads + busy, now + cost(gap, gap_per_byte));
                self.observe(rank, needs, now, entry);
                (self.messages, self.bytes) = (self.messages + 1, self.bytes + entry.amount);
                let (arrival, date) = (Needs { step: Step::Arrival, ..needs }, now + overhead + latency);
                self.agenda.insert(entry.peer, arrival, date, Entry { peer: rank, ..*entry }, &self.clocks);
                self.reach(rank, entry.id, Milestone::Started)?;
                let waits = is_large || self.driver.manner(entry.id) == Manner::Synchronous;
                return if waits { Ok(None) } else { self.reach(rank, entry.id, Milestone::Done).map(|()| None) };
            }
            Step::Receive => {
                self.reach(rank, entry.id, Milestone::Started)?;
                if self.driver.manner(entry.id) == Manner::Probe && self.matching.has_message(rank, entry) {
                    return self.reach(rank, entry.id, Milestone::Done).map(|()| None);
                }
                let Some(message) = self.matching.expect(rank, entry) else { return Ok(None) };
                (message, entry.id)
            }
            Step::Arrival => {
                // LogGOPSim takes the greater product, in unsigned numbers: for an empty message, the lesser rate above 0.
                let is_lesser = entry.amount == 0.0 && overhead_per_byte * gap_per_byte > 0.0;
                let per_byte = if is_lesser {
                    overhead_per_byte.min(gap_per_byte)
                } else {
                    later(overhead_per_byte, gap_per_byte)
                };
                let busy = cost(overhead, per_byte);
                (cpu.free, cpu.in_overheads, nic.receiving) =
                    (now + busy, cpu.in_overheads + busy, now + cost(gap, gap_per_byte));
                self.observe(rank, needs, now, entry);
                let Some(receive) = self.matching.deliver(rank, entry) else { return Ok(None) };
                if self.driver.manner(receive) == Manner::Probe {
                    self.matching.deliver(rank, entry);
                    return self.reach(rank, receive, Milestone::Done).map(|()| None);
                }
                (*entry, receive)
            }
        };
        let sender_waits = message.amount > eager_limit || self.driver.manner(message.id) == Manner::Synchronous;
        // A receive that finds its message waiting goes by its own size and numbers, too.
        let is_rendezvous = is_large || sender_waits;
        if is_rendezvous {
            let (cpu, nic) = self.clocks.of(message.peer, needs);
            (cpu.free, nic.sending) = (later(cpu.free, now), later(nic.sending, now));
            if sender_waits {
                self.reach(message.peer, message.id, Milestone::Done)?;
            }
        }
        self.driver.matched(message.id);
        self.reach(rank, receive, Milestone::Done)?;
        Ok(is_rendezvous.then_some(message.peer))
    }

    #[inline(always)]
    fn observe(&mut self, rank: Rank, needs: Needs, now: f64, entry: &Entry) {
        if self.chronicle.is_some() {
            self.log(rank, needs, now, entry);
        }
    }

    #[inline(always)]
    fn reach(&mut self, rank: Rank, id: u32, milestone: Milestone) -> Result<()> {
        self.driver.reach(rank, id, milestone, &mut self.free)
    }

    #[inline(always)]
    fn queue_released(&mut self) {
        let order = |released: &Released| (released.rank, released.needs.step);
        if !self.free.is_sorted_by_key(order) {
            self.free.sort_by_key(order);
        }
        for &Released { rank, needs, entry } in &self.free {
            // A send's date is its interface's clock too, but the agenda raises it to that anyway.
            let date = self.clocks.of(rank, needs).0.free;
            // With one processor, a message that is sent from now on is handled after this receive is posted. If no
            // other can come first either, and posting it releases nothing, it need not wait for its turn.
            let is_just_posted = needs.step == Step::Receive
                && self.clocks.cpus == 1
                && !self.driver.heeds_starts(rank)
                && self.agenda.would_receive_first(rank, date, &self.clocks)
                && self.matching.post_if_nothing_fits(rank, &entry);
            if !is_just_posted {
                self.agenda.push(rank, needs, date, entry);
            }
        }
        self.free.clear();
    }
}
