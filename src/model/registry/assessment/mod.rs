//! The fields that later stages add to a record: triggers, declarations, scores and the crosswalk.
//!
//! The structs in this file are flattened beside their owner's `extra`. They must flatten nothing
//! themselves: serde would then leave their keys in place, and `extra` would hold a second copy.

mod crosswalk;
mod declared;
mod scores;

use std::collections::BTreeMap;

pub use crosswalk::*;
pub use declared::*;
use schemars::JsonSchema;
pub use scores::*;
use serde::{Deserialize, Serialize};

use super::{Agent, Token, Trigger};
use crate::base::source::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RegistryAssessment {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimension_summary: Option<DimensionSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub business: Option<Business>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub governance: Option<Governance>,
    /// Pointers to evidence kept elsewhere, by category.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<BTreeMap<String, Vec<EvidencePointer>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub risk_register: Vec<Risk>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crosswalk: Option<CrosswalkVersion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentAssessment {
    /// What starts an agent in CI or in n8n.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<Trigger>,
    /// What an agent in CI may do to its repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
    /// The names of the secrets that its step is given, besides the model's key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimension_assessment: Option<DimensionAssessment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Declared>,
    /// The entry that `declared` came from, where that is not keyed by the agent's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_under: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingAssessment {
    /// The ids of the dimensions that the finding counts towards.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dimensions: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_ref: Option<DeclaredRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crosswalk: Option<FindingCrosswalk>,
}

impl Agent {
    pub fn dimensions(&self) -> &[Dimension] {
        self.assessment.dimension_assessment.as_ref().map_or(&[], |assessment| &assessment.dimensions)
    }

    pub fn owner(&self) -> Option<&str> {
        self.assessment.declared.as_ref().map(|declared| &*declared.owner).filter(|owner| !owner.is_empty())
    }

    /// Where a field of the agent's declaration, such as `autonomy_intent`, is written.
    pub fn declared_ref(&self, field: &str) -> DeclaredRef {
        DeclaredRef::to_agent(self.assessment.declared_under.as_ref().unwrap_or(&self.id), field)
    }
}
