//! The pull-request gate: what it fails, what it lets pass, and how drift is approved.

use crate::support::{Project, Run, assert_valid, findings_of, fixture};
use serde::Deserialize;
use serde_json::json;

pub const GATE: [&str; 7] = ["scan", "--base", "main", "--diff-against", "main", "--fail-on-drift", "high"];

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

pub fn pull_request(suite: &str, name: &str) -> Project {
    let suite = Suite::load(suite);
    suite.replay(suite.change.iter().find(|change| change.name == name).unwrap())
}

/// Runs the command that a failed gate printed, with a reason.
pub fn approve_as_told(project: &Project, failed: &Run) {
    let command = failed.stdout.lines().find_map(|line| line.trim().strip_prefix("stoa approve")).unwrap();
    let words = shlex::split(&format!("approve {command} --reason planned")).unwrap();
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
    assert!(reports.read("comment.md").contains(
        "can now pay out up to 6000 at a time, and no person approves: it raises the cap on credit from 5000 to 6000 |"
    ));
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
fn an_open_trigger_in_ci_is_high_drift() {
    let mut registry = pull_request("flows.toml", "old debt is copied").scan(&[]);
    let mut finding = findings_of(&registry, "AI002")[0].clone();
    registry = pull_request("langgraph.toml", "a cap is lowered").scan(&[]);
    let reports = Project::new(&[("base.json", &registry.to_string())]);
    (finding["rule_id"], finding["suppressed"]) = (json!("CI001"), json!(false));
    registry["agents"][0]["findings"].as_array_mut().unwrap().push(finding);
    reports.write("HEAD.JSON", registry.to_string());
    reports
        .stoa(&["diff", "base.json", "HEAD.JSON", "--fail-on-drift", "high"])
        .exits(1)
        .says("gains the finding CI001");
}

#[test]
fn what_is_out_of_sight_is_not_reported_as_removed() {
    let changes = [
        "a side effect goes behind an unknown library",
        "the list of tools comes from elsewhere",
        "an agent moves into a skipped folder",
    ];
    for name in changes {
        let run = pull_request("sight.toml", name).stoa(&[&GATE[..], &["--verbose"]].concat()).exits(1);
        run.never_says("Porter loses the")
            .never_says("agent removed")
            .never_says("Porter goes from")
            .never_says("Porter has mandate-overreach");
    }
}

#[test]
fn an_indeterminate_agent_outside_tests_can_fail_a_scan() {
    let unknown = "import kit_sdk\nfrom agents import Agent\nscout = Agent(tools=kit_sdk.load())\n";
    let project = Project::new(&[("tests/test_scout.py", unknown)]);
    project.stoa(&["scan", "--fail-on-indeterminate"]).exits(0).says("Gate passed");
    project.write("scout.py", unknown);
    project.stoa(&["scan"]).exits(0);
    project.stoa(&["scan", "--fail-on-indeterminate"]).exits(1).says("1 indeterminate agent: scout");
}

#[test]
fn approving_again_keeps_the_end_date_the_earlier_words_and_the_line_ends() {
    let project = pull_request("langgraph.toml", "a cap is removed");
    let approve =
        |more: &[&str]| project.stoa(&[&["approve", "--base", "main", "--all", "--agent", "purser"], more].concat());
    approve(&["--reason", "For the strike", "--by", "ada", "--expires", "2999-01-31"]).exits(0);
    project.edit(".stoa/approvals.toml", "\n", " # seen\r\n");
    project.edit("ops/actions.py", "amount=cents", "amount=cents * 2");
    approve(&["--reason", "Doubled", "--by", "bo"]).exits(0).says("until 2999-01-31");
    let file = project.read(".stoa/approvals.toml");
    assert!(file.contains("# Earlier: by ada on 2") && file.contains("expires = \"2999-01-31\" # seen"), "{file}");
    assert_eq!(file.matches('\n').count(), file.matches("\r\n").count());
    project.edit(".stoa/approvals.toml", "2999-01-31", "2001-01-31");
    approve(&["--reason", "Again"]).exits(2).says("expired on 2001-01-31");
}

#[test]
fn approvals_given_at_once_are_all_kept() {
    let project = pull_request("guard-code.toml", "that ceiling is lowered");
    let tools = ["give_back", "top_up", "run", "erase", "write_to", "cancel"];
    let start = |tool| {
        project
            .command(&["approve", "--agent", "till", "--tool", tool, "--reason", "planned"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    tools.map(start).into_iter().for_each(|mut run| assert!(run.wait().unwrap().success()));
    assert_eq!(project.read(".stoa/approvals.toml").matches("[[approval]]").count(), tools.len());
}

#[test]
fn an_approval_without_a_digest_is_stale_until_it_is_given_again() {
    let project = pull_request("langgraph.toml", "a harmless tool starts to move money");
    project.write(
        ".stoa/approvals.toml",
        "[[approval]]\nagent_name = \"purser\"\nkind = \"tool\"\nvalue = \"timetable\"\n",
    );
    approve_as_told(&project, &project.stoa(&GATE).exits(1).says("it has no digest"));
    project.stoa(&GATE).exits(0).never_says("stale");
}
