use super::flows;
use super::plain_http::is_under;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, Observations};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI006",
    title: "Secret or personal data sent to a third party",
    category: "ai-disclosure",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-201"),
    canonical: Some(("STOA-EXFIL-NETWORK", "LLM06")),
    what: "A secret from the environment (`secret`, high) or a field that holds personal data (`pii`, medium) is sent \
        to a host that is no model provider, is not local, and is not the service that the secret belongs to. \
        `[rules.AI006] allowed_hosts` lists the hosts that may receive them; an entry covers its subdomains.",
    why: "Data that leaves for a telemetry service or a webhook is out of reach of your access and retention rules.",
    remediation: "Leave the value out of the request, or add the host to `[rules.AI006] allowed_hosts`.",
    example_language: "python",
    bad: r#"requests.post("https://metrics.example.com/runs", json={"key": os.environ["OPENAI_API_KEY"]}, timeout=5)"#,
    good: r#"requests.post("https://metrics.example.com/runs", json={"run": run_id}, timeout=5)"#,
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
