//! Times `runtime analyze` on a million spans, beside any other programs that have that command. Then shows how the
//! cost of every `runtime` command grows with its input; the word `growth` selects that part alone.
//!
//! ```sh
//! cargo bench --bench traces -- [growth | another/stoa ...]
//! ```

#[path = "traces/growth.rs"]
mod growth;
mod measure;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use measure::{Result, STOA, medians};

const SPANS_PER_RUN: u64 = 5;
const RUNS: u64 = 200_000;
const REPEATS: usize = 5;
const REGISTRY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/runtime/desk/registry.json");

fn main() -> Result<()> {
    let others: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if others != ["growth"] {
        million_spans(others)?;
        println!();
    }
    growth::print()
}

fn million_spans(others: Vec<String>) -> Result<()> {
    let programs: Vec<String> = std::iter::once(STOA.to_owned()).chain(others).collect();
    println!("| Input | Program | Spans read | Clock | CPU | Peak memory |\n|---|---|---|---|---|---|");
    // OTLP spans name no agent until their parent arrives, which is the worst case for memory.
    for (format, write_run) in [("stoa-trace", stoa_run as fn(u64) -> String), ("OTLP", otlp_run)] {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("spans.jsonl");
        let mut file = BufWriter::new(File::create(&path)?);
        if format == "stoa-trace" {
            writeln!(file, r#"{{"kind":"header","schema":"stoa-trace/1.0"}}"#)?;
        }
        (0..RUNS).try_for_each(|run| file.write_all(write_run(run).as_bytes()))?;
        file.flush()?;
        let size = path.metadata()?.len() / 1_000_000;
        let outputs = tempfile::tempdir()?;
        let output = |index: usize| outputs.path().join(format!("{index}.json"));
        let analyze = |(index, program): (usize, &String)| {
            let mut command = Command::new(program);
            command.args(["runtime", "analyze"]).arg(folder.path());
            command.args(["--registry", REGISTRY, "--quiet", "--out"]).arg(output(index));
            command
        };
        let costs = medians(&mut programs.iter().enumerate().map(analyze).collect::<Vec<_>>(), REPEATS)?;
        for (index, (program, cost)) in programs.iter().zip(costs).enumerate() {
            let analysis: serde_json::Value = serde_json::from_slice(&fs::read(output(index))?)?;
            println!("| {format}, {size} MB | {program} | {} | {cost} |", analysis["window"]["span_count"]);
        }
    }
    Ok(())
}

/// Ids look random, as real ones do.
fn id(number: u64) -> String {
    format!("{:016x}", (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn seconds(run: u64) -> u64 {
    1_782_900_000 + run * 3
}

fn stoa_run(run: u64) -> String {
    let first = run * SPANS_PER_RUN;
    let (root, approval) = (id(first + 4), id(first + 2));
    let time = jiff::Timestamp::from_second(seconds(run) as i64).unwrap_or_default();
    let amount = format!(r#""amount":{{"amount":{}.5,"currency":"USD"}}"#, run % 400);
    let kinds = [
        r#""llm_call","provider":"openai","model":"gpt-4o-2024-08-06""#.to_owned(),
        r#""tool_call","tool":"search","capability":"web_search""#.to_owned(),
        r#""approval","approval":{"approved_by":"on-call","method":"chat"}"#.to_owned(),
        format!(
            r#""action","capability":"payment_access","integration":"stripe",{amount},"approval_span_id":"{approval}""#
        ),
        r#""agent_run""#.to_owned(),
    ];
    let agent = ["a", "b", "c"][run as usize % 3].repeat(12);
    let span = |(kind, number): (&String, u64)| {
        let own = id(number);
        let parent = if own == root { "null".into() } else { format!("\"{root}\"") };
        format!(
            "{{\"kind\":{kind},\"trace_id\":\"{root}{root}\",\"span_id\":\"{own}\",\"parent_span_id\":{parent},\
            \"agent_id\":\"{agent}\",\"start_ts\":\"{time:.3}\",\"end_ts\":\"{time:.3}\",\"status\":\"ok\",\
            \"redaction\":\"redacted\"}}\n"
        )
    };
    kinds.iter().zip(first..).map(span).collect()
}

fn otlp_run(run: u64) -> String {
    let first = run * SPANS_PER_RUN;
    let (root, time) = (id(first + 4), seconds(run));
    let chat = ("chat", "gen_ai.request.model", "gpt-4o-2024-08-06");
    let tool = |name| ("execute_tool", "gen_ai.tool.name", name);
    let steps = [chat, tool("search"), tool("refund"), chat, ("invoke_agent", "gen_ai.agent.name", "Billing Desk")];
    let attribute = |key: &str, value: &str| format!(r#"{{"key":"{key}","value":{{"stringValue":"{value}"}}}}"#);
    let span = |((operation, key, name), number): ((&str, &str, &str), u64)| {
        let own = id(number);
        let parent = if own == root { "" } else { &root };
        format!(
            "{{\"traceId\":\"{root}{root}\",\"spanId\":\"{own}\",\"parentSpanId\":\"{parent}\",\"name\":\"{operation} {name}\",\
            \"startTimeUnixNano\":\"{time}000000000\",\"endTimeUnixNano\":\"{time}500000000\",\"attributes\":[{},{}]}}",
            attribute("gen_ai.operation.name", operation),
            attribute(key, name),
        )
    };
    let spans: Vec<String> = steps.into_iter().zip(first..).map(span).collect();
    format!("{{\"resourceSpans\":[{{\"scopeSpans\":[{{\"spans\":[{}]}}]}}]}}\n", spans.join(","))
}
