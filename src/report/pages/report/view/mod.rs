//! The rows that the page's script draws; `script/types.d.ts` has the same types. A row names another by its index.

mod agents;
mod changes;
mod extensions;
mod findings;
mod unseen;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;
use strum::VariantArray;
pub use unseen::GapView;

use super::{Source, history};
use crate::assess::{ARTICLES, Crosswalk, OWASP_AGENTIC, OWASP_LLM};
use crate::base::vocabulary::{Autonomy, Capability};
use crate::model::registry::Version;
use crate::model::registry::assessment::{DimensionRollup, Risk};
use crate::report::answers::{Answers, GRAVEST};

#[derive(Serialize)]
pub struct View<'a> {
    pictures: bool,
    repositories: Vec<RepositoryView<'a>>,
    agents: Vec<agents::AgentView<'a>>,
    tools: Vec<agents::ToolView<'a>>,
    findings: Vec<findings::FindingView<'a>>,
    kinds: Vec<findings::Kind<'a>>,
    pub gaps: Vec<GapView<'a>>,
    files: Vec<unseen::FileView<'a>>,
    extensions: Vec<extensions::Extension<'a>>,
    risks: Vec<RiskView<'a>>,
    changes: Vec<changes::ChangeView<'a>>,
    /// The high-impact capabilities, the gravest first, each with the words that follow "can".
    actions: Vec<(Capability, &'static str)>,
    gravest: [Capability; 3],
    levels: BTreeMap<Autonomy, &'static str>,
    frameworks: [(&'static str, Vec<Class>); 3],
}

/// An id, a title, and whether any rule looks at it.
type Class = (&'static str, &'static str, bool);

#[derive(Serialize)]
struct RepositoryView<'a> {
    name: &'a str,
    commit: Option<&'a str>,
    date: Option<&'a str>,
    files_scanned: usize,
    version: &'a str,
    records_gaps: bool,
    is_declared: bool,
    spans: Option<u64>,
    baseline: Option<&'a str>,
    warnings: Vec<&'a str>,
    dimensions: &'a [DimensionRollup],
    history: Vec<history::Point<'a>>,
}

#[derive(Serialize)]
struct RiskView<'a> {
    repository: usize,
    dimension: &'a str,
    agent_id: &'a str,
    agent: Option<usize>,
    declared: &'a Risk,
}

/// Each agent's index in the view, by its repository and by its id or an alias.
struct Positions<'a>(FxHashMap<(usize, &'a str), usize>);

impl<'a> Positions<'a> {
    fn of(answers: &Answers<'a>) -> Self {
        let mut positions = FxHashMap::default();
        for (index, row) in answers.agents.iter().enumerate() {
            positions.insert((row.repository, &*row.agent.id), index);
            for alias in row.agent.id_aliases.iter().chain(&row.agent.assessment.declared_under) {
                positions.entry((row.repository, &**alias)).or_insert(index);
            }
        }
        Self(positions)
    }

    fn get(&self, repository: usize, id: &str) -> Option<usize> {
        self.0.get(&(repository, id)).copied()
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl<'a> View<'a> {
    pub fn of(sources: &'a [Source<'a>], answers: &'a Answers<'a>, pictures: bool) -> Self {
        let positions = Positions::of(answers);
        let (findings, kinds) = findings::all(answers);
        let (agents, tools) = agents::all(answers, &positions);
        let others = Capability::VARIANTS.iter().filter(|capability| !GRAVEST.contains(capability));
        let action = |capability: &Capability| match capability {
            Capability::ShellExecution => Some((*capability, "run shell commands")),
            Capability::PaymentAccess => Some((*capability, "move money")),
            _ => Some((*capability, capability.action()?)),
        };
        let classes = |known: &[(&'static str, &'static str)]| {
            known.iter().map(|(id, title)| (*id, *title, Crosswalk::built_in().assesses(id))).collect()
        };
        Self {
            pictures,
            repositories: sources.iter().map(repository).collect(),
            agents,
            tools,
            findings,
            kinds,
            gaps: unseen::gaps(answers),
            files: unseen::files(answers),
            extensions: extensions::all(answers),
            risks: risks(answers, &positions),
            changes: changes::all(sources, &positions),
            actions: GRAVEST.iter().chain(others).filter_map(action).collect(),
            gravest: GRAVEST,
            levels: Autonomy::VARIANTS.iter().map(|level| (*level, level.meaning())).collect(),
            frameworks: [
                ("OWASP Top 10 for LLM Applications, 2025", classes(OWASP_LLM)),
                ("OWASP Top 10 for Agentic Applications, 2026", classes(OWASP_AGENTIC)),
                ("EU AI Act", classes(ARTICLES)),
            ],
        }
    }
}

fn repository<'a>(source: &'a Source) -> RepositoryView<'a> {
    let registry = source.repository.registry;
    let head = registry.repository.head_commit.as_ref();
    RepositoryView {
        name: source.repository.name,
        commit: head.map(|commit| &*commit.hash).or(registry.repository.git_ref.as_deref()),
        date: head.map(|commit| &*commit.date),
        files_scanned: registry.summary.files_scanned,
        version: &registry.tool.version,
        records_gaps: registry.version() >= Version::GAPS,
        is_declared: registry.agents.iter().any(|agent| agent.assessment.declared.is_some()),
        spans: registry.runtime.as_ref().map(|runtime| runtime.span_count),
        baseline: source
            .diff
            .map(|diff| diff.base.reference.as_deref().or(diff.base.commit.as_deref()).unwrap_or("the baseline")),
        warnings: registry.warnings.iter().map(|warning| &**warning).collect(),
        dimensions: registry.assessment.dimension_summary.as_ref().map_or(&[], |summary| &summary.dimensions),
        history: source.history.iter().map(history::Entry::point).collect(),
    }
}

fn risks<'a>(answers: &Answers<'a>, positions: &Positions) -> Vec<RiskView<'a>> {
    let mut rows = Vec::new();
    for (repository, source) in answers.repositories.iter().enumerate() {
        rows.extend(source.registry.assessment.risk_register.iter().map(|declared| {
            let (dimension, agent_id) = declared.subject();
            RiskView { repository, dimension, agent_id, agent: positions.get(repository, agent_id), declared }
        }));
    }
    rows
}
