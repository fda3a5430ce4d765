use super::flows;
use super::plain_http::is_under;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, Observations};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI006",
    title: "Secret or personal data sent to a third party",
    category: "ai-disclosure",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-201"),
    canonical: Some(("STOA-EXFIL-NETWORK", "LLM06")),
    label: "sink",
    page: Page(include_str!("private_to_host.md")),
};

pub fn check(observations: &Observations, allowed_hosts: &[String]) -> Vec<Diagnostic> {
    let allowed: Vec<String> =
        allowed_hosts.iter().map(|host| host.trim_start_matches(['*', '.']).to_lowercase()).collect();
    flows::most_severe(observations.flows.iter().filter_map(|flow| {
        let Destination::Host(host) = &flow.destination else { return None };
        let is_allowed = allowed.iter().any(|domain| is_under(&host.to_lowercase(), domain));
        (!is_allowed)
            .then(|| flows::disclosure(&RULE, flow, &format!("is sent to {host} by {}", flows::callee(&flow.callee))))
    }))
}
