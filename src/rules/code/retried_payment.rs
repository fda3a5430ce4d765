use super::agent::effects;
use crate::base::vocabulary::Severity;
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI008",
    title: "Retried money action with no idempotency key",
    category: "ai-agency",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-837"),
    canonical: Some(("STOA-LLM06-NONIDEMPOTENT-RETRY", "LLM08")),
    what: "An agent's call that moves money is run again after a failure, by a decorator, a wrapper or a loop, and no \
        idempotency key was observed in its arguments or headers.",
    why: "A timeout does not mean that the first attempt failed, so the retry can pay twice. An approval or a cap \
        does not prevent that.",
    remediation: "Send an idempotency key that is the same on every attempt, or do not retry the call.",
    example_language: "python",
    bad: "@tool\n@retry(stop=stop_after_attempt(3))\ndef refund(charge: str):\n    stripe.Refund.create(charge=charge)",
    good: "@tool\n@retry(stop=stop_after_attempt(3))\ndef refund(charge: str):\n    \
        stripe.Refund.create(charge=charge, idempotency_key=f\"refund-{charge}\")",
};

/// The finding lies in the tool's code, so agents that share the tool share it.
pub fn check(agent: &AgentFacts) -> impl Iterator<Item = Diagnostic> {
    let diagnostic = |(tool, effect): (Option<&ToolFacts>, &Effect)| {
        let retry = effect.retry.as_ref().filter(|_| effect.is_money_action() && !effect.idempotency_key)?;
        let holder = tool.map_or("This call".to_owned(), |tool| format!("The tool `{}`", tool.name));
        let message = format!("{holder} moves money under a retry ({retry}), and no idempotency key was observed.");
        let steps: Vec<_> = tool.map(|tool| &tool.location).into_iter().chain(&effect.chain).cloned().collect();
        Some(Diagnostic {
            flow: if steps.len() > 1 { steps } else { Vec::new() },
            distinguisher: tool.map(|tool| tool.name.clone()),
            ..RULE.at(effect.site().clone(), message)
        })
    };
    effects(agent).filter_map(diagnostic)
}
