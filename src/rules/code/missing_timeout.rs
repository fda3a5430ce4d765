use super::flows::callee;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Observations, Remark};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "NET002",
    title: "Request without a timeout",
    category: "network",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-1088"),
    canonical: None,
    label: "the request",
    page: Page(include_str!("missing_timeout.md")),
};

pub fn check(observations: &Observations) -> Vec<Diagnostic> {
    let untimed = observations.remarks.iter().filter_map(|(location, remark)| {
        let Remark::NoTimeout(name) = remark else { return None };
        Some(RULE.at(location.clone(), format!("{} is given no timeout, and has no default.", callee(name))))
    });
    let mut diagnostics: Vec<Diagnostic> = untimed.collect();
    diagnostics.dedup_by(|later, earlier| later.primary.location == earlier.primary.location);
    diagnostics
}
