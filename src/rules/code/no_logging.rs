use super::agent::{gap, has_tools, is_in_code, listed, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL004",
    title: "No logging or tracing observed around an agent's tools",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-778"),
    canonical: Some(("STOA-CTRL-OBSERVABILITY", "LLM10")),
    what: "An agent in code has tools, and no logger, tracer or callback was observed on the agent or in any of \
        them. `print` and `console.log` are neither. Confidence is medium where some of the tools could not be read.",
    why: "After an incident there would be no record of which tool ran, with what, and for whom.",
    remediation: "Log each tool call, or turn on the framework's tracing. If the platform traces the agent, suppress \
        this finding and say so.",
    example_language: "python",
    bad: r#"@tool
def close_account(account: str):
    accounts.close(account)"#,
    good: r#"@tool
def close_account(account: str):
    logger.info("closing account %s", account)
    accounts.close(account)"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    if !is_in_code(agent) || !has_tools(agent) || agent.controls.contains_key(&Control::Observability) {
        return None;
    }
    let tools = listed(agent.tools.iter().map(|tool| format!("`{}`", tool.name))).map(|names| format!(": {names}"));
    let message = format!(
        "No logging or tracing was observed around the tools of {}{}.",
        title(agent),
        tools.unwrap_or_default()
    );
    Some(gap(&RULE, agent, message))
}
