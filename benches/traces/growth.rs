//! What ten times the input costs, for each `runtime` command and each way in which an input can grow.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::measure::{Result, STOA, cost_of, medians};

/// A build that is not optimised is many times slower, so it gets less input and one try.
const SMALL: usize = if cfg!(debug_assertions) { 200 } else { 2000 };
const REPEATS: usize = if cfg!(debug_assertions) { 1 } else { 3 };
const COMMANDS: [&str; 6] = [
    "analyze --out -",
    "map",
    "merge --out -",
    "baseline --out -",
    "drift --baseline baseline.json",
    "timeline --out case --witness audit.log",
];

/// Each writes `registry.json` and the folder `traces`.
type Input = fn(&Path, usize) -> Result<()>;
const INPUTS: [(&str, Input); 7] = [
    ("Agents", agents),
    ("Agents of one name", namesakes),
    ("Unbound groups", groups),
    ("Tools of one agent", tools),
    ("Spans", spans),
    ("Files", files),
    ("Witnessed commands", commands),
];

pub fn print() -> Result<()> {
    let names = COMMANDS.map(|command| command.split(' ').next().unwrap_or(command));
    println!("CPU and peak memory for {} items, as multiples of those for {SMALL}:\n", SMALL * 10);
    println!("| Ten times the | `{}` |\n|---|{}", names.join("` | `"), "---|".repeat(names.len()));
    for (name, write_input) in INPUTS {
        let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
        for (folder, count) in folders.iter().map(|folder| folder.path()).zip([SMALL, SMALL * 10]) {
            fs::create_dir(folder.join("traces"))?;
            write_lines(&folder.join("audit.log"), [process(0)].into_iter())?;
            write_input(folder, count)?;
            cost_of(&mut stoa(folder, "baseline --out baseline.json"))?;
        }
        print!("| {name} |");
        for command in COMMANDS {
            let costs = medians(&mut folders.each_ref().map(|folder| stoa(folder.path(), command)), REPEATS)?;
            print!(" {:.1}, {:.1} |", costs[1].cpu / costs[0].cpu, costs[1].megabytes / costs[0].megabytes);
        }
        println!();
    }
    Ok(())
}

fn stoa(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(STOA);
    command.current_dir(folder).arg("runtime").args(arguments.split(' ')).args([
        "traces",
        "--registry",
        "registry.json",
    ]);
    command
}

/// Line by line, since a child's peak memory starts from this program's.
fn write_lines(path: &Path, mut lines: impl Iterator<Item = impl std::fmt::Display>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    lines.try_for_each(|line| writeln!(file, "{line}"))?;
    Ok(file.flush()?)
}

/// `describe` gives an agent's name and its tools.
fn write_registry(folder: &Path, count: usize, describe: impl Fn(usize) -> (String, Vec<String>)) -> Result<()> {
    let mut registry: Value = serde_json::from_str(&fs::read_to_string(crate::REGISTRY)?)?;
    let model = registry["agents"][0].take();
    registry["agents"] = json!("AGENTS");
    let agent = |number: usize| {
        let ((name, tools), mut agent) = (describe(number), model.clone());
        let tool = |name: &String| model["tools"][0].to_string().replace("refund", name);
        [agent["name"], agent["symbol"], agent["display_name"]] = [json!(name), json!(name), json!(name)];
        [agent["id"], agent["path"]] = [json!(format!("{number:012x}")), json!(format!("team{number}/agent.py"))];
        [agent["id_aliases"], agent["tools"]] = [json!([]), json!(["TOOLS"])];
        let agent = agent.to_string().replace("\"TOOLS\"", &tools.iter().map(tool).collect::<Vec<_>>().join(","));
        format!("{}{agent}", if number == 0 { "" } else { "," })
    };
    let text = registry.to_string();
    let (opening, ending) = text.split_once("\"AGENTS\"").ok_or("the registry has no agents")?;
    let lines = [format!("{opening}[")].into_iter().chain((0..count).map(agent)).chain([format!("]{ending}")]);
    write_lines(&folder.join("registry.json"), lines)
}

