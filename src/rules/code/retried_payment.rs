use super::agent::effects;
use crate::base::vocabulary::Severity;
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI008",
    title: "Retried money action with no idempotency key",
    category: "ai-agency",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-837"),
    canonical: Some(("STOA-LLM06-NONIDEMPOTENT-RETRY", "LLM08")),
    label: "the retried payment",
    page: Page(include_str!("retried_payment.md")),
};

/// The finding lies in the tool's code, so agents that share the tool share it.
pub fn check(agent: &AgentFacts) -> impl Iterator<Item = Diagnostic> {
    let diagnostic = |(tool, effect): (Option<&ToolFacts>, &Effect)| {
        let retry = effect.retry.as_ref().filter(|_| effect.is_money_action() && !effect.idempotency_key)?;
        let owner = tool.map_or("This call".to_owned(), |tool| format!("The tool `{}`", tool.name));
        let message = format!("{owner} moves money under a retry ({retry}), and no idempotency key was observed.");
        let steps: Vec<_> = tool.map(|tool| &tool.location).into_iter().chain(&effect.chain).cloned().collect();
        let distinguisher = tool.map(|tool| tool.name.clone());
        let diagnostic = Diagnostic { distinguisher, ..RULE.at(effect.site().clone(), message) };
        let first = if tool.is_some() { "the tool" } else { "the first call" };
        Some(if steps.len() > 1 { diagnostic.with_flow(&steps, first) } else { diagnostic })
    };
    effects(agent).filter_map(diagnostic)
}
