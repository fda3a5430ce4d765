//! Rules on infrastructure and configuration.

mod approval_bypass;
mod downloaded_code;
mod hidden_characters;
mod missing_guardrail;
mod open_trigger;
mod unpinned_server;
mod wide_grant;

use super::{Context, Diagnostic, Rule};
use crate::model::facts::{Bypass, Download, Exposure, Extension, McpServerFacts, Text};

pub const RULES: &[&Rule] = &[
    &open_trigger::RULE,
    &wide_grant::RULE,
    &missing_guardrail::RULE,
    &unpinned_server::RULE,
    &hidden_characters::RULE,
    &approval_bypass::RULE,
    &downloaded_code::RULE,
];

/// What these rules read besides the agents.
#[derive(Default)]
pub struct Configuration {
    /// By the agent's id.
    pub exposures: std::collections::BTreeMap<String, Exposure>,
    /// Each server once, whether a client or an agent connects to it.
    pub servers: Vec<McpServerFacts>,
    pub bypasses: Vec<Bypass>,
    pub downloads: Vec<(Extension, Download)>,
    /// What a model reads of skills.
    pub texts: Vec<(Extension, Text)>,
}

pub fn check(context: &Context, configuration: &Configuration) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for agent in context.agents {
        diagnostics.extend(open_trigger::check(agent));
        if let Some(exposure) = configuration.exposures.get(&agent.id()) {
            diagnostics.extend(wide_grant::check(agent, exposure));
            diagnostics.extend(missing_guardrail::check(agent, exposure));
        }
    }
    diagnostics.extend(configuration.servers.iter().flat_map(unpinned_server::check));
    diagnostics.extend(hidden_characters::check(context, configuration));
    diagnostics.extend(downloaded_code::check(configuration));
    diagnostics.extend(approval_bypass::check(context, configuration));
    diagnostics
}
