use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::AgentFacts;
use crate::model::facts::Exposure;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "IAC001",
    title: "Wildcard permission on an agent's role",
    category: "iac",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-269"),
    canonical: None,
    label: "the grant",
    page: Page(include_str!("wide_grant.md")),
};

pub fn check(agent: &AgentFacts, exposure: &Exposure) -> Vec<Diagnostic> {
    let name = &agent.label;
    let diagnostics = exposure.wide_grants.iter().map(|grant| Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        confidence: if grant.gives_reach { Confidence::High } else { Confidence::Medium },
        ..RULE.at(grant.location.clone(), format!("For the agent {name}, {}.", grant.description))
    });
    diagnostics.map(|diagnostic| diagnostic.with_related([&agent.location], "the agent")).collect()
}
