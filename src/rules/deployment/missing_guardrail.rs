use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::model::facts::Exposure;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "IAC002",
    title: "No guardrail observed on a deployed agent",
    category: "iac",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("missing_guardrail.md")),
};

pub fn check(agent: &AgentFacts, exposure: &Exposure) -> Option<Diagnostic> {
    let name = &agent.label;
    let message = format!("No guardrail was observed on {name}: it does not set {}.", exposure.missing_guardrail?);
    Some(Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        ..RULE.at(agent.location.clone(), message)
    })
}
