//! Generated projects: a small one, one with a long history, and ten times the input in each direction.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::measure::{Result, medians};
use crate::{Bench, git, succeed};

const COMMITS: usize = 50_000;
const IMPORTS: &str = "import subprocess\nfrom agents import Agent, function_tool\n\n";

/// Each a path and its text.
type Files = Vec<(String, String)>;

/// What grows, its smaller size, and the project of any size.
type Shape = (&'static str, usize, fn(usize) -> Files);

/// The smaller sizes are large enough for start-up not to hide a steep curve.
const SHAPES: [Shape; 6] = [
    ("Files", 500, files),
    ("Agents in one file", 500, agents_in_a_file),
    ("Findings in one file", 500, findings_in_a_file),
    ("Call depth", 140, call_depth),
    ("Callers of one helper, in one file", 500, callers_in_a_file),
    ("Callers of one helper, a file each", 500, callers_in_many_files),
];

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn tool(number: usize, call: &str) -> String {
    format!("@function_tool\ndef tool_{number}(command: str):\n    return {call}\n\n")
}

fn agent_with_tools(count: usize) -> String {
    format!("desk = Agent(name=\"desk\", tools=[{}])\n", repeated(count, |number| format!("tool_{number}, ")))
}

const SHELL: &str = "subprocess.run(command, shell=True)";

fn helper() -> (String, String) {
    ("helper.py".to_owned(), format!("import subprocess\n\ndef run(command):\n    return {SHELL}\n"))
}

fn agent_files(count: usize, code: &str) -> Files {
    (0..count).map(|number| (format!("team_{}/desk_{number}.py", number / 50), code.to_owned())).collect()
}

fn files(count: usize) -> Files {
    agent_files(count, &format!("{IMPORTS}{}{}", tool(0, SHELL), agent_with_tools(1)))
}

fn one_file(code: String) -> Files {
    vec![("desk.py".to_owned(), format!("{IMPORTS}{code}"))]
}

fn agents_in_a_file(count: usize) -> Files {
    let agents = repeated(count, |number| format!("desk_{number} = Agent(name=\"desk {number}\", tools=[tool_0])\n"));
    one_file(tool(0, SHELL) + &agents)
}

fn findings_in_a_file(count: usize) -> Files {
    one_file(repeated(count, |number| tool(number, SHELL)) + &agent_with_tools(count))
}

/// Twenty tools, each with a chain of its own, so that the depth is most of the work.
fn call_depth(depth: usize) -> Files {
    let chain =
        repeated(depth, |number| format!("def step_{number}(command):\n    return step_{}(command)\n\n", number + 1));
    let end = format!("def step_{depth}(command):\n    return {SHELL}\n\n");
    agent_files(20, &format!("{IMPORTS}{chain}{end}{}{}", tool(0, "step_0(command)"), agent_with_tools(1)))
}

fn callers_in_a_file(count: usize) -> Files {
    let tools = repeated(count, |number| tool(number, "run(command)"));
    [vec![helper()], one_file(format!("from helper import run\n\n{tools}{}", agent_with_tools(count)))].concat()
}

fn callers_in_many_files(count: usize) -> Files {
    let code = format!("{IMPORTS}from helper import run\n\n{}{}", tool(0, "run(command)"), agent_with_tools(1));
    [vec![helper()], agent_files(count, &code)].concat()
}

fn written(files: &Files) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, text)?;
    }
    Ok(folder)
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

pub fn time(bench: &Bench) -> Result<()> {
    println!("\n| Input | Clock | CPU | Peak memory |\n|---|---|---|---|");
    let small = written(&files(10))?;
    println!("| Ten files | {} |", medians(&mut [bench.scan(small.path(), &[])], 10 * bench.runs)?[0]);
    check_whole(bench, "ten files")?;
    commit_often(small.path())?;
    let (with, without) = bench.compare(bench.scan(small.path(), &[]), bench.scan(small.path(), &["--no-git"]))?;
    println!("| With {COMMITS} commits | {with} |\n| The same, with `--no-git` | {without} |");

    println!("\n| Ten times the | From | To | Clock | CPU | Peak memory |\n|---|---|---|---|---|---|");
    for (name, size, generate) in SHAPES {
        let (small, large) = (written(&generate(size))?, written(&generate(10 * size))?);
        let (small, large) = bench.compare(bench.scan(small.path(), &[]), bench.scan(large.path(), &[]))?;
        check_whole(bench, name)?;
        let (clock, cpu, memory) =
            (large.clock / small.clock, large.cpu / small.cpu, large.megabytes / small.megabytes);
        println!("| {name} | {size} | {} | {clock:.1} times | {cpu:.1} times | {memory:.1} times |", 10 * size);
    }
    Ok(())
}

/// The worst case: the agents' files are in the first commit, and every later one changes a neighbour of theirs.
fn commit_often(folder: &Path) -> Result<()> {
    for step in [&["init", "-b", "main"][..], &["add", "--all"], &["commit", "-m", "Agents"]] {
        succeed(git(folder).args(step))?;
    }
    let script = tempfile::NamedTempFile::new()?;
    let mut stream = BufWriter::new(script.as_file());
    for number in 1..COMMITS {
        let (time, text) = (2_000_000_000 + number, format!("{number}\n"));
        writeln!(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> {time} +0000\ndata 5\nNote")?;
        if number == 1 {
            writeln!(stream, "from refs/heads/main^0")?;
        }
        writeln!(stream, "M 100644 inline team_0/note_{}.txt\ndata {}\n{text}", number % 100, text.len())?;
    }
    stream.flush()?;
    succeed(git(folder).args(["fast-import", "--quiet"]).stdin(File::open(script.path())?))?;
    // As a clone would have it.
    succeed(git(folder).args(["repack", "-a", "-d", "-f"]))
}
