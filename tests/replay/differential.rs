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
