//! What the gate adds to a scan, for a change to one file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::Result;
use crate::{Bench, git, succeed};

const GATE: [&str; 7] = ["--base", "HEAD", "--diff-against", "HEAD", "--fail-on-drift", "high", "--require-base"];

/// A new class, field and agent: each alters what is known of the project as a whole.
const PYTHON: &str = "\nfrom agents import Agent as AddedAgent\n\n\nclass AddedError(Exception):\n    \
    def note(self):\n        self.added_field = 1\n\n\nadded = AddedAgent(name=\"added\")\n";
const TYPESCRIPT: &str = "\nimport { Agent as AddedAgent } from \"@openai/agents\";\n\
    export class AddedError extends Error {\n  note() {\n    this.addedField = 1;\n  }\n}\n\
    export const added = new AddedAgent({ name: \"added\" });\n";

pub fn time(bench: &Bench, folder: &Path, files: &[PathBuf]) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("copy");
    succeed(Command::new("cp").arg("-R").arg(folder).arg(&copy))?;
    // A linked worktree's `.git` leads to a repository that must not be changed.
    succeed(Command::new("rm").arg("-rf").arg(copy.join(".git")))?;
    for step in [&["init"][..], &["add", "--all", "--force"], &["commit", "-m", "Base"], &["repack", "-a", "-d"]] {
        succeed(git(&copy).args(step))?;
    }

    println!("\n{}\n", folder.display());
    println!("| The change | Plain | Gated | By the clock | By CPU time |\n|---|---|---|---|---|");
    for file in files {
        let (path, is_python) = (copy.join(file), file.extension().is_some_and(|extension| extension == "py"));
        let before = fs::read_to_string(&path).ok();
        fs::write(&path, before.clone().unwrap_or_default() + if is_python { PYTHON } else { TYPESCRIPT })?;
        let (plain, gated) = bench.compare(bench.scan(&copy, &[]), bench.scan(&copy, &GATE))?;
        println!(
            "| {} `{}` | {:.2} s | {:.2} s | {:.2} times | {:.2} times |",
            if before.is_some() { "Edits" } else { "Adds" },
            file.display(),
            plain.clock,
            gated.clock,
            gated.clock / plain.clock,
            gated.cpu / plain.cpu
        );
        before.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text))?;
    }
    Ok(())
}
