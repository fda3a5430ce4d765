use super::agent::{for_agent, is_in_code, side_effects, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI007",
    title: "High-impact agent that samples freely",
    category: "ai-stability",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-1434"),
    canonical: Some(("STOA-SAMPLING-CONFIG", "LLM05")),
    label: "the agent",
    page: Page(include_str!("sampling.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    if agent.controls.contains_key(&Control::DeterministicSampling) || agent.is_mcp_server() {
        return None;
    }
    let setting = match agent.temperature {
        Some(temperature) => format!("its temperature is {temperature}"),
        None if is_in_code(agent) && !agent.frameworks.contains("claude_agent_sdk") => {
            "no temperature was observed".into()
        }
        None => return None,
    };
    Some(for_agent(&RULE, agent, format!("{} reaches {}, and {setting}.", title(agent), side_effects(agent)?)))
}
