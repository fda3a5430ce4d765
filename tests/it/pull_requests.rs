//! The pull-request gate: what it fails, what it lets pass, and how drift is approved.

use crate::support::{Project, Run, assert_valid, findings_of, fixture};
use serde::Deserialize;
use serde_json::json;

const GATE: [&str; 7] = ["scan", "--base", "main", "--diff-against", "main", "--fail-on-drift", "high"];

/// A file of `fixtures/pull-requests/`: one base, and changes to it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    base: toml::Table,
    change: Vec<Change>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Change {
    name: String,
    add: toml::Table,
    edit: Vec<[String; 3]>,
    r#move: Vec<[String; 2]>,
    /// One of these two holds what the output must say.
    fails: Option<String>,
    passes: Option<String>,
}

impl Suite {
    fn load(name: &str) -> Self {
        toml::from_str(&std::fs::read_to_string(fixture("pull-requests").join(name)).unwrap()).unwrap()
    }

    fn replay(&self, change: &Change) -> Project {
        let project = Project::new(&[]);
        let add =
            |files: &toml::Table| files.iter().for_each(|(path, text)| project.write(path, text.as_str().unwrap()));
        add(&self.base);
        project.commit();
        project.git(&["switch", "-c", "topic"]);
        add(&change.add);
        change.edit.iter().for_each(|[path, old, new]| project.edit(path, old, new));
        for [old, new] in &change.r#move {
            std::fs::create_dir_all(project.path(new).parent().unwrap()).unwrap();
            project.git(&["mv", old, new]);
        }
        project
    }
}

fn pull_request(suite: &str, name: &str) -> Project {
    let suite = Suite::load(suite);
    suite.replay(suite.change.iter().find(|change| change.name == name).unwrap())
}

