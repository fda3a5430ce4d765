//! A finding's record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Extra, assessment, review, runtime};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Confidence, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Stable when lines move.
    pub fingerprint: String,
    /// On AI rules: the rule and the first 12 digits of the fingerprint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub rule_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canonical_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub title: String,
    pub category: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub path: String,
    pub line: u32,
    pub column: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
    pub snippet: Redacted,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Redacted>,
    pub remediation: String,
    pub suppressed: bool,
    pub suppression_reason: Option<Redacted>,
    /// The line was added since the base.
    pub is_new: bool,
    /// The base lacks this finding. Present only with a base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub introduced: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwe: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owasp: Option<Owasp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flow: Vec<FlowStep>,
    /// On AI rules: whether the finding can fail a build.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_eligible: Option<bool>,
    /// The same, whatever its confidence. Only a scan knows it.
    #[serde(skip)]
    pub gates_when_sure: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence_tags: Vec<String>,
    #[serde(flatten)]
    pub assessment: assessment::FindingAssessment,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_ref: Option<runtime::TraceRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<review::Review>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Finding {
    /// The message; documents of other tools may have only a title.
    pub fn sentence(&self) -> &str {
        self.message.as_deref().unwrap_or(&self.title)
    }

    /// `path:line`
    pub fn location(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    /// The name under which a dimension lists the finding.
    pub fn reference(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.fingerprint)
    }

    /// The class of data that the finding is evidence of.
    pub fn data_class(&self) -> Option<&'static str> {
        match (&*self.rule_id, self.variant.as_deref()) {
            ("SEC001" | "SEC002", _) | ("AI004" | "AI006", Some("secret")) => Some("authentication"),
            ("AI004" | "AI006", Some("pii")) => Some("personal"),
            _ => None,
        }
    }

    /// Whether the finding holds a declaration against the code or against traces.
    pub fn is_contradiction(&self) -> bool {
        let is_good_news = self.rule_id == "RT005";
        !is_good_news && (self.rule_id.starts_with("DECL") || self.rule_id.starts_with("RT"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owasp {
    pub llm_top10_v1_1: Option<String>,
    pub llm_top10_2025: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FlowStep {
    /// `source`, `propagation` or `sink`.
    pub role: String,
    /// Absent before 1.9, where a flow stays in the finding's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
    pub snippet: Redacted,
    #[serde(flatten)]
    pub extra: Extra,
}
