//! `runtime-baseline/1.0` and `runtime-drift/1.0`: how agents behave, and how that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::rate;
use super::analysis::{Analysis, CountedWindow};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::vocabulary::is_high_impact;
use crate::input::config::RuntimeDrift;
use crate::model::registry::runtime::RuntimeEvidence;
use crate::model::registry::{Agent, Extra, Registry};

/// How agents behaved in a window that the team accepts as normal.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    schema: String,
    #[serde(default)]
    header: Extra,
    #[serde(default)]
    window: CountedWindow,
    agents: BTreeMap<String, AgentBaseline>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct AgentBaseline {
    span_count: u64,
    spans_by_kind: BTreeMap<String, u64>,
    capability_counts: BTreeMap<String, u64>,
    integration_counts: BTreeMap<String, u64>,
    observed_capabilities: Vec<String>,
    observed_integrations: Vec<String>,
    approval_rate_high_impact: Option<f64>,
}

impl From<&RuntimeEvidence> for AgentBaseline {
    fn from(evidence: &RuntimeEvidence) -> Self {
        Self {
            span_count: evidence.span_count,
            spans_by_kind: evidence.spans_by_kind.clone(),
            capability_counts: evidence.capability_counts.clone(),
            integration_counts: evidence.integration_counts.clone(),
            observed_capabilities: evidence.observed_capabilities.clone(),
            observed_integrations: evidence.observed_integrations.clone(),
            approval_rate_high_impact: evidence.approval_rate_high_impact,
        }
    }
}

