//! Scores. One function lists a score's terms, and both the score and its explanation add them up.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::taxonomy::{Definition, Taxonomy, UNCLASSIFIED};
use crate::model::registry::assessment::{
    Assessability, Dimension, DimensionAssessment, DimensionCrosswalk, DimensionRollup, DimensionSummary, Exposure,
    FindingCrosswalk, Weights,
};
use crate::model::registry::{Agent, Extra, Finding, Registry};

const PROVIDER: &str = "provider:";

/// One term of a score.
pub struct Item {
    pub label: String,
    /// Below zero for a control.
    pub points: f64,
}

pub struct Itemised<'a> {
    pub name: &'a str,
    pub dimension: &'a Dimension,
    pub items: Vec<Item>,
}

/// Scores every agent on the findings whose fingerprints `scored` lists for it.
pub fn score(registry: &mut Registry, taxonomy: &Taxonomy, scored: &[Vec<String>]) {
    for finding in registry.findings_mut() {
        finding.assessment.dimensions = taxonomy.dimensions_of(&finding.rule_id, finding.variant.as_deref()).into();
    }
    let unclassified = Definition {
        id: UNCLASSIFIED.into(),
        name: "Unclassified".into(),
        definition: "Findings that the taxonomy maps to no dimension.".into(),
        group: String::new(),
        assessability: Assessability::Partial,
    };
    let mut definitions: Vec<&Definition> = taxonomy.dimensions.iter().collect();
    for (agent, scored) in registry.agents.iter_mut().zip(scored) {
        let scored: FxHashSet<&String> = scored.iter().collect();
        let counts = |finding: &&Finding| !finding.suppressed && scored.contains(&finding.fingerprint);
        let findings: Vec<&Finding> = agent.findings.iter().filter(counts).collect();
        let has_strays = findings.iter().any(|finding| finding.assessment.dimensions.is_empty());
        if has_strays && definitions.len() == taxonomy.dimensions.len() {
            definitions.push(&unclassified);
        }
        let dimensions = taxonomy.dimensions.iter().chain(has_strays.then_some(&unclassified));
        let dimensions = dimensions.map(|definition| assess(agent, &findings, definition, taxonomy)).collect();
        agent.assessment.dimension_assessment =
            Some(DimensionAssessment { taxonomy: taxonomy.version.clone(), dimensions, extra: Extra::new() });
    }
    registry.assessment.dimension_summary = Some(DimensionSummary {
        taxonomy: taxonomy.version.clone(),
        dimensions: definitions.into_iter().map(blank_rollup).collect(),
        weights: Some(taxonomy.weights.clone()),
        extra: Extra::new(),
    });
    summarise(registry);
}

fn assess(agent: &Agent, findings: &[&Finding], definition: &Definition, taxonomy: &Taxonomy) -> Dimension {
    let id = &definition.id;
    let counts = |finding: &&Finding| match &finding.assessment.dimensions[..] {
        [] => id == UNCLASSIFIED,
        dimensions => dimensions.contains(id),
    };
    let mut findings: Vec<&Finding> = findings.iter().copied().filter(counts).collect();
    findings.sort_by_key(|finding| finding.reference());
    let capabilities = agent.capabilities.iter();
    let mut capabilities: Vec<String> = capabilities
        .filter(|capability| taxonomy.capability_dimensions.get(*capability).is_some_and(|ids| ids.contains(id)))
        .cloned()
        .collect();
    if taxonomy.provider_dimensions.contains(id) {
        capabilities.extend(agent.providers.iter().map(|provider| format!("{PROVIDER}{provider}")));
    }
    let credited = |control: &&String| taxonomy.control_dimensions.get(*control).is_some_and(|ids| ids.contains(id));
    let controls: Vec<String> = agent.controls.keys().filter(credited).cloned().collect();

    let items = items(&findings, &capabilities, &controls, &taxonomy.weights);
    let score = total(items.iter());
    let mut exposure = exposure(score, definition.assessability);
    let mut statement = statement(findings.len(), &capabilities, &controls, definition.assessability);
    if agent.has_lost_sight() && taxonomy.capability_dimensions.values().any(|ids| ids.contains(id)) {
        statement += " Some of what the agent can do could not be followed.";
        if exposure == Exposure::NoneObserved {
            exposure = Exposure::NotAssessable;
        }
    }
    Dimension {
        id: id.clone(),
        group: definition.group.clone(),
        assessability: definition.assessability,
        exposure,
        score,
        score_before_controls: Some(total(items.iter().filter(|item| item.points > 0.0))),
        statement,
        contributing_findings: findings.iter().map(|finding| finding.reference().into()).collect(),
        contributing_capabilities: capabilities,
        controls_observed: controls,
        evidence_window: None,
        runtime_basis: None,
        extra: Extra::new(),
    }
}

