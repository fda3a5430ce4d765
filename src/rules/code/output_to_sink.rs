use std::collections::BTreeMap;
use std::sync::Arc;

use super::agent::shown;
use super::flows;
use super::interpolated_sql::{self, Query};
use crate::model::facts::{Destination, Observations, ObservedFlow};
use crate::rules::{Diagnostic, Rule};

use crate::base::vocabulary::Severity;

pub const RULE: Rule = Rule {
    id: "AI002",
    title: "Model output reaches a dangerous sink",
    category: "ai-output",
    severity: Severity::Critical,
    gates: true,
    cwe: Some("CWE-1426"),
    canonical: Some(("STOA-LLM02-OUTPUT-EXEC", "LLM02")),
    what: "A model's output, or a tool's parameter, reaches a shell or an interpreter (`exec`), the text of a query \
        (`sql`), a loader that can run code (`deserialize`), raw HTML (`markup`), or the host of a request \
        (`request`). The first three are critical and the others high; only `exec` can fail a build.\n\n\
        A flow stops where the value only selects from a constant table, is checked against a constant set, is cast \
        to a number, is bound as an SQL parameter, is shell-quoted as an argument, is one argument of a fixed program \
        that is no interpreter, or goes to a remote sandbox. A denylist, a prefix test or a function's name stops \
        nothing. Where a person approves first, the finding is high and cannot fail a build.",
    why: "Any text that the model reads can steer what it writes, so its output is as untrusted as that text.",
    remediation: "Let the model choose from a fixed set, pass its value as a parameter or as one argument of a fixed \
        program, or run it in a remote sandbox. Otherwise have a person approve each call.",
    example_language: "python",
    bad: r#"@tool
def disk_usage(folder: str) -> str:
    return subprocess.getoutput(f"du -sh {folder}")"#,
    good: r#"@tool
def disk_usage(folder: str) -> str:
    return subprocess.check_output(["du", "-sh", "--", folder], text=True)"#,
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
        diagnostic.flow.iter().for_each(|step| passing.entry((step.path.clone(), step.line)).or_default().push(index));
    }
    let mut waiting = passing.clone();
    for Query { diagnostic: Diagnostic { location, .. }, lines } in
        queries.iter().filter(|query| !query.lines.is_empty())
    {
        let lines = (location.path.clone(), *lines.start())..=(location.path.clone(), *lines.end());
        let first = passing.range(lines.clone()).next().map(|(_, indexes)| indexes[0]);
        for index in waiting.extract_if(lines, |_, _| true).flat_map(|(_, indexes)| indexes).chain(first) {
            diagnostics[index].supersedes.push((interpolated_sql::RULE.id, location.clone()));
        }
    }
}

fn diagnostic(flow: &ObservedFlow) -> Option<Diagnostic> {
    let (variant, severity, cwe, fate) = match flow.destination {
        Destination::Shell => ("exec", Severity::Critical, "CWE-78", "is run as a shell command by"),
        Destination::Code => ("exec", Severity::Critical, "CWE-94", "is executed by"),
        Destination::Sql => ("sql", Severity::Critical, "CWE-89", "becomes the text of a query in"),
        Destination::Deserialize => ("deserialize", Severity::Critical, "CWE-502", "is deserialized by"),
        Destination::Markup => ("markup", Severity::High, "CWE-79", "is rendered as raw HTML by"),
        Destination::Request => ("request", Severity::High, "CWE-918", "chooses the host of a request by"),
        Destination::Instructions | Destination::Prompt | Destination::Host(_) => return None,
    };
    let rest = format!("{fate} {}", flows::callee(&flow.callee));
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
        diagnostic.message += &format!(" A person approves first ({}).", shown(approval));
    }
    Some(diagnostic)
}
