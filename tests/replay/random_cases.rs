//! Seeded SimGrid platforms, options and traces. Every trace is free of deadlock.

use std::fmt::Write;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

pub(crate) struct Case {
    pub(crate) platform: String,
    pub(crate) hostfile: String,
    pub(crate) trace: String,
    pub(crate) options: Vec<String>,
}

struct Dice(Xoshiro256PlusPlus);

impl Case {
    pub(crate) fn draw(seed: u64) -> Self {
        let mut dice = Dice(Xoshiro256PlusPlus::seed_from_u64(seed));
        let (body, hosts) = match seed % 6 {
            4 => dice.graph(),
            5 => dice.sites(),
            shape => dice.cluster("c", shape),
        };
        let ranks = dice.between(2, 12);
        let hostfile = (0..ranks).map(|_| format!("{}\n", hosts.choose(&mut dice.0).unwrap())).collect();
        Self { platform: crate::xml(&body), hostfile, trace: dice.trace(ranks), options: dice.options() }
    }
}

impl Dice {
    fn between(&mut self, least: usize, most: usize) -> usize {
        self.0.random_range(least..=most)
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words.choose(&mut self.0).unwrap()
    }

    fn maybe(&mut self, text: String) -> String {
        if self.0.random_bool(0.4) { text } else { String::new() }
    }

    /// Spread evenly over the orders of magnitude, so that every protocol and factor is met.
    fn bytes(&mut self) -> usize {
        10_f64.powf(self.0.random_range(0.0..6.0)) as usize
    }