/// Runs the command that a failed gate printed.
fn approve_as_told(project: &Project, failed: &Run) {
    let command = failed.stdout.lines().find_map(|line| line.trim().strip_prefix("stoa approve")).unwrap();
    let words = shlex::split(&format!("approve {command}")).unwrap();
    project.stoa(&words.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
}

#[test]
fn each_pull_request_gets_its_verdict_and_the_printed_command_approves_its_drift() {
    let mut wrong = Vec::new();
    for file in fixture("pull-requests").read_dir().unwrap() {
        let suite = Suite::load(file.unwrap().file_name().to_str().unwrap());
        for change in &suite.change {
            let project = suite.replay(change);
            let run = project.stoa(&[&GATE[..], &["--diff-json", "diff.json"]].concat());
            let expected = change.fails.as_ref().or(change.passes.as_ref()).unwrap();
            if run.code != i32::from(change.fails.is_some()) || !run.stdout.contains(expected) {
                wrong.push(format!("## {}\n{}{}", change.name, run.stdout, run.stderr));
                continue;
            }
            assert_valid("stoa-diff.schema.json", &project.read_json("diff.json"));
            if run.stdout.contains("stoa approve") {
                approve_as_told(&project, &run);
                project.stoa(&["diff", "--base-ref", "main", "--fail-on-drift", "high"]).exits(0).says("all approved");
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_approval_survives_a_formatter_and_goes_stale_when_the_code_changes() {
    let project = pull_request("langgraph.toml", "a cap is removed");
    approve_as_told(&project, &project.stoa(&GATE).exits(1));
    project.edit(
        "ops/actions.py",
        "create(charge=charge, amount=cents)",
        "create(\n        charge=charge,  # the original\n        amount=cents,\n    )",
    );
    project.stoa(&GATE).exits(0).says(".stoa/approvals.toml added");
    project.edit("ops/actions.py", "amount=cents", "amount=cents * 2");
    let failed = project.stoa(&GATE).exits(1).says("stale: purser: cap credit");
    project.stoa(&["approve", "--list"]).exits(0).says("stale");

    project.edit(
        ".stoa/approvals.toml",
        "value = \"credit\"",
        "# Asked for by finance.\nvalue = \"credit\" # the refund tool",
    );
    approve_as_told(&project, &failed);
    project.stoa(&GATE).exits(0);
    let file = project.read(".stoa/approvals.toml");
    assert!(file.contains("# Asked for by finance.\nvalue = \"credit\" # the refund tool"), "{file}");
    assert_eq!(file.matches("kind = \"cap\"").count(), 1);
}

#[test]
fn an_expired_approval_is_shown_and_does_not_count() {
    let project = pull_request("openai-agents.toml", "a handoff reaches a high-impact tool");
    let approve = [
        "approve",
        "--agent",
        "greeter",
        "--capability",
        "filesystem_write",
        "--reason",
        "planned",
        "--by",
        "@ops",
        "--expires",
    ];
    project.stoa(&[&approve[..], &["2001-01-01"]].concat()).exits(2).says("in the past");
    project.stoa(&[&approve[..], &["2999-01-01"]].concat()).exits(0);
    project.stoa(&GATE).exits(0);
    project.edit(".stoa/approvals.toml", "\"2999-01-01\"", "2001-01-01");
    project.stoa(&GATE).exits(1).says("expired: greeter");
    project.edit(".stoa/approvals.toml", "expires", "expire");
    project.stoa(&GATE).exits(2).says("did you mean `expires`?");
}

#[test]
fn what_does_not_exist_cannot_be_approved() {
    let project = pull_request("langgraph.toml", "a cap is lowered");
    let refused = [
        ("--agent pursor --new-agent", "did you mean `purser`?"),
        ("--agent purser --capability shell_execution", "has no capability `shell_execution`"),
        ("--agent purser --capability payment_access --base main", "has no change of capability"),
        ("--agent purser --all --base main", "has no unapproved change"),
        ("--agent purser", "name what to approve"),
    ];
    for (flags, why) in refused {
        project.stoa(&format!("approve --reason planned {flags}").split(' ').collect::<Vec<_>>()).exits(2).says(why);
    }
    assert!(!project.path(".stoa").exists());
}

#[test]
fn two_registries_are_compared_and_approved_without_the_source() {
    let project = pull_request("langgraph.toml", "a rename does not hide a raised cap");
    let reports = Project::new(&[("head.json", &project.scan(&[]).to_string())]);
    project.git(&["reset", "--hard"]);
    reports.write("base.json", project.scan(&[]).to_string());

    let same = reports.stoa(&["diff", "base.json", "base.json", "--json", "-"]).exits(0).json();
    assert_eq!(same["agents"], json!({"added": [], "removed": [], "changed": []}));
    let gate = ["diff", "base.json", "head.json", "--fail-on-drift", "high", "--md", "comment.md"];
    let failed = reports.stoa(&gate).exits(1).says("steward was purser");
    assert!(reports.read("comment.md").contains("| high | steward | raises the cap on credit from 5000 to 6000 |"));
    approve_as_told(&reports, &failed);
    reports.stoa(&gate).exits(0);

    reports.edit("head.json", "stoa-aiuc-8", "our-own");
    reports.stoa(&gate).exits(2).says("scan both with the same one");
}

#[test]
fn a_rise_in_a_dimension_can_fail_the_gate_and_be_approved() {
    let project = pull_request("langgraph.toml", "a second agent holds an old tool");
    let gate = |limit| project.stoa(&["diff", "--base-ref", "main", "--fail-on-dimension-increase", limit]);
    gate("mandate-overreach=elevated").exits(0);
    gate("mandate-overeach=low").exits(2).says("did you mean `mandate-overreach`?");
    approve_as_told(&project, &gate("mandate-overreach=low").exits(1));
    gate("mandate-overreach=low").exits(0);
}

#[test]
fn is_new_follows_lines_and_introduced_follows_meaning() {
    let marks = |name| {
        let registry = pull_request("flows.toml", name).stoa(&["scan", "--base", "main", "--json", "-"]).json();
        let standing = findings_of(&registry, "AI002").into_iter().filter(|finding| finding["suppressed"] == false);
        let mut marks: Vec<_> =
            standing.map(|finding| (finding["is_new"] == true, finding["introduced"] == true)).collect();
        marks.sort();
        marks
    };
    assert_eq!(marks("a local at the sink is renamed"), [(true, false)]);
    assert_eq!(marks("every file is moved"), [(false, false)]);
    assert_eq!(marks("a new way into the old sink"), [(false, false), (false, true)]);
}

#[test]
fn sarif_has_the_flow_the_tags_and_paths_from_the_repositorys_root() {
    let suite = Suite::load("flows.toml");
    let project = Project::new(&[]);
    suite.base.iter().for_each(|(path, text)| project.write(&format!("café jobs/{path}"), text.as_str().unwrap()));
    project.commit();
    let run = project.stoa(&["scan", "café jobs", "--sarif", "-"]).exits(0).json()["runs"][0].take();
    let results = run["results"].as_array().unwrap();
    let flows: Vec<_> = results.iter().filter(|result| result["ruleId"] == "STOA-LLM02-OUTPUT-EXEC").collect();
    let [flow] = flows[..] else { panic!("the suppressed flow must be left out: {flows:?}") };
    let location = &flow["locations"][0]["physicalLocation"];
    assert_eq!(
        (&location["artifactLocation"]["uri"], &location["region"]["startLine"]),
        (&json!("caf%C3%A9%20jobs/shell.py"), &json!(5))
    );
    let source = &flow["codeFlows"][0]["threadFlows"][0]["locations"][0]["location"];
    assert_eq!(source["physicalLocation"]["artifactLocation"]["uri"], "caf%C3%A9%20jobs/sweep.py");
    let rule = &run["tool"]["driver"]["rules"][flow["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!((&rule["id"], &rule["properties"]["security-severity"]), (&flow["ruleId"], &json!("9.5")));
    for tag in ["stoa-dim:output-fidelity", "owasp:LLM05", "euaiact:Art. 15"] {
        assert!(rule["properties"]["tags"].as_array().unwrap().contains(&json!(tag)), "{tag}");
    }
}

#[test]
fn init_github_overwrites_nothing_without_force() {
    let project = Project::new(&[("stoa.toml", "# ours\n")]);
    project.stoa(&["init", "github"]).exits(0).says("Kept stoa.toml").says("STOA_SOURCE and STOA_REV");
    assert_eq!(project.read("stoa.toml"), "# ours\n");
    project.stoa(&["init", "github", "--source", "https://me:word@git.example.com/stoa"]).exits(2);
    project
        .stoa(&["init", "github", "--force", "--source", "https://git.example.com/stoa", "--rev", "0a1b2c3"])
        .exits(0);
    let workflow = project.read(".github/workflows/stoa.yml");
    assert!(workflow.contains("STOA_REV: \"0a1b2c3\"") && !workflow.contains("__"), "{workflow}");

    // The workflow's own scan runs, with the files that were written beside it.
    project.commit();
    let script = workflow.split("\"$RUNNER_TEMP/stoa/bin/stoa\"").nth(1).unwrap().split("\n\n").next().unwrap();
    let mut step = project.program("sh", &["-c", &format!("\"$0\"{script}"), env!("CARGO_BIN_EXE_stoa")]);
    Run::of(step.env("BASE", "main").env("GITHUB_STEP_SUMMARY", "summary.md")).exits(0).never_says("warning");
    assert!(project.read("summary.md").contains("Gate passed"));
}
