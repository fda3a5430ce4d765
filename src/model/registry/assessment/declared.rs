//! What owners declare of their agents and their business.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Redacted;
use crate::base::vocabulary::Autonomy;
use crate::model::registry::Extra;

pub const DECLARATIONS_FILE: &str = "stoa-declared.toml";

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
            "geography" => list(self.geography.iter().map(|location| &**location).collect()),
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
