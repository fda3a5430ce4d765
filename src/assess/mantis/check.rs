//! Checks a workspace's files against the shapes in `contract`.

use std::path::Path;

use serde_json::Value;

use super::contract;
use super::shape::Shape;
use super::workspace::{STATE, finding_files, inside};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;

#[derive(Default)]
pub struct Report {
    pub files: usize,
    /// Each as `file: field: problem`.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn check(workspace: &Path) -> Result<Report> {
    let others = [
        (STATE, &contract::STATE),
        ("plan.json", &contract::PLAN),
        ("learnings.jsonl", &contract::LEARNING),
        ("historical_learnings.jsonl", &contract::LEARNING),
        (".tx_log.jsonl", &contract::TRANSACTION),
        ("archive/.repro_attempts.json", &contract::ATTEMPTS),
        (".repro_attempts.json", &contract::ATTEMPTS),
    ];
    let others =
        others.into_iter().map(|(name, shape)| (workspace.join(name), shape)).filter(|(path, _)| path.exists());
    let findings = finding_files(workspace)?.into_iter().map(|(path, _)| (path, &contract::FINDING));
    let mut report = Report::default();
    for (path, shape) in others.chain(findings) {
        let path = inside(workspace, path)?;
        let shown = path.display().to_string();
        report.files += 1;
        match disk::read_text(&path) {
            Err(error) => report.faults.push(error.to_string()),
            Ok(text) if shown.ends_with(".jsonl") => {
                for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
                    report.add(&format!("{shown}:{}", index + 1), line, shape);
                }
            }
            Ok(text) => {
                let document = report.add(&shown, &text, shape);
                let id = document["id"].as_str().filter(|_| std::ptr::eq(shape, &contract::FINDING));
                if id.is_some_and(|id| path.file_stem().is_some_and(|stem| stem != id)) {
                    report
                        .warnings
                        .push(format!("{shown}: id: differs from the file's name, by which Mantis looks it up"));
                }
            }
        }
    }
    if report.files == 0 && !workspace.join("findings").is_dir() {
        let problem = format!("holds no findings/, plan.json or {STATE}; name Mantis's workspace");
        return Err(Error::in_file(&workspace.display().to_string(), None, problem));
    }
    Ok(report)
}

impl Report {
    fn add(&mut self, place: &str, text: &str, shape: &Shape) -> Value {
        let parsed = serde_json::from_str(text);
        let faults = match &parsed {
            Ok(document) => shape.faults(document),
            Err(error) => vec![(String::new(), format!("is not JSON: {error}"))],
        };
        for (field, problem) in faults {
            let field = if field.is_empty() { field } else { format!("{}: ", field.trim_start_matches('.')) };
            self.faults.push(Redacted::new(&format!("{place}: {field}{problem}")).to_string());
        }
        parsed.unwrap_or_default()
    }
}
