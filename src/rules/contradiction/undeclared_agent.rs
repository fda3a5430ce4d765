use super::Subject;
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL006",
    title: "An agent with no declaration",
    category: "contradiction",
    severity: Severity::Medium,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("undeclared_agent.md")),
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    subject.entry.is_none().then(|| {
        let message = format!("`{}` ({}) has no entry in the declarations.", subject.agent.title(), subject.agent.id);
        subject.contradiction(&RULE, &subject.facts.location, "", message)
    })
}
