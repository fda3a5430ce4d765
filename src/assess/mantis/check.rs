//! Checks a workspace's files against Mantis's state contract.

use std::path::Path;

use serde_json::Value;

use super::contract::Contract;
use super::workspace::{STATE, finding_files, inside};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;

#[derive(Default)]
pub struct Report {
    pub files: usize,
    /// Each as `file: field: problem`.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// The files besides findings, each with its definition in the schema.
const FILES: [(&str, &str); 7] = [
    (STATE, "state"),
    ("plan.json", "plan"),
    ("learnings.jsonl", "learning"),
    ("historical_learnings.jsonl", "learning"),
    (".tx_log.jsonl", "transaction"),
    ("archive/.repro_attempts.json", "attempts"),
    (".repro_attempts.json", "attempts"),
];

pub fn check(workspace: &Path) -> Result<Report> {
    let findings = finding_files(workspace)?;
    let mut report = Report::default();
    for (name, definition) in FILES.iter().filter(|(name, _)| workspace.join(name).exists()) {
        report.check_file(&inside(workspace, workspace.join(name))?, &Contract::of(definition));
    }
    let contract = Contract::of("finding");
    for (path, _) in findings {
        let finding = report.check_file(&path, &contract);
        if finding["id"].as_str().is_some_and(|id| path.file_stem().is_some_and(|stem| stem != id)) {
            let problem = "differs from the file's name, by which Mantis looks it up";
            report.warnings.push(format!("{}: id: {problem}", path.display()));
        }
    }
    if report.files == 0 && !workspace.join("findings").is_dir() {
        let problem = format!("holds no findings/, plan.json or {STATE}; name Mantis's workspace");
        return Err(Error::in_file(&workspace.display().to_string(), None, problem));
    }
    Ok(report)
}

impl Report {
    /// Returns the document, or null for JSON Lines and for a file that cannot be read.
    fn check_file(&mut self, path: &Path, contract: &Contract) -> Value {
        let shown = path.display().to_string();
        self.files += 1;
        match disk::read_text(path) {
            Err(error) => self.errors.push(error.to_string()),
            Ok(text) if shown.ends_with(".jsonl") => {
                for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
                    self.check_document(&format!("{shown}:{number}"), line, contract);
                }
            }
            Ok(text) => return self.check_document(&shown, &text, contract),
        }
        Value::Null
    }

    fn check_document(&mut self, location: &str, text: &str, contract: &Contract) -> Value {
        let parsed = serde_json::from_str(text);
        let errors = match &parsed {
            Ok(document) => contract.errors(document),
            Err(error) => [format!("is not JSON: {error}")].into(),
        };
        self.errors.extend(errors.iter().map(|error| Redacted::new(&format!("{location}: {error}")).to_string()));
        parsed.unwrap_or_default()
    }
}
