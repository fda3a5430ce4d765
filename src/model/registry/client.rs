//! What a repository gives the coding agents of those who open it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LineRef;
use crate::base::source::Redacted;

/// Something that a client runs by itself at an event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hook {
    /// The event, and the tools that it is for.
    pub name: Redacted,
    pub client: String,
    pub event: Redacted,
    pub capabilities: Vec<String>,
    /// A digest of what it runs.
    pub code_digest: String,
    #[serde(flatten)]
    pub location: LineRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Skill {
    pub name: Redacted,
    pub client: String,
    /// The tools that run without asking while the skill is in use.
    pub allowed_tools: Vec<Redacted>,
    /// Those of them that are high-impact.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub high_impact_tools: Vec<Redacted>,
    pub capabilities: Vec<String>,
    #[serde(flatten)]
    pub location: LineRef,
}
