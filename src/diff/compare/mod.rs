//! Recognises a base's files, agents and findings in the head, through renames, moves and reformatting.

mod agents;
mod files;
mod findings;
mod pairing;

pub use agents::pair_agents;
pub use files::FileChanges;
pub use findings::pair_findings;
pub use pairing::{Origin, Pairing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Redacted;
use crate::model::registry::Registry;

/// What a scan knows of a finding beyond its record. It is never written.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// A hash of the finding's statement, whatever its layout.
    pub statement: u64,
    /// A hash of the secret, or of the name that is called.
    pub subject: u64,
    /// The name of a flow's source function, or of a tool.
    pub source: Option<String>,
    /// The id of the one agent that the finding is about.
    pub agent: Option<String>,
    /// How many characters there are from the finding to the end of its line.
    pub width: u32,
}

/// By fingerprint.
pub type Details = rustc_hash::FxHashMap<String, Detail>;

/// A base or a head. One that was read from a file has no details.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub registry: &'a Registry,
    pub details: Option<&'a Details>,
}

impl<'a> From<&'a Registry> for Side<'a> {
    fn from(registry: &'a Registry) -> Self {
        Self { registry, details: None }
    }
}

/// A change to what Stoa can see or will report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewItem {
    pub kind: ReviewKind,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub description: Redacted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewKind {
    /// The configuration, an ignore file, the declarations or the approvals.
    Settings,
    Suppression,
    /// A path that is newly skipped, or not read in full.
    Unread,
}

impl ReviewItem {
    pub fn location(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}
