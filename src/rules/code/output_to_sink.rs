use std::collections::BTreeMap;
use std::sync::Arc;

use super::agent::path_and_line;
use super::flows;
use super::interpolated_sql::{self, Query};
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, Observations, ObservedFlow};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI002",
    title: "Model output reaches a dangerous sink",
    category: "ai-output",
    severity: Severity::Critical,
    gates: true,
    cwe: Some("CWE-1426"),
    canonical: Some(("STOA-LLM02-OUTPUT-EXEC", "LLM02")),
    label: "sink",
    page: Page(include_str!("output_to_sink.md")),
};

pub fn check(observations: &Observations, queries: &[Query]) -> Vec<Diagnostic> {
    let mut diagnostics = flows::most_severe(observations.flows.iter().filter_map(diagnostic));
    supersede(&mut diagnostics, queries);
    diagnostics
}

/// Names each query that a flow passes through on some finding, and some such query on each finding.
/// Naming every pair would be quadratic where one statement holds many.
fn supersede(diagnostics: &mut [Diagnostic], queries: &[Query]) {
    let mut passing: BTreeMap<(Arc<str>, u32), Vec<usize>> = BTreeMap::new();
    for (index, diagnostic) in
        diagnostics.iter().enumerate().filter(|(_, diagnostic)| diagnostic.variant == Some("sql"))
    {
        diagnostic.flow().for_each(|step| passing.entry((step.path.clone(), step.line)).or_default().push(index));
    }
    let mut waiting = passing.clone();
    for Query { diagnostic, lines } in queries.iter().filter(|query| !query.lines.is_empty()) {
        let location = &diagnostic.primary.location;
        let lines = (location.path.clone(), *lines.start())..=(location.path.clone(), *lines.end());
        let first = passing.range(lines.clone()).next().map(|(_, indexes)| indexes[0]);
        for index in waiting.extract_if(lines, |_, _| true).flat_map(|(_, indexes)| indexes).chain(first) {
            diagnostics[index].supersedes.push((interpolated_sql::RULE.id, location.clone()));
        }
    }
}

fn diagnostic(flow: &ObservedFlow) -> Option<Diagnostic> {
    let (variant, severity, cwe, action) = match flow.destination {
        Destination::Shell => ("exec", Severity::Critical, "CWE-78", "is run as a shell command by"),
        Destination::Code => ("exec", Severity::Critical, "CWE-94", "is executed by"),
        Destination::Sql => ("sql", Severity::Critical, "CWE-89", "becomes the text of a query in"),
        Destination::Deserialize => ("deserialize", Severity::Critical, "CWE-502", "is deserialized by"),
        Destination::Markup => ("markup", Severity::High, "CWE-79", "is rendered as raw HTML by"),
        Destination::Request => ("request", Severity::High, "CWE-918", "chooses the host of a request by"),
        Destination::Path => ("path", Severity::High, "CWE-22", "can lead a path out of its folder in"),
        Destination::CheckedRequest | Destination::Instructions | Destination::Prompt | Destination::Host(_) => {
            return None;
        }
    };
    let rest = format!("{action} {}", flows::callee(&flow.callee));
    let mut diagnostic = Diagnostic {
        variant: Some(variant),
        severity,
        cwe: Some(cwe),
        gates: variant == "exec",
        ..flows::diagnostic(&RULE, flow, &rest)
    };
    if let Some(approval) = &flow.approval {
        (diagnostic.severity, diagnostic.gates) = (Severity::High, false);
        diagnostic.evidence_tags.push("approval_observed");
        diagnostic.message += &format!(" A person approves first ({}).", path_and_line(approval));
    }
    Some(diagnostic.with_related(&flow.approval, "a person approves here"))
}
