//! A platform written as TOML is the same platform.

use crate::common::{entries, folder_with, in_repository, json, read_json};
use crate::{words, written};

#[test]
fn every_conformance_platform_predicts_the_same_once_written() {
    let folder = folder_with(&[]);
    let toml = folder.path().join("p.toml").display().to_string();
    for case in entries(&in_repository("tests/replay/cases")).iter().filter(|path| path.is_dir()) {
        let config = read_json(&case.join("expected.json"))["config"].take();
        let options = config.as_object().unwrap().iter();
        let options: Vec<String> =
            options.map(|(name, value)| format!("--cfg={name}:{}", value.as_str().unwrap())).collect();
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        json(case, &[&words("convert platform.xml --to toml --output")[..], &[&toml], &options].concat());
        let simulate = words("simulate trace.txt --hostfile hostfile --platform");
        let want = json(case, &[&simulate[..], &["platform.xml"], &options].concat());
        let got = json(case, &[&simulate[..], &[&toml]].concat());
        for key in ["makespan_s", "rank_end_s", "energy_j"] {
            assert_eq!(want[key], got[key], "{}: {key}", case.display());
        }
    }
}

#[test]
fn writing_a_built_in_platform_keeps_its_comments_and_is_stable() {
    let folder = folder_with(&[]);
    for path in entries(&in_repository("platforms")) {
        json(folder.path(), &[&words("convert --to toml --output first.toml")[..], &[path.to_str().unwrap()]].concat());
        json(folder.path(), &words("convert first.toml --to toml --output p.toml"));
        let (original, text) = (std::fs::read_to_string(&path).unwrap(), written(folder.path()));
        assert_eq!(text, std::fs::read_to_string(folder.path().join("first.toml")).unwrap());
        for comment in original.lines().filter_map(|line| line.split_once("# ")) {
            assert!(text.contains(comment.1.trim()), "{} lost `{}`", path.display(), comment.1);
        }
    }
}
