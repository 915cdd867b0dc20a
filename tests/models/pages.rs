//! Every model prints text and CSV, and draws a page in which users' text stays text.

use crate::common::{entries, folder_with, in_repository, prever};
use crate::profiles::PROFILE;
use crate::{Files, case, words};

fn check(files: Files, line: &str) {
    let folder = folder_with(files);
    for flags in ["--csv", "--report page.html"] {
        let output = prever(folder.path(), &words(&format!("{line} {flags}")));
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        assert!(!text.is_empty() && !text.contains("NaN"), "{line}: {text}");
    }
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("<svg") && !page.contains("NaN") && !page.contains("<b>"), "{line}");
}

#[test]
fn every_command_has_a_sound_page() {
    let files =
        [("t.csv", "processes,time_s\n1,100\n2,53\n4,28\n8,17\n16,13\n"), ("g.txt", &PROFILE.replace("check", "<b>"))];
    for line in [
        "model amdahl t.csv",
        "model amdahl --serial 1 --processes 1",
        "model gustafson --serial 0.1",
        "model usl t.csv",
        "model fit t.csv",
        "model peak --cores 8 --clock 2GHz --width 256 --fma --channels 2 --transfer-rate 3200MT/s",
        "model peak --cores 1 --clock 2GHz",
        "model peak --channels 2 --transfer-rate 3200MT/s",
        "model roofline --platform fat-tree --bandwidth <b>=1TB/s --kernel <b>=1flop,12B --kernel copy=0flop,8B",
        "model ecm --core 4 --load 4 --transfers 4,0",
        "model message --platform fat-tree --ranks 24",
        "model message --alpha 0 --beta 1GB/s --size 0",
        "model queue --arrival-rate 0 --service-rate 1",
        "model queue --arrival-rate 1 --service-rate 2 --simulate --jobs 2000",
        "inspect g.txt",
    ] {
        check(&files, line);
    }
}

#[test]
fn every_kind_of_file_has_a_sound_page() {
    for (text, expected) in entries(&in_repository("tests/models/queueing")).iter().map(|path| case(path)) {
        if expected.get("error").is_none() {
            check(&[("m.json", &text.replace("idle", "<b>"))], "model solve m.json");
        }
    }
}
