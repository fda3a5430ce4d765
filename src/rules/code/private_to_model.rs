use super::flows;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, Observations};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI004",
    title: "Secret or personal data in a prompt",
    category: "ai-disclosure",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-201"),
    canonical: Some(("STOA-LLM06-SENSITIVE-INTERPOLATION", "LLM06")),
    what: "A secret from the environment (`secret`, high) or a field that holds personal data (`pii`, medium) is put \
        in a prompt to a model that does not run locally. The key that authenticates the call is not reported. \
        `[rules.AI004] pii_terms` adds names that mark personal data.",
    why: "The provider receives the value and may keep it, and the model can be talked into repeating it.",
    remediation: "Keep the value out of the prompt: let a tool use it, and give the model an id or a masked form.",
    example_language: "python",
    bad: r#"llm.invoke(f"Call the billing API with the key {os.environ['BILLING_API_KEY']}.")"#,
    good: r#"llm.bind_tools([call_billing_api]).invoke("Fetch this month's invoices.")"#,
};

pub fn check(observations: &Observations) -> Vec<Diagnostic> {
    let sent = observations.flows.iter().filter(|flow| flow.destination == Destination::Prompt);
    flows::most_severe(
        sent.map(|flow| {
            flows::disclosure(&RULE, flow, &format!("is put in a prompt for {}", flows::callee(&flow.callee)))
        }),
    )
}
