//! Scores, the crosswalk and the assurance packet.

mod packet;

use crate::support::{Project, assert_valid, findings, findings_of, fixture};
use serde_json::{Value, json};

const AGENTS: &str = r#"
import subprocess

import stripe
from agents import Agent, function_tool


@function_tool
def run(command: str):
    return subprocess.run(command, shell=True)


@function_tool(needs_approval=True)
def refund(charge: str):
    stripe.Refund.create(charge=charge)


billing = Agent(name="Billing", model="gpt-4o-2024-08-06", tools=[refund])
ops = Agent(name="Ops", model="gpt-4o", tools=[run])
"#;

const TAXONOMY: &str = r#"
[taxonomy]
id = "ours"
version = 3

[[dimensions]]
id = "blast"
assessability = "strong"

[[dimensions]]
id = "mood"
assessability = "runtime-required"

[finding_weights]
critical = 7

[scoring]
capability_weight = 30

[rule_dimensions]
AI002 = ["blast"]

[capability_dimensions]
shell_execution = ["blast"]
"#;

fn project() -> Project {
    Project::new(&[("team.py", AGENTS)])
}

fn declared_project() -> Project {
    let project = project();
    let id = project.scan(&[])["agents"][0]["id"].as_str().unwrap().to_owned();
    let text = std::fs::read_to_string(fixture("declarations/complete.toml")).unwrap();
    project.write("stoa-declared.toml", text.replace("000000000000", &id));
    project
}

fn dimension<'a>(agent: &'a Value, id: &str) -> &'a Value {
    agent["dimension_assessment"]["dimensions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|dimension| dimension["id"] == id)
        .unwrap()
}

#[test]
fn a_score_is_its_findings_and_capabilities_less_its_controls() {
    let registry = project().scan(&[]);
    let (billing, ops) = (&registry["agents"][0], &registry["agents"][1]);
    let approved = dimension(billing, "mandate-overreach");
    assert_eq!((&approved["score_before_controls"], &approved["score"]), (&json!(18), &json!(0)));
    assert_eq!(
        (&approved["controls_observed"], &approved["exposure"]),
        (&json!(["approval"]), &json!("none-observed"))
    );
    assert_eq!(dimension(billing, "dependency-drift")["contributing_capabilities"], json!(["provider:openai"]));

    let injection = &findings_of(&registry, "AI002")[0]["id"];
    let counts =
        |agent| dimension(agent, "output-fidelity")["contributing_findings"].as_array().unwrap().contains(injection);
    assert!(counts(ops) && !counts(billing), "a neighbour's tool is not this agent's exposure");
    let rollup = &registry["dimension_summary"]["dimensions"][3];
    assert_eq!((&rollup["max_exposure"], &rollup["agents_moderate"]), (&json!("moderate"), &json!(1)));
    assert_eq!(rollup["crosswalk"]["owasp_llm_2025"], json!(["LLM05"]));
}

#[test]
fn show_itemises_a_score() {
    project()
        .stoa(&["show", "ops"])
        .exits(0)
        .says("AI002 at team.py:10 (critical 40")
        .says("capability shell_execution");
}

#[test]
fn a_custom_taxonomy_replaces_the_dimensions_and_loses_no_finding() {
    let project = project();
    project.write("ours.toml", TAXONOMY);
    let registry = project.scan(&["--taxonomy", "ours.toml"]);
    let ops = &registry["agents"][1];
    assert_eq!(ops["dimension_assessment"]["taxonomy"], json!({"id": "ours", "version": "3"}));
    assert_eq!(dimension(ops, "blast")["score"], 37);
    assert_eq!(dimension(ops, "mood")["exposure"], "not-assessable");
    let strays = dimension(ops, "unclassified")["contributing_findings"].as_array().unwrap();
    assert!(strays.contains(&findings_of(&registry, "AI003")[0]["id"]));

    project.write("stoa.toml", "[dimensions]\ntaxonomy = \"ours.toml\"\n");
    assert_eq!(project.scan(&[])["agents"], registry["agents"]);
    let unscored = project.scan(&["--no-dimensions"]);
    assert!(unscored.get("dimension_summary").is_none() && unscored["agents"][0].get("dimension_assessment").is_none());
    assert!(
        findings(&unscored)
            .iter()
            .all(|finding| finding.get("dimensions").is_none() && finding["crosswalk"].is_object())
    );
}

