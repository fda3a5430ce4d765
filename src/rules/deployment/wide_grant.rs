use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::AgentFacts;
use crate::model::facts::Exposure;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "IAC001",
    title: "Wildcard permission on an agent's role",
    category: "iac",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-269"),
    canonical: None,
    what: "The role of a deployed agent, or of a function that runs its tools, allows every action of a service \
        (`s3:*`, `*`, `NotAction`, a full-access managed policy), is an owner, editor or admin of a Google project, \
        or holds a data privilege on a whole Databricks catalog. A wildcard that gives no capability, such as \
        `logs:*`, has medium confidence.",
    why: "Whoever steers the model can use all that the role allows, and a wildcard also covers what the service adds later.",
    remediation: "List the actions that the tools use, and grant on a schema or table in place of the catalog.",
    example_language: "hcl",
    bad: "statement {\n  actions   = [\"dynamodb:*\"]\n  resources = [\"*\"]\n}",
    good: "statement {\n  actions   = [\"dynamodb:GetItem\"]\n  resources = [aws_dynamodb_table.orders.arn]\n}",
};

pub fn check(agent: &AgentFacts, exposure: &Exposure) -> Vec<Diagnostic> {
    let name = agent.name.as_ref().unwrap_or(&agent.symbol);
    let diagnostics = exposure.wide_grants.iter().map(|grant| Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        confidence: if grant.gives_reach { Confidence::High } else { Confidence::Medium },
        ..RULE.at(grant.location.clone(), format!("For the agent {name}, {}.", grant.description))
    });
    diagnostics.collect()
}
