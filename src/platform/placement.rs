//! Which host each rank runs on.

use super::{HostId, Platform};

/// The rule when there is no hostfile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Every core of a host before the next host.
    Fill,
    /// One rank on each host in turn.
    Spread,
    /// As `Spread`, with the hosts in the order of their names, as `smpirun` does.
    ByName,
}

/// Hosts, each with how many consecutive ranks it takes. The list repeats while ranks remain.
pub(crate) type Slots = Vec<(HostId, u32)>;

impl Platform {
    pub(crate) fn default_slots(&self) -> Slots {
        let ranks_on = |host| if self.mpi.placement == Placement::Fill { self.host(host).cores } else { 1 };
        let mut slots: Slots = self.host_ids().map(|host| (host, ranks_on(host))).collect();
        if self.mpi.placement == Placement::ByName {
            slots.sort_unstable_by_key(|slot| self.host_name(slot.0));
        }
        slots
    }
}

pub(crate) fn place(slots: &Slots, ranks: u32) -> Vec<HostId> {
    slots
        .iter()
        .flat_map(|&(host, count)| std::iter::repeat_n(host, count as usize))
        .cycle()
        .take(ranks as usize)
        .collect()
}
