//! Random platforms and traces, replayed by prever and by `smpirun`. `PREVER_SEEDS` sets how many.

use crate::common::folder_with;
use crate::random_cases::Case;
use crate::smpirun::assert_same_times;

#[test]
#[ignore = "needs smpirun"]
fn random_replays_take_as_long_as_in_simgrid() {
    for seed in 0..std::env::var("PREVER_SEEDS").map_or(150, |count| count.parse().unwrap()) {
        let Case { platform, hostfile, trace, options } = Case::draw(seed);
        let files = [("platform.xml", &*platform), ("hostfile", &hostfile), ("trace", &trace), ("list", "trace\n")];
        let mut folder = folder_with(&files);
        // A case that fails is left behind to be looked at.
        folder.disable_cleanup(true);
        println!("seed {seed}");
        assert_same_times(folder.path(), "list", "platform.xml", Some("hostfile"), &options);
        folder.disable_cleanup(false);
    }
}

#[test]
#[ignore = "needs smpirun"]
fn the_tracers_oddities_fitted_overheads_and_one_way_routes_are_as_in_simgrid() {
    let hosts = r#"<zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>"#;
    let route = r#"<link id="l" bandwidth="1MBps" latency="1ms"/><route src="a" dst="b" symmetrical="NO">"#;
    let platform = crate::xml(&format!(r#"{hosts}{route}<link_ctn id="l"/></route></zone>"#));
    let first = "0 init\n0 sleep -1\n0 send 1 0 1000 -1\n0 send 1 0 50000\n0 send 1 0 1e6\n0 finalize\n";
    let second = "1 init\n1 recv 0 0 1000 -1\n1 recv 0 0 50000\n1 recv 0 0 1e6\n1 finalize\n";
    let folder = folder_with(&[("p.xml", &platform), ("trace", &format!("{first}{second}")), ("list", "trace\n")]);
    assert_same_times(folder.path(), "list", "p.xml", None, &["--cfg=smpi/os:0:-1e-3:1e-5".to_owned()]);
}