#[test]
fn a_mistake_in_a_taxonomy_names_its_line_and_the_fix() {
    let project = Project::new(&[]);
    for (old, new, says) in [
        (
            "AI002 = [\"blast\"]",
            "AI002 = [\"blats\"]",
            "ours.toml:21: unknown dimension `blats`; did you mean `blast`?",
        ),
        ("AI002 =", "AI02 =", "ours.toml:21: unknown rule `AI02`"),
        ("shell_execution", "shell_executon", "did you mean `shell_execution`?"),
        ("critical = 7", "critical = nan", "ours.toml:15: a weight must be"),
        ("\"mood\"", "\"blast\"", "ours.toml:11: the id `blast` is empty or taken"),
    ] {
        project.write("ours.toml", TAXONOMY.replace(old, new));
        project.stoa(&["scan", "--taxonomy", "ours.toml"]).exits(2).says(says);
    }
}

#[test]
fn the_built_in_files_are_valid_as_a_users() {
    let project = project();
    let plain = project.scan(&[]);
    for name in ["taxonomy.toml", "crosswalk.toml"] {
        project.write(name, std::fs::read(fixture("../src/assess").join(name)).unwrap());
    }
    project.write("stoa.toml", "[dimensions]\ntaxonomy = \"taxonomy.toml\"\n[crosswalk]\npath = \"crosswalk.toml\"\n");
    assert_eq!(project.scan(&[])["agents"], plain["agents"]);
}

#[test]
fn the_crosswalk_can_be_overridden_and_never_changes_a_score() {
    let project = project();
    let before = project.scan(&[]);
    assert_eq!(findings_of(&before, "AI002")[0]["crosswalk"]["owasp_agentic"], "ASI05");
    let mut rules: Vec<&str> = findings(&before).iter().map(|finding| finding["rule_id"].as_str().unwrap()).collect();
    rules.sort();
    rules.dedup();
    let row =
        "owasp_llm_2025 = \"llm04\"\nowasp_agentic = \"\"\neu_ai_act = \"Art. 13\"\nrelation = \"control-observed\"";
    let rows: String = rules.iter().map(|rule| format!("[rules.{rule}]\n{row}\n")).collect();
    project.write("map.toml", format!("[crosswalk]\nid = \"ours\"\nversion = \"2\"\n{rows}"));
    project.write("stoa.toml", "[crosswalk]\npath = \"map.toml\"\n");
    let after = project.scan(&[]);
    assert_eq!(after["crosswalk"]["id"], "ours");
    for finding in findings(&after) {
        assert_eq!(
            (&finding["crosswalk"]["owasp_llm_2025"], &finding["crosswalk"]["owasp_agentic"]),
            (&json!("LLM04"), &Value::Null)
        );
    }
    for index in 0..2 {
        assert_eq!(after["agents"][index]["dimension_assessment"], before["agents"][index]["dimension_assessment"]);
    }
    project.write(
        "map.toml",
        "[crosswalk]\nid = \"ours\"\nversion = \"2\"\n[rules.AI002]\nso_what = \"Fully compliant.\"\n",
    );
    project.stoa(&["scan"]).exits(2).says("map.toml:5");
}

#[test]
fn no_output_calls_anything_compliant_protected_or_secure() {
    let project = declared_project();
    let mut outputs = vec![project.stoa(&["scan", "--verbose", "--dashboard", "--sarif", "log.sarif"]).exits(0).stdout];
    outputs.extend(
        ["stoa-registry.json", "stoa-report.html", "stoa-dashboard.html", "log.sarif"].map(|path| project.read(path)),
    );
    let commands: [&[&str]; 7] = [
        &["agents"],
        &["findings"],
        &["show", "ops"],
        &["graph"],
        &["export", "--assurance"],
        &["export", "--assurance", "--format", "json"],
        &["export", "--cyclonedx"],
    ];
    outputs.extend(commands.map(|command| project.stoa(command).exits(0).stdout));
    // These hold the words of every rule, raised here or not.
    let pages = std::fs::read_dir(fixture("../docs/rules")).unwrap().map(|page| page.unwrap().path());
    outputs.extend(
        pages.chain([fixture("../src/assess/crosswalk.toml")]).map(|path| std::fs::read_to_string(path).unwrap()),
    );
    let overclaim = regex::Regex::new(r"(?i).{0,40}\b(compliant|protected|secure)\b.{0,40}").unwrap();
    for output in &outputs {
        assert_eq!(overclaim.find(output).map(|found| found.as_str()), None);
    }
}