fn items(findings: &[&Finding], capabilities: &[String], controls: &[String], weights: &Weights) -> Vec<Item> {
    let mut items = Vec::new();
    for finding in findings {
        let Finding { rule_id, path, line, severity, confidence, .. } = finding;
        let weight = weights.finding_weights.get(severity).copied().unwrap_or_default();
        let multiplier = weights.confidence_multipliers.get(confidence).copied().unwrap_or_default();
        let label = format!("{rule_id} at {path}:{line} ({severity} {weight} × {confidence} confidence {multiplier})");
        items.push(Item { label, points: without_noise(weight * multiplier) });
    }
    items.sort_by(|one, other| other.points.total_cmp(&one.points).then_with(|| one.label.cmp(&other.label)));
    for capability in capabilities.iter().filter(|capability| !capability.starts_with(PROVIDER)) {
        items.push(Item { label: format!("capability {capability}"), points: weights.capability_weight });
    }
    let providers: Vec<&str> = capabilities.iter().filter_map(|capability| capability.strip_prefix(PROVIDER)).collect();
    if !providers.is_empty() {
        items.push(Item { label: format!("provider {}", providers.join(", ")), points: weights.provider_weight });
    }
    for control in controls {
        items.push(Item { label: format!("control {control} observed"), points: -weights.control_credit });
    }
    items
}

/// 12 × 0.6 is 7.199999999999999 in binary.
fn without_noise(points: f64) -> f64 {
    (points * 1e6).round() / 1e6
}

fn total<'a>(items: impl Iterator<Item = &'a Item>) -> u32 {
    without_noise(items.map(|item| item.points).sum()).round_ties_even().clamp(0.0, 100.0) as u32
}

pub fn exposure(score: u32, assessability: Assessability) -> Exposure {
    match (score, assessability) {
        (_, Assessability::RuntimeRequired) => Exposure::NotAssessable,
        (0, _) => Exposure::NoneObserved,
        (..25, _) => Exposure::Low,
        (..55, _) | (_, Assessability::Proxy) => Exposure::Moderate,
        _ => Exposure::Elevated,
    }
}

fn statement(findings: usize, capabilities: &[String], controls: &[String], assessability: Assessability) -> String {
    let mut causes: Vec<String> = capabilities.iter().map(|name| name.replace(PROVIDER, "the provider ")).collect();
    match findings {
        0 => {}
        1 => causes.insert(0, "1 finding".into()),
        _ => causes.insert(0, format!("{findings} findings")),
    }
    let mut statement = match &causes[..] {
        [] => "Nothing was observed that counts here.".to_owned(),
        _ => format!("Counted: {}.", causes.join(", ")),
    };
    if !controls.is_empty() {
        statement += &format!(" Controls observed: {}.", controls.join(", "));
    }
    statement
        + match assessability {
            Assessability::Proxy => " Source code shows only indirect signs of this.",
            Assessability::RuntimeRequired => " Source code cannot show this.",
            _ => "",
        }
}

/// How each of an agent's scores came about. A document from before 1.9 does not carry its
/// weights, so under a custom taxonomy it has no items.
pub fn itemise<'a>(registry: &'a Registry, agent: &'a Agent) -> Vec<Itemised<'a>> {
    let summary = registry.assessment.dimension_summary.as_ref();
    let built_in = Taxonomy::built_in();
    let weights = summary.and_then(|summary| {
        summary.weights.as_ref().or((summary.taxonomy == built_in.version).then_some(&built_in.weights))
    });
    let findings = by_reference(agent);
    let itemise = |dimension: &'a Dimension| {
        let rollup = summary.and_then(|summary| summary.dimensions.iter().find(|rollup| rollup.id == dimension.id));
        let findings: Vec<&Finding> = dimension
            .contributing_findings
            .iter()
            .filter_map(|reference| findings.get(&**reference).copied())
            .collect();
        let items = weights.map(|weights| {
            items(&findings, &dimension.contributing_capabilities, &dimension.controls_observed, weights)
        });
        Itemised {
            name: rollup.map_or(&dimension.id, |rollup| &rollup.name),
            dimension,
            items: items.unwrap_or_default(),
        }
    };
    agent.dimensions().iter().map(itemise).collect()
}

