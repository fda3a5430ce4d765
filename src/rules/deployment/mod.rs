//! Rules on infrastructure and configuration.

mod approval_bypass;
mod hidden_characters;
mod missing_guardrail;
mod unpinned_server;
mod wide_grant;

use super::{Context, Diagnostic, Rule};
use crate::model::facts::Bypass;
use crate::model::facts::Exposure;
use crate::model::facts::McpServerFacts;

pub const RULES: &[&Rule] = &[
    &wide_grant::RULE,
    &missing_guardrail::RULE,
    &unpinned_server::RULE,
    &hidden_characters::RULE,
    &approval_bypass::RULE,
];

/// What these rules read besides the agents.
#[derive(Default)]
pub struct Configuration {
    /// By the agent's id.
    pub exposures: std::collections::BTreeMap<String, Exposure>,
    /// Each server once, whether a client or an agent connects to it.
    pub servers: Vec<McpServerFacts>,
    pub bypasses: Vec<Bypass>,
}

pub fn check(context: &Context, configuration: &Configuration) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for agent in context.agents {
        if let Some(exposure) = configuration.exposures.get(&agent.id()) {
            diagnostics.extend(wide_grant::check(agent, exposure));
            diagnostics.extend(missing_guardrail::check(agent, exposure));
        }
    }
    diagnostics.extend(configuration.servers.iter().flat_map(unpinned_server::check));
    diagnostics.extend(hidden_characters::check(context));
    diagnostics.extend(approval_bypass::check(context, configuration));
    diagnostics
}
