use std::collections::BTreeSet;

use super::Configuration;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Download, Extension};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "MCP004",
    title: "A hook or a skill downloads code and runs it",
    category: "mcp",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-494"),
    canonical: None,
    label: "run here",
    page: Page(include_str!("downloaded_code.md")),
};

pub fn check(configuration: &Configuration) -> Vec<Diagnostic> {
    // Several hooks may run one script.
    let mut seen = BTreeSet::new();
    let downloads = configuration.downloads.iter().filter(|(_, it)| seen.insert((&it.location, &it.description)));
    let diagnostic = |(owner, Download { location, description, confidence }): &(Extension, Download)| {
        let diagnostic = RULE.at(location.clone(), format!("The {} {description}.", owner.title));
        Diagnostic { confidence: *confidence, ..diagnostic }.with_related([&owner.location], "the hook or the skill")
    };
    downloads.map(diagnostic).collect()
}
