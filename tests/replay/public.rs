//! SimGrid's own example platforms and traces, read in place.

use std::path::{Path, PathBuf};

use crate::common::{entries, folder_with, in_shared, json};
use crate::smpirun::assert_same_times;

/// SimGrid drops a last line that has no newline; here that is `finalize`, which takes no time.
fn traces() -> Vec<Vec<PathBuf>> {
    let folder = in_shared("public/traces/simgrid-ti");
    let (parts, whole): (Vec<_>, Vec<_>) =
        entries(&folder.join("small")).into_iter().partition(|path| !path.to_string_lossy().contains("actions_"));
    let large = (0..32).map(|rank| folder.join(format!("32-ranks/ti_trace{rank}.txt"))).collect();
    whole.into_iter().map(|path| vec![path]).chain([parts, large]).collect()
}

fn compare(trace: &[PathBuf], platform: &Path, hostfile: Option<&str>) {
    let list: String = trace.iter().map(|path| format!("{}\n", path.display())).collect();
    let folder = folder_with(&[("list", &list), ("hostfile", hostfile.unwrap_or(""))]);
    assert_same_times(folder.path(), "list", platform.to_str().unwrap(), hostfile.map(|_| "hostfile"), &[]);
}

#[test]
#[ignore = "needs ../shared and smpirun"]
fn every_public_platform_loads_and_routes_as_in_simgrid() {
    let trace = [in_shared("public/traces/simgrid-ti/small/actions_alltoall.txt")];
    for platform in entries(&in_shared("public/platforms")) {
        let description = json(Path::new("."), &[Path::new("inspect"), &platform]);
        let runs = description["hosts"].as_array().unwrap();
        let (first, last) = (runs[0]["first"].as_str().unwrap(), runs[runs.len() - 1]["last"].as_str().unwrap());
        compare(&trace, &platform, Some(&format!("{first}\n{last}\n")));
    }
}

#[test]
#[ignore = "needs ../shared and smpirun"]
fn every_public_trace_takes_as_long_as_in_simgrid() {
    for trace in traces() {
        for platform in ["cluster_backbone.xml", "cluster_fat_tree.xml", "griffon.xml", "g5k.xml"] {
            compare(&trace, &in_shared("public/platforms").join(platform), None);
        }
        let sites = "bordereau-1.bordeaux.grid5000.fr\nedel-3.grenoble.grid5000.fr\nsuno-9.sophia.grid5000.fr\n";
        compare(&trace, &in_shared("public/platforms/g5k.xml"), Some(sites));
    }
}
