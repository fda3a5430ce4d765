//! Findings. What those of one rule have in common is kept once.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::is_false;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Finding;
use crate::report::answers::{Answers, FindingRow};
use crate::report::packet::contradictions;
use crate::rules;

#[derive(Serialize)]
pub struct FindingView<'a> {
    repository: usize,
    fingerprint: &'a str,
    kind: usize,
    severity: Severity,
    confidence: Confidence,
    place: String,
    message: &'a str,
    snippet: &'a str,
    agents: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    neighbours: Vec<usize>,
    /// Each step's role, place and code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flow: Vec<(&'a str, String, &'a str)>,
    /// The reason, which may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressed: Option<&'a str>,
    #[serde(skip_serializing_if = "is_false")]
    is_introduced: bool,
    /// Of a contradiction: the declaration's place, and what it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    declared: Option<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    /// The verdict, and its reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<(String, Option<&'a str>)>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Kind<'a> {
    rule: &'a str,
    title: &'a str,
    remediation: &'a str,
    why: String,
    cwe: Option<&'a str>,
    classes: Vec<&'a str>,
    /// It reports a control that works, which counts against no class.
    is_good_news: bool,
}

impl<'a> Kind<'a> {
    /// `why` is the crosswalk's sentence, until a rule's page gives more.
    fn of(finding: &'a Finding) -> Self {
        let label = finding.assessment.crosswalk.as_ref();
        let is_good_news = label.is_some_and(|label| label.relation == "control-observed");
        Self {
            rule: &finding.rule_id,
            title: &finding.title,
            remediation: &finding.remediation,
            why: label.map(|label| label.so_what.clone()).unwrap_or_default(),
            cwe: finding.cwe.as_deref(),
            classes: label.filter(|_| !is_good_news).into_iter().flat_map(|label| label.classes()).collect(),
            is_good_news,
        }
    }
}

pub fn all<'a>(answers: &Answers<'a>) -> (Vec<FindingView<'a>>, Vec<Kind<'a>>) {
    let mut declared = FxHashMap::default();
    for (repository, source) in answers.repositories.iter().enumerate() {
        declared.extend(contradictions(source.registry).into_iter().map(|found| {
            let side = (found.declared_ref.as_ref().map(ToString::to_string).unwrap_or_default(), found.declaration());
            ((repository, found.fingerprint), side)
        }));
    }
    let mut kinds = IndexSet::new();
    let view = |FindingRow { repository, finding, agents, neighbours }: FindingRow<'a>| FindingView {
        repository,
        fingerprint: &finding.fingerprint,
        kind: kinds.insert_full(Kind::of(finding)).0,
        severity: finding.severity,
        confidence: finding.confidence,
        place: finding.location(),
        message: finding.sentence(),
        snippet: finding.snippet.trim(),
        agents,
        neighbours,
        flow: (finding.flow.iter())
            .map(|it| {
                (&*it.role, format!("{}:{}", it.path.as_ref().unwrap_or(&finding.path), it.line), it.snippet.trim())
            })
            .collect(),
        suppressed: finding.suppressed.then(|| finding.suppression_reason.as_deref().unwrap_or("")),
        is_introduced: finding.introduced == Some(true),
        declared: declared.remove(&(repository, finding.fingerprint.clone())),
        trace: finding.trace_ref.as_ref().map(ToString::to_string),
        review: finding.review.as_ref().map(|review| (review.to_string(), review.reasoning.as_deref())),
    };
    let findings = answers.findings().into_iter().map(view).collect();
    let explained = |kind: Kind<'a>| match rules::find(kind.rule) {
        Some(rule) => Kind { why: rule.page.why(), ..kind },
        None => kind,
    };
    (findings, kinds.into_iter().map(explained).collect())
}
