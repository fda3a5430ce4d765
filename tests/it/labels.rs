//! An agent has one label, which no other has, and every output uses it.

use crate::support::Project;

const TOOL: &str = "import { generateText, tool } from 'ai';\nimport { execSync } from 'node:child_process';\n\
                    const run = tool({ execute: ({ line }) => execSync(line) });\n";
const CALL: &str = "{ const summary = await generateText({ prompt, tools: { run } }); return summary; }";

fn labels(files: &[(&str, &str)]) -> Vec<String> {
    let registry = Project::new(files).scan(&[]);
    registry["agents"].as_array().unwrap().iter().map(|agent| agent["label"].as_str().unwrap().into()).collect()
}

fn python(code: &str) -> String {
    format!("from agents import Agent\nfrom langchain.agents import create_agent\n{code}\n")
}

#[test]
fn the_framework_s_name_comes_first_and_then_what_tells_the_most() {
    let code = python(
        "desk = Agent(name='Front  desk')\nwriter = create_agent('m', [])\n\
         def make_planner():\n    agent = create_agent('m', [])\n    return agent\n\
         class Reviewer:\n    def build(self):\n        graph = create_agent('m', [])\n        return graph",
    );
    assert_eq!(labels(&[("app.py", &code)]), ["make_planner", "Front desk", "Reviewer", "writer"]);
    assert_eq!(labels(&[("billing/agent.py", &python("agent = create_agent('m', [])"))]), ["billing"]);
}

#[test]
fn a_model_call_is_named_by_its_function_or_its_route_and_not_by_its_reply() {
    let function = format!("{TOOL}export async function triage(prompt) {CALL}");
    let route = format!("{TOOL}export async function POST(prompt) {CALL}");
    assert_eq!(labels(&[("a.ts", &route.replace("summary", "shopAssistant"))]), ["shopAssistant"]);
    assert_eq!(labels(&[("a.ts", &function), ("app/(shop)/api/chat/route.ts", &route)]), ["triage", "POST /api/chat"]);
}

#[test]
fn namesakes_are_told_apart_and_a_test_renames_nothing() {
    let (desk, two) = (python("agent = Agent(name='Desk')"), python("Agent(name='x')\nAgent(name='X')"));
    assert_eq!(labels(&[("eu/agent.py", &desk), ("us/agent.py", &desk)]), ["Desk (eu)", "Desk (us)"]);
    assert_eq!(labels(&[("agent.py", &desk), ("tests/agent.py", &desk)]), ["Desk", "Desk (tests)"]);
    assert_eq!(labels(&[("app.py", &two)]), ["x (app.py:3)", "X (app.py:4)"]);
}

#[test]
fn every_output_uses_it() {
    let project = Project::new(&[]);
    project.commit();
    project.write("a.ts", format!("{TOOL}export async function triage(prompt) {CALL}").replace("summary", "outcome7"));
    let commands = [
        "scan --verbose",
        "scan --quiet --summary-file -",
        "diff --base-ref main",
        "diff --base-ref main --md -",
        "graph",
        "export --assurance",
        "export --cyclonedx",
    ];
    for command in commands {
        let run = project.stoa(&command.split(' ').collect::<Vec<_>>()).exits(0).says("triage");
        assert!(
            run.stdout.lines().all(|line| !line.contains("outcome7") || line.contains("const outcome7")),
            "{command}"
        );
    }
    assert!(project.read("stoa-report.html").contains(">triage<"));
    for name in ["triage", "outcome7"] {
        project.stoa(&["show", name]).exits(0).says("triage");
    }
}

#[test]
fn a_declaration_follows_a_moved_agent_by_it() {
    let project = Project::new(&[("a.ts", &format!("{TOOL}export async function triage(prompt) {CALL}"))]);
    project.stoa(&["init", "declarations"]).exits(0);
    std::fs::rename(project.path("a.ts"), project.path("b.ts")).unwrap();
    assert_eq!(project.scan(&[])["agents"][0]["declared"]["name"], "triage");
}
