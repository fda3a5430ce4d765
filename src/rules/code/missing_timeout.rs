use super::flows::callee;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Observations, Remark};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "NET002",
    title: "Request without a timeout",
    category: "network",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-1088"),
    canonical: None,
    what: "A request sets no timeout, in a library that then waits for ever, such as `requests`, `urllib` or `axios`. \
        Libraries with a default, such as `httpx`, are not reported, nor is a call whose options cannot be seen.",
    why: "One server that never answers holds the tool, and with it the agent and its worker.",
    remediation: "Give the request a timeout.",
    example_language: "python",
    bad: "requests.get(url)",
    good: "requests.get(url, timeout=10)",
};

pub fn check(observations: &Observations) -> Vec<Diagnostic> {
    let untimed = observations.remarks.iter().filter_map(|(location, remark)| {
        let Remark::NoTimeout(name) = remark else { return None };
        Some(RULE.at(location.clone(), format!("{} is given no timeout, and has no default.", callee(name))))
    });
    let mut diagnostics: Vec<Diagnostic> = untimed.collect();
    diagnostics.dedup_by(|later, earlier| later.location == earlier.location);
    diagnostics
}
