//! The generated workflows, and the limits that GitHub sets.

use serde_json::{Value, json};

use crate::support::{Project, Run, leaking};

const WORKFLOWS: [&str; 2] = [".github/workflows/stoa.yml", ".github/workflows/stoa-comment.yml"];

/// Runs the script of a step, as a runner does.
fn step(project: &Project, workflow: &str, name: &str) -> std::process::Command {
    let workflow: Value = serde_saphyr::from_str(&project.read(workflow)).unwrap();
    let mut steps = workflow["jobs"].as_object().unwrap().values().flat_map(|job| job["steps"].as_array().unwrap());
    let script = steps.find(|step| step["name"] == name).unwrap()["run"].as_str().unwrap();
    let script = script.replace("$RUNNER_TEMP/stoa/bin/stoa", env!("CARGO_BIN_EXE_stoa"));
    // Stands in for GitHub's client: it logs a change, and answers a query from a file.
    let client =
        "gh() { case $* in *--jq*) case $* in */pulls*) cat pulls;; *) cat comments;; esac;; *) echo \"$*\";; esac; }";
    project.program("sh", &["-ec", &format!("{client}\n{script}")])
}

#[test]
fn init_github_overwrites_only_workflows_and_only_with_force() {
    let project = Project::new(&[("stoa.toml", "# ours\n")]);
    project.stoa(&["init", "github"]).exits(0).says("Kept stoa.toml").says("STOA_SOURCE and STOA_REV");
    project.stoa(&["init", "github", "--source", "https://me:word@git.example.com/stoa"]).exits(2);
    project.write(".stoaignore", "samples/\n");
    project
        .stoa(&["init", "github", "--force", "--source", "https://git.example.com/stoa", "--rev", "0a1b2c3"])
        .exits(0);
    assert_eq!([project.read("stoa.toml"), project.read(".stoaignore")], ["# ours\n", "samples/\n"]);
    let workflows = WORKFLOWS.map(|path| project.read(path)).concat();
    assert!(
        workflows.contains("STOA_REV: \"0a1b2c3\"") && !workflows.contains("__") && !workflows.contains("vars."),
        "{workflows}"
    );
}

#[test]
fn the_workflows_scan_and_then_post_or_update_one_comment() {
    let project = Project::new(&[("summary.md", "An earlier step.\n"), ("stoa-diff.md", "All is well.\n")]);
    project.stoa(&["init", "github"]).exits(0);
    project.commit();
    let mut scan = step(&project, WORKFLOWS[0], "Scan");
    Run::of(scan.env("BASE", "main").env("GITHUB_STEP_SUMMARY", "summary.md")).exits(0).never_says("warning");
    let summary = project.read("summary.md");
    assert!(summary.starts_with("An earlier step.\n") && summary.contains("Gate passed"), "{summary}");
    assert!(project.read("stoa-diff.md").starts_with("## Stoa"));

    let post = |workflow| {
        Run::of(step(&project, workflow, "Comment").env("GITHUB_REPOSITORY", "o/r").env("NUMBER", "7")).exits(0)
    };
    project.write("pulls", "7\n");
    for workflow in WORKFLOWS {
        project.write("comments", "");
        post(workflow).says("POST repos/o/r/issues/7/comments --field body=@stoa-diff.md");
        project.write("comments", "41\n");
        post(workflow).says("PATCH repos/o/r/issues/comments/41").never_says("POST");
    }
    project.write("pulls", "");
    post(WORKFLOWS[1]).never_says("comments");
}

#[test]
fn sarif_has_a_rule_for_each_severity_and_doubles_braces() {
    let agent = "import os, requests\nfrom agents import Agent, function_tool\n@function_tool\ndef run(q: str):\n    \
        os.system(f\"ls {q}\")\n    requests.get(q)\nhand = Agent(tools=[run])\n";
    let run = Project::new(&[("a.py", agent)]).stoa(&["scan", "--sarif", "-"]).exits(0).json()["runs"][0].take();
    let flows = run["results"].as_array().unwrap().iter().filter(|result| result["properties"]["rule"] == "AI002");
    let rules: Vec<&Value> =
        flows.map(|flow| &run["tool"]["driver"]["rules"][flow["ruleIndex"].as_u64().unwrap() as usize]).collect();
    let severities: Vec<Value> =
        rules.iter().map(|rule| json!([rule["id"], rule["properties"]["security-severity"]])).collect();
    assert_eq!(severities, [json!(["STOA-LLM02-OUTPUT-EXEC", "9.5"]), json!(["STOA-LLM02-OUTPUT-EXEC-HIGH", "8.0"])]);
    let text = run["results"].to_string();
    assert!(text.contains("ls {{q}}") && !text.contains("primaryLocationLineHash"), "{text}");
}

#[test]
fn a_step_is_given_ten_errors_and_told_of_the_rest() {
    let paths: Vec<String> = (0..12).map(|number| format!("k{number}.py")).collect();
    let project = leaking(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    let run = project.stoa(&["scan", "--strict", "--github-annotations"]).exits(1).says("the report has 2 more");
    assert_eq!(run.stdout.matches("::error ").count(), 10);
}
