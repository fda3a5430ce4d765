//! What the comment on a pull request tells a reviewer.

use crate::pull_requests::{GATE, approve_as_told, pull_request};
use crate::support::{Project, Run, leak};

fn comment(project: &Project, flags: &[&str], code: i32) -> (Run, String) {
    let run = project.stoa(&[&GATE[..], &["--diff-md", "comment.md"], flags].concat()).exits(code);
    (run, project.read("comment.md"))
}

#[track_caller]
fn holds(comment: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(comment.contains(part), "no {part:?} in\n{comment}"));
}

#[test]
fn it_says_what_an_agent_can_now_do_and_who_accepted_that() {
    let project = pull_request("langgraph.toml", "a cap is removed");
    let (failed, text) = comment(&project, &[], 1);
    holds(&text, &["purser | can now pay out any amount, and no person approves", "approvals.toml has no code owner"]);
    assert!(text.lines().any(|line| line.starts_with("stoa approve") && !line.contains("--reason")), "{text}");

    approve_as_told(&project, &failed);
    project.write("CODEOWNERS", "* @me\n");
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    holds(&comment(&project, &[], 0).1, &[&format!("| {today} | planned | added by this change |"), "no code owner"]);

    // Once the base has the entry and an owner, neither is this change's doing.
    project.git(&["switch", "main"]);
    project.git(&["add", ".stoa", "CODEOWNERS"]);
    project.git(&["commit", "-m", "Approve"]);
    let text = comment(&project, &[], 0).1;
    assert!(text.contains("already in the base") && !text.contains("no code owner"), "{text}");
}

#[test]
fn it_names_what_was_not_followed() {
    let project = pull_request("sight.toml", "a high-impact tool gains a gap beside its effect");
    project.write("src/build/hand.py", "x = 1\n");
    project.git(&["add", "src"]);
    let text = comment(&project, &[], 0).1;
    holds(
        &text,
        &["1 path not read", "src/build/hand.py changed, and was not read", "Porter at porter.py:10: meter_sdk.tick"],
    );
}

#[test]
fn it_says_why_a_critical_finding_does_not_fail_and_gives_lint_one_line() {
    let project = pull_request("langgraph.toml", "a cap is lowered");
    project.write(
        "jobs.py",
        "import requests\nrequests.get(\"https://a.example\")\nrequests.get(\"https://b.example\")\n",
    );
    project.write("stoa.toml", "[severity]\nSEC002 = \"critical\"\n");
    project.write("tests/login.py", format!("password = \"{}!\"\n", crate::support::noise(3, 14)));
    let text = comment(&project, &[], 0).1;
    holds(&text, &["| critical | SEC002 |", "no: its confidence is", "Elsewhere: 2 findings of general lint"]);
    assert!(!text.contains("jobs.py"), "{text}");
    holds(&comment(&project, &["--min-confidence", "low"], 1).1, &["tests/login.py:1 | yes |"]);

    project.write("key.py", leak());
    holds(&comment(&project, &["--fail-on-new", "none"], 0).1, &["key.py:1 | no: no gate on findings is on |"]);
}

#[test]
fn it_fits_in_a_comment_however_large_the_change() {
    let project = pull_request("langgraph.toml", "a cap is lowered");
    let agent = |number| format!("a{number} = Agent(name=\"{}{number}\", tools=[credit])\n", "<&>".repeat(130));
    project.write(
        "crowd.py",
        format!("from agents import Agent\nfrom ops.actions import credit\n{}", (0..45).map(agent).collect::<String>()),
    );
    let text = comment(&project, &[], 1).1;
    assert!(text.chars().count() <= 65_536 && text.contains("more.") && text.ends_with("-->\n"));
}

#[test]
fn it_lists_a_finding_that_the_change_dismisses() {
    let project = pull_request("langgraph.toml", "a cap is lowered");
    project.write("key.py", leak());
    let registry = project.scan(&[]);
    let fingerprint = crate::support::findings_of(&registry, "SEC001")[0]["fingerprint"].as_str().unwrap();
    project.stoa(&["dismiss", fingerprint, "--reason", "a sandbox key"]).exits(0);
    holds(&comment(&project, &[], 0).1, &[".stoa/dismissed.toml added", "key.py:1 suppresses SEC001", "a sandbox key"]);
}
