//! Scans each fixture and holds the registry against its `expect` comments; see `fixtures/README.md`.
//! `FIXTURE=part-of-a-name` runs only some.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::support::{Project, findings_of, fixture};
use serde_json::Value;

const HIGH_IMPACT: &str = "shell_execution code_execution database_write filesystem_write payment_access email_send \
                           messaging source_control cloud_resource_access service_write computer_control";

type Words = BTreeSet<String>;

fn words(list: &Value) -> Words {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap().to_owned()).collect()
}

fn one(word: &str) -> Words {
    Words::from([word.to_owned()])
}

fn yes_no(truth: bool) -> Words {
    one(if truth { "yes" } else { "no" })
}

fn split(list: &str) -> Words {
    list.split(',').map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn list<'a>(holder: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    holder[field].as_array().into_iter().flatten()
}

fn is_named(tool: &Value, name: &str) -> bool {
    tool["name"] == name || tool["symbol"] == name
}

fn of_agent(registry: &Value, agent: &Value, key: &str, expected: &Words) -> Words {
    let high_impact =
        |field: &str| words(&agent[field]).into_iter().filter(|word| HIGH_IMPACT.contains(word.as_str())).collect();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    match key {
        "framework" => words(&agent["frameworks"]),
        "providers" | "models" => words(&agent[key]),
        "reach" => high_impact("capabilities"),
        "delegated" => high_impact("delegated_capabilities"),
        "autonomy" => one(agent["autonomy_level"]["level"].as_str().unwrap()),
        "complete" => yes_no(agent["tools_complete"] == true),
        "controls" => agent["controls"].as_object().into_iter().flatten().map(|(control, _)| control.clone()).collect(),
        "tools" => list(agent, "tools")
            .map(|tool| {
                expected.iter().find(|name| is_named(tool, name)).cloned().unwrap_or_else(|| text(&tool["name"]))
            })
            .collect(),
        "delegates" => list(registry, "agents")
            .filter(|other| list(agent, "delegates_to").any(|id| *id == other["id"]))
            .map(|other| text(&other["symbol"]))
            .collect(),
        _ => panic!("unknown key {key}"),
    }
}

fn of_tool(tool: &Value, key: &str) -> Words {
    match key {
        "capabilities" | "integrations" | "guards" => words(&tool[key]),
        "params" => list(tool, "params").map(|param| param["name"].as_str().unwrap().to_owned()).collect(),
        "approval" | "retry" => yes_no(!tool[key].is_null()),
        "money" => yes_no(tool["money_action"] == true),
        "idempotent" => yes_no(tool["idempotency_key"] == true),
        "resolved" => yes_no(tool["resolved"] == true),
        "gaps" => list(tool, "unresolved_calls").map(|gap| gap["cause"].as_str().unwrap().to_owned()).collect(),
        _ => panic!("unknown key {key}"),
    }
}

/// The errors of one `expect agents`, `expect agent` or `expect tool` comment.
fn check(registry: &Value, subject: &str, claims: &str) -> Vec<String> {
    let differs = |key: &str, expected: Words, found: Words| {
        (expected != found).then(|| format!("{subject}: {key} is {found:?}, not {expected:?}"))
    };
    let Some((kind, name)) = subject.split_once(' ') else {
        let found = list(registry, "agents").map(|agent| agent["symbol"].as_str().unwrap().to_owned()).collect();
        return Vec::from_iter(differs("the list", split(claims), found));
    };
    let found = match kind {
        "agent" => list(registry, "agents").find(|agent| agent["symbol"] == name),
        _ => list(registry, "agents").flat_map(|agent| list(agent, "tools")).find(|tool| is_named(tool, name)),
    };
    let Some(found) = found else { return vec![format!("{subject}: not found")] };
    let claims =
        claims.split(';').map(|claim| claim.trim().split_once('=').unwrap_or_else(|| panic!("{subject}: {claim}")));
    claims
        .filter_map(|(key, expected)| {
            let expected = split(expected);
            let actual = if kind == "agent" { of_agent(registry, found, key, &expected) } else { of_tool(found, key) };
            differs(key, expected, actual)
        })
        .collect()
}

fn files_of(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn errors_of(case: &Path) -> Vec<String> {
    let (project, root) = (Project::new(&[]), if case.is_dir() { case } else { case.parent().unwrap() });
    let mut comments = Vec::new();
    for file in files_of(case) {
        let (path, text) =
            (file.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(&file).unwrap());
        for (line, number) in text.lines().zip(1u64..) {
            let comment = line.split_once("# expect ").or(line.split_once("// expect "));
            comments.extend(comment.map(|(_, comment)| (path.clone(), number, comment.trim().to_owned())));
        }
        project.write(&path, text);
    }
    assert!(!comments.is_empty(), "{} expects nothing", case.display());
    let registry = project.scan(&["--no-git", "--no-html"]);
    let (mut errors, mut expected) = (Vec::new(), BTreeMap::<&str, Words>::new());
    for (path, line, comment) in &comments {
        match (comment.strip_prefix("no "), comment.split_once(':')) {
            (Some(rules), _) => rules.split(',').for_each(|rule| _ = expected.entry(rule.trim()).or_default()),
            (None, Some((subject, claims))) => errors.extend(check(&registry, subject, claims)),
            (None, None) => {
                for finding in comment.split(',').map(str::trim) {
                    expected
                        .entry(finding.split(' ').next().unwrap())
                        .or_default()
                        .insert(format!("{path}:{line} {finding}"));
                }
            }
        }
    }
    for (rule, expected) in expected {
        let described = |finding: &Value| {
            let plain = format!("{}:{} {rule}", finding["path"].as_str().unwrap(), finding["line"]);
            let gates = if finding["gate_eligible"] == true { "gates" } else { "warns" };
            let traits = [finding["variant"].as_str().unwrap_or(""), finding["severity"].as_str().unwrap(), gates];
            let fits = |claim: &&String| {
                claim
                    .strip_prefix(&plain)
                    .is_some_and(|rest| rest.split_whitespace().all(|word| traits.contains(&word)))
            };
            expected.iter().find(fits).cloned().unwrap_or_else(|| format!("{plain} {}", traits.join(" ")))
        };
        let found: Words = findings_of(&registry, rule).into_iter().map(described).collect();
        errors.extend(expected.difference(&found).map(|finding| format!("missing {finding}")));
        errors.extend(found.difference(&expected).map(|finding| format!("unwanted {finding}")));
    }
    errors.into_iter().map(|error| format!("{}: {error}", case.file_name().unwrap().display())).collect()
}

fn check_folder(folder: &str) {
    let only = std::env::var("FIXTURE").unwrap_or_default();
    let mut cases: Vec<PathBuf> = fixture(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|case| case.file_name().unwrap().to_str().unwrap().contains(&only));
    cases.sort();
    let errors: Vec<String> = cases.iter().flat_map(|case| errors_of(case)).collect();
    assert!(errors.is_empty(), "\n{}\n", errors.join("\n"));
}

#[test]
fn python_libraries() {
    check_folder("libraries/python");
}

#[test]
fn typescript_libraries() {
    check_folder("libraries/typescript");
}

#[test]
fn analysis() {
    check_folder("analysis");
}

#[test]
fn rules() {
    check_folder("rules");
}
