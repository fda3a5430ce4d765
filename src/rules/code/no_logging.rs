use super::agent::{has_tools, is_in_code, join_list, missing_control, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL004",
    title: "No logging or tracing observed around an agent's tools",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-778"),
    canonical: Some(("STOA-CTRL-OBSERVABILITY", "LLM10")),
    label: "the agent",
    page: Page(include_str!("no_logging.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    if !is_in_code(agent) || !has_tools(agent) || agent.controls.contains_key(&Control::Observability) {
        return None;
    }
    let tools = join_list(agent.tools.iter().map(|tool| format!("`{}`", tool.name))).map(|names| format!(": {names}"));
    let message = format!(
        "No logging or tracing was observed around the tools of {}{}.",
        title(agent),
        tools.unwrap_or_default()
    );
    Some(missing_control(&RULE, agent, message))
}
