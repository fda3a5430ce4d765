//! The fields that traces add.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Extra;
use crate::base::source::Redacted;

/// What the merged traces covered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuntimeSummary {
    pub analysis_schema: String,
    pub window: Window,
    pub span_count: u64,
    pub agents_covered: usize,
    pub agents_total: usize,
    /// Groups of spans that bound to no agent.
    pub unmatched_agents: usize,
    /// Unsuppressed findings of the rules RT001 to RT005, which `summary` does not count.
    pub rt_findings: usize,
    pub evidence_quality: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The first and last time of some spans, in RFC 3339. Null where no span has a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Window {
    pub start: Option<String>,
    pub end: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl std::fmt::Display for Window {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.start, &self.end) {
            (Some(start), Some(end)) => write!(formatter, "{start} to {end}"),
            _ => formatter.write_str("an undated window"),
        }
    }
}

// This is flattened into an agent beside the agent's own `extra`, so it must not flatten anything itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentRuntime {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_evidence: Option<RuntimeEvidence>,
    /// `active` with a bound span, else `idle`. Absent until traces are merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liveness_state: Option<String>,
}

/// What the spans bound to one agent show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuntimeEvidence {
    pub window: Window,
    pub span_count: u64,
    pub spans_by_kind: BTreeMap<String, u64>,
    pub error_rate: f64,
    pub observed_capabilities: Vec<String>,
    pub observed_integrations: Vec<String>,
    pub observed_providers: Vec<String>,
    pub observed_models: Vec<Redacted>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub capability_counts: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub integration_counts: BTreeMap<String, u64>,
    /// Calls, by the tool's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tool_counts: BTreeMap<String, u64>,
    pub high_impact_actions: u64,
    pub high_impact_approved: u64,
    /// Null without a high-impact action.
    pub approval_rate_high_impact: Option<f64>,
    pub max_observed_amount: Option<ObservedAmount>,
    /// By currency.
    pub window_total_amounts: BTreeMap<String, f64>,
    /// `redacted`, `content` or `mixed`: whether the traces themselves hold prompts and output.
    pub evidence_quality: String,
    /// The ids of agents that this one was observed to hand work to.
    pub delegations_to: Vec<String>,
    pub trace_files: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObservedAmount {
    pub amount: f64,
    pub currency: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The span that a runtime finding rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TraceRef {
    pub file: String,
    pub line: u64,
    pub span_id: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl std::fmt::Display for TraceRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}
