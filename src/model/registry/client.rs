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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<Script>,
    /// A digest of what it runs, its scripts included.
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
    /// Of those tools, and of its scripts.
    pub capabilities: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<Script>,
    #[serde(flatten)]
    pub location: LineRef,
}

/// A file of the repository that a hook runs, or that a skill brings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Script {
    pub path: String,
    pub capabilities: Vec<String>,
    /// False where some call could not be followed, as in every shell script.
    pub complete: bool,
}