    fn wire(&mut self, bandwidth: &str, latency: &str) -> String {
        format!(r#" {bandwidth}="{}kBps" {latency}="{}ns""#, self.between(20_000, 900_000), self.between(500, 90_000))
    }

    fn processor(&mut self) -> String {
        format!(r#" speed="{}Mf" core="{}""#, self.between(500, 3000), self.between(1, 3))
    }

    fn cluster(&mut self, id: &str, shape: u64) -> (String, Vec<String>) {
        let [a, b, c] = [(); 3].map(|()| self.between(2, 4));
        let [p, q, r, w] = [(); 4].map(|()| self.between(1, 2));
        let (hosts, mut attributes) = match shape {
            0 => (a + b, self.wire("bb_bw", "bb_lat")),
            1 => (a * b * c, format!(r#" topology="TORUS" topo_parameters="{a},{b},{c}""#)),
            2 => (a * b * c, format!(r#" topology="FAT_TREE" topo_parameters="3;{a},{b},{c};1,{w},2;{p},{q},{r}""#)),
            _ => (a * b * 4 * w, format!(r#" topology="DRAGONFLY" topo_parameters="{a},{p};{b},{q};4,{r};{w}""#)),
        };
        let (loopback, limit) = (self.wire("loopback_bw", "loopback_lat"), self.between(100, 900));
        // Without a loopback, a host of a torus cannot reach itself. SimGrid refuses limiters on most fat trees.
        attributes += &if shape == 1 { loopback } else { self.maybe(loopback) };
        attributes += &if shape == 2 { String::new() } else { self.maybe(format!(r#" limiter_link="{limit}MBps""#)) };
        attributes += &(self.wire("bw", "lat") + &self.processor());
        let (last, policy) = (hosts - 1, self.pick(&["SHARED", "SPLITDUPLEX"]));
        let names = format!(r#"id="{id}" prefix="{id}" suffix="" radical="0-{last}""#);
        let tag = format!("<cluster {names} sharing_policy=\"{policy}\"{attributes}/>\n");
        (tag, (0..hosts).map(|number| format!("{id}{number}")).collect())
    }

    /// The link's tag, and the tag that uses it.
    fn link(&mut self, id: usize) -> (String, String) {
        let policy = self.pick(&["SHARED", "SPLITDUPLEX"]);
        let tag = format!("<link id=\"l{id}\" sharing_policy=\"{policy}\"{}/>\n", self.wire("bandwidth", "latency"));
        (tag, format!(r#"<link_ctn id="l{id}" direction="{}"/>"#, if policy == "SHARED" { "NONE" } else { "UP" }))
    }

    /// A random tree with a few more edges.
    fn graph(&mut self) -> (String, Vec<String>) {
        let hosts: Vec<String> = (0..self.between(3, 9)).map(|number| format!("h{number}")).collect();
        let mut edges: Vec<_> =
            (1..hosts.len()).chain(2..hosts.len()).map(|to| (self.between(0, to - 1), to)).collect();
        edges.sort_unstable();
        edges.dedup();
        edges.shuffle(&mut self.0);
        let mut text = format!("<zone id=\"z\" routing=\"{}\">\n", self.pick(&["Floyd", "Dijkstra"]));
        text.extend(hosts.iter().map(|host| format!("<host id=\"{host}\"{}/>\n", self.processor())));
        let mut routes = String::new();
        for (id, (from, to)) in edges.into_iter().enumerate() {
            let (tag, usage) = self.link(id);
            text += &tag;
            writeln!(routes, r#"<route src="h{from}" dst="h{to}">{usage}</route>"#).unwrap();
        }
        (text + &routes + "</zone>", hosts)
    }

    /// Three clusters in a chain.
    fn sites(&mut self) -> (String, Vec<String>) {
        let (clusters, hosts): (String, Vec<_>) = ["a", "b", "c"].into_iter().map(|id| self.cluster(id, 0)).unzip();
        let (mut links, mut routes) = (String::new(), String::new());
        for (id, (from, to)) in [("a", "b"), ("b", "c")].into_iter().enumerate() {
            let (tag, usage) = self.link(id);
            links += &tag;
            let gateways = format!(r#"gw_src="{from}{from}_router" gw_dst="{to}{to}_router""#);
            writeln!(routes, r#"<zoneRoute src="{from}" dst="{to}" {gateways}>{usage}</zoneRoute>"#).unwrap();
        }
        (format!("<zone id=\"z\" routing=\"Floyd\">\n{clusters}{links}{routes}</zone>"), hosts.concat())
    }

    fn options(&mut self) -> Vec<String> {
        let choices: [(&str, &[&str]); 12] = [
            ("network/model", &["LV08", "CM02"]),
            ("network/crosstraffic", &["0"]),
            ("network/TCP-gamma", &["20000"]),
            ("smpi/async-small-thresh", &["1000", "65536"]),
            ("smpi/os", &["0:2e-6:1e-10;1420:9e-6:3e-10"]),
            ("smpi/ois", &["0:1e-6:2e-10"]),
            ("smpi/or", &["0:3e-6:1e-10;4096:7e-6:0"]),
            ("smpi/barrier", &["ompi_bruck", "ompi_recursivedoubling"]),
            ("smpi/reduce", &["binomial"]),
            ("smpi/allreduce", &["rdb", "rab_rdb"]),
            ("smpi/allgather", &["ring", "bruck"]),
            ("smpi/alltoall", &["ring", "mvapich2_scatter_dest"]),
        ];
        let mut option = |(name, values)| {
            let value = self.pick(values);
            self.maybe(format!("--cfg={name}:{value}"))
        };
        choices.into_iter().map(&mut option).filter(|option| !option.is_empty()).collect()
    }

    fn trace(&mut self, ranks: usize) -> String {
        let mut lines: Vec<(usize, String)> = (0..ranks).map(|rank| (rank, "init".to_owned())).collect();
        for phase in 0..self.between(3, 7) {
            lines.extend((0..ranks).map(|rank| (rank, format!("compute {}", self.between(1000, 3_000_000)))));
            match self.between(0, 3) {
                0 => self.collective(ranks, &mut lines),
                kind => self.messages(ranks, phase, kind, &mut lines),
            }
        }
        lines.extend((0..ranks).map(|rank| (rank, "finalize".to_owned())));
        lines.into_iter().map(|(rank, action)| format!("{rank} {action}\n")).collect()
    }

    /// Blocking in one global order, or all posted at once and then waited for together or one by one.
    fn messages(&mut self, ranks: usize, phase: usize, kind: usize, lines: &mut Vec<(usize, String)>) {
        let (prefix, mut waits) = (if kind == 1 { "" } else { "i" }, Vec::new());
        for number in 0..self.between(1, 4 * ranks) {
            let from = self.between(0, ranks - 1);
            let (to, tag, bytes) = ((from + self.between(1, ranks - 1)) % ranks, 100 * phase + number, self.bytes());
            lines.push((from, format!("{prefix}send {to} {tag} {bytes}")));
            lines.push((to, format!("{prefix}recv {from} {tag} {bytes}")));
            waits.extend([from, to].map(|rank| (rank, format!("wait {from} {to} {tag}"))));
        }
        waits.shuffle(&mut self.0);
        match kind {
            1 => {}
            2 => lines.extend((0..ranks).map(|rank| (rank, "waitall".to_owned()))),
            _ => lines.extend(waits),
        }
    }

    fn collective(&mut self, ranks: usize, lines: &mut Vec<(usize, String)>) {
        let (bytes, root) = (self.bytes(), self.between(0, ranks - 1));
        let counts: Vec<usize> = (0..ranks).map(|_| self.bytes()).collect();
        let listed = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
        let kind = self.between(0, 10);
        let block = bytes.min(400_000);
        let action = |rank: usize| match kind {
            0 => "barrier".to_owned(),
            1 => format!("bcast {bytes} {root}"),
            2 => format!("reduce {bytes} 1000 {root}"),
            3 => format!("allreduce {bytes} 0 1"),
            4 => format!("gather {bytes} {bytes} {root}"),
            5 => format!("scatter {bytes} {bytes} {root}"),
            6 => format!("allgather {bytes} {bytes}"),
            7 => format!("alltoall {block} {block}"),
            8 => format!("scan {bytes} 0"),
            9 => format!("reducescatter {listed} 0"),
            _ => format!("gatherv {} {listed} {root}", counts[rank]),
        };
        lines.extend((0..ranks).map(|rank| (rank, action(rank))));
    }
}
