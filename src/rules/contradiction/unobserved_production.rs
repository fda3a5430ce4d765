use super::{Subject, location_of};
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL005",
    title: "Declared production, with no logging observed",
    category: "contradiction",
    severity: Severity::Medium,
    gates: true,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("unobserved_production.md")),
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    subject.declared().filter(|declared| declared.is_production())?;
    let no_logging = subject.findings.iter().find(|finding| finding.rule_id == "CTRL004")?;
    let message = format!(
        "`{}` is declared production, but no logging or tracing was observed around its tools.",
        subject.agent.title()
    );
    let mut diagnostic = subject.contradiction(&RULE, &location_of(no_logging), "production_status", message);
    diagnostic.confidence = diagnostic.confidence.min(no_logging.confidence);
    Some(diagnostic)
}
