//! One change to an agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Redacted;
use crate::base::vocabulary::Severity;
use crate::model::registry::LineRef;

/// The name under which an agent's effects outside its tools are reported and approved.
pub const OWN_CODE: &str = "its own code";
/// The name under which lost sight of an agent's tools is reported and approved.
pub const TOOL_LIST: &str = "its list of tools";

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
    /// The code that decides an approval or a cap.
    Check,
    Guardrail,
    /// Authentication on a route.
    Route,
    /// Who can instruct an agent in CI, or the access that it is started with.
    Trigger,
    Capability,
    DelegatedCapability,
    Tool,
    /// Code that is no longer followed.
    Sight,
    Hook,
    Skill,
    Integration,
    McpServer,
    Provider,
    Model,
    Instructions,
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
    Changed,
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
    /// What follows from it, in plain words, after the agent's name too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consequence: Option<Redacted>,
    /// In the head.
    pub location: LineRef,
    pub approved: bool,
}

impl Change {
    /// Nothing under a test path drifts high.
    pub(super) fn new(
        (kind, value): (ChangeKind, &str),
        direction: Direction,
        drift: Severity,
        description: &str,
        (path, location): (&str, LineRef),
    ) -> Self {
        Self {
            kind,
            value: value.to_owned(),
            direction,
            drift_severity: if crate::base::paths::is_test_path(path) { drift.min(Severity::Low) } else { drift },
            description: Redacted::new(description),
            consequence: None,
            location,
            approved: false,
        }
    }

    pub fn is_escalation(&self) -> bool {
        self.drift_severity > Severity::Info
    }
}
