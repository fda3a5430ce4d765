//! An output replaces an earlier output, and nothing else.

use serde_json::json;

use crate::support::{Project, Run};

const AGENT: &str = "import os\nfrom agents import Agent, function_tool\n@function_tool\ndef run(q: str):\n    os.system(q)\nhand = Agent(tools=[run])\n";

fn stoa(project: &Project, words: &str) -> Run {
    project.stoa(&words.split(' ').collect::<Vec<_>>())
}

fn span(agent: &str, capability: &str) -> String {
    let span = json!({"kind": "action", "trace_id": capability, "span_id": "s", "agent_id": agent, "start_ts": "2026-07-01T10:00:00Z", "capability": capability});
    format!("{span}\n")
}

/// With its registry, and the agent's id.
fn traced() -> (Project, String) {
    let project = Project::new(&[("hand.py", AGENT)]);
    stoa(&project, "scan --json r.json --no-html").exits(0);
    let id = project.read_json("r.json")["agents"][0]["id"].as_str().unwrap().to_owned();
    project.write("traces/events.jsonl", span(&id, "web_search"));
    (project, id)
}

#[test]
fn each_output_replaces_its_own_earlier_one_and_no_other_file() {
    let (project, _) = traced();
    let commands = [
        "scan --json",
        "scan --sarif",
        "scan --html",
        "diff r.json r.json --json",
        "diff r.json r.json --md",
        "dashboard r.json --out",
        "graph r.json --out",
        "graph r.json --format dot --out",
        "graph r.json --format svg --out",
        "export r.json --assurance --out",
        "export r.json --assurance --format json --out",
        "export r.json --cyclonedx --out",
        "runtime analyze traces --out",
        "runtime baseline traces --out",
        "runtime merge traces --registry r.json --out",
    ];
    for command in commands.into_iter().chain(["graph r.json --out"]) {
        stoa(&project, &format!("{command} out")).exits(0);
        stoa(&project, &format!("{command} hand.py")).exits(2).says("will not replace hand.py");
    }
    stoa(&project, "scan --summary-file hand.py").exits(2);
    assert_eq!(project.read("hand.py"), AGENT);
    stoa(&project, "export r.json --cyclonedx --out r.json").exits(2).says("this command reads it");
    stoa(&project, "scan --json both --sarif ./both").exits(2).says("two outputs");
    for command in ["man --out pages", "runtime timeline traces --out case", "mantis seed --workspace review"] {
        stoa(&project, command).exits(0);
        stoa(&project, command).exits(0);
    }
}

#[test]
fn a_record_and_a_seed_leave_files_of_their_names_alone() {
    let (project, id) = traced();
    stoa(&project, "runtime timeline traces --out traces").exits(2).says("events.jsonl");
    assert_eq!(project.read("traces/events.jsonl"), span(&id, "web_search"));
    let other = "{\"_provenance\": true, \"tool\": \"another\"}\n";
    project.write("review/sast_findings.jsonl", other);
    stoa(&project, "mantis seed --workspace review").exits(2).says("sast_findings.jsonl");
    assert_eq!(project.read("review/sast_findings.jsonl"), other);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_written_to() {
    let project = Project::new(&[("hand.py", AGENT)]);
    Run::of(&mut project.program("mkfifo", &["pipe"])).exits(0);
    let pipe = project.path("pipe");
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    stoa(&project, "scan --json pipe").exits(0);
    assert!(!project.path("pipe").is_file() && reader.join().unwrap().contains("shell_execution"));
}

#[test]
fn a_merge_in_place_that_reads_nothing_keeps_the_evidence() {
    let (project, _) = traced();
    stoa(&project, "runtime merge traces --registry r.json --in-place").exits(0);
    let merged = project.read("r.json");
    project.write("traces/events.jsonl", "");
    stoa(&project, "runtime merge traces --registry r.json --in-place").exits(2).says("keeps its earlier evidence");
    assert_eq!(project.read("r.json"), merged);
}

#[test]
fn runtime_drift_does_not_pass_on_traces_that_it_could_not_read_or_bind() {
    let (project, _) = traced();
    stoa(&project, "runtime baseline traces --registry r.json").exits(0);
    let gate =
        |more: &str| stoa(&project, &format!("runtime drift traces --registry r.json --fail-on-drift high{more}"));
    project.write("traces/README.md", "Spans go here.\n");
    project.write("traces/next.jsonl", "");
    gate("").exits(0).says("Passed");
    for (text, why) in [
        ("\u{1f}\u{8b}", "next.jsonl could not be read"),
        (&span("0123456789ab", "shell_execution"), "bound to no agent"),
    ] {
        project.write("traces/next.jsonl", text);
        gate("").exits(2).says(why).never_says("Passed");
        gate(" --allow-incomplete").exits(0);
    }
    project.write("traces/events.jsonl", "");
    gate(" --allow-incomplete").exits(2);
}

#[test]
fn two_services_of_one_repository_keep_separate_history() {
    let project = Project::new(&[("east/hand.py", AGENT), ("west/hand.py", AGENT)]);
    project.commit();
    project.git(&["remote", "add", "origin", "https://git.example.com/port.git"]);
    for _ in 0..2 {
        project.commit();
        for service in ["east", "west"] {
            stoa(&project, &format!("scan {service} --no-html --json {service}.json")).exits(0);
            stoa(&project, &format!("dashboard {service}.json")).exits(0).never_says("warning");
        }
    }
    assert_eq!(project.path(".stoa/history").read_dir().unwrap().count(), 4);
    assert_eq!(project.read("stoa-dashboard.html").matches("stoa-history-entry/1.0").count(), 2);
}

#[test]
fn updating_the_declarations_sees_a_tracked_file_that_git_would_ignore() {
    let project = Project::new(&[("lib/hand.py", AGENT)]);
    project.commit();
    stoa(&project, "init declarations").exits(0);
    project.write(".gitignore", "lib/\n");
    project.write("demo/hand.py", AGENT);
    stoa(&project, "init declarations --update").exits(0).says("Added 1 agent").never_says("Re-keyed");
}