impl Baseline {
    pub fn of(analysis: &Analysis) -> Self {
        Self {
            schema: "runtime-baseline/1.0".into(),
            header: Extra::from_iter([("stoa_version".into(), env!("CARGO_PKG_VERSION").into())]),
            window: analysis.window.clone(),
            agents: analysis.agents.iter().map(|(id, summary)| (id.clone(), (&summary.evidence).into())).collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |line, problem: &str| {
            Error::in_file(&path.display().to_string(), line, format!("{problem}; `stoa runtime baseline` writes one"))
        };
        if !path.exists() {
            return Err(invalid(None, "no such baseline"));
        }
        let baseline: Self = serde_json::from_str(&disk::read_text(path)?).map_err(|error| {
            let message = error.to_string();
            let problem = message.split(" at line ").next().unwrap_or(&message);
            invalid(Some(error.line().max(1) as u32), &format!("not a baseline: {problem}"))
        })?;
        if !baseline.schema.starts_with("runtime-baseline/1.") {
            return Err(invalid(None, &format!("this is a {} document, not a runtime-baseline/1.0", baseline.schema)));
        }
        Ok(baseline)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Info,
    Medium,
    High,
}

/// How agents' behaviour differs from a baseline.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Drift {
    schema: &'static str,
    header: Windows,
    summary: Totals,
    pub events: Vec<DriftEvent>,
    thresholds: Thresholds,
}

impl Drift {
    pub fn reaches(&self, threshold: Class) -> bool {
        self.events.iter().any(|event| event.class >= threshold)
    }
}

#[derive(Debug, Serialize, JsonSchema)]
struct Windows {
    baseline_window: CountedWindow,
    analysis_window: CountedWindow,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Totals {
    events: usize,
    by_class: BTreeMap<Class, usize>,
    /// A class, or `none`.
    max_drift_class: String,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Thresholds {
    ratio_threshold: f64,
    min_count: u64,
    approval_drop: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DriftEvent {
    pub class: Class,
    pub agent_id: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    NewHighImpactCapability {
        capability: String,
        absent_from: &'static str,
    },
    NewCapability {
        capability: String,
        high_impact: bool,
    },
    NewIntegration {
        integration: String,
    },
    ApprovalRateDrop {
        rate_baseline: f64,
        rate_now: f64,
    },
    FrequencyShift {
        field: &'static str,
        category: String,
        rate_now: f64,
        rate_baseline: f64,
        ratio: f64,
        count_now: u64,
    },
    CapabilityNoLongerObserved {
        capability: String,
    },
}

impl Change {
    fn class(&self) -> Class {
        match self {
            Self::NewHighImpactCapability { .. } | Self::ApprovalRateDrop { .. } => Class::High,
            Self::CapabilityNoLongerObserved { .. } => Class::Info,
            _ => Class::Medium,
        }
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let percent = |rate: &f64| format!("{}%", (rate * 1e3).round() / 10.0);
        formatter.write_str(&match self {
            Self::NewHighImpactCapability { capability, absent_from } => {
                format!("used {capability}, which is high-impact and absent from the {absent_from}")
            }
            Self::NewCapability { capability, .. } => format!("used {capability}, which the baseline lacks"),
            Self::NewIntegration { integration } => format!("called {integration}, which the baseline lacks"),
            Self::ApprovalRateDrop { rate_baseline, rate_now } => {
                format!("approval of high-impact actions fell from {} to {}", percent(rate_baseline), percent(rate_now))
            }
            Self::FrequencyShift { category, rate_baseline, rate_now, .. } => {
                format!("{category} went from {} to {} of its spans", percent(rate_baseline), percent(rate_now))
            }
            Self::CapabilityNoLongerObserved { capability } => format!("{capability} was no longer observed"),
        })
    }
}

pub fn compare(baseline: &Baseline, analysis: &Analysis, registry: Option<&Registry>, limits: &RuntimeDrift) -> Drift {
    let scanned = registry.map(Registry::agents_by_id).unwrap_or_default();
    let ids_of = |id: &str| scanned.get(id).map_or(&[][..], |agent| &agent.id_aliases);
    let (none, mut events) = (AgentBaseline::default(), Vec::new());
    let mut silent: BTreeMap<&String, &AgentBaseline> = baseline.agents.iter().collect();
    let mut record = |id: &str, changes: Vec<Change>| {
        events.extend(changes.into_iter().map(|change| DriftEvent {
            class: change.class(),
            agent_id: id.into(),
            change,
        }));
    };
    for (id, summary) in &analysis.agents {
        let before = std::iter::once(id).chain(ids_of(id)).find_map(|id| silent.remove(id)).unwrap_or(&none);
        record(id, changes(before, &(&summary.evidence).into(), scanned.get(&**id).copied(), limits));
    }
    for (id, before) in silent {
        record(id, changes(before, &none, None, limits));
    }
    events.sort_by(|a, b| a.agent_id.cmp(&b.agent_id).then(b.class.cmp(&a.class)));
    let in_class = |class| (class, events.iter().filter(|event| event.class == class).count());
    let highest = events.iter().map(|event| event.class).max();
    let RuntimeDrift { ratio_threshold, min_count, approval_drop } = *limits;
    Drift {
        schema: "runtime-drift/1.0",
        header: Windows { baseline_window: baseline.window.clone(), analysis_window: analysis.window.clone() },
        summary: Totals {
            events: events.len(),
            by_class: [Class::High, Class::Medium, Class::Info].map(in_class).into(),
            max_drift_class: highest.map_or("none".into(), |class| class.to_string()),
        },
        events,
        thresholds: Thresholds { ratio_threshold, min_count, approval_drop },
    }
}

fn only_in<'a>(ours: &'a [String], theirs: &'a [String]) -> impl Iterator<Item = String> + 'a {
    let theirs: BTreeSet<&String> = theirs.iter().collect();
    ours.iter().filter(move |word| !theirs.contains(word)).cloned()
}

fn changes(before: &AgentBaseline, now: &AgentBaseline, scanned: Option<&Agent>, limits: &RuntimeDrift) -> Vec<Change> {
    let mut changes = Vec::new();
    for capability in only_in(&now.observed_capabilities, &before.observed_capabilities) {
        let high_impact = is_high_impact(&capability);
        changes.push(if high_impact && scanned.is_none_or(|agent| !agent.capabilities.contains(&capability)) {
            let absent_from = if scanned.is_some() { "baseline and static registry" } else { "baseline" };
            Change::NewHighImpactCapability { capability, absent_from }
        } else {
            Change::NewCapability { capability, high_impact }
        });
    }
    let integrations = only_in(&now.observed_integrations, &before.observed_integrations);
    changes.extend(integrations.map(|integration| Change::NewIntegration { integration }));
    // Rates have four decimals; in floating point, 1.0 - 0.9 falls short of 0.1.
    if let Some((rate_baseline, rate_now)) = before.approval_rate_high_impact.zip(now.approval_rate_high_impact)
        && rate_now < rate_baseline
        && rate_baseline - rate_now + 1e-9 >= limits.approval_drop
    {
        changes.push(Change::ApprovalRateDrop { rate_baseline, rate_now });
    }
    for (field, counts_before, counts_now) in [
        ("spans_by_kind", &before.spans_by_kind, &now.spans_by_kind),
        ("capability_counts", &before.capability_counts, &now.capability_counts),
        ("integration_counts", &before.integration_counts, &now.integration_counts),
    ] {
        for (category, &count_now) in counts_now.iter().filter(|(_, count)| **count >= limits.min_count) {
            let count_before = counts_before.get(category).copied().unwrap_or(0);
            let rates = rate(count_before, before.span_count).zip(rate(count_now, now.span_count));
            let Some((rate_baseline, rate_now)) = rates.filter(|_| count_before > 0) else { continue };
            let ratio = count_now as f64 * before.span_count as f64 / (count_before as f64 * now.span_count as f64);
            if ratio.max(1.0 / ratio) + 1e-9 >= limits.ratio_threshold {
                let (category, ratio) = (category.clone(), (ratio * 100.0).round() / 100.0);
                changes.push(Change::FrequencyShift { field, category, rate_now, rate_baseline, ratio, count_now });
            }
        }
    }
    let gone = only_in(&before.observed_capabilities, &now.observed_capabilities);
    changes.extend(gone.map(|capability| Change::CapabilityNoLongerObserved { capability }));
    changes
}

#[test]
fn the_schemas_are_current() {
    crate::model::generated::check_schema::<Baseline>("runtime-baseline.schema.json");
    crate::model::generated::check_schema::<Drift>("runtime-drift.schema.json");
}
