//! The verdict of a review on a finding.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Extra;
use crate::base::source::Redacted;

/// What a Mantis review said of a finding, in Mantis's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Review {
    /// The id of the finding in the workspace.
    pub finding_id: String,
    /// `VALID`, `FALSE_POSITIVE`, `PROVISIONALLY_VALID`, `NEEDS_RESEARCH` or `DUPLICATE`.
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub production_viability: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repro_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Redacted>,
    /// Whether the verdict is about exactly the code that was scanned.
    pub trusted: bool,
    /// Why a verdict is not trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale_reason: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One line, without the reasoning: `VALID, reproduced` or `FALSE_POSITIVE (stale: …)`.
impl std::fmt::Display for Review {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.status)?;
        for word in [&self.production_viability, &self.repro_status, &self.patch_status].into_iter().flatten() {
            write!(formatter, ", {word}")?;
        }
        match &self.stale_reason {
            Some(reason) => write!(formatter, " (stale: {reason})"),
            None => Ok(()),
        }
    }
}
