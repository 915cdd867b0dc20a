//! Runs the commands that the documents show, by the rule in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{entries, in_repository};
use crate::{shell, text};

fn pages(folder: &Path) -> Vec<PathBuf> {
    let below = entries(folder).into_iter().flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    below.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

fn all_pages() -> Vec<PathBuf> {
    [vec![in_repository("README.md")], pages(&in_repository("docs"))].concat()
}

/// The file that a block holds, if the words before it end in `` `NAME.EXT`: ``.
fn file_named(prose: &str) -> Option<&str> {
    let name = prose.trim_end().strip_suffix("`:")?.rsplit('`').next()?;
    (name.contains('.') && !name.contains(' ')).then_some(name)
}

/// A block's commands, unless it needs something that a fresh checkout lacks.
fn script(language: &str, body: &str) -> Option<String> {
    let lines: Vec<&str> = match language {
        "sh" => body.lines().collect(),
        "console" => body.lines().filter_map(|line| line.strip_prefix("$ ")).collect(),
        _ => body.lines().filter(|line| language.is_empty() && line.starts_with("prever ")).collect(),
    };
    let commands = lines.join("\n").replace("cargo run --release --", "prever");
    let measures_machine = |line: &str| line.starts_with("prever calibrate node --output");
    let commands: Vec<&str> =
        commands.lines().filter(|line| !line.starts_with("cargo ") && !measures_machine(line)).collect();
    let is_ours = |line: &&str| ["prever ", "cd ", "printf ", " "].iter().any(|start| line.starts_with(start));
    (!commands.is_empty() && commands.iter().all(is_ours) && !body.contains("mpirun")).then(|| commands.join("\n"))
}

/// For each block that was run, what went wrong, if anything.
fn run(page: &Path) -> Vec<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    for name in ["platforms", "tests", "validation", "workloads"] {
        std::os::unix::fs::symlink(in_repository(name), folder.path().join(name)).unwrap();
    }
    let whole = fs::read_to_string(page).unwrap();
    let parts: Vec<&str> = whole.split("\n```").collect();
    let mut outcomes = Vec::new();
    for pair in parts.chunks_exact(2) {
        let (language, body) = pair[1].split_once('\n').unwrap();
        if let Some(script) = script(language, body) {
            let output = shell(folder.path(), &script);
            // A transcript may show a validation that fails.
            let is_fine = output.status.success() || (language == "console" && output.status.code() == Some(1));
            outcomes.push((!is_fine).then(|| format!("{}:\n{script}\n{}", page.display(), text(&output.stderr))));
        } else if let Some(name) = file_named(pair[0]) {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{body}\n")).unwrap();
        }
    }
    outcomes
}

#[test]
fn the_commands_that_are_shown_run() {
    let pages = all_pages();
    let outcomes: Vec<Option<String>> = std::thread::scope(|scope| {
        let runs: Vec<_> = pages.iter().map(|page| scope.spawn(|| run(page))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(outcomes.len() >= 35, "only {} blocks were run", outcomes.len());
    let failures: Vec<String> = outcomes.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn links_lead_to_files() {
    for page in all_pages() {
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            let exists = target.contains("://") || page.parent().unwrap().join(target).exists();
            assert!(exists, "{} links to {target}", page.display());
        }
    }
}
