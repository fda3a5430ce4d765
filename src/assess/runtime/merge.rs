//! Lays an analysis over a registry. What an earlier merge added is taken off first, so merging is idempotent.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::analysis::{Analysis, SCHEMA};
use crate::assess::{self, Crosswalk};
use crate::base::source::Redacted;
use crate::base::vocabulary::Confidence;
use crate::base::vocabulary::is_pinned_model;
use crate::input::config::{Config, RuntimeDimensions};
use crate::model::registry::assessment::{Assessability, Dimension, EvidenceWindow, Exposure};
use crate::model::registry::runtime::{RuntimeEvidence, RuntimeSummary};
use crate::model::registry::{Agent, Extra, Finding, Registry};
use crate::rules::runtime::{self as rules, CATEGORY, Observation};

const CONDUCT: &str = "conduct-variability";
const DRIFT: &str = "dependency-drift";
/// The key in `runtime_basis` of what the scan alone said.
const WITHOUT_TRACES: &str = "without_traces";

pub fn merge(registry: &mut Registry, analysis: &Analysis, config: &Config, crosswalk: &Crosswalk) {
    let pointers = registry.assessment.evidence.as_ref().and_then(|evidence| evidence.get("monitoring"));
    let is_monitoring_declared = pointers.is_some_and(|pointers| !pointers.is_empty());
    let named = config.runtime.suppress.iter().filter_map(|entry| Some((entry.split_once(':')?, entry.as_str())));
    let suppressions = named.map(|((rule, id), entry)| ((rule.trim().to_uppercase(), id.trim()), entry)).collect();
    let mut rt_findings = 0;
    for agent in &mut registry.agents {
        agent.findings.retain(|finding| finding.category != CATEGORY);
        for observation in rules::check(agent, analysis.behaviour.get(&agent.id), is_monitoring_declared) {
            if config.is_enabled(observation.diagnostic.rule.id) {
                let mut finding = finding(observation, agent, config, &suppressions);
                crosswalk.label(&mut finding);
                rt_findings += usize::from(!finding.suppressed);
                agent.findings.push(finding);
            }
        }
        let unsuppressed = agent.findings.iter().filter(|finding| !finding.suppressed);
        agent.highest_severity = unsuppressed.map(|finding| finding.severity).max();
        let evidence = analysis.agents.get(&agent.id).map(|summary| &summary.evidence);
        agent.runtime.liveness_state = Some(if evidence.is_some() { "active" } else { "idle" }.into());
        agent.runtime.runtime_evidence = evidence.cloned();
        judge_dimensions(agent, evidence, &config.runtime.dimensions);
    }
    summarise_dimensions(registry);
    let qualities: BTreeSet<_> =
        analysis.agents.values().map(|summary| summary.evidence.evidence_quality.clone()).collect();
    registry.runtime = Some(RuntimeSummary {
        analysis_schema: SCHEMA.into(),
        window: analysis.window.window.clone(),
        span_count: analysis.window.span_count,
        agents_covered: analysis.agents.len(),
        agents_total: registry.agents.len(),
        unmatched_agents: analysis.unmatched_agents.len(),
        rt_findings,
        evidence_quality: qualities.into_iter().collect(),
        extra: registry.runtime.take().unwrap_or_default().extra,
    });
}

/// The entries of `[runtime] suppress`, by rule and agent's id.
type Suppressions<'c> = BTreeMap<(String, &'c str), &'c str>;

fn finding(observation: Observation, agent: &Agent, config: &Config, suppressions: &Suppressions) -> Finding {
    let Observation { diagnostic, snippet, span } = observation;
    let rule = diagnostic.rule.id;
    // Counts and amounts stay out of the fingerprint, so that a finding keeps it from one window to the next.
    let context = format!("{} {}", agent.id, diagnostic.distinguisher.as_deref().unwrap_or(""));
    let mut finding = diagnostic.into_finding(&context, Redacted::new(&snippet));
    finding.trace_ref = span;
    finding.severity = config.severity_of(rule).unwrap_or(finding.severity);
    let mut ids = std::iter::once(&agent.id).chain(&agent.id_aliases);
    if let Some(entry) = ids.find_map(|id| suppressions.get(&(rule.to_owned(), id))) {
        finding.suppressed = true;
        finding.suppression_reason = Some(Redacted::new(&format!("[runtime] suppress lists {entry}")));
    }
    finding
}

