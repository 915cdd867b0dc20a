//! The wiring of a cluster. A topology numbers its cables and its vertices (hosts first), and walks between hosts.

pub(crate) mod dragonfly;
pub(crate) mod fat_tree;
pub(crate) mod torus;

use super::LinkId;
use dragonfly::Dragonfly;
use fat_tree::FatTree;
use torus::Torus;

pub(crate) enum Topology {
    /// So many hosts, each with one cable to a switch that is the vertex after them.
    Flat(u32),
    FatTree(FatTree),
    Torus(Torus),
    Dragonfly(Dragonfly),
}

/// Turns the cables and vertices that a route passes into the cluster's link ids.
pub(super) struct Walk<'a> {
    pub(super) links: &'a mut Vec<LinkId>,
    pub(super) first_cable: u32,
    pub(super) is_duplex: bool,
    pub(super) first_limiter: Option<u32>,
    pub(super) backbone: Option<LinkId>,
}

impl Walk<'_> {
    #[inline]
    fn cable(&mut self, cable: u32, is_forward: bool) {
        let offset = if self.is_duplex { 2 * cable + u32::from(!is_forward) } else { cable };
        self.links.push(LinkId(self.first_cable + offset));
    }

    #[inline]
    fn visit(&mut self, vertex: u32) {
        if let Some(first) = self.first_limiter {
            self.links.push(LinkId(first + vertex));
        }
    }
}

/// A product of sizes. It saturates far above any limit, yet low enough that sums and doubles of it cannot overflow.
fn product(factors: impl IntoIterator<Item = u32>) -> u64 {
    factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor.into()).min(1 << 48))
}

impl Topology {
    /// How many hosts it has room for.
    pub(crate) fn capacity(&self) -> u64 {
        match self {
            Self::Flat(hosts) => (*hosts).into(),
            Self::FatTree(tree) => tree.capacity(),
            Self::Torus(torus) => torus.capacity,
            Self::Dragonfly(dragonfly) => dragonfly.capacity,
        }
    }

    pub(super) fn cable_count(&self) -> u64 {
        match self {
            Self::Flat(hosts) => (*hosts).into(),
            Self::FatTree(tree) => tree.cable_count,
            Self::Torus(torus) => torus.cable_count(),
            Self::Dragonfly(dragonfly) => dragonfly.cable_count,
        }
    }

    /// The hosts and switches that can have a limiter.
    pub(super) fn vertex_count(&self) -> u64 {
        match self {
            Self::Flat(_) | Self::Torus(_) => self.capacity(),
            Self::FatTree(tree) => tree.vertex_count,
            Self::Dragonfly(dragonfly) => dragonfly.vertex_count(),
        }
    }

    /// How many plain cables this one is worth.
    pub(super) fn cable_width(&self, cable: u32) -> u32 {
        if let Self::Dragonfly(dragonfly) = self { dragonfly.cable_width(cable) } else { 1 }
    }

    /// The vertices that a cable joins, going forwards, and its number among the cables between those two.
    pub(super) fn cable_ends(&self, cable: u32) -> (u32, u32, u32) {
        match self {
            Self::Flat(hosts) => (cable, *hosts, 0),
            Self::FatTree(tree) => tree.cable_ends(cable),
            Self::Torus(torus) => torus.cable_ends(cable),
            Self::Dragonfly(dragonfly) => dragonfly.cable_ends(cable),
        }
    }

    pub(super) fn switch_name(&self, vertex: u32) -> String {
        match self {
            Self::Flat(_) => "switch".to_owned(),
            _ if u64::from(vertex) < self.capacity() => format!("slot{vertex}"),
            Self::FatTree(tree) => tree.switch_name(vertex),
            Self::Dragonfly(dragonfly) => dragonfly.router_name(vertex),
            Self::Torus(_) => unreachable!("every vertex of a torus is a slot for a host"),
        }
    }

    #[inline]
    pub(super) fn walk(&self, from: u32, to: u32, walk: &mut Walk) {
        match self {
            Self::Flat(hosts) => walk_flat(from, to, *hosts, walk),
            Self::FatTree(tree) => tree.walk(from, to, walk),
            Self::Torus(torus) => torus.walk(from, to, walk),
            Self::Dragonfly(dragonfly) => dragonfly.walk(from, to, walk),
        }
    }
}

/// No link is crossed twice. The router, whose number is `hosts`, has neither cable nor limiter.
#[inline]
fn walk_flat(from: u32, to: u32, hosts: u32, walk: &mut Walk) {
    if from < hosts {
        walk.visit(from);
        walk.cable(from, true);
    }
    if let Some(backbone) = walk.backbone {
        walk.links.push(backbone);
    }
    if to < hosts && (to != from || walk.is_duplex) {
        walk.cable(to, false);
    }
    if to < hosts && to != from {
        walk.visit(to);
    }
}

#[cfg(test)]
mod tests {
    use super::dragonfly::Shape;
    use super::fat_tree::Level;
    use super::*;

    /// Each route must be an unbroken chain of cables from its source to its destination.
    fn assert_routes_connect(topology: &Topology, most_cables: usize) {
        let hosts = topology.capacity() as u32;
        for (from, to) in (0..hosts).flat_map(|from| (0..hosts).map(move |to| (from, to))) {
            let mut links = Vec::new();
            let mut walk =
                Walk { links: &mut links, first_cable: 0, is_duplex: true, first_limiter: None, backbone: None };
            topology.walk(from, to, &mut walk);
            let end = links.iter().fold(from, |at, link| {
                assert!(u64::from(link.0 / 2) < topology.cable_count());
                let (a, b, _) = topology.cable_ends(link.0 / 2);
                let (start, end) = if link.0 % 2 == 0 { (a, b) } else { (b, a) };
                assert_eq!(start, at, "the route from {from} to {to} jumps");
                end
            });
            assert!(end == to && links.len() <= most_cables, "from {from} to {to}: {links:?}");
        }
    }

    #[test]
    fn routes_are_unbroken_and_short() {
        assert_routes_connect(&Topology::Flat(3), 2);
        assert_routes_connect(&Topology::Torus(Torus::new(vec![5, 1, 2, 4])), 2 + 1 + 2);
        let levels =
            [(3, 1, 2), (2, 3, 1), (4, 2, 3)].map(|(children, parents, cables)| Level { children, parents, cables });
        assert_routes_connect(&Topology::FatTree(FatTree::new(&levels, None)), 6);
        let shape = Shape { groups: 7, chassis: 2, routers: 3, nodes: 2, widths: [1; 3] };
        assert_routes_connect(&Topology::Dragonfly(Dragonfly::new(shape, false)), 7);
    }

    #[test]
    fn default_shapes_hold_their_hosts_with_little_waste() {
        for hosts in [1, 2, 7, 64, 65, 1000, 4096, 100_000, 1 << 20] {
            let shapes = [
                Topology::Torus(Torus::new(Torus::dimensions_for(hosts))),
                Topology::FatTree(FatTree::new(&FatTree::levels_for(hosts, 32, 1.0), None)),
                Topology::Dragonfly(Dragonfly::new(Shape::balanced(hosts), false)),
            ];
            for capacity in shapes.iter().map(Topology::capacity) {
                assert!((u64::from(hosts)..=2 * u64::from(hosts)).contains(&capacity), "{hosts}: {capacity}");
            }
        }
    }
}