#[test]
fn the_packet_has_contradictions_first_then_18_areas_with_a_status_on_each_row() {
    let project = declared_project();
    let packet = project.stoa(&["export", "--assurance", "--format", "json"]).exits(0).json();
    assert_valid("assurance-packet.schema.json", &packet);
    let keys =
        ["schema", "header", "contradictions", "critical_findings", "approved_drift", "dismissed_findings", "areas"];
    assert_eq!(Vec::from_iter(packet.as_object().unwrap().keys()), keys);
    assert_eq!(packet["contradictions"][0]["declared_value"], "500 EUR");
    let areas = &packet["areas"];
    assert_eq!(areas.as_object().unwrap().len(), 18);
    let owners = [0, 1].map(|agent| &areas["ai_inventory"]["agents"][agent]["fields"]["owner"]["status"]);
    assert_eq!(owners, ["declared", "not_provided"]);
    assert_eq!(areas["security_testing"]["rows"][0]["status"], "ingested");
    assert_eq!(
        areas["autonomy"]["agents"][1]["fields"]["inferred_level"]["evidence"]["value"],
        "unrestricted_autonomous"
    );
    assert_eq!(areas["claims_evidence"]["rows"][0]["status"], "not_provided");

    let page = project.stoa(&["export", "--assurance"]).exits(0).stdout;
    let headings: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    let opening =
        ["Contradictions", "Critical findings", "Approved drift", "Dismissed findings", "Gaps", "1. AI inventory"];
    assert_eq!((&headings[..6], headings.len()), (&opening[..], 23));
    assert!(page.contains(
        "| max_per_action = 500 EUR (stoa-declared.toml:44) | stripe.Refund.create(charge=charge) (team.py:15) |"
    ));
    assert!(page.contains("- **1. AI inventory:** owner, purpose, users, geography, production status (Ops)"));
    assert!(page.lines().count() < 190);
}

#[test]
fn traces_fill_monitoring_and_claims() {
    let project = Project::new(&[]);
    project.write("traced.json", std::fs::read(fixture("pages/hostile-registry.json")).unwrap());
    let packet = project.stoa(&["export", "--assurance", "traced.json", "--format", "json"]).exits(0).json();
    assert_valid("assurance-packet.schema.json", &packet);
    assert_eq!(packet["areas"]["monitoring"]["agents"][0]["fields"]["runtime_traces"]["status"], "observed");
    let claims = packet["areas"]["claims_evidence"]["rows"].as_array().unwrap();
    let fields: Vec<&Value> = claims.iter().map(|row| &row["field"]).collect();
    assert_eq!(fields, ["traces_and_runtime_evidence", "RT001", "approval_gate_log"]);
    assert_eq!(packet["contradictions"][1]["trace_ref"]["line"], 2);
    assert_eq!(
        (&packet["header"]["contradiction_count"], &packet["suppressed_contradictions"][0]["rule_id"]),
        (&json!(3), &json!("DECL007"))
    );
}

#[test]
fn a_taxonomy_has_a_bounded_number_of_dimensions() {
    let dimensions: String = (0..257).map(|at| format!("[[dimensions]]\nid = 'd{at}'\n")).collect();
    let project = Project::new(&[("own.toml", &format!("[taxonomy]\nid = 'own'\nversion = 1\n{dimensions}"))]);
    project.stoa(&["scan", "--taxonomy", "own.toml"]).exits(2).says("own.toml:517: a taxonomy may have 256 dimensions");
}
