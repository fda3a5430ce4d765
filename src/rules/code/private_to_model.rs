use super::flows;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, Observations};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI004",
    title: "Secret or personal data in a prompt",
    category: "ai-disclosure",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-201"),
    canonical: Some(("STOA-LLM06-SENSITIVE-INTERPOLATION", "LLM06")),
    label: "sink",
    page: Page(include_str!("private_to_model.md")),
};

pub fn check(observations: &Observations) -> Vec<Diagnostic> {
    let sent = observations.flows.iter().filter(|flow| flow.destination == Destination::Prompt);
    flows::most_severe(
        sent.map(|flow| {
            flows::disclosure(&RULE, flow, &format!("is put in a prompt for {}", flows::callee(&flow.callee)))
        }),
    )
}
