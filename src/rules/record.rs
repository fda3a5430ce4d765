//! From a diagnostic to a finding's record, and whether that record can fail a build.

use super::Diagnostic;
use crate::base::source::Redacted;
use crate::base::vocabulary::Confidence;
use crate::model::facts::short_digest;
use crate::model::registry::{Extra, Finding, Owasp};

impl Diagnostic {
    /// `context` tells this finding from the rule's others in the file, and holds no secret.
    pub fn into_finding(self, context: &str, snippet: Redacted) -> Finding {
        let rule = self.rule;
        let fingerprint = short_digest(&format!("{}:{}:{context}", rule.id, self.primary.location.path), 16);
        let is_ai_rule = rule.id.starts_with("AI");
        let mut supersedes: Vec<String> = self.supersedes.iter().map(|(rule, _)| (*rule).to_owned()).collect();
        supersedes.sort();
        supersedes.dedup();
        Finding {
            id: is_ai_rule.then(|| format!("{}-{}", rule.id, &fingerprint[..12])),
            fingerprint,
            rule_id: rule.id.into(),
            canonical_name: rule.canonical.map(|(name, _)| name.into()),
            variant: self.variant.map(String::from),
            title: rule.title.into(),
            category: rule.category.into(),
            severity: self.severity,
            confidence: self.confidence,
            path: self.primary.location.path.to_string(),
            line: self.primary.location.line,
            column: self.primary.location.column.max(1),
            cell: self.primary.location.cell,
            snippet,
            message: Some(Redacted::new(&self.message)),
            remediation: rule.page.remediation(),
            suppressed: false,
            suppression_reason: None,
            is_new: false,
            introduced: None,
            cwe: self.cwe.map(String::from),
            owasp: (is_ai_rule || rule.canonical.is_some()).then(|| Owasp {
                llm_top10_v1_1: rule.canonical.map(|(_, class)| class.into()),
                llm_top10_2025: None,
                extra: Extra::new(),
            }),
            flow: Vec::new(),
            gate_eligible: (is_ai_rule || self.gates != rule.gates)
                .then_some(self.gates && self.confidence == Confidence::High),
            gates_when_sure: self.gates,
            supersedes,
            evidence_tags: self.evidence_tags.into_iter().map(String::from).collect(),
            assessment: self.assessment,
            trace_ref: None,
            review: None,
            extra: Extra::new(),
        }
    }
}

/// Whether a finding fails a gate whose threshold its severity reaches.
pub fn can_fail_build(finding: &Finding) -> bool {
    !finding.suppressed && finding.confidence == Confidence::High && is_of_gating_kind(finding)
}

/// Whether it could fail a build, were it of high confidence.
pub fn is_of_gating_kind(finding: &Finding) -> bool {
    finding.gates_when_sure
        || finding.gate_eligible.unwrap_or_else(|| super::find(&finding.rule_id).is_some_and(|rule| rule.gates))
}
