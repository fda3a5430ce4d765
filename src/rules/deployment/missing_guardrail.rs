use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::model::facts::Exposure;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "IAC002",
    title: "No guardrail observed on a deployed agent",
    category: "iac",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: None,
    what: "A Bedrock agent, a Databricks serving endpoint, or a Dialogflow CX or CES agent has no guardrail attached. \
        Resources that cannot attach one are not reported, nor is a guardrail that depends on an unknown value.",
    why: "A guardrail is the platform's one check on what goes into the model and what comes out.",
    remediation: "Attach a guardrail to this agent; one that is only defined in the module does nothing.",
    example_language: "hcl",
    bad: "resource \"aws_bedrockagent_agent\" \"desk\" {\n  agent_name = \"desk\"\n}",
    good: "resource \"aws_bedrockagent_agent\" \"desk\" {\n  agent_name = \"desk\"\n  guardrail_configuration = [{\n    \
        guardrail_identifier = aws_bedrock_guardrail.desk.guardrail_id\n    guardrail_version    = \"1\"\n  }]\n}",
};

pub fn check(agent: &AgentFacts, exposure: &Exposure) -> Option<Diagnostic> {
    let name = agent.name.as_ref().unwrap_or(&agent.symbol);
    let message = format!("No guardrail was observed on {name}: it does not set {}.", exposure.missing_guardrail?);
    Some(Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        ..RULE.at(agent.location.clone(), message)
    })
}
