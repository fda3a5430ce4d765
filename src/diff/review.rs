//! Changes that only a person can assess.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Redacted;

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
