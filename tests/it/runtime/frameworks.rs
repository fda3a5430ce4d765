//! The spans that real frameworks wrote. `fixtures/runtime/recorded/README.md` says how.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, fixture};

/// For each case, what happened: the high-impact actions, how many are approved or failed, and the amount.
const TRUTH: [(&str, &str); 7] = [
    ("ran", "1 for 900"),
    ("failed", "1 failed"),
    ("waited", "0"),
    ("refused", "0"),
    ("approved", "1 approved for 904"),
    ("invalid", "0"),
    ("parallel", "2 for 3"),
];

const NO_APPROVAL: (&str, &str) = ("approved", "1 for 904");
const INVALID_AS_FAILED: (&str, &str) = ("invalid", "1 failed");
/// The tool itself takes the answer, and returns.
const REFUSED_AS_RAN: (&str, &str) = ("refused", "1 for 903");

/// Checks one file of spans. `unshown` is where they cannot show what happened, as `docs/runtime.md` says.
fn check(folder: &str, file: &str, unshown: &[(&str, &str)]) {
    let project = Project::from_fixture(&format!("runtime/recorded/{folder}"));
    let registry = project.scan(&[]);
    project.write("registry.json", registry.to_string());
    let agents = registry["agents"].as_array().unwrap();
    let desk = &agents.iter().find(|agent| agent["frameworks"][0] != "mcp").unwrap()["id"];
    let run = |command: &str, traces: &str, out: &str| {
        project.stoa(&["runtime", command, traces, "--registry", "registry.json", "--out", out]).exits(0)
    };
    let mut cases = BTreeSet::new();
    for batch in project.read(file).lines() {
        let parsed: Value = serde_json::from_str(batch).unwrap();
        let case = parsed["resourceSpans"][0]["resource"]["attributes"][0]["value"]["stringValue"].as_str().unwrap();
        project.write("case.jsonl", batch);
        let analysis = run("analyze", "case.jsonl", "-").json();
        let expected = unshown.iter().chain(&TRUTH).find(|(name, _)| *name == case).unwrap().1;
        assert_eq!(observed(&analysis["agents"][desk.as_str().unwrap()]), expected, "{folder}/{file}: {case}");
        if case == "ran" && expected != "0" {
            assert_eq!(analysis["unmatched_agents"], Value::Array(Vec::new()), "{folder}/{file}");
        }
        cases.insert(case.to_owned());
    }
    assert!(cases.contains("ran") && unshown.iter().all(|(case, _)| cases.contains(*case)), "{folder}/{file}");
    run("timeline", file, "record").says("0 findings");
}

fn observed(summary: &Value) -> String {
    let actions = summary["high_impact_actions"].as_u64().unwrap_or(0);
    let mut words = actions.to_string();
    if summary["high_impact_approved"].as_u64() > Some(0) {
        words += " approved";
    }
    if actions > 0 && summary["status_counts"]["error"].is_u64() {
        words += " failed";
    }
    summary["window_total_amounts"]["USD"].as_f64().map_or(words.clone(), |amount| format!("{words} for {amount}"))
}

macro_rules! recorded {
    ($($test:ident: $folder:literal $file:literal $unshown:expr;)+) => {
        $(#[test]
        fn $test() {
            check($folder, concat!($file, ".jsonl"), &$unshown);
        })+

        #[test]
        fn every_recording_is_checked() {
            let checked = [$(fixture(concat!("runtime/recorded/", $folder, "/", $file, ".jsonl"))),+];
            let found = ignore::WalkBuilder::new(fixture("runtime/recorded")).max_depth(Some(2)).build();
            let mut found: Vec<_> = found.map(|entry| entry.unwrap().into_path()).collect();
            found.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
            assert_eq!(BTreeSet::from_iter(found), BTreeSet::from(checked));
        }
    };
}

