//! The floor: tree-sitter alone, parsing the code that a scan reads and visiting each node, on every core.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use tree_sitter::{Language, Parser};

use crate::measure::Result;

#[derive(Deserialize)]
pub struct Registry {
    skipped_files: Vec<Skipped>,
}

#[derive(Deserialize)]
struct Skipped {
    path: PathBuf,
}

/// The code in a folder. Notebooks are turned into Python beforehand, so that the floor pays for no JSON.
pub struct Code {
    pub files: usize,
    pub megabytes: f64,
    scratch: tempfile::TempDir,
}

fn grammar_of(path: &Path) -> Option<Language> {
    if path.ends_with("setup.py") || path.file_stem()?.to_str()?.ends_with(".d") {
        return None;
    }
    Some(match path.extension()?.to_str()? {
        "py" | "pyw" | "ipynb" => tree_sitter_python::LANGUAGE.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" | "js" | "jsx" | "mjs" | "cjs" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ => return None,
    })
}

impl Code {
    /// Leaves out what the scan that wrote `registry` skipped.
    pub fn in_folder(folder: &Path, registry: &Registry) -> Result<Self> {
        let skipped: Vec<PathBuf> = registry.skipped_files.iter().map(|skipped| folder.join(&skipped.path)).collect();
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false)
            .filter_entry(move |entry| entry.file_name() != ".git" && !skipped.iter().any(|path| path == entry.path()));
        let (scratch, mut list, mut bytes) = (tempfile::tempdir()?, Vec::new(), 0);
        for entry in walk.build() {
            let mut path = entry?.into_path();
            if !path.is_file() || grammar_of(&path).is_none() {
                continue;
            }
            if path.extension().is_some_and(|extension| extension == "ipynb") {
                let cells = code_cells(&path)?;
                path = scratch.path().join(format!("{}.py", list.len()));
                fs::write(&path, cells)?;
            }
            bytes += path.metadata()?.len();
            list.push(path);
        }
        fs::write(scratch.path().join("files.json"), serde_json::to_vec(&list)?)?;
        Ok(Self { files: list.len(), megabytes: bytes as f64 / 1e6, scratch })
    }

    /// The floor runs as a process, so that it is measured as a scan is.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--floor").arg(self.scratch.path().join("files.json"));
        Ok(command)
    }
}

/// Without magics, which are not Python and would charge the floor for errors.
fn code_cells(notebook: &Path) -> Result<String> {
    let document: Value = serde_json::from_slice(&fs::read(notebook)?).unwrap_or_default();
    let cells = document["cells"].as_array().into_iter().flatten().filter(|cell| cell["cell_type"] == "code");
    let source = |cell: &Value| match &cell["source"] {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        text => text.as_str().unwrap_or("").to_owned(),
    };
    let code = cells.map(source).collect::<Vec<String>>().join("\n");
    Ok(code.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(['%', '!'])).collect())
}

pub fn parse_and_walk(list: &Path) -> Result<()> {
    let files: Vec<PathBuf> = serde_json::from_slice(&fs::read(list)?)?;
    let kinds: Option<u64> = files.par_iter().with_max_len(4).map_init(Parser::new, sum_of_kinds).sum();
    println!("{}", kinds.ok_or("a file could not be parsed")?);
    Ok(())
}

fn sum_of_kinds(parser: &mut Parser, path: impl AsRef<Path>) -> Option<u64> {
    parser.set_language(&grammar_of(path.as_ref())?).ok()?;
    let tree = parser.parse(fs::read(path).ok()?, None)?;
    let (mut cursor, mut sum) = (tree.walk(), 0);
    loop {
        sum += u64::from(cursor.node().kind_id());
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(sum);
                }
            }
        }
    }
}
