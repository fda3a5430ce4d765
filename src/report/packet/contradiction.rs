//! Contradictions with both of their sides, for the packet and the pages.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::source::Redacted;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::assessment::DeclaredRef;
use crate::model::registry::runtime::TraceRef;
use crate::model::registry::{Agent, Finding, Registry};

#[derive(Serialize, JsonSchema)]
pub struct Contradiction {
    pub fingerprint: String,
    pub rule_id: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub title: String,
    pub agent_id: Option<String>,
    pub path: String,
    pub line: u32,
    /// The line of code.
    pub snippet: Redacted,
    pub declared_ref: Option<DeclaredRef>,
    /// What is declared there. Null where the contradiction is that nothing is.
    pub declared_value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_ref: Option<TraceRef>,
    pub message: Redacted,
    #[serde(skip)]
    pub suppressed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppression_reason: Option<Redacted>,
}

/// Suppressed ones too, the most severe first.
pub fn contradictions(registry: &Registry) -> Vec<Contradiction> {
    let on_agents =
        registry.agents.iter().flat_map(|agent| agent.findings.iter().map(move |finding| (Some(agent), finding)));
    let all = on_agents.chain(registry.repository_findings.iter().map(|finding| (None, finding)));
    let mut seen = FxHashSet::default();
    let mut found: Vec<(Option<&Agent>, &Finding)> =
        all.filter(|(_, finding)| finding.is_contradiction() && seen.insert(&finding.fingerprint)).collect();
    found.sort_by_key(|(_, finding)| (Reverse(finding.severity), &finding.rule_id, &finding.path, finding.line));
    found.into_iter().map(|(agent, finding)| Contradiction::new(agent, finding)).collect()
}

impl Contradiction {
    fn new(agent: Option<&Agent>, finding: &Finding) -> Self {
        let declared = agent.and_then(|agent| agent.assessment.declared.as_ref());
        let declared_ref = finding.assessment.declared_ref.clone();
        Self {
            fingerprint: finding.fingerprint.clone(),
            rule_id: finding.rule_id.clone(),
            severity: finding.severity,
            confidence: finding.confidence,
            title: finding.title.clone(),
            agent_id: agent.map(|agent| agent.id.clone()),
            path: finding.path.clone(),
            line: finding.line,
            snippet: finding.snippet.clone(),
            declared_value: declared.zip(declared_ref.as_ref()).and_then(|(declared, at)| declared.value_of(&at.key)),
            declared_ref,
            trace_ref: finding.trace_ref.clone(),
            message: finding.message.clone().unwrap_or_else(|| Redacted::new(&finding.title)),
            suppressed: finding.suppressed,
            suppression_reason: finding.suppression_reason.clone(),
        }
    }

    /// The declared side in words: `autonomy_intent = human_approved`, or what is lacking.
    pub fn declaration(&self) -> String {
        let Some(at) = &self.declared_ref else { return "nothing".into() };
        match (at.key.rsplit('.').next().filter(|field| !field.ends_with('"')), &self.declared_value) {
            (Some(field), Some(value)) => format!("{field} = {value}"),
            (Some(field), None) => format!("no {field}"),
            (None, _) if self.agent_id.is_some() => "no entry".into(),
            (None, _) => at.key.clone(),
        }
    }
}