recorded! {
    ag2: "ag2" "spans" [INVALID_AS_FAILED];
    agent_framework: "agent-framework" "spans" [NO_APPROVAL];
    agno: "agno" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    atomic_agents: "atomic-agents" "spans" [("ran", "0"), ("failed", "0")];
    autogen: "autogen" "spans" [("ran", "1"), INVALID_AS_FAILED];
    browser_use: "browser-use" "spans" [];
    claude_agent_sdk: "claude-agent-sdk" "spans" [("ran", "1"), ("approved", "1 approved"), INVALID_AS_FAILED];
    claude_agent_sdk_by_openinference: "claude-agent-sdk" "openinference"
        [("waited", "1 failed"), ("refused", "1 failed"), NO_APPROVAL, INVALID_AS_FAILED];
    cloudflare_agents: "cloudflare-agents" "spans" [NO_APPROVAL];
    crewai: "crewai" "spans" [NO_APPROVAL];
    deepagents: "deepagents" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    deepagents_js: "deepagents-js" "spans" [NO_APPROVAL];
    dspy: "dspy" "spans" [INVALID_AS_FAILED];
    genkit: "genkit" "spans" [NO_APPROVAL];
    google_adk: "google-adk" "spans" [];
    google_adk_schema_1: "google-adk" "schema-1" [];
    google_adk_release_1: "google-adk" "release-1" [];
    google_adk_by_openinference: "google-adk" "openinference" [];
    google_adk_without_content: "google-adk" "default"
        [("ran", "1"), ("waited", "1"), ("refused", "2 failed"), ("approved", "2"), INVALID_AS_FAILED, ("parallel", "2")];
    google_adk_js: "google-adk-js" "spans" [INVALID_AS_FAILED];
    haystack: "haystack" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    langchain: "langchain" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    langchain_js: "langchain-js" "spans" [NO_APPROVAL];
    langgraph: "langgraph" "spans" [REFUSED_AS_RAN, NO_APPROVAL, INVALID_AS_FAILED];
    langgraph_by_langsmith: "langgraph" "langsmith" [REFUSED_AS_RAN, NO_APPROVAL, INVALID_AS_FAILED];
    langgraph_by_traceloop: "langgraph" "traceloop" [REFUSED_AS_RAN, NO_APPROVAL, INVALID_AS_FAILED];
    langgraph_js: "langgraph-js" "spans" [REFUSED_AS_RAN, NO_APPROVAL];
    livekit: "livekit" "spans" [];
    llamaindex: "llamaindex" "spans" [REFUSED_AS_RAN, NO_APPROVAL, INVALID_AS_FAILED];
    mastra: "mastra" "spans" [NO_APPROVAL];
    mcp: "mcp" "spans" [INVALID_AS_FAILED];
    openai_agents: "openai-agents" "spans" [("approved", "0"), INVALID_AS_FAILED];
    openai_agents_js: "openai-agents-js" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    pydantic_ai: "pydantic-ai" "spans" [];
    semantic_kernel: "semantic-kernel" "spans" [REFUSED_AS_RAN, NO_APPROVAL];
    smolagents: "smolagents" "spans" [];
    strands: "strands" "spans" [NO_APPROVAL];
    strands_latest_conventions: "strands" "latest-conventions" [NO_APPROVAL];
    strands_js: "strands-js" "spans" [NO_APPROVAL, INVALID_AS_FAILED];
    vercel_ai_6: "vercel-ai-6" "spans" [NO_APPROVAL];
    vercel_ai_7: "vercel-ai-7" "spans" [NO_APPROVAL];
    voltagent: "voltagent" "spans" [NO_APPROVAL];
}

#[test]
fn a_call_without_output_ran_unless_its_tool_asks_for_approval() {
    let project = Project::from_fixture("runtime/recorded/openai-agents");
    let amounts = || {
        let registry = project.scan(&["--with-runtime", "spans.jsonl"]);
        registry["agents"][0]["runtime_evidence"]["window_total_amounts"]["USD"].as_f64()
    };
    assert_eq!(amounts(), Some(900.0));
    project.edit("agent.py", "(needs_approval=True)", "");
    assert_eq!(amounts(), Some(900.0 + 902.0 + 903.0 + 904.0));
}

#[test]
fn arguments_are_found_in_an_event_of_the_latest_conventions() {
    let project = Project::from_fixture("runtime/recorded/strands");
    project.edit("latest-conventions.jsonl", "gen_ai.tool.call.arguments", "removed");
    let registry = project.scan(&["--with-runtime", "latest-conventions.jsonl"]);
    assert_eq!(registry["agents"][0]["runtime_evidence"]["window_total_amounts"]["USD"], 900.0 + 904.0);
}

#[test]
fn a_scanned_tool_counts_though_a_framework_has_one_of_its_name() {
    let project = Project::from_fixture("runtime/recorded/dspy");
    ["agent.py", "spans.jsonl"].iter().for_each(|file| project.edit(file, "refund", "finish"));
    let registry = project.scan(&["--with-runtime", "spans.jsonl"]);
    assert_eq!(registry["agents"][0]["runtime_evidence"]["window_total_amounts"]["USD"], 900.0);
}

#[test]
fn a_confirmation_covers_only_the_call_that_waited() {
    let project = Project::from_fixture("runtime/recorded/google-adk");
    let approved = || {
        let registry = project.scan(&["--with-runtime", "spans.jsonl"]);
        registry["agents"][0]["runtime_evidence"]["high_impact_approved"].clone()
    };
    assert_eq!(approved(), 1);
    project.write("spans.jsonl", project.read("spans.jsonl").replacen(r#"\"amount\": 904"#, r#"\"amount\": 9"#, 1));
    assert_eq!(approved(), 0);
}

#[test]
fn an_action_result_without_an_error_ran() {
    let project = Project::from_fixture("runtime/recorded/browser-use");
    project.edit("spans.jsonl", r#"\"RuntimeError: no such charge\""#, "null");
    let registry = project.scan(&["--with-runtime", "spans.jsonl"]);
    assert_eq!(registry["agents"][0]["runtime_evidence"]["window_total_amounts"]["USD"], 900.0 + 901.0);
}

#[test]
fn a_call_outside_any_run_is_reported_as_unmatched() {
    let project = Project::from_fixture("runtime/recorded/atomic-agents");
    project.write("registry.json", project.scan(&[]).to_string());
    let analyze = ["runtime", "analyze", "spans.jsonl", "--registry", "registry.json", "--out", "-"];
    assert_eq!(project.stoa(&analyze).exits(0).json()["unmatched_agents"][0]["key"], "unnamed");
}
