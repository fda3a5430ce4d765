//! One change to an agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Redacted;
use crate::base::vocabulary::Severity;
use crate::model::registry::LineRef;

/// The name under which an agent's effects outside its tools are reported and approved.
pub const OWN_CODE: &str = "its own code";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeKind {
    #[serde(alias = "new_agent")]
    NewAgent,
    Approval,
    Cap,
    Guardrail,
    Capability,
    DelegatedCapability,
    Tool,
    Integration,
    McpServer,
    Provider,
    Control,
    Autonomy,
    Confidence,
    /// Only in approvals.
    Dimension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Added,
    Removed,
    Increased,
    Decreased,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Change {
    pub kind: ChangeKind,
    /// The capability, integration or control; for an approval or a cap, the tool's name.
    pub value: String,
    pub direction: Direction,
    pub drift_severity: Severity,
    /// Completes a sentence that starts with the agent's name.
    pub description: Redacted,
    /// In the head.
    pub location: LineRef,
    pub approved: bool,
}

impl Change {
    pub fn is_escalation(&self) -> bool {
        self.drift_severity > Severity::Info
    }
}
