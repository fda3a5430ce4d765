use super::agent::{gap, has_tools, is_in_code, side_effects, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL002",
    title: "No input validation or guardrail observed",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-20"),
    canonical: None,
    what: "An agent in code has tools, a side effect or a route, and nothing was observed that checks what it is \
        given: no guardrail, no validating call, no cap, and no test against a fixed set. For a deployed agent, see \
        IAC002.",
    why: "The tools then act on whatever the caller, or text that the model has read, puts forward.",
    remediation: "Add an input guardrail, or check each tool's arguments before it acts.",
    example_language: "python",
    bad: r#"desk = Agent(name="desk", tools=[refund])"#,
    good: r#"desk = Agent(name="desk", tools=[refund], input_guardrails=[on_topic])"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let is_exposed = has_tools(agent) || !agent.routes.is_empty() || side_effects(agent).is_some();
    let applies = is_in_code(agent) && is_exposed && !agent.controls.contains_key(&Control::Validation);
    let message = || format!("No guardrail was observed on {}, and no check of what it is given.", title(agent));
    applies.then(|| gap(&RULE, agent, message()))
}
