use super::agent::{is_in_code, missing_control, side_effects, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL007",
    title: "No kill switch observed on a high-impact agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-693"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("no_kill_switch.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let effects = side_effects(agent).filter(|_| is_in_code(agent) && agent.kill_switch.is_none())?;
    Some(missing_control(
        &RULE,
        agent,
        format!("{} reaches {effects}, and no setting was observed that stops it.", title(agent)),
    ))
}