fn distinct(number: usize) -> (String, Vec<String>) {
    (format!("desk_{number}"), vec!["refund".into(), format!("tool_{number}")])
}

/// A run and its call, as one OTLP batch.
fn run(number: usize, agent: &str, tool: &str) -> Value {
    let span = |id: &str, parent: &str, attributes: &[(&str, &str)]| {
        let attribute = |(key, value): &(&str, &str)| json!({"key": key, "value": {"stringValue": value}});
        json!({
            "traceId": number.to_string(), "spanId": id, "parentSpanId": parent, "startTimeUnixNano": "1782900000000000000",
            "attributes": attributes.iter().map(attribute).collect::<Vec<_>>(),
        })
    };
    let call = span("2", "1", &[("gen_ai.tool.name", tool), ("gen_ai.tool.call.arguments", r#"{"amount": 900}"#)]);
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [call, span("1", "", &[("gen_ai.agent.name", agent)])]}]}]})
}

fn write_spans(folder: &Path, lines: impl Iterator<Item = Value>) -> Result<()> {
    write_lines(&folder.join("traces/spans.jsonl"), lines)
}

fn agents(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, count, distinct)?;
    write_spans(folder, (0..count).map(|number| run(number, &format!("desk_{number}"), "refund")))
}

/// Told apart by their tools or their modules, or not at all.
fn namesakes(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, count, |number| ("desk".into(), distinct(number).1))?;
    let span = |number: usize| match number % 3 {
        0 => run(number, "desk", &format!("tool_{number}")),
        1 => json!({"kind": "action", "agent_hint": {"module": format!("team{number}.agent"), "qualname": "desk"}}),
        _ => run(number, &format!("desk{}", format!("{number:b}").replace('0', "_").replace('1', "-")), "refund"),
    };
    write_spans(folder, (0..count).map(span))
}

fn groups(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, count, distinct)?;
    let span = |number: usize| match number % 4 {
        0 => run(number, &format!("desk_{number}"), "refund"),
        1 => run(number, &format!("dask_{number}"), "refund"),
        2 => run(number, &format!("dask_{number}"), "unknown"),
        _ => json!({"kind": "action", "agent_hint": {"module": "agent", "qualname": format!("gone_{number}")}}),
    };
    write_spans(folder, (0..count).map(span))
}

fn tools(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, 1, |_| ("desk".into(), (0..count).map(|number| format!("tool_{number}")).collect()))?;
    let span = |number: usize| {
        let (tool, integration) = (format!("tool_{number}"), format!("service_{number}"));
        json!({"kind": "tool_call", "agent_id": "000000000000", "tool": tool, "integration": integration})
    };
    write_spans(folder, (0..count).map(span))
}

fn spans(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, 1, distinct)?;
    write_spans(folder, (0..count).map(|number| run(number, "desk_0", "refund")))
}

fn files(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, 1, distinct)?;
    let path = |number: usize| folder.join(format!("traces/{number}.jsonl"));
    (0..count).try_for_each(|number| write_lines(&path(number), [run(number, "desk_0", "refund")].into_iter()))
}

/// Every tenth serial number is lost.
fn process(number: usize) -> String {
    let serial = number + number / 9;
    format!("type=EXECVE msg=audit(1782900000.{:03}:{serial}): argc=2 a0=\"make\" a1=\"{number}\"", number % 1000)
}

/// All in one second, so that each process is near each command.
fn commands(folder: &Path, count: usize) -> Result<()> {
    write_registry(folder, 1, distinct)?;
    write_lines(&folder.join("audit.log"), (0..count).map(process))?;
    let span = |number: usize| {
        json!({
            "kind": "action", "agent_id": "000000000000", "capability": "shell_execution", "start_ts": 1_782_900_000,
            "attrs": {"command": format!("{} {number}", ["make", "rake"][number % 2])},
        })
    };
    write_spans(folder, (0..count).map(span))
}
