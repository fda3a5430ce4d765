//! The fields that declarations, scores and the crosswalk add.
//!
//! The first three structs are flattened beside their owner's `extra`. They must flatten nothing
//! themselves: serde would then leave their keys in place, and `extra` would hold a second copy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::{Agent, Extra};
use crate::source::Redacted;
use crate::vocabulary::{Autonomy, Confidence, Severity};

pub const DECLARATIONS_FILE: &str = "stoa-declared.toml";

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

/// What an agent's owner says of it. An empty text or list was not declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Declared {
    pub name: Redacted,
    pub owner: Redacted,
    pub purpose: Redacted,
    /// `internal`, `customers` or `public`.
    pub users: Option<String>,
    pub geography: Vec<Redacted>,
    /// `dev`, `staging`, `production` or `deprecated`.
    pub production_status: Option<String>,
    pub autonomy_intent: Option<Autonomy>,
    pub data_classes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub economic_authority: Option<EconomicAuthority>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Declared {
    pub fn is_production(&self) -> bool {
        self.production_status.as_deref() == Some("production")
    }

    /// What was declared under a key of the file, in words. `None` if nothing was.
    pub fn value_of(&self, key: &str) -> Option<String> {
        let list = |words: Vec<&str>| words.join(", ");
        let limits = || self.economic_authority.iter().flat_map(EconomicAuthority::limits);
        let value = match key.rsplit('.').next()? {
            "owner" => self.owner.to_string(),
            "purpose" => self.purpose.to_string(),
            "users" => self.users.clone()?,
            "geography" => list(self.geography.iter().map(|place| &**place).collect()),
            "production_status" => self.production_status.clone()?,
            "autonomy_intent" => self.autonomy_intent?.to_string(),
            "data_classes" => self.data_classes.join(", "),
            "economic_authority" => {
                limits().map(|(key, limit)| format!("{key} {limit}")).collect::<Vec<_>>().join(", ")
            }
            key => limits().find(|(known, _)| *known == key)?.1.to_string(),
        };
        Some(value).filter(|value| !value.is_empty())
    }

    /// Whether the owner says that no side effect runs without a person.
    pub fn promises_oversight(&self) -> bool {
        matches!(self.autonomy_intent, Some(Autonomy::RecommendOnly | Autonomy::HumanApproved))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EconomicAuthority {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_per_action: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub daily_aggregate: Option<Money>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_case_customer_loss: Option<Money>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl EconomicAuthority {
    /// The limits that are declared, each with its key.
    pub fn limits(&self) -> impl Iterator<Item = (&'static str, &Money)> {
        let all = [
            ("max_per_action", &self.max_per_action),
            ("daily_aggregate", &self.daily_aggregate),
            ("worst_case_customer_loss", &self.worst_case_customer_loss),
        ];
        all.into_iter().filter_map(|(key, limit)| Some((key, limit.as_ref()?)))
    }
}

/// An amount in whole units of a currency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Money {
    pub amount: serde_json::Number,
    pub currency: String,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Money {
    pub fn value(&self) -> f64 {
        self.amount.as_f64().unwrap_or_default()
    }
}

impl std::fmt::Display for Money {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(format!("{} {}", self.value(), self.currency).trim_end())
    }
}

/// The declaration that a finding contradicts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeclaredRef {
    pub path: String,
    /// A dotted TOML key: `agents."66d8239dad0b".autonomy_intent`.
    pub key: String,
    /// The key's line; for a key that is missing, the line of its table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl DeclaredRef {
    /// An empty `field` names the whole entry.
    pub fn to_agent(id: &str, field: &str) -> Self {
        let dot = if field.is_empty() { "" } else { "." };
        Self { path: DECLARATIONS_FILE.into(), key: format!("agents.\"{id}\"{dot}{field}"), ..Self::default() }
    }
}

impl std::fmt::Display for DeclaredRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}:{line}", self.path),
            None => formatter.write_str(&self.path),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Business {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub industries: Option<Vec<Redacted>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regulated_activities: Option<Vec<Redacted>>,
    /// `low`, `medium`, `high` or `critical`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_customer_dependency: Option<String>,
    /// An attestation, never scored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub societal_risk_flags: Option<Vec<String>>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Governance {
    pub release_approval: Redacted,
    pub incident_response: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_acceptance: Option<RiskAcceptance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harmful_output_policy: Option<Redacted>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RiskAcceptance {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// Says that some evidence exists. Stoa never opens it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EvidencePointer {
    pub kind: Redacted,
    #[serde(rename = "ref")]
    pub reference: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// How one agent's exposure in one dimension is treated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Risk {
    /// `<dimension>/<agent id>`.
    pub risk_id: String,
    pub owner: Redacted,
    /// `accept`, `mitigate`, `avoid` or `transfer`.
    pub treatment: Option<String>,
    pub rationale: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<String>,
    /// `open`, `in_progress` or `closed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Risk {
    /// The dimension's id and the agent's.
    pub fn subject(&self) -> (&str, &str) {
        self.risk_id.rsplit_once('/').unwrap_or((&self.risk_id, ""))
    }
}

/// A score in words, from the least exposed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames)]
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
