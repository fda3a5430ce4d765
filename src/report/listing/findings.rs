//! `stoa-findings/1.0`: findings, a row for each fingerprint.

use schemars::JsonSchema;
use serde::Serialize;

use super::csv::{self, Cell};
use crate::base::vocabulary::{Confidence, Severity};
use crate::base::wording::some_of;
use crate::report::answers::{Answers, FindingRow};
use crate::report::style::{BOLD, DIM, PLAIN, Table, counted, fits, fitted, printable, severity_style};

const AGENTS_NAMED: usize = 2;

/// The findings that match, the most severe first. Those of low confidence follow the others.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Findings")]
pub struct Listing<'a> {
    schema: &'static str,
    summary: Summary,
    findings: Vec<Row<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    repositories: usize,
    /// Before any filter, and without the suppressed ones unless they were asked for.
    findings: usize,
    matching: usize,
    /// Suppressed findings that would match.
    suppressed_left_out: usize,
    /// These may hold findings that are in no count.
    files_not_read_in_full: usize,
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    repository: &'a str,
    fingerprint: &'a str,
    rule: &'a str,
    severity: Severity,
    confidence: Confidence,
    path: &'a str,
    line: u32,
    title: &'a str,
    message: &'a str,
    /// The labels of the agents that it is about, or that reach it.
    agents: Vec<&'a str>,
    /// The agents that carry it only because it is in their file.
    agents_in_same_file: Vec<&'a str>,
    suppressed: bool,
    suppression_reason: Option<&'a str>,
}

impl Row<'_> {
    fn severity(&self) -> (String, anstyle::Style) {
        match self.confidence {
            _ if self.suppressed => (format!("{} (suppressed)", self.severity), DIM),
            Confidence::High => (self.severity.to_string(), severity_style(self.severity)),
            confidence => (format!("{} ({confidence} confidence)", self.severity), severity_style(self.severity)),
        }
    }

    /// For a terminal that is too narrow for the columns.
    fn block(&self, with_repository: bool) -> String {
        let notes = [
            Some(format!("{}:{}", self.path, self.line)),
            with_repository.then(|| format!("in {}", self.repository)),
            (!self.agents.is_empty()).then(|| format!("on {}", some_of(&self.agents, AGENTS_NAMED))),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let (severity, style) = self.severity();
        let [rule, fingerprint, message, notes] = [self.rule, self.fingerprint, self.message, &notes].map(printable);
        format!(
            "{style}{severity}{style:#}  {BOLD}{rule}{BOLD:#}  {fingerprint}\n  {message}\n  {DIM}{notes}{DIM:#}\n\n"
        )
    }
}

impl<'a> Listing<'a> {
    pub fn of(answers: &Answers<'a>, wanted: &dyn Fn(&FindingRow) -> bool, include_suppressed: bool) -> Self {
        let (counted, left_out): (Vec<FindingRow>, Vec<FindingRow>) =
            answers.findings().into_iter().partition(|row| include_suppressed || !row.finding.suppressed);
        let labels = |agents: &[usize]| agents.iter().map(|index| answers.agents[*index].agent.title()).collect();
        let row = |row: &FindingRow<'a>| Row {
            repository: answers.repositories[row.repository].name,
            fingerprint: &row.finding.fingerprint,
            rule: &row.finding.rule_id,
            severity: row.finding.severity,
            confidence: row.finding.confidence,
            path: &row.finding.path,
            line: row.finding.line,
            title: &row.finding.title,
            message: row.finding.sentence(),
            agents: labels(&row.agents),
            agents_in_same_file: labels(&row.neighbours),
            suppressed: row.finding.suppressed,
            suppression_reason: row.finding.suppression_reason.as_deref(),
        };
        let findings: Vec<Row> = counted.iter().filter(|row| wanted(row)).map(row).collect();
        let summary = Summary {
            repositories: answers.repositories.len(),
            findings: counted.len(),
            matching: findings.len(),
            suppressed_left_out: left_out.iter().filter(|row| wanted(row)).count(),
            files_not_read_in_full: answers.unread_files(),
        };
        Self { schema: "stoa-findings/1.0", summary, findings }
    }

    pub fn table(&self, width: Option<usize>) -> String {
        let with_repository = self.summary.repositories > 1;
        let mut table =
            Table::with_header(&["SEVERITY", "RULE", "FINGERPRINT", "REPOSITORY", "LOCATION", "AGENTS", "FINDING"]);
        for row in &self.findings {
            let (severity, style) = row.severity();
            table.row([
                (&severity, style),
                (row.rule, BOLD),
                (row.fingerprint, PLAIN),
                (if with_repository { row.repository } else { "" }, PLAIN),
                (&format!("{}:{}", row.path, row.line), PLAIN),
                (&some_of(&row.agents, AGENTS_NAMED), PLAIN),
                (row.title, PLAIN),
            ]);
        }
        let columns = table.without_empty_columns().render("");
        let rows = match fits(&columns, width) {
            _ if self.findings.is_empty() => String::new(),
            true => columns + "\n",
            false => self.findings.iter().map(|row| row.block(with_repository)).collect(),
        };
        fitted(&(rows + &self.totals()), width)
    }

    /// What the rows leave unsaid.
    pub fn totals(&self) -> String {
        let Summary { findings, matching, suppressed_left_out, files_not_read_in_full, .. } = self.summary;
        let help = if matching > 0 { " `stoa show FINGERPRINT` draws one." } else { "" };
        let notes = [
            (suppressed_left_out, "suppressed finding", "left out; --include-suppressed lists them."),
            (files_not_read_in_full, "file", "not read in full may hold more."),
        ];
        let notes = notes.iter().filter(|(count, ..)| *count > 0);
        let notes: String = notes.map(|(count, noun, rest)| format!("{} {rest}\n", counted(*count, noun))).collect();
        format!("{BOLD}{matching} of {}.{BOLD:#}{help}\n{notes}", counted(findings, "finding"))
    }

    pub fn csv(&self) -> String {
        let header = [
            "repository",
            "fingerprint",
            "rule",
            "severity",
            "confidence",
            "path",
            "line",
            "title",
            "message",
            "agents",
            "suppressed",
        ];
        let row = |row: &Row| {
            [
                row.repository.into(),
                row.fingerprint.into(),
                row.rule.into(),
                Cell::Text(row.severity.to_string()),
                Cell::Text(row.confidence.to_string()),
                row.path.into(),
                Cell::Number(row.line as usize),
                row.title.into(),
                row.message.into(),
                Cell::Text(row.agents.join("; ")),
                (if row.suppressed { row.suppression_reason.unwrap_or("no reason given") } else { "" }).into(),
            ]
        };
        csv::document(header, self.findings.iter().map(row))
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Listing>("stoa-findings.schema.json");
}
