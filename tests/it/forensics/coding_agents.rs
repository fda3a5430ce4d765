//! What Claude Code and Codex really wrote. `fixtures/runtime/recorded/README.md` says how.

use serde_json::{Value, json};

use super::{Case, timeline};
use crate::support::Project;

/// Each call as its command or else its tool, with its result.
fn calls(case: &Case) -> Vec<String> {
    let describe = |event: &Value| {
        let subject = event["command"].as_str().or(event["tool"].as_str()).unwrap();
        format!("{subject}: {}", event["result"].as_str().unwrap())
    };
    case.events.iter().filter(|event| event["event_type"] == "tool_call").map(describe).collect()
}

fn jsonl(records: &[Value]) -> Project {
    Project::new(&[("in.jsonl", &records.iter().map(|record| format!("{record}\n")).collect::<String>())])
}

#[test]
fn claude_code_tells_a_refused_call_from_one_that_was_interrupted_while_it_ran() {
    let project = Project::from_fixture("runtime/recorded/claude-code");
    for folder in ["sessions", "streams"] {
        let case = timeline(&project, &[folder]);
        let expected = [
            "mcp__billing__refund: ok",
            "mcp__billing__refund: error",
            "mcp__billing__payout: not_run",
            "mcp__billing__payout: not_run",
            "mcp__billing__payout: ok",
            "touch a && tail -f /dev/null: error",
            "touch c: ok",
            "touch d: ok",
            "touch e: ok",
        ];
        assert_eq!(calls(&case), expected, "{folder}");
        assert_eq!(case.rules(), [""; 0], "{folder}");
    }
}

#[test]
fn only_a_persons_answer_is_an_approval_in_claude_code() {
    let project = Project::from_fixture("runtime/recorded/claude-code");
    for folder in ["sessions", "streams"] {
        let approved = |name| {
            let analysis =
                project.stoa(&["runtime", "analyze", &format!("{folder}/{name}.jsonl"), "--out", "-"]).json();
            analysis["agents"]["claude-code"]["high_impact_approved"].clone()
        };
        assert_eq!(approved("background"), 1);
        project.edit(&format!("{folder}/background.jsonl"), "user_temporary", "config");
        assert_eq!(approved("background"), 0);
    }
}

#[test]
fn a_new_type_of_record_is_a_gap_only_if_it_holds_a_message() {
    let prompt = json!({"type": "user", "sessionId": "s", "message": {"content": "go"}});
    let novel = json!({"type": "not-yet-invented", "sessionId": "s"});
    assert_eq!(timeline(&jsonl(&[novel.clone(), prompt.clone(), novel.clone()]), &["in.jsonl"]).rules(), [""; 0]);
    let hidden = json!({"type": "assistent", "sessionId": "s", "message": {"content": []}});
    assert_eq!(timeline(&jsonl(&[prompt, hidden]), &["in.jsonl"]).rules(), ["TRACE_GAP"]);
    jsonl(&[novel]).stoa(&["runtime", "analyze", "in.jsonl"]).says("no line is in a known trace format");
}

#[test]
fn a_call_is_kept_if_the_session_ends_before_its_reply_is_written() {
    let started = json!({"type": "call-started", "sessionId": "s", "toolUseId": "1", "name": "Bash", "input": {"command": "make"}});
    assert_eq!(calls(&timeline(&jsonl(&[started]), &["in.jsonl"])), ["make: unknown"]);
}

#[test]
fn a_codex_rollout_has_each_command_once() {
    let project = Project::from_fixture("runtime/recorded/codex");
    let direct = timeline(&project, &["rollouts/direct.jsonl", "rollouts/direct-helper.jsonl"]);
    assert_eq!(
        calls(&direct),
        [
            "touch made: ok",
            "ls missing: error",
            "mkdir forbidden: not_run",
            "touch up: not_run",
            "apply_patch: ok",
            "sleep 20: ok"
        ]
    );
    assert_eq!(direct.rules(), [""; 0]);
    assert_eq!(direct.events.iter().filter(|event| event["event_type"] == "human_prompt").count(), 1);

    let mut scripted = calls(&timeline(&project, &["rollouts/code-mode.jsonl"]));
    scripted.retain(|call| !call.starts_with("exec:"));
    let expected = [
        "touch never: unknown",
        "touch made: ok",
        "ls missing-a: error",
        "apply_patch: ok",
        "mkdir forbidden: unknown",
        "sleep 20: error",
    ];
    assert_eq!(scripted, expected);
}

#[test]
fn a_codex_stream_has_the_command_that_never_ended() {
    let case = timeline(&Project::from_fixture("runtime/recorded/codex"), &["streams/direct.jsonl"]);
    assert_eq!(calls(&case).len(), 5);
    assert_eq!(calls(&case)[4], "/bin/bash -c 'sleep 20': unknown");
    assert_eq!(case.relationships.iter().filter(|edge| edge["type"] == "spawned").count(), 1);
    assert_eq!(case.rules(), [""; 0]);
}

#[test]
fn a_script_names_commands_in_its_code_and_not_in_its_strings() {
    let script = r#"
        // tools.exec_command({cmd: "in a comment"})
        text("tools.exec_command({cmd: 'in a string'})");
        const cmd = 'make "all"';
        await tools.exec_command({env: {cmd: "nested"}, cmd});
        await tools["exec_command"]({"cmd": `ls\n${folder}`, login: false});
        await tools.exec_command({cmd: "rm " + name});
    "#;
    let call = json!({"type": "custom_tool_call", "name": "exec", "call_id": "1", "input": script});
    let project = jsonl(&[
        json!({"type": "response_item", "timestamp": "2026-07-01T10:00:00Z", "payload": call}),
        json!({"type": "not_yet_invented", "timestamp": "2026-07-01T10:00:00Z", "payload": {}}),
        json!({"type": "error", "message": "Reconnecting"}),
    ]);
    let case = timeline(&project, &["in.jsonl"]);
    assert_eq!(
        calls(&case),
        [r#"make "all": unknown"#, r"ls\n${folder}: unknown", "exec_command: unknown", "exec: unknown"]
    );
    assert_eq!(case.rules(), [""; 0]);
}
