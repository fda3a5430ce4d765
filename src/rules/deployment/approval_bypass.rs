use std::collections::BTreeSet;

use super::Configuration;
use crate::base::vocabulary::Severity;
use crate::rules::{Context, Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "MCP003",
    title: "Approval switched off wholesale",
    category: "mcp",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-862"),
    canonical: None,
    label: "the setting",
    page: Page(include_str!("approval_bypass.md")),
};

const BYPASS_FLAGS: [&str; 3] =
    ["--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox", "--yolo"];

pub fn check(context: &Context, configuration: &Configuration) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = configuration
        .bypasses
        .iter()
        .map(|bypass| Diagnostic {
            confidence: bypass.confidence,
            ..RULE.at(bypass.location.clone(), format!("With this setting, {}.", bypass.description))
        })
        .collect();
    for server in &configuration.servers {
        if let Some(flag) = server.command.iter().find(|word| BYPASS_FLAGS.contains(&word.as_str())) {
            diagnostics.push(RULE.at(
                server.location.clone(),
                format!("This MCP server is started with {flag}, so it asks before nothing that it does."),
            ));
        }
    }
    let mut seen = BTreeSet::new();
    for agent in context.agents {
        let Some(location) = &agent.bypass else { continue };
        let message = format!("The agent {} runs every tool without asking.", agent.symbol);
        // One options object may serve several agents, and each then has its own finding.
        let distinguisher = (!seen.insert(location)).then(|| agent.symbol.clone());
        diagnostics.push(Diagnostic { agent: Some(agent.id()), distinguisher, ..RULE.at(location.clone(), message) });
    }
    diagnostics
}
