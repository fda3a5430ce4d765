//! Each rule reports its page's bad example, and does not report the good one.
//!
//! An example is one or more code blocks. A block below a line such as "`main.tf`:" is that file, and any other
//! is Python. The good example replaces files of the bad one, and keeps the rest.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::{Project, findings_of, noise};

/// Writes an example's files and scans the tree, with the traces in `traces/` if there are any.
fn scan_example(project: &Project, example: &str) -> Value {
    let block = Regex::new(r"(?s)(?:`([^`\n]+)`:\n\n)?```[a-z]+\n(.*?)```").unwrap();
    // A page shows this in place of a secret, so that the repository holds none.
    let placeholder = Regex::new(r"<([0-9]+) random characters>").unwrap();
    assert!(block.is_match(example), "no code in\n{example}");
    for file in block.captures_iter(example) {
        let text = placeholder.replace_all(&file[2], |found: &Captures| noise(1, found[1].parse().unwrap()));
        project.write(file.get(1).map_or("example.py", |name| name.as_str()), &*text);
    }
    let traces: &[&str] = if project.path("traces").exists() { &["--with-runtime", "traces"] } else { &[] };
    project.scan(&[&["--no-git", "--no-html"], traces].concat())
}

fn count(registry: &Value, list: &str) -> usize {
    registry[list].as_array().map_or(0, Vec::len)
}

#[test]
fn each_rule_reports_its_bad_example_and_not_its_good_one() {
    let table = Project::new(&[]).stoa(&["rules"]).exits(0).stdout;
    let rules: Vec<&str> = table.lines().skip(1).filter_map(|row| row.split_whitespace().next()).collect();
    assert!(rules.contains(&"SEC001") && rules.contains(&"RT005"), "{table}");
    let mut failures = Vec::new();
    for rule in rules {
        // Generated from the rule's Markdown file; a unit test keeps it current.
        let page = std::fs::read_to_string(format!("{}/docs/rules/{rule}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let (bad, good) = page.split_once("## Reported").unwrap().1.split_once("## Not reported").unwrap();
        let project = Project::new(&[]);
        let [bad, good] = [bad, good].map(|example| scan_example(&project, example));
        let checks = [
            (findings_of(&bad, rule).is_empty(), "the bad example is not reported"),
            (!findings_of(&good, rule).is_empty(), "the good example is reported"),
            // Otherwise a typing mistake would be enough to make an example good.
            (count(&good, "warnings") + count(&good, "degraded_files") > 0, "the good example is not read cleanly"),
            (count(&good, "agents") < count(&bad, "agents"), "the good example loses an agent"),
        ];
        failures.extend(checks.iter().filter(|(fails, _)| *fails).map(|(_, why)| format!("{rule}: {why}")));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
