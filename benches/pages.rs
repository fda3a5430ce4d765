//! How the cost of `stoa dashboard` and `stoa agents` grows with ten times the input:
//!
//! ```sh
//! cargo bench --bench pages
//! ```

mod measure;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use measure::{Result, STOA, cost_of, medians};
use serde_json::{Value, json};

const AGENTS_HERE: &str = "the agents";
const REPEATS: usize = 3;
const SERVICE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/example-service");

/// How many there are of each.
#[derive(Clone, Copy)]
struct Size {
    repositories: usize,
    commits: usize,
    /// Each hands off to the next, and the last is one of the service's.
    chained_agents: usize,
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let scanned = folder.path().join("registry.json");
    cost_of(Command::new(STOA).args(["scan", SERVICE, "--no-git", "--no-html", "--json"]).arg(&scanned))?;
    let registry: Value = serde_json::from_slice(&fs::read(scanned)?)?;
    let one = Size { repositories: 1, commits: 1, chained_agents: 0 };
    let shapes = [
        (
            "30 repositories of 10 commits",
            "dashboard",
            [30, 300].map(|repositories| Size { repositories, commits: 10, ..one }),
        ),
        ("1,000 commits", "dashboard", [1000, 10_000].map(|commits| Size { commits, ..one })),
        ("A chain of 280 agents", "dashboard", [280, 2800].map(|chained_agents| Size { chained_agents, ..one })),
        ("30 repositories", "agents", [30, 300].map(|repositories| Size { repositories, ..one })),
    ];
    println!(
        "| Input | Command | Clock | CPU | Peak memory | Ten times: CPU | Memory |\n|---|---|---|---|---|---|---|"
    );
    for (name, command, sizes) in shapes {
        let sites = [tempfile::tempdir()?, tempfile::tempdir()?];
        let mut commands = Vec::new();
        for (site, size) in sites.iter().zip(sizes) {
            let mut run = Command::new(STOA);
            run.current_dir(site.path()).arg(command).args(write_site(site.path(), registry.clone(), size)?);
            commands.push(run);
        }
        let costs = medians(&mut commands, REPEATS)?;
        let (cpu, memory) = (costs[1].cpu / costs[0].cpu, costs[1].megabytes / costs[0].megabytes);
        println!("| {name} | {command} | {} | x{cpu:.1} | x{memory:.1} |", costs[0]);
    }
    Ok(())
}

/// Gives the names of the registries.
fn write_site(site: &Path, mut registry: Value, size: Size) -> Result<Vec<String>> {
    let agents = std::mem::replace(&mut registry["agents"], json!(AGENTS_HERE));
    let history = site.join(".stoa/history");
    fs::create_dir_all(&history)?;
    fs::write(site.join("stoa.toml"), format!("[dashboard]\nhistory_keep = {}\n", size.commits))?;
    let mut names = Vec::new();
    for repository in 0..size.repositories {
        let (name, date) = (format!("service-{repository}"), "2030-01-31T12:00:00Z");
        let hash = |commit: usize| format!("{repository:020x}{commit:020x}");
        for commit in 1..size.commits {
            let entry = json!({
                "schema": "stoa-history-entry/1.0", "repository": name, "commit": hash(commit), "date": date,
                "sequence": commit, "agents": commit % 7,
            });
            fs::write(history.join(hash(commit) + ".json"), entry.to_string())?;
        }
        registry["repository"]["name"] = json!(name);
        registry["repository"]["head_commit"] = json!({"hash": hash(0), "date": date});
        write_registry(&site.join(format!("{name}.json")), &registry, &agents, size.chained_agents)?;
        names.push(format!("{name}.json"));
    }
    Ok(names)
}

/// An agent at a time, since a child's peak memory starts from this process's.
fn write_registry(path: &Path, registry: &Value, agents: &Value, chained: usize) -> Result<()> {
    let (text, mut file) = (registry.to_string(), BufWriter::new(fs::File::create(path)?));
    let (before, after) = text.split_once(&json!(AGENTS_HERE).to_string()).ok_or("no place for the agents")?;
    write!(file, "{before}[")?;
    let mut agent = agents[0].clone();
    for number in 0..chained {
        agent["delegates_to"] = json!([agent["id"]]);
        (agent["id"], agent["label"]) = (json!(format!("{number:012x}")), json!(format!("Worker {number}")));
        write!(file, "{agent},")?;
    }
    write!(file, "{}{after}", &agents.to_string()[1..])?;
    Ok(file.flush()?)
}
