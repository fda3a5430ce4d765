//! `stoa-dashboard/1.0`: the documents that a dashboard was made from, for programs.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::VariantArray;

use super::{Source, history};
use crate::assess::{self, ARTICLES, OWASP_AGENTIC, OWASP_LLM};
use crate::base::vocabulary::GapCause;
use crate::diff::Diff;
use crate::model::registry::Registry;
use crate::model::registry::assessment::DimensionSummary;
use crate::report::answers::AgentRow;
use crate::report::answers::reach::{self, Reach};
use crate::report::packet::{Contradiction, Packet, contradictions};
use crate::report::pages::html;
use crate::rules;

#[derive(Serialize)]
struct Documents<'a> {
    registry: &'a Registry,
    diff: Option<&'a Diff>,
    history: &'a [history::Entry],
    assurance: Packet,
    taxonomy: Option<&'a DimensionSummary>,
    unread_files: Vec<String>,
    /// For each agent, in the registry's order.
    derived: Vec<Derived<'a>>,
    /// The declared side of each contradiction, by the finding's fingerprint.
    declarations: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Derived<'a> {
    reach: Reach<'a>,
    /// The terms of each dimension's score.
    terms: BTreeMap<&'a str, Vec<(String, f64)>>,
}

/// Its own slots are those of the first repository.
#[derive(Serialize)]
struct Envelope<'a> {
    schema: &'static str,
    #[serde(flatten)]
    first: Option<Documents<'a>>,
    other_repositories: Vec<Documents<'a>>,
    rules: BTreeMap<&'static str, serde_json::Value>,
    classes: BTreeMap<&'static str, &'static str>,
    gap_causes: BTreeMap<&'static str, serde_json::Value>,
}

fn documents<'a>(source: &'a Source) -> Documents<'a> {
    let registry = source.repository.registry;
    let derived = |row: AgentRow<'a>| {
        let scores = assess::itemise(registry, row.agent).into_iter().filter(|score| !score.items.is_empty());
        let terms = scores.map(|score| {
            (&*score.dimension.id, score.items.into_iter().map(|item| (item.label, item.points)).collect())
        });
        Derived { reach: reach::touched(&row.reach), terms: terms.collect() }
    };
    let declared_side = |found: &Contradiction| (found.fingerprint.clone(), found.declaration());
    Documents {
        registry,
        diff: source.diff,
        history: &source.history,
        assurance: Packet::of(source.repository, &source.decisions),
        taxonomy: registry.assessment.dimension_summary.as_ref(),
        unread_files: registry.unread_files(),
        derived: source.repository.agents(0).into_iter().map(derived).collect(),
        declarations: contradictions(registry).iter().map(declared_side).collect(),
    }
}

pub fn render(sources: &[Source]) -> String {
    let mut all = sources.iter().map(documents);
    let rule = |rule: &rules::Rule| {
        (rule.id, serde_json::json!({"title": rule.title, "what": rule.page.what(), "why": rule.page.why()}))
    };
    let cause =
        |cause: &GapCause| (cause.into(), serde_json::json!({"why": cause.meaning(), "remedy": cause.remedy()}));
    let envelope = Envelope {
        schema: "stoa-dashboard/1.0",
        first: all.next(),
        other_repositories: all.collect(),
        rules: rules::all().map(rule).collect(),
        classes: OWASP_LLM.iter().chain(OWASP_AGENTIC).chain(ARTICLES).copied().collect(),
        gap_causes: GapCause::VARIANTS.iter().map(cause).collect(),
    };
    html::data_block("stoa-data", &envelope)
}
