use super::agent::{has_tools, is_in_code, missing_control, side_effects, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL002",
    title: "No input validation or guardrail observed",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-20"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("no_validation.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let is_exposed = has_tools(agent) || !agent.routes.is_empty() || side_effects(agent).is_some();
    let applies = is_in_code(agent) && is_exposed && !agent.controls.contains_key(&Control::Validation);
    let message = || format!("No guardrail was observed on {}, and no check of what it is given.", title(agent));
    applies.then(|| missing_control(&RULE, agent, message()))
}
