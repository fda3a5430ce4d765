//! `stoa runtime timeline`

mod auditd;
mod coding_agents;

use crate::support::{Project, assert_valid};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

struct Case {
    events: Vec<Value>,
    relationships: Vec<Value>,
    findings: Vec<Value>,
}

/// Writes a record, and checks what holds for every record.
fn timeline(project: &Project, arguments: &[&str]) -> Case {
    project.stoa(&[&["runtime", "timeline", "--out", "case"], arguments].concat()).exits(0).never_says("PRIVATE");
    let read = |name: &str, schema: &str| -> Vec<Value> {
        let text = project.read(&format!("case/{name}.jsonl"));
        assert!(!text.contains("PRIVATE"), "{text}");
        let documents = text.lines().map(|line| serde_json::from_str(line).unwrap());
        documents.inspect(|document| assert_valid(&format!("forensic-{schema}.schema.json"), document)).collect()
    };
    let (events, entities) = (read("events", "event"), read("entities", "entity"));
    let relationships = read("relationships", "relationship");
    for relationship in &relationships {
        let is_event = |id: &Value| events.iter().filter(|event| event["event_id"] == *id).count() == 1;
        assert!(relationship["derived_from"].as_array().unwrap().iter().all(is_event));
        assert!(
            ["from", "to"].iter().all(|end| entities.iter().any(|entity| entity["entity_id"] == relationship[end]))
        );
    }
    let findings = project.read_json("case/findings.json");
    assert_valid("forensic-findings.schema.json", &findings);
    Case { events, relationships, findings: findings.as_array().unwrap().clone() }
}

impl Case {
    fn call(&self, id: &str) -> &Value {
        self.events.iter().find(|event| event["tool_call_id"] == id && event["event_type"] != "tool_result").unwrap()
    }

    fn state(&self, id: &str) -> &str {
        self.call(id)["corroboration_state"].as_str().unwrap()
    }

    fn edge(&self, from: &str, relation: &str, to: &str) -> Option<&Value> {
        self.relationships.iter().find(|edge| edge["from"] == from && edge["type"] == relation && edge["to"] == to)
    }

    fn rules(&self) -> Vec<&str> {
        self.findings.iter().map(|finding| finding["rule_id"].as_str().unwrap()).collect()
    }
}

const MAIN: &str = "transcripts/claude-main.jsonl";

#[test]
fn every_event_points_at_its_line_and_the_record_is_reproducible() {
    let project = Project::from_fixture("runtime");
    project.write(MAIN, format!("\u{feff}{}", project.read(MAIN).replace('\n', "\r\n")));
    let case = timeline(&project, &["transcripts"]);
    for (index, event) in case.events.iter().enumerate() {
        let text = project.read(&format!("transcripts/{}", event["source_logical_path"].as_str().unwrap()));
        let digest: String = Sha256::digest(&text).iter().map(|byte| format!("{byte:02x}")).collect();
        let (before, line) = text.split_at(event["source_offset"].as_u64().unwrap() as usize);
        assert_eq!((&event["source_artifact"], &event["sequence"]), (&json!(digest), &json!(index + 1)));
        assert_eq!(event["source_line"], before.matches('\n').count() + 1);
        assert!(line.lines().next().unwrap().contains(event["timestamp"].as_str().unwrap()));
    }
    assert!(case.events.is_sorted_by_key(|event| event["timestamp"].as_str()));
    assert_eq!(timeline(&project, &[project.path("transcripts").to_str().unwrap(), MAIN]).events, case.events);
}

#[test]
fn requests_claims_and_calls_have_their_own_states() {
    let case = timeline(&Project::from_fixture("runtime"), &[MAIN]);
    let opening: Vec<_> =
        case.events[..4].iter().map(|event| [&event["event_type"], &event["corroboration_state"]]).collect();
    let expected = [
        ["human_prompt", "REQUESTED"],
        ["model_response", "REPORTED"],
        ["tool_call", "OBSERVED"],
        ["tool_result", "OBSERVED"],
    ];
    assert_eq!(opening, expected);
    assert_eq!(case.state("t4"), "REQUESTED");
    assert_eq!(case.rules(), [""; 0]);
}

#[test]
fn a_witness_contradicts_only_what_it_covers() {
    let case = timeline(&Project::from_fixture("runtime"), &[MAIN, "--witness", "audit.log"]);
    let states = ["t1", "t2", "t3", "t4", "t8"].map(|id| case.state(id));
    assert_eq!(states, ["CORROBORATED", "PARTIALLY_CORROBORATED", "CONTRADICTED", "REQUESTED", "OBSERVED"]);
    assert_eq!(case.edge("agent:main:one", "invoked", "tool:Bash").unwrap()["corroboration_state"], "CONTRADICTED");
    assert_eq!(case.rules(), ["CONTRADICTED_COMMAND"]);
    assert!(case.findings[0]["evidence_refs"][0].as_str().unwrap().starts_with("claude-main.jsonl:7 (artifact "));
}

#[test]
fn a_witness_may_be_json_lines_and_a_torn_one_proves_less() {
    let project = Project::from_fixture("runtime");
    let records = [
        r#"{"timestamp": "2026-07-01T10:00:01Z", "pid": 7, "argv": ["/usr/bin/git", "status", "--short"]}"#,
        r#"{"ts": 1782900020, "cmdline": "bash -c make clean && rsync -a out/ backup/"}"#,
        r#"{"time": "2026-07-01T10:02:00Z", "command": "pytest -q"}"#,
    ];
    project.write("seen.jsonl", records.join("\n"));
    let case = timeline(&project, &[MAIN, "--witness", "seen.jsonl"]);
    assert_eq!(["t1", "t2", "t3"].map(|id| case.state(id)), ["CORROBORATED", "CORROBORATED", "CONTRADICTED"]);

    project.write("seen.jsonl", [records[0], records[1], "{\"ts\": 17", records[2]].join("\n"));
    assert_eq!(timeline(&project, &[MAIN, "--witness", "seen.jsonl"]).state("t3"), "OBSERVED");
    project.write("seen.jsonl", "who knows");
    project
        .stoa(&["runtime", "timeline", MAIN, "--out", "case", "--witness", "seen.jsonl"])
        .exits(2)
        .says("seen.jsonl:1");
}