fn by_reference(agent: &Agent) -> FxHashMap<&str, &Finding> {
    agent.findings.iter().map(|finding| (finding.reference(), finding)).collect()
}

fn blank_rollup(definition: &Definition) -> DimensionRollup {
    DimensionRollup {
        id: definition.id.clone(),
        name: definition.name.clone(),
        definition: definition.definition.clone(),
        group: definition.group.clone(),
        assessability: definition.assessability,
        max_exposure: exposure(0, definition.assessability),
        agents_elevated: 0,
        agents_moderate: 0,
        crosswalk: None,
        extra: Extra::new(),
    }
}

/// Works `dimension_summary` out again from the agents' exposures and their findings' classes.
pub fn summarise(registry: &mut Registry) {
    let Some(summary) = &mut registry.assessment.dimension_summary else { return };
    let findings: Vec<_> = registry.agents.iter().map(by_reference).collect();
    for rollup in &mut summary.dimensions {
        let mut exposures = Vec::new();
        let mut labels: Vec<&FindingCrosswalk> = Vec::new();
        for (agent, findings) in registry.agents.iter().zip(&findings) {
            let Some(dimension) = agent.dimensions().iter().find(|dimension| dimension.id == rollup.id) else {
                continue;
            };
            exposures.push(dimension.exposure);
            let counted = dimension.contributing_findings.iter().filter_map(|reference| findings.get(&**reference));
            labels.extend(counted.filter_map(|finding| finding.assessment.crosswalk.as_ref()));
        }
        let count = |level| exposures.iter().filter(|exposure| **exposure == level).count();
        rollup.agents_elevated = count(Exposure::Elevated);
        rollup.agents_moderate = count(Exposure::Moderate);
        rollup.max_exposure = exposures.iter().copied().max().unwrap_or(rollup.max_exposure);
        if rollup.max_exposure == Exposure::NoneObserved && exposures.contains(&Exposure::NotAssessable) {
            rollup.max_exposure = Exposure::NotAssessable;
        }
        // By length first, so that Art. 9 comes before Art. 10.
        let union = |class: fn(&FindingCrosswalk) -> Option<&str>| {
            let sorted: BTreeSet<_> = labels.iter().filter_map(|label| class(label)).map(|id| (id.len(), id)).collect();
            sorted.into_iter().map(|(_, id)| id.to_owned()).collect()
        };
        rollup.crosswalk = Some(DimensionCrosswalk {
            owasp_llm_2025: union(|label| label.owasp_llm_2025.as_deref()),
            owasp_agentic: Some(union(FindingCrosswalk::agentic_class)),
            eu_ai_act: union(|label| label.eu_ai_act.as_deref()),
            extra: rollup.crosswalk.take().unwrap_or_default().extra,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exposure_changes_at_1_25_and_55_and_a_proxy_stops_at_moderate() {
        use Exposure::*;
        let levels = |assessability| [0, 1, 24, 25, 54, 55, 100].map(|score| exposure(score, assessability));
        assert_eq!(levels(Assessability::Strong), [NoneObserved, Low, Low, Moderate, Moderate, Elevated, Elevated]);
        assert_eq!(levels(Assessability::Proxy), [NoneObserved, Low, Low, Moderate, Moderate, Moderate, Moderate]);
        assert_eq!(levels(Assessability::RuntimeRequired), [NotAssessable; 7]);
    }

    #[test]
    fn a_sum_is_rounded_once_and_then_clamped() {
        let sum = |points: &[f64]| {
            let items: Vec<Item> = points.iter().map(|points| Item { label: String::new(), points: *points }).collect();
            total(items.iter())
        };
        assert_eq!(sum(&[0.6, 0.6, 0.6, 0.6]), 2);
        assert_eq!(sum(&[40.0, 40.0, 40.0, -20.0]), 100);
        assert_eq!(sum(&[2.0, -20.0]), 0);
    }
}
