//! Agents' exposures, dimension by dimension.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::DimensionCrosswalk;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Extra;

/// A score in words, from the least exposed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display, EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Exposure {
    NotAssessable,
    NoneObserved,
    Low,
    Moderate,
    Elevated,
}

/// How much of a dimension the source can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Assessability {
    Strong,
    Partial,
    /// Only indirect signs; the exposure stops at `moderate`.
    Proxy,
    RuntimeRequired,
    /// A proxy dimension that was judged again from traces.
    Runtime,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaxonomyVersion {
    pub id: String,
    pub version: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DimensionAssessment {
    pub taxonomy: TaxonomyVersion,
    pub dimensions: Vec<Dimension>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One agent's exposure in one dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dimension {
    pub id: String,
    #[serde(default)]
    pub group: String,
    pub assessability: Assessability,
    pub exposure: Exposure,
    /// From 0 to 100, after credit for controls.
    pub score: u32,
    /// Absent before 1.8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score_before_controls: Option<u32>,
    /// Each finding's `id`, or its fingerprint where it has none.
    #[serde(default)]
    pub contributing_findings: Vec<String>,
    /// Capabilities, and `provider:<id>` for each provider.
    #[serde(default)]
    pub contributing_capabilities: Vec<String>,
    #[serde(default)]
    pub controls_observed: Vec<String>,
    #[serde(default)]
    pub statement: String,
    /// With traces: the spans that the exposure rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence_window: Option<EvidenceWindow>,
    /// With traces: the observed signals that set the exposure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_basis: Option<Extra>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceWindow {
    pub start: Option<String>,
    pub end: Option<String>,
    pub span_count: usize,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DimensionSummary {
    pub taxonomy: TaxonomyVersion,
    pub dimensions: Vec<DimensionRollup>,
    /// What the scores were worked out with, so that the document explains them by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights: Option<Weights>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Weights {
    pub finding_weights: BTreeMap<Severity, f64>,
    pub confidence_multipliers: BTreeMap<Confidence, f64>,
    pub capability_weight: f64,
    pub provider_weight: f64,
    pub control_credit: f64,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One dimension over every agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DimensionRollup {
    pub id: String,
    #[serde(default)]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub definition: String,
    #[serde(default)]
    pub group: String,
    pub assessability: Assessability,
    pub max_exposure: Exposure,
    pub agents_elevated: usize,
    pub agents_moderate: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crosswalk: Option<DimensionCrosswalk>,
    #[serde(flatten)]
    pub extra: Extra,
}
