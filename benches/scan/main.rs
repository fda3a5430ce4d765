//! Times `stoa scan`, and prints the tables of `docs/measurements.md`.

mod floor;
mod gate;
#[path = "../measure/mod.rs"]
mod measure;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use measure::{Cost, Result, STOA, cost_of, medians};

/// Times `stoa scan` with its default outputs
#[derive(Parser)]
#[command(after_help = "Examples:\n  cargo bench --bench scan -- ../checkout --peer ../venv/bin/stoa\n  \
    cargo bench --bench scan -- --shape Terraform --stoa ../other/stoa")]
struct Args {
    /// Each is timed beside the floor: tree-sitter parsing and walking the same files
    folders: Vec<PathBuf>,
    /// Another program with a `scan` command, which is run once on each folder
    #[arg(long, value_name = "PROGRAM")]
    peer: Option<PathBuf>,
    /// Time a gated scan of a change to this file instead, in a copy of each folder; a missing file is added
    #[arg(long, value_name = "FILE")]
    change: Vec<PathBuf>,
    /// Time generated projects: a small one, a long history, and ten times the input; the default with no folder
    #[arg(long)]
    generated: bool,
    /// Time only ten times the input, for the shapes whose names hold this text
    #[arg(long, value_name = "TEXT")]
    shape: Vec<String>,
    /// Leave the shapes' projects in this folder, to profile them
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The build to time
    #[arg(long, value_name = "PROGRAM", default_value = STOA)]
    stoa: PathBuf,
    /// How many runs the median is taken of
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Be the floor, for the files that this file lists
    #[arg(long, hide = true)]
    floor: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// Runs scans, whose outputs go to a temporary folder.
pub struct Bench {
    stoa: PathBuf,
    runs: usize,
    outputs: tempfile::TempDir,
}

impl Bench {
    fn scan_with(&self, program: &Path, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.arg("scan").arg(folder).current_dir(self.outputs.path());
        command
    }

    fn scan(&self, folder: &Path, flags: &[&str]) -> Command {
        let mut command = self.scan_with(&self.stoa, folder);
        command.args(flags);
        command
    }

    /// The median costs of two commands.
    fn compare(&self, one: Command, other: Command) -> Result<(Cost, Cost)> {
        let costs = medians(&mut [one, other], self.runs)?;
        Ok((costs[0], costs[1]))
    }

    fn registry_path(&self) -> PathBuf {
        self.outputs.path().join("stoa-registry.json")
    }

    /// Some fields of the registry that the last scan wrote.
    fn registry<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        let file = std::fs::File::open(self.registry_path())?;
        Ok(serde_json::from_reader(std::io::BufReader::new(file))?)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(list) = &args.floor {
        return floor::parse_and_walk(list);
    }
    let bench = Bench { stoa: args.stoa.canonicalize()?, runs: args.runs, outputs: tempfile::tempdir()? };
    let peer = args.peer.map(std::path::absolute).transpose()?;
    for folder in &args.folders {
        let folder = folder.canonicalize().map_err(|error| format!("{}: {error}", folder.display()))?;
        match args.change.as_slice() {
            [] => beside_the_floor(&bench, &folder, peer.as_deref())?,
            files => gate::time(&bench, &folder, files)?,
        }
    }
    let times_all = args.generated || (args.folders.is_empty() && args.shape.is_empty());
    if times_all {
        shapes::time_small(&bench)?;
    }
    if times_all || !args.shape.is_empty() {
        let kept = args.keep.map(std::path::absolute).transpose()?;
        shapes::time_growth(&bench, &args.shape, kept.as_deref())?;
    }
    Ok(())
}

fn beside_the_floor(bench: &Bench, folder: &Path, peer: Option<&Path>) -> Result<()> {
    // This run fills the page cache too.
    cost_of(&mut bench.scan(folder, &[]))?;
    let code = floor::Code::in_folder(folder, &bench.registry()?)?;
    let (stoa, floor) = bench.compare(bench.scan(folder, &[]), code.command()?)?;
    let peer = peer.map(|program| cost_of(&mut bench.scan_with(program, folder))).transpose()?;

    println!("\n{}: {} files, {:.1} MB of code\n", folder.display(), code.files, code.megabytes);
    println!("| Program | Clock | CPU | Peak memory | MB/s | Cores busy |\n|---|---|---|---|---|---|");
    for (name, cost) in [("Stoa", stoa), ("The floor", floor)].into_iter().chain(peer.map(|peer| ("The peer", peer))) {
        println!("| {name} | {cost} | {:.2} | {:.2} |", code.megabytes / cost.clock, cost.cpu / cost.clock);
    }
    println!("\nStoa takes {:.2} times the floor's CPU time.", stoa.cpu / floor.cpu);
    println!("Its peak memory is 50 MB and {:.1} times the code.", (stoa.megabytes - 50.0).max(0.0) / code.megabytes);
    if let Some(peer) = peer {
        println!("By the clock it is {:.0} times as fast as the peer.", peer.clock / stoa.clock);
    }
    Ok(())
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]);
    command.current_dir(folder);
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
