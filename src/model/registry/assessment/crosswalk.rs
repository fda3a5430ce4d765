//! Findings' classes in OWASP's lists and the EU AI Act.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::registry::Extra;

/// A finding's place in frameworks that a reader knows. A class is null where none fits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindingCrosswalk {
    pub owasp_llm_2025: Option<String>,
    /// The class in the OWASP Top 10 for Agentic Applications. Absent before 1.9.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub owasp_agentic: Option<Option<String>>,
    pub eu_ai_act: Option<String>,
    /// `exposure` or `control-observed`.
    pub relation: String,
    pub so_what: String,
    #[serde(flatten)]
    pub extra: Extra,
}

impl FindingCrosswalk {
    pub fn agentic_class(&self) -> Option<&str> {
        self.owasp_agentic.as_ref()?.as_deref()
    }

    /// The class in each framework where there is one.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        [self.owasp_llm_2025.as_deref(), self.agentic_class(), self.eu_ai_act.as_deref()].into_iter().flatten()
    }
}

/// Keeps a null apart from an absent key.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// The classes of the findings that count towards a dimension.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DimensionCrosswalk {
    pub owasp_llm_2025: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owasp_agentic: Option<Vec<String>>,
    pub eu_ai_act: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CrosswalkVersion {
    pub id: String,
    pub version: String,
    pub owasp_llm_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owasp_agentic_version: Option<String>,
    pub eu_ai_act_reference: String,
    #[serde(flatten)]
    pub extra: Extra,
}
