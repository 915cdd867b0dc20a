//! `--report`: pages are self-contained, keep users' text as text, and open cleanly in a browser.

use std::path::Path;
use std::process::Command;

use crate::common::folder_with;
use crate::{refused_on, run, run_on, table};

const SCRIPT: &str = "</title><script>console.error(1)</script>";

fn page(folder: &Path, line: &str) -> String {
    run(folder, &format!("{line} --report page.html"));
    std::fs::read_to_string(folder.join("page.html")).unwrap()
}

/// A folder whose `t.csv` has markup for names.
fn marked_up() -> tempfile::TempDir {
    let rows = (0..40).map(|i| format!("{},{},{}", ["<b>x</b>", SCRIPT][i % 2], 1 << (i / 2 % 10), 10 + i * i % 7));
    folder_with(&[("t.csv", &table("<i>g</i>,size,time_s", rows))])
}

const KINDS: [(&str, usize); 4] = [
    ("stats compare t.csv --by <i>g</i>", 5),
    ("stats summary t.csv --by <i>g</i>", 5),
    ("stats factorial t.csv", 1),
    ("stats regress t.csv --term log2(size) --quantile 0.5", 3),
];

#[test]
fn pages_refer_to_nothing_and_escape_names() {
    let folder = marked_up();
    for (line, figures) in KINDS {
        let html = page(folder.path(), line);
        assert_eq!(html.matches("<svg").count(), figures, "{line}");
        for forbidden in ["<b>", "<i>", "<script", "://", "src=", "url(", "NaN", "inf"] {
            assert!(!html.contains(forbidden), "`{forbidden}` in the page of {line}");
        }
    }
}

#[test]
fn degenerate_and_large_samples_give_small_sound_pages() {
    let many = table("time_s", (0..100_000_u64).map(|i| (1 + i * i % 9973).to_string()));
    for text in ["time_s\n1\n", "time_s\n0\n0\n0\n0\n0\n0\n0\n", "time_s\n-5\n1e-300\n1e100\n", &many] {
        let html = page(folder_with(&[("t.csv", text)]).path(), "stats summary t.csv");
        assert!(!html.contains("NaN") && html.len() < 1_000_000, "{} bytes for {:.30}", html.len(), text);
    }
}

#[test]
fn a_page_never_replaces_the_data() {
    refused_on("time_s\n1\n", "stats summary t.csv --report t.csv", &["not a page"]);
    assert_eq!(run_on("time_s\n1\n", "stats summary t.csv --report new")["n"], 1);
}

/// The page's document once Chromium, which can resolve no name, has loaded it, and what reached the console.
fn browse(folder: &Path) -> (String, Vec<String>) {
    let output = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", "--dump-dom"])
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .arg(folder.join("page.html"))
        .output()
        .expect("chromium is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let log = String::from_utf8_lossy(&output.stderr);
    (
        String::from_utf8(output.stdout).unwrap(),
        log.lines().filter(|line| line.contains("CONSOLE")).map(String::from).collect(),
    )
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_names_as_text_with_a_quiet_console() {
    let folder = marked_up();
    for (line, _) in [KINDS[0], KINDS[2], KINDS[3]] {
        page(folder.path(), line);
        let (document, console) = browse(folder.path());
        assert_eq!(console, [""; 0], "{line}");
        assert!(document.contains("</svg>") && !document.contains("<b>"), "{line}");
        assert!(line.contains("regress") || document.contains("&lt;b&gt;x&lt;/b&gt;"), "{line}");
    }
    // A fault in a drawing does reach the console.
    std::fs::write(folder.path().join("page.html"), "<svg><circle cx=\"NaN\"/></svg>").unwrap();
    assert_eq!(browse(folder.path()).1.len(), 1);
}
