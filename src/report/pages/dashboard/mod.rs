//! `stoa-dashboard.html`: one file that holds its data, its style and its script.
//!
//! The script lists, filters and sorts. Every score, level and picture is worked out here or in the scan.

pub mod history;

use std::collections::BTreeMap;

use serde::Serialize;
use strum::VariantArray;

use super::graph::{GraphBuilder, svg};
use super::{html, reach};
use crate::assess::{self, ARTICLES, OWASP_AGENTIC, OWASP_LLM};
use crate::base::vocabulary::GapCause;
use crate::diff::Diff;
use crate::model::registry::Registry;
use crate::model::registry::assessment::DimensionSummary;
use crate::report::packet::{Contradiction, Packet, contradictions};
use crate::rules;

const SCRIPT: &str = concat!(
    include_str!("script/elements.js"),
    include_str!("script/data.js"),
    include_str!("script/listing.js"),
    include_str!("script/lists.js"),
    include_str!("script/details.js"),
    include_str!("script/overview.js"),
    include_str!("script/changes.js"),
    include_str!("script/main.js"),
);

/// One repository's documents.
#[derive(Serialize)]
pub struct Repository<'a> {
    registry: &'a Registry,
    /// A `stoa-diff/1.0` document, with a baseline.
    diff: Option<Diff>,
    /// The oldest first.
    history: Vec<history::Entry>,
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
    reach: reach::Reach<'a>,
    /// The terms of each dimension's score.
    terms: BTreeMap<&'a str, Vec<(String, f64)>>,
}

/// The `stoa-dashboard/1.0` document. Its own slots are those of the first repository.
#[derive(Serialize)]
struct Envelope<'a> {
    schema: &'static str,
    #[serde(flatten)]
    first: &'a Repository<'a>,
    other_repositories: &'a [Repository<'a>],
    rules: BTreeMap<&'static str, RuleText>,
    classes: BTreeMap<&'static str, &'static str>,
    gap_causes: BTreeMap<&'static str, CauseText>,
}

#[derive(Serialize)]
struct CauseText {
    why: &'static str,
    remedy: &'static str,
}

#[derive(Serialize)]
struct RuleText {
    title: &'static str,
    what: String,
    why: String,
}

#[derive(Serialize)]
struct Page<'a> {
    policy: String,
    style: String,
    script: &'static str,
    title: &'a str,
    data: String,
    /// Each with the id under which the script finds it.
    pictures: Vec<(String, String)>,
}

impl<'a> Repository<'a> {
    pub fn new(registry: &'a Registry, diff: Option<Diff>, history: Vec<history::Entry>) -> Self {
        let derived = registry.agents.iter().map(|agent| {
            let terms = assess::itemise(registry, agent).into_iter().filter(|score| !score.items.is_empty());
            let terms = terms.map(|score| {
                (&*score.dimension.id, score.items.into_iter().map(|item| (item.label, item.points)).collect())
            });
            Derived { reach: reach::of_agent(agent), terms: terms.collect() }
        });
        let declared_side = |found: &Contradiction| (found.fingerprint.clone(), found.declaration());
        Self {
            registry,
            diff,
            history,
            assurance: Packet::of(registry),
            taxonomy: registry.assessment.dimension_summary.as_ref(),
            unread_files: registry.unread_files(),
            derived: derived.collect(),
            declarations: contradictions(registry).iter().map(declared_side).collect(),
        }
    }
}

pub fn render(first: &Repository, others: &[Repository]) -> String {
    let envelope = Envelope {
        schema: "stoa-dashboard/1.0",
        first,
        other_repositories: others,
        rules: rules::all()
            .map(|rule| (rule.id, RuleText { title: rule.title, what: rule.page.what(), why: rule.page.why() }))
            .collect(),
        classes: OWASP_LLM.iter().chain(OWASP_AGENTIC).chain(ARTICLES).copied().collect(),
        gap_causes: GapCause::VARIANTS
            .iter()
            .map(|cause| (cause.into(), CauseText { why: cause.meaning(), remedy: cause.remedy() }))
            .collect(),
    };
    let mut pictures = vec![("legend".to_owned(), svg::inline_legend())];
    for (number, repository) in std::iter::once(first).chain(others).enumerate() {
        let builder = GraphBuilder::of(repository.registry);
        let of_agents = repository.registry.agents.iter().enumerate();
        let of_agents = of_agents.map(|(index, agent)| (format!("picture-{number}-{index}"), builder.picture(agent)));
        let all = of_agents.chain([(format!("picture-{number}"), builder.overview())]);
        pictures.extend(all.filter(|(_, graph)| graph.has_edges()).map(|(id, graph)| (id, svg::inline(&graph))));
    }
    let style = [html::STYLE, include_str!("dashboard.css")].concat();
    let page = Page {
        policy: html::content_security_policy(&style, Some(SCRIPT)),
        style,
        script: SCRIPT,
        title: if others.is_empty() { &first.registry.repository.name } else { "Organisation" },
        // With no `<`, nothing in the data can close its element or open a comment.
        data: serde_json::to_string(&envelope).expect("documents have only string keys").replace('<', "\\u003c"),
        pictures,
    };
    html::render(include_str!("dashboard.html"), &page)
}
