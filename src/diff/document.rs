//! The types of `stoa-diff/1.0`.

use schemars::JsonSchema;
use serde::Serialize;

use super::approvals::Approval;
use super::change::{Change, Direction};
use super::review::ReviewItem;
use crate::base::source::Redacted;
use crate::base::vocabulary::{Autonomy, Confidence, Severity};
use crate::model::registry::assessment::Exposure;
use crate::model::registry::{Finding, LineRef};

pub const SCHEMA: &str = "stoa-diff/1.0";

/// How a repository's agents and findings changed. Drift is `info`, `low`, `medium` or `high`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Diff {
    pub schema: &'static str,
    pub scanner_version: &'static str,
    pub base: Endpoint,
    pub head: Endpoint,
    pub summary: Summary,
    pub agents: Agents,
    /// The files of hooks and skills that changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<Unlisted>,
    /// What was not followed in the agents that were added or changed, or in files that were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<GapRef>,
    /// Over the whole repository, whether or not an agent carries them.
    pub findings: FindingsDelta,
    /// Changes to what Stoa can see or will report.
    pub review: Vec<ReviewItem>,
    pub approvals: ApprovalReport,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Endpoint {
    pub registry_schema: String,
    pub commit: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "DiffSummary")]
pub struct Summary {
    pub agents_added: usize,
    pub agents_removed: usize,
    pub agents_changed: usize,
    /// The head's agents outside tests in which some code was not followed.
    pub agents_with_gaps: usize,
    /// Changes above `info`.
    pub escalations: Escalations,
    pub reductions: usize,
    pub findings_delta: FindingCounts,
    pub max_drift_severity: Severity,
    pub unapproved_max_drift_severity: Severity,
    pub approvals_applied: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Escalations {
    pub high: usize,
    pub medium: usize,
    pub low: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FindingCounts {
    pub new_critical: usize,
    pub new_high: usize,
    pub resolved: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Agents {
    pub added: Vec<AddedAgent>,
    pub removed: Vec<RemovedAgent>,
    pub changed: Vec<ChangedAgent>,
    /// The base's agents whose files are no longer read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Unlisted>,
}

/// Changes to something that is no agent of the head.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Unlisted {
    #[serde(flatten)]
    pub agent: AgentRef,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct GapRef {
    pub agent_id: String,
    pub label: String,
    pub callee: Redacted,
    pub why: &'static str,
    pub location: LineRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct AgentRef {
    pub agent_id: String,
    pub name: String,
    /// What the outputs call it.
    pub label: String,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct AddedAgent {
    #[serde(flatten)]
    pub agent: AgentRef,
    pub confidence: Confidence,
    pub autonomy: Autonomy,
    pub tools: Vec<Redacted>,
    pub capabilities: Vec<String>,
    pub delegated_capabilities: Vec<String>,
    pub integrations: Vec<String>,
    pub providers: Vec<String>,
    /// From `none-observed`.
    pub dimension_delta: Vec<DimensionDelta>,
    /// The one change: that the agent is new.
    pub changes: Vec<Change>,
    pub drift_severity: Severity,
    pub drift_reasons: Vec<Redacted>,
    pub approved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RemovedAgent {
    #[serde(flatten)]
    pub agent: AgentRef,
    pub drift_severity: Severity,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ChangedAgent {
    #[serde(flatten)]
    pub agent: AgentRef,
    /// The predecessor, where it had another id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<AgentRef>,
    pub confidence: Both<Confidence>,
    pub autonomy: Both<Autonomy>,
    pub capabilities: SetDelta,
    pub delegated_capabilities: SetDelta,
    pub tools: SetDelta,
    pub integrations: SetDelta,
    pub providers: SetDelta,
    pub findings_delta: FindingsDelta,
    pub dimension_delta: Vec<DimensionDelta>,
    /// Every change, the sets' above included, the most severe first.
    pub changes: Vec<Change>,
    pub drift_severity: Severity,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Both<T> {
    pub base: T,
    pub head: T,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct SetDelta {
    pub added: Vec<Member>,
    pub removed: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Member {
    pub id: String,
    /// On capabilities and tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high_impact: Option<bool>,
    /// On integrations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensitive: Option<bool>,
    pub drift_severity: Severity,
    /// On additions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct DimensionDelta {
    pub id: String,
    pub from: Exposure,
    pub to: Exposure,
    pub direction: Direction,
    pub approved: bool,
}

/// Unsuppressed findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct FindingsDelta {
    pub new: Vec<FindingRef>,
    pub resolved: Vec<FindingRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FindingRef {
    pub fingerprint: String,
    pub rule_id: String,
    pub title: String,
    pub severity: Severity,
    pub path: String,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Redacted>,
    /// Whether it is general lint: about no agent, and in no code that one reaches.
    #[serde(skip)]
    pub is_general: bool,
    /// For a flow: its column and its variant, which the other flows into its sink share.
    #[serde(skip)]
    pub sink: Option<(u32, Option<String>)>,
}

impl From<&Finding> for FindingRef {
    fn from(finding: &Finding) -> Self {
        let Finding { fingerprint, rule_id, title, severity, path, line, .. } = finding;
        Self {
            fingerprint: fingerprint.clone(),
            rule_id: rule_id.clone(),
            title: title.clone(),
            severity: *severity,
            path: path.clone(),
            line: *line,
            message: finding.message.clone(),
            is_general: false,
            sink: (!finding.flow.is_empty()).then(|| (finding.column, finding.variant.clone())),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct ApprovalReport {
    pub applied: Vec<Approval>,
    /// The code that they approved has changed, or is gone.
    pub stale: Vec<Approval>,
    pub expired: Vec<Approval>,
    pub file: String,
    /// The file's code owners on the base branch. Absent where they cannot be known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners: Option<Vec<String>>,
}

impl Diff {
    /// The added agents, the changed ones and the unlisted, each with its changes and its dimensions' moves.
    pub fn by_agent(&self) -> impl Iterator<Item = (&AgentRef, &[Change], &[DimensionDelta])> {
        let added = self.agents.added.iter().map(|new| (&new.agent, &*new.changes, &*new.dimension_delta));
        let changed = self.agents.changed.iter().map(|old| (&old.agent, &*old.changes, &*old.dimension_delta));
        added.chain(changed).chain(self.unlisted().map(|other| (&other.agent, &*other.changes, &[][..])))
    }

    pub fn unlisted(&self) -> impl Iterator<Item = &Unlisted> {
        self.agents.unread.iter().chain(&self.clients)
    }

    /// Every change, the most severe first.
    pub fn changes(&self) -> Vec<(&AgentRef, &Change)> {
        let all = self.by_agent().flat_map(|(agent, changes, _)| changes.iter().map(move |change| (agent, change)));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(_, change)| std::cmp::Reverse(change.drift_severity));
        all
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Diff>("stoa-diff.schema.json");
}
