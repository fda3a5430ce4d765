//! The data in `coding_agents.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::pattern::Pattern;
use crate::assess::runtime::event::{Format, Kind};

pub static CODING_AGENTS: LazyLock<CodingAgents> =
    LazyLock::new(|| toml::from_str(include_str!("coding_agents.toml")).expect("every test of transcripts loads this"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodingAgents {
    delegations: Vec<String>,
    messages: Vec<String>,
    resumptions: Vec<String>,
    capabilities: BTreeMap<String, Vec<String>>,
    pub claude_code: Product,
    pub codex: Product,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    /// That of the scanned agents which run this product.
    framework: Option<String>,
    pub records: Vec<Pattern>,
    pub refusals: Vec<Pattern>,
    pub injected: Vec<Pattern>,
}

impl CodingAgents {
    pub fn kind_of_call(&self, tool: &str) -> Kind {
        let kinds =
            [(&self.delegations, Kind::Delegation), (&self.messages, Kind::Message), (&self.resumptions, Kind::Resume)];
        kinds.iter().find(|(tools, _)| tools.iter().any(|name| name == tool)).map_or(Kind::ToolCall, |(_, kind)| *kind)
    }

    /// What a built-in tool does.
    pub fn capability(&self, tool: &str) -> Option<&str> {
        self.capabilities.iter().find(|(_, tools)| tools.iter().any(|name| name == tool)).map(|(word, _)| &**word)
    }

    pub fn framework(&self, product: Format) -> Option<&str> {
        if product == Format::Codex { &self.codex } else { &self.claude_code }.framework.as_deref()
    }
}
