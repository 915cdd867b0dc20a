//! `inspect` on platforms.

use serde_json::json;

use crate::common::{assert_close, entries, folder_with, in_repository, json};
use crate::{CLUSTER, xml};

#[test]
fn a_route_between_sites_lists_its_links() {
    let got = json(&in_repository("."), &["inspect", "two-sites", "--route", "south-1", "north-2"]);
    let links = ["south-1 -> south/switch", "wan_DOWN", "north/switch -> north-2"].map(|name| json!({"name": name}));
    let route = json!({"links": links, "latency_s": 4.015e-3, "bandwidth_B_per_s": 1.25e8});
    let want = json!({"host_count": 8, "core_count": 32, "link_count": 18, "peak_flop_per_s": 512e9, "route": route});
    assert_close(&want, &got, 1e-12, 0.0, "two-sites");
}

#[test]
fn each_setting_has_its_unit_and_origin() {
    let simgrid = xml("<cluster id='c' prefix='n' suffix='' radical='0-3' speed='1Gf' bw='1Gbps' lat='1us'/>");
    let folder = folder_with(&[("own", CLUSTER), ("xml", &simgrid)]);
    let rows: [(&[&str], [&str; 3]); 6] = [
        (&["own"], ["cluster.flop_rate", "1 Gflop/s", "own:5"]),
        (&["own"], ["mpi.eager_limit", "65536 B", "default"]),
        (&["xml"], ["cluster.bandwidth", "125 MB/s", "xml:4"]),
        (&["xml"], ["mpi.header", "16 B", "SimGrid's default"]),
        (&["xml", "--cfg=network/TCP-gamma:2e6"], ["network.window", "2 MB", "--cfg=network/TCP-gamma:2e6"]),
        (&["xml", "--set=cluster.c.latency=2us"], ["cluster.latency", "2 us", "--set cluster.c.latency=2us"]),
    ];
    for (args, [key, value, origin]) in rows {
        let got = json(folder.path(), &[&["inspect"], args].concat());
        let want = json!({"key": key, "value": value, "origin": origin});
        assert!(got["settings"].as_array().unwrap().contains(&want), "{want} is not in {}", got["settings"]);
    }
}

#[test]
fn every_example_platform_is_built_in_under_its_name() {
    let elsewhere = folder_with(&[]);
    for path in entries(&in_repository("platforms")) {
        let [built_in, file] = [path.file_stem().unwrap(), path.as_os_str()]
            .map(|name| json(elsewhere.path(), &["inspect".as_ref(), name]));
        assert_eq!((&built_in["hosts"], &built_in["links"]), (&file["hosts"], &file["links"]));
    }
}
