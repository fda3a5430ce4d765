use super::{Subject, location_of};
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "DECL005",
    title: "Declared production, with no logging observed",
    category: "contradiction",
    severity: Severity::Medium,
    gates: true,
    cwe: None,
    canonical: None,
    what: "An agent is declared `production`, and CTRL004 found no logging or tracing around its tools.",
    why: "After an incident there would be no record of what the agent did.",
    remediation: "Log or trace the agent's tool calls, or correct `production_status`. If the platform traces them, \
        suppress CTRL004 and say so.",
    example_language: "python",
    bad: r#"# Declared: production_status = "production"
@tool
def close_account(account: str):
    db.execute("DELETE FROM accounts WHERE id = %s", [account])"#,
    good: r#"# Declared: production_status = "production"
@tool
def close_account(account: str):
    logger.info("closing account %s", account)
    db.execute("DELETE FROM accounts WHERE id = %s", [account])"#,
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    subject.declared().filter(|declared| declared.is_production())?;
    let gap = subject.findings.iter().find(|finding| finding.rule_id == "CTRL004")?;
    let message = format!(
        "`{}` is declared production, but no logging or tracing was observed around its tools.",
        subject.agent.title()
    );
    let mut diagnostic = subject.contradiction(&RULE, &location_of(gap), "production_status", message);
    diagnostic.confidence = diagnostic.confidence.min(gap.confidence);
    Some(diagnostic)
}
