//! The folders of `src/` import one way, in the order that `docs/architecture.md` gives.

use std::path::{Path, PathBuf};

use regex::Regex;

const LAYERS: [&str; 12] =
    ["base", "model", "input", "syntax", "analysis", "discover", "rules", "assess", "diff", "scan", "report", "cli"];

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name)
}

/// Each Rust file below a folder, without its comments and its unit tests.
fn code_below(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path());
    let code = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        (path, lines.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"))
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(code).collect()
}

#[test]
fn the_source_holds_only_the_layers() {
    let mut found: Vec<String> =
        source("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    found.retain(|name| !LAYERS.contains(&name.as_str()));
    found.sort();
    assert_eq!(found, ["lib.rs", "main.rs"]);
}

#[test]
fn a_layer_imports_only_from_earlier_ones() {
    let mut wrong = Vec::new();
    for (index, layer) in LAYERS.iter().enumerate().take(LAYERS.len() - 1) {
        let later = Regex::new(&format!(r"crate::(\{{([^}}]*, )?)?({})\b", LAYERS[index + 1..].join("|"))).unwrap();
        for (path, code) in code_below(&source(layer)) {
            wrong.extend(later.find_iter(&code).map(|import| format!("{}: {}", path.display(), import.as_str())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_layer_states_its_invariant() {
    for layer in LAYERS {
        let text = std::fs::read_to_string(source(layer).join("mod.rs")).unwrap();
        let mut opening = text.lines().take_while(|line| line.starts_with("//!"));
        assert!(opening.any(|line| line.starts_with("//! Invariant: ")), "{layer}");
    }
}

#[test]
fn the_docs_give_the_same_order() {
    let row = Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap();
    let rows = row.captures_iter(include_str!("../../docs/architecture.md"));
    assert_eq!(rows.map(|row| row.get(1).unwrap().as_str()).collect::<Vec<_>>(), LAYERS);
}