fn judge_dimensions(agent: &mut Agent, evidence: Option<&RuntimeEvidence>, limits: &RuntimeDimensions) {
    // With low confidence, the code asks for an approval that the trace has no way to show.
    let is_contradiction = |finding: &Finding| finding.rule_id == "RT001" && finding.confidence > Confidence::Low;
    let is_gate_contradicted = agent.findings.iter().any(is_contradiction);
    let dimensions = agent.assessment.dimension_assessment.iter_mut().flat_map(|assessment| &mut assessment.dimensions);
    for dimension in dimensions.filter(|dimension| [CONDUCT, DRIFT].contains(&&*dimension.id)) {
        restore(dimension);
        let Some(evidence) = evidence.filter(|_| dimension.assessability == Assessability::Proxy) else { continue };
        let (exposure, mut basis, observed) = match &*dimension.id {
            CONDUCT => conduct(evidence, is_gate_contradicted, limits),
            _ => dependency_drift(evidence),
        };
        basis[WITHOUT_TRACES] = json!({"exposure": dimension.exposure, "statement": dimension.statement});
        dimension.runtime_basis = basis.as_object().cloned();
        (dimension.assessability, dimension.exposure) = (Assessability::Runtime, exposure);
        dimension.statement = format!("Observed in traces of {}: {observed}.", evidence.window);
        dimension.evidence_window = Some(EvidenceWindow {
            start: evidence.window.start.clone(),
            end: evidence.window.end.clone(),
            span_count: evidence.span_count as usize,
            extra: Extra::new(),
        });
    }
}

/// Another tool's merge keeps no copy of the scan's words, and then the score gives the exposure.
fn restore(dimension: &mut Dimension) {
    if dimension.assessability != Assessability::Runtime {
        return;
    }
    let kept = dimension.runtime_basis.take().and_then(|mut basis| basis.remove(WITHOUT_TRACES)).unwrap_or_default();
    let from_score = || assess::exposure(dimension.score, Assessability::Proxy);
    dimension.exposure = kept["exposure"].as_str().and_then(|word| word.parse().ok()).unwrap_or_else(from_score);
    dimension.statement = kept["statement"].as_str().unwrap_or("Source code shows only indirect signs of this.").into();
    (dimension.assessability, dimension.evidence_window) = (Assessability::Proxy, None);
}

fn conduct(evidence: &RuntimeEvidence, is_contradicted: bool, limits: &RuntimeDimensions) -> (Exposure, Value, String) {
    let exposure = match evidence.error_rate {
        rate if is_contradicted || rate >= limits.error_rate_elevated => Exposure::Elevated,
        rate if rate >= limits.error_rate_moderate => Exposure::Moderate,
        _ => Exposure::Low,
    };
    let basis = json!({
        "error_rate": evidence.error_rate,
        "approval_rate_high_impact": evidence.approval_rate_high_impact,
        "declared_gate_contradicted": is_contradicted,
    });
    let gate = if is_contradicted { ", and actions without the declared approval" } else { "" };
    (exposure, basis, format!("an error rate of {}{gate}", evidence.error_rate))
}

fn dependency_drift(evidence: &RuntimeEvidence) -> (Exposure, Value, String) {
    let (exposure, observed) = match evidence.observed_models.as_slice() {
        [] => (Exposure::Low, "no model".into()),
        [model] if is_pinned_model(model) => (Exposure::Low, format!("one pinned model, {model}")),
        [model] => (Exposure::Moderate, format!("one model, {model}, whose name fixes no version")),
        models => (Exposure::Elevated, format!("{} models", models.len())),
    };
    let basis = json!({"distinct_models_observed": evidence.observed_models.len(), "models": evidence.observed_models});
    (exposure, basis, observed)
}

fn summarise_dimensions(registry: &mut Registry) {
    assess::summarise(registry);
    for rollup in registry.assessment.dimension_summary.iter_mut().flat_map(|summary| &mut summary.dimensions) {
        let mut entries = registry.agents.iter().flat_map(Agent::dimensions).filter(|entry| entry.id == rollup.id);
        if entries.any(|entry| entry.assessability == Assessability::Runtime) {
            rollup.assessability = Assessability::Runtime;
        } else if rollup.assessability == Assessability::Runtime {
            rollup.assessability = Assessability::Proxy;
        }
    }
}
