//! The report's views of findings. Each takes the unsuppressed ones, the most severe first.

use indexmap::IndexMap;
use serde::Serialize;

use crate::assess::{ARTICLES, Crosswalk, OWASP_AGENTIC, OWASP_LLM, class_name};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::assessment::FindingCrosswalk;
use crate::model::registry::{Finding, Registry};
use crate::report::items::{Item, items};
use crate::report::packet::{Contradiction, contradictions};

const MAX_FIXES: usize = 5;
const MAX_LOCATIONS: usize = 3;
const MAX_ROWS: usize = 500;
const UNAPPROVED_TOOL: &str = "AI003";
const UNDECLARED: &str = "DECL006";

/// The findings that one fix resolves.
#[derive(Serialize)]
pub struct Fix<'a> {
    rule: &'a str,
    title: &'a str,
    severity: Severity,
    confidence: Confidence,
    locations: Vec<String>,
    more: usize,
    remediation: &'a str,
    review: Option<String>,
}

pub fn fixes<'a>(open: &[&'a Finding]) -> Vec<Fix<'a>> {
    let mut groups: IndexMap<(&str, Severity), Vec<&Finding>> = IndexMap::new();
    for finding in open.iter().filter(|finding| !is_control_observed(finding)) {
        groups.entry((&finding.rule_id, finding.severity)).or_default().push(finding);
    }
    let mut groups: Vec<Vec<&Finding>> = groups.into_values().collect();
    groups.sort_by_key(|group| urgency(group[0]));
    let fix = |group: &Vec<&'a Finding>| {
        let first = group[0];
        let locations: indexmap::IndexSet<String> = group.iter().map(|finding| finding.location()).collect();
        Fix {
            rule: &first.rule_id,
            title: &first.title,
            severity: first.severity,
            confidence: first.confidence,
            more: locations.len().saturating_sub(MAX_LOCATIONS),
            locations: locations.into_iter().take(MAX_LOCATIONS).collect(),
            remediation: &first.remediation,
            review: first.review.as_ref().map(|review| format!("{} is {review}", first.location())),
        }
    };
    groups.iter().take(MAX_FIXES).map(fix).collect()
}

/// From the most urgent. A missing approval is only `info`, yet it is what the verdict is about;
/// and a guess comes after anything that is surely there and matters.
fn urgency(finding: &Finding) -> u8 {
    match (finding.severity, finding.confidence) {
        (_, Confidence::Low) => 3,
        (Severity::Critical | Severity::High, _) => 0,
        _ if finding.rule_id == UNAPPROVED_TOOL => 1,
        (Severity::Info, _) => 3,
        _ => 2,
    }
}

fn is_control_observed(finding: &Finding) -> bool {
    finding.assessment.crosswalk.as_ref().is_some_and(|label| label.relation == "control-observed")
}

#[derive(Serialize)]
pub struct SideBySide {
    rule: String,
    severity: Severity,
    title: String,
    message: String,
    sides: [Side; 2],
}

#[derive(Serialize)]
struct Side {
    heading: &'static str,
    location: String,
    text: String,
}

pub fn side_by_side(registry: &Registry) -> Vec<SideBySide> {
    let shown = contradictions(registry).into_iter().filter(|found| !found.suppressed && found.rule_id != UNDECLARED);
    let pair = |found: Contradiction| {
        let location = found.declared_ref.as_ref().map(ToString::to_string).unwrap_or_default();
        let declared = Side { heading: "Declared", location, text: found.declaration() };
        let observed = match &found.trace_ref {
            Some(at) => Side { heading: "In the traces", location: at.to_string(), text: found.snippet.to_string() },
            None if found.agent_id.is_none() => {
                Side { heading: "In the code", location: String::new(), text: "no agent with this id".into() }
            }
            None => Side {
                heading: "In the code",
                location: format!("{}:{}", found.path, found.line),
                text: found.snippet.trim().into(),
            },
        };
        let Contradiction { rule_id: rule, severity, title, message, .. } = found;
        SideBySide { rule, severity, title, message: message.to_string(), sides: [declared, observed] }
    };
    shown.map(pair).collect()
}

/// These have no second side, and can be many, so they share one line.
#[derive(Serialize)]
pub struct Undeclared<'a> {
    severity: Severity,
    names: Vec<&'a str>,
}

pub fn undeclared(registry: &Registry) -> Option<Undeclared<'_>> {
    let found = registry.agents.iter().filter_map(|agent| {
        let finding = agent.findings.iter().find(|finding| finding.rule_id == UNDECLARED && !finding.suppressed)?;
        Some((finding.severity, agent.title()))
    });
    let (severities, names): (Vec<Severity>, Vec<&str>) = found.unzip();
    Some(Undeclared { severity: severities.into_iter().max()?, names })
}

#[derive(Serialize)]
pub struct Framework<'a> {
    name: &'static str,
    classes: Vec<Class<'a>>,
}

#[derive(Serialize)]
struct Class<'a> {
    id: &'a str,
    name: &'static str,
    is_assessed: bool,
    count: usize,
    worst: Option<Severity>,
}

pub fn frameworks<'a>(open: &[&'a Finding]) -> [Framework<'a>; 3] {
    let framework = |name, known: &[(&'static str, &str)], class_of: fn(&FindingCrosswalk) -> Option<&str>| {
        let mut counts: IndexMap<&str, (usize, Option<Severity>)> =
            known.iter().map(|(id, _)| (*id, (0, None))).collect();
        for finding in open.iter().filter(|finding| !is_control_observed(finding)) {
            if let Some(class) = finding.assessment.crosswalk.as_ref().and_then(class_of) {
                let (count, worst) = counts.entry(class).or_default();
                (*count, *worst) = (*count + 1, Some(finding.severity).max(*worst));
            }
        }
        let class = |(id, (count, worst))| {
            let is_assessed = count > 0 || Crosswalk::built_in().assesses(id);
            Class { id, name: class_name(id).unwrap_or_default(), is_assessed, count, worst }
        };
        Framework { name, classes: counts.into_iter().map(class).collect() }
    };
    [
        framework("OWASP LLM Top 10, 2025", OWASP_LLM, |label| label.owasp_llm_2025.as_deref()),
        framework("OWASP Agentic Top 10, 2026", OWASP_AGENTIC, FindingCrosswalk::agentic_class),
        framework("EU AI Act", ARTICLES, |label| label.eu_ai_act.as_deref()),
    ]
}

#[derive(Serialize)]
pub struct Row<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    location: String,
    snippet: &'a str,
    notes: Vec<String>,
}

pub fn rows<'a>(open: &[&'a Finding]) -> Vec<Row<'a>> {
    let row = |item: &Item<'a>| {
        let finding = item.first();
        let notes = [
            item.other_sources(),
            (finding.confidence != Confidence::High).then(|| format!("{} confidence", finding.confidence)),
            (finding.introduced == Some(true)).then(|| "introduced since the base".into()),
            finding.trace_ref.as_ref().map(|at| format!("trace {at}")),
            finding.review.as_ref().map(|review| format!("review: {review}")),
            finding.review.as_ref().and_then(|review| review.reasoning.as_ref()).map(ToString::to_string),
        ];
        Row {
            rule: &finding.rule_id,
            severity: finding.severity,
            message: finding.sentence(),
            location: finding.location(),
            snippet: finding.snippet.trim(),
            notes: notes.into_iter().flatten().collect(),
        }
    };
    items(open).iter().take(MAX_ROWS).map(row).collect()
}
