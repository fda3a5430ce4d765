//! What people have accepted, with who and why, and the critical findings that nobody has.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::source::Redacted;
use crate::base::vocabulary::{Confidence, Severity};
use crate::diff::AgentIndex;
use crate::diff::approvals::{Approval, today};
use crate::input::dismissed::Dismissal;
use crate::model::registry::{Finding, Registry};
use crate::report::answers::{Answers, FindingRow};

/// A repository's `.stoa/` files, which its registry does not hold. `None` where they are out of reach.
#[derive(Default)]
pub struct Decisions {
    pub approvals: Option<Vec<Approval>>,
    pub dismissals: Option<Vec<Dismissal>>,
}

#[derive(Serialize, JsonSchema)]
pub struct NamedFinding {
    pub fingerprint: String,
    pub rule_id: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub path: String,
    pub line: u32,
    pub message: String,
    /// The labels of the agents that it is about, or that reach it.
    pub agents: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DismissedFinding {
    #[serde(flatten)]
    pub finding: NamedFinding,
    /// Null for a comment in the code or a review's verdict, which name nobody.
    pub dismissed_by: Option<String>,
    pub dismissed_on: Option<String>,
    pub expires: Option<String>,
    pub reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ApprovedDrift {
    pub agent_id: String,
    pub agent: String,
    pub kind: String,
    pub value: String,
    pub approved_by: Redacted,
    pub approved_on: Option<String>,
    pub expires: Option<String>,
    pub reason: Redacted,
    /// `active`; `stale` if the approved code has changed or is gone; or `expired`.
    pub status: String,
}

impl NamedFinding {
    pub fn of(answers: &Answers, row: &FindingRow) -> Self {
        let Finding { fingerprint, rule_id, severity, confidence, path, line, .. } = row.finding;
        Self {
            fingerprint: fingerprint.clone(),
            rule_id: rule_id.clone(),
            severity: *severity,
            confidence: *confidence,
            path: path.clone(),
            line: *line,
            message: row.finding.sentence().into(),
            agents: row.agents.iter().map(|index| answers.agents[*index].agent.title().into()).collect(),
        }
    }
}

impl Decisions {
    pub fn approved_drift(&self, registry: &Registry) -> Option<Vec<ApprovedDrift>> {
        let approvals = self.approvals.as_ref()?;
        let (index, agents, today) = (AgentIndex::of(registry), registry.agents_by_id(), today());
        let row = |approval: &Approval| ApprovedDrift {
            agent_id: Redacted::new(&approval.agent_id).to_string(),
            agent: Redacted::new(agents.get(&*approval.agent_id).map_or(&approval.agent_name, |it| it.title()))
                .to_string(),
            kind: approval.kind.to_string(),
            value: Redacted::new(&approval.value).to_string(),
            approved_by: approval.approved_by.clone(),
            approved_on: approval.approved_on.clone(),
            expires: approval.expires.clone(),
            reason: approval.reason.clone(),
            status: approval.status(&index, today).to_string(),
        };
        Some(approvals.iter().map(row).collect())
    }

    /// Every suppressed finding.
    pub fn dismissed_findings(&self, answers: &Answers, findings: &[FindingRow]) -> Vec<DismissedFinding> {
        let entries: FxHashMap<&str, &Dismissal> =
            self.dismissals.iter().flatten().map(|entry| (&*entry.fingerprint, entry)).collect();
        let text = |text: &str| Some(Redacted::new(text).to_string()).filter(|text| !text.is_empty());
        let row = |row: &FindingRow| {
            let (finding, recorded) = (NamedFinding::of(answers, row), row.finding.suppression_reason.as_deref());
            let signed = recorded.and_then(signature).filter(|_| self.dismissals.is_none());
            let entry = entries.get(&*finding.fingerprint).filter(|entry| !entry.has_expired(today()));
            let (by, on, expires, reason) = match (entry, signed) {
                (Some(entry), _) => {
                    let [on, expires] = [entry.dismissed_on, entry.expires].map(|day| day.map(|day| day.to_string()));
                    (&*entry.dismissed_by, on, expires, &*entry.reason)
                }
                (None, Some((by, expires, reason))) => (by, None, expires.map(Into::into), reason),
                (None, None) => ("", None, None, recorded.unwrap_or("")),
            };
            DismissedFinding { finding, dismissed_by: text(by), dismissed_on: on, expires, reason: text(reason) }
        };
        findings.iter().filter(|row| row.finding.suppressed).map(row).collect()
    }
}

/// Who, until when and why, from what [`Dismissal::signature`] wrote in a registry.
fn signature(reason: &str) -> Option<(&str, Option<&str>, &str)> {
    let (signed, why) = reason.strip_prefix("dismissed")?.split_once(": ")?;
    let (by, until) = signed.rsplit_once(" until ").map_or((signed, None), |(by, day)| (by, Some(day)));
    Some((if by.is_empty() { by } else { by.strip_prefix(" by ")? }, until, why))
}
