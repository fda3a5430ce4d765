use super::agent::{about, is_in_code, side_effects, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI007",
    title: "High-impact agent that samples freely",
    category: "ai-stability",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-1434"),
    canonical: Some(("STOA-SAMPLING-CONFIG", "LLM05")),
    what: "An agent with a side effect has a temperature above 0.3, or none was observed. An MCP server runs no model \
        and is not reported. An agent that a platform, an editor or the Claude Agent SDK runs is reported only for a \
        temperature that is set.",
    why: "The same request can lead to different actions, so a test that passed says less about the next run.",
    remediation: "Set the temperature to 0.3 or less, where the model accepts one.",
    example_language: "python",
    bad: r#"agent = create_agent(ChatOpenAI(model=MODEL), tools=[refund])"#,
    good: r#"agent = create_agent(ChatOpenAI(model=MODEL, temperature=0), tools=[refund])"#,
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
    Some(about(&RULE, agent, format!("{} reaches {}, and {setting}.", title(agent), side_effects(agent)?)))
}