#[test]
fn only_the_agent_that_nobody_spawned_is_an_orphan() {
    let case = timeline(&Project::from_fixture("runtime"), &["transcripts"]);
    assert_eq!(case.rules(), ["ORPHAN_AGENT", "CROSS_SESSION_MESSAGE"]);
    assert_eq!([&case.findings[0]["agent_id"], &case.findings[0]["parent_agent_id"]], ["stray", "UNKNOWN"]);
    assert_eq!(case.findings[1]["related"], json!([case.call("t7")["event_id"]]));
    assert_eq!(
        case.edge("agent:main:one", "spawned", "agent:helper").unwrap()["derived_from"][0],
        case.call("t5")["event_id"]
    );
    assert_eq!(case.call("h1")["parent_agent_id"], "main:one");
    assert_eq!(
        [&case.call("s1")["mcp_server"], &case.call("s1")["network_destination"]],
        ["tracker", "tracker.example.com"]
    );
}

#[test]
fn a_codex_thread_is_spawned_by_its_parents_record_and_not_by_its_own_word() {
    let project = Project::from_fixture("runtime");
    let case = timeline(&project, &["transcripts/codex-root.jsonl", "transcripts/codex-child.jsonl"]);
    assert!(case.edge("agent:root", "spawned", "agent:child").is_some());
    assert_eq!(
        [&case.call("c1")["command"], &case.call("c1")["result"], &case.call("c2")["file"]],
        ["cargo test", "error", "src/lib.rs"]
    );
    assert_eq!(case.events.iter().filter(|event| event["event_type"] == "human_prompt").count(), 1);
    assert_eq!(timeline(&project, &["transcripts/codex-child.jsonl"]).rules(), ["ORPHAN_AGENT"]);
}

#[test]
fn a_torn_line_and_a_removed_one_are_each_one_gap() {
    let project = Project::from_fixture("runtime");
    let text = project.read(MAIN);
    let mut lines: Vec<&str> = text.lines().collect();
    lines.remove(6);
    lines[2] = &lines[2][..40];
    project.write(MAIN, lines.join("\n"));
    let case = timeline(&project, &[MAIN]);
    let gaps: Vec<_> = case.events.iter().filter(|event| event["event_type"] == "trace_gap").collect();
    assert_eq!(gaps.iter().map(|gap| &gap["source_line"]).collect::<Vec<_>>(), [3, 7]);
    assert_eq!(case.rules(), ["TRACE_GAP"]);
}

#[test]
fn spans_become_calls_and_a_registry_shows_the_tool_that_is_not_held() {
    let project = Project::from_fixture("runtime");
    let span = |id, kind, tool| json!({"kind": kind, "trace_id": "t", "span_id": id, "agent_id": "a".repeat(12), "tool": tool});
    project.write("spans.jsonl", format!("{}\n{}\n", span("1", "action", "refund"), span("2", "tool_call", "restart")));
    assert_eq!(timeline(&project, &["spans.jsonl"]).rules(), [""; 0]);
    let case = timeline(&project, &["spans.jsonl", "--registry", "desk/registry.json"]);
    assert_eq!(["1", "2"].map(|id| &case.call(id)["event_type"]), ["tool_call"; 2]);
    assert_eq!(case.rules(), ["TOOL_NOT_HELD"]);
    assert_eq!(case.findings[0]["related"], json!([case.call("2")["event_id"]]));
}

#[test]
fn streamed_output_is_read_like_a_transcript() {
    let call = |id, name, parent: Option<&str>| {
        let content = json!([{"type": "tool_use", "id": id, "name": name, "input": {}}]);
        json!({"type": "assistant", "session_id": "s", "parent_tool_use_id": parent, "message": {"content": content}})
    };
    let item = json!({"type": "item.completed", "item": {"id": "0", "type": "command_execution", "command": "ls", "exit_code": 0}});
    let claude = format!("{}\n{}\n", call("1", "Task", None), call("2", "Read", Some("1")));
    let codex = format!("{}\n{item}\n", json!({"type": "thread.started", "thread_id": "t"}));
    let case = timeline(&Project::new(&[("in/claude", &claude), ("in/codex", &codex)]), &["in"]);
    assert_eq!(case.call("2")["parent_agent_id"], "main:s");
    assert!(case.edge("agent:t", "invoked", "tool:shell").is_some());
    assert_eq!(case.rules(), [""; 0]);
}

#[test]
fn a_command_keeps_no_secret_and_cannot_drive_the_terminal() {
    let project = Project::from_fixture("runtime");
    let token = format!("ghp_{}", "PRIVATEk3Zq8Lm2Xv9Bw4Nc7Rt1Yh6Jd5Fs0");
    let command = format!(r"PGPASSWORD=PRIVATE psql \u001b[2J; gh {token}; curl -u me:PRIVATE x; cat <<E\nPRIVATE\nE");
    project.edit(MAIN, "pytest -q", &command);
    let case = timeline(&project, &[MAIN]);
    assert!(case.call("t3")["command"].as_str().unwrap().starts_with(r"PGPASSWORD=[REDACTED] psql \u{1b}[2J"));
}
