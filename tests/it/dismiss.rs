//! `stoa dismiss`, and what the terminal makes of many findings.

use crate::support::{Project, findings, leak};

const FILE: &str = ".stoa/dismissed.toml";

fn fingerprints(project: &Project) -> Vec<String> {
    findings(&project.scan(&[])).iter().map(|finding| finding["fingerprint"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_dismissal_suppresses_one_finding_and_leaves_its_file_alone() {
    let project = Project::new(&[("a.py", &leak()), ("b.py", &leak())]);
    let both = fingerprints(&project);
    project.stoa(&["scan", "--strict"]).exits(1).says(&both[0]);
    project.stoa(&["dismiss", &both[0][..8], "--reason", "Revoked", "--by", "ann"]).exits(0).says("SEC001 in a.py");
    assert_eq!(project.read("a.py"), leak());
    project.write("a.py", format!("\n\n{}", leak()));
    let registry = project.scan(&[]);
    assert_eq!(findings(&registry)[0]["suppression_reason"], "dismissed by ann: Revoked");
    assert_eq!(registry["summary"]["suppressed_findings"], 1);
    project.stoa(&["scan", "--strict"]).exits(1).says("b.py:1").never_says("a.py:3");
    project.stoa(&["dismiss", &both[1], "--reason", "Revoked too"]).exits(0);
    project.stoa(&["scan", "--strict"]).exits(0);
    project.write("b.py", "");
    project.stoa(&["dismiss", "--list"]).says(&format!("active  {}", both[0])).says(&format!("stale   {}", both[1]));
}

#[test]
fn a_dismissal_ends_on_its_day_and_keeps_that_day_and_comments_when_it_is_repeated() {
    let project = Project::new(&[("a.py", &leak())]);
    let fingerprint = &fingerprints(&project)[0];
    project.stoa(&["dismiss", fingerprint, "--reason", "Rotating", "--expires", "2999-01-01"]).exits(0);
    project.edit(FILE, "\"Rotating\"", "\"Rotating\" # see the ticket");
    project.stoa(&["dismiss", fingerprint, "--reason", "Still rotating"]).exits(0).says("until 2999-01-01");
    assert!(project.read(FILE).contains("\"Still rotating\" # see the ticket"));
    project.edit(FILE, "\"2999-01-01\"", "2001-01-01");
    project.stoa(&["scan", "--strict"]).exits(1).says("expired on 2001-01-01");
    project.stoa(&["dismiss", fingerprint, "--reason", "Again"]).exits(2).says("--expires");
}

#[test]
fn a_mistake_in_a_dismissal_is_named() {
    let project = Project::new(&[("a.py", &leak())]);
    let fingerprint = &fingerprints(&project)[0];
    project.stoa(&["dismiss", "0123456789abcdef", "--reason", "x"]).exits(2).says("no finding has");
    project.stoa(&["dismiss", "SEC001", "--reason", "x"]).exits(2).says("not a fingerprint");
    project.stoa(&["dismiss", fingerprint, "--reason", " "]).exits(2).says("--reason is empty");
    assert!(!project.path(FILE).exists());
    project
        .write(FILE, format!("[[dismissal]]\nfingerprint = \"{fingerprint}\"\nreason = \"x\"\nexpires = \"soon\"\n"));
    project.stoa(&["scan"]).exits(2).says("dismissed.toml:4").says("YYYY-MM-DD");
}

#[test]
fn sources_of_one_sink_are_one_item_and_lint_elsewhere_is_one_line() {
    let tool = |name: &str| format!("@function_tool\ndef {name}(text: str):\n    run(text)\n");
    let desk = format!(
        "import os\nfrom agents import Agent, function_tool\ndef run(line):\n    os.system(line)\n{}{}desk = Agent(tools=[one, two])\n",
        tool("one"),
        tool("two")
    );
    let project = Project::new(&[("desk.py", &desk), ("job.py", "import requests\nrequests.get('https://a.test')\n")]);
    let run = project.stoa(&["scan"]).exits(0).says("also reached from desk.py:9").says("to reach: 1 medium NET002");
    assert_eq!(run.stdout.matches("critical[AI002]").count(), 1);
    assert!(run.stdout.starts_with("1 agent") && !run.stdout.contains("job.py"), "{}", run.stdout);
    project.stoa(&["scan", "--verbose"]).says("job.py:2");

    project.write("desk.py", "");
    project.commit();
    project.write("desk.py", &desk);
    let flags = "scan --base main --diff-md comment.md --summary-file summary.md --github-annotations";
    let run = project.stoa(&flags.split(' ').collect::<Vec<_>>()).exits(1);
    assert_eq!(run.stdout.matches("title=AI002").count(), 1);
    assert!(project.read("comment.md").contains("has 1 more source."));
    for file in ["comment.md", "summary.md"] {
        assert_eq!(project.read(file).matches("| AI002 |").count(), 1, "{file}");
    }
}
