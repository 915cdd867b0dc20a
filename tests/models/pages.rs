//! Every kind of model file prints text and CSV, and draws a page in which users' text stays text.

use crate::common::{entries, folder_with, in_repository, prever};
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
fn every_kind_of_file_has_a_sound_page() {
    for (text, expected) in entries(&in_repository("tests/models/queueing")).iter().map(|path| case(path)) {
        if expected.get("error").is_none() {
            check(&[("m.json", &text.replace("idle", "<b>"))], "model solve m.json");
        }
    }
}
