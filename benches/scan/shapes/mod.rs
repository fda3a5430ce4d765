//! Generated projects: a small one, one with a long history, and ten times the input in each direction.

mod code;
mod history;
mod terraform;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::measure::{Result, medians};
use crate::{Bench, succeed};

/// Each a path and its text.
type Files = Vec<(String, String)>;

/// What is timed.
#[derive(Clone, Copy, PartialEq)]
enum Job {
    Scan,
    /// A scan that is meant to read nothing.
    GiveUp,
    Plan,
    Sarif,
    CycloneDx,
    /// Of two registries, between which every agent moved and changed.
    Diff,
    Rekey,
}

/// What grows, its smaller size, the project of any size, and what is done with it.
type Shape = (&'static str, usize, fn(usize) -> Files, Job);

/// The smaller sizes are large enough for start-up not to hide a steep curve.
const SHAPES: &[Shape] = &[
    ("Files", 500, code::files, Job::Scan),
    ("Agents in one file", 500, code::agents_in_a_file, Job::Scan),
    ("Findings in one file", 500, code::findings_in_a_file, Job::Scan),
    ("Agents with a finding each, in one file", 200, code::agents_with_findings, Job::Scan),
    ("Call depth", 140, code::call_depth, Job::Scan),
    ("Callers of one helper, in one file", 500, code::callers_in_a_file, Job::Scan),
    ("Callers of one helper, a file each", 500, code::callers_in_many_files, Job::Scan),
    ("Handoffs in a chain", 200, code::handoffs, Job::Scan),
    ("Agents that share one file of tools", 300, code::shared_tools, Job::Scan),
    ("Local MCP servers and their clients", 200, code::local_servers, Job::Scan),
    ("Kilobytes of text that is not code", 90, code::not_code, Job::GiveUp),
    ("Terraform agents in one file", 200, terraform::agents_in_a_file, Job::Scan),
    ("Terraform endpoints and principals", 300, terraform::endpoints, Job::Scan),
    ("Terraform functions and source files", 200, terraform::functions, Job::Scan),
    ("Terraform runtimes and agents in code", 200, terraform::runtimes, Job::Scan),
    ("Terraform plan: blocks", 500, terraform::planned_blocks, Job::Plan),
    ("Terraform plan: instances, ten to a block", 500, terraform::planned_instances, Job::Plan),
    ("Stale declarations and their namesakes", 400, code::stale_namesakes, Job::Scan),
    ("Moved agents, for `init declarations --update`", 400, code::moved_agents, Job::Rekey),
    ("Agents, for `diff`", 300, code::files, Job::Diff),
    ("Agents, for CycloneDX", 300, code::files, Job::CycloneDx),
    ("Findings, for SARIF", 300, code::files, Job::Sarif),
];

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn write(files: &Files, folder: &Path) -> Result<()> {
    for (path, text) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}

impl Job {
    /// Writes the project and whatever else the command reads into a folder.
    fn prepare(self, bench: &Bench, files: &Files, folder: &Path) -> Result<Command> {
        let project = folder.join("project");
        write(files, &project)?;
        let registry = |project: &Path| -> Result<_> {
            succeed(&mut bench.scan(project, &["--no-html"]))?;
            let kept = project.with_extension("json");
            fs::copy(bench.registry_path(), &kept)?;
            Ok(kept)
        };
        let mut command = Command::new(&bench.stoa);
        match self {
            Self::Scan | Self::GiveUp => command = bench.scan(&project, &[]),
            Self::Sarif => command = bench.scan(&project, &["--no-html", "--sarif", "stoa.sarif"]),
            Self::Plan => {
                command = bench.scan(&project, &["--tf-plan"]);
                command.arg(project.join("plan.json"));
            }
            Self::CycloneDx => _ = command.args(["export", "--cyclonedx"]).arg(registry(&project)?),
            Self::Diff => {
                let earlier =
                    |(path, text): &(String, String)| (format!("old/{path}"), text.replace("subprocess.run", "len"));
                let base = folder.join("base");
                write(&files.iter().map(earlier).collect(), &base)?;
                command.arg("diff").args([registry(&base)?, registry(&project)?]).args(["--json", "-"]);
            }
            Self::Rekey => {
                // Each run starts from the stale file.
                let script =
                    r#"cp project/stoa-declared.toml . && exec "$0" init declarations --update --registry "$1""#;
                command = Command::new("sh");
                command.args(["-c", script]).arg(&bench.stoa).arg(registry(&project)?).current_dir(folder);
            }
        }
        Ok(command)
    }
}

#[derive(Deserialize)]
struct Registry {
    agents: Vec<IgnoredAny>,
    #[serde(default)]
    degraded_files: Vec<String>,
}

/// A scan that gave up would look fast.
fn check_whole(bench: &Bench, name: &str) -> Result<()> {
    let Registry { agents, degraded_files } = bench.registry()?;
    match agents.is_empty() || !degraded_files.is_empty() {
        true => Err(format!("{name}: {} agents, and {degraded_files:?} read in part", agents.len()).into()),
        false => Ok(()),
    }
}

pub fn time_small(bench: &Bench) -> Result<()> {
    println!("\n| Input | Clock | CPU | Peak memory |\n|---|---|---|---|");
    let small = tempfile::tempdir()?;
    write(&code::files(10), small.path())?;
    println!("| Ten files | {} |", medians(&mut [bench.scan(small.path(), &[])], 10 * bench.runs)?[0]);
    check_whole(bench, "ten files")?;
    history::commit_often(small.path())?;
    let (with, without) = bench.compare(bench.scan(small.path(), &[]), bench.scan(small.path(), &["--no-git"]))?;
    println!("| With {} commits | {with} |\n| The same, with `--no-git` | {without} |", history::COMMITS);
    Ok(())
}

/// Times the shapes whose names hold one of the `wanted` texts, or all. Their projects are left in `kept`.
pub fn time_growth(bench: &Bench, wanted: &[String], kept: Option<&Path>) -> Result<()> {
    let is_wanted = |(name, ..): &&Shape| wanted.is_empty() || wanted.iter().any(|text| name.contains(text));
    if !SHAPES.iter().any(|shape| is_wanted(&shape)) {
        let names: Vec<&str> = SHAPES.iter().map(|(name, ..)| *name).collect();
        return Err(format!("no shape has such a name; they are:\n{}", names.join("\n")).into());
    }
    println!(
        "\n| Ten times the | From | To | CPU | Peak memory | CPU grows | Memory grows |\n|---|---|---|---|---|---|---|"
    );
    for (name, size, generate, job) in SHAPES.iter().filter(is_wanted) {
        let scratch = tempfile::tempdir()?;
        let words: Vec<&str> =
            name.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        let folder = kept.unwrap_or(scratch.path()).join(words.join("-").to_lowercase());
        let prepare = |size: usize| job.prepare(bench, &generate(size), &folder.join(size.to_string()));
        let (small, large) = bench.compare(prepare(*size)?, prepare(10 * size)?)?;
        if *job != Job::GiveUp {
            check_whole(bench, name)?;
        }
        println!(
            "| {name} | {size} | {} | {:.2} s | {:.0} MB | {:.1} times | {:.1} times |",
            10 * size,
            large.cpu,
            large.megabytes,
            large.cpu / small.cpu,
            large.megabytes / small.megabytes
        );
    }
    Ok(())
}
