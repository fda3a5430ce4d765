use super::agent::{at_call, effects, title};
use super::flows::Sinks;
use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL006",
    title: "No sandbox observed around what the model executes",
    category: "control",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-653"),
    canonical: None,
    label: "executed here",
    page: Page(include_str!("no_sandbox.md")),
};

pub fn check(agent: &AgentFacts, sinks: &Sinks) -> Option<Diagnostic> {
    let executed = effects(agent)
        .filter(|(_, effect)| effect.runs_model_text && !effect.sandboxed && sinks.executing.contains(effect.site()));
    let (tool, effect) = executed.min_by_key(|(_, effect)| effect.site())?;
    let what = tool.map_or("its output".to_owned(), |tool| format!("the input of `{}`", tool.name));
    let message = format!("No sandbox was observed where {} executes {what}.", title(agent));
    Some(at_call(&RULE, agent, effect, message))
}
