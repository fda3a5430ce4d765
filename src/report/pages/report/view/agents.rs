//! Agents, and their tools.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Positions, is_false};
use crate::assess::itemise;
use crate::base::vocabulary::Autonomy;
use crate::model::registry::assessment::{Assessability, Exposure};
use crate::model::registry::{Agent, LineRef, Registry, Tool};
use crate::report::answers::reach::{self, Guard, Path};
use crate::report::answers::{AgentRow, Answers, facts};

#[derive(Serialize)]
pub struct AgentView<'a> {
    repository: usize,
    id: &'a str,
    aliases: &'a [String],
    name: &'a str,
    place: String,
    is_test: bool,
    level: Autonomy,
    reason: Option<&'a str>,
    is_unattended: bool,
    is_open: bool,
    has_unapproved_gap: bool,
    owners: Vec<&'a str>,
    frameworks: Vec<&'a str>,
    reach: Vec<PathView<'a>>,
    gaps: usize,
    unseen_handoffs: Vec<usize>,
    handoffs: Vec<usize>,
    /// Handoffs that only traces show.
    traced_handoffs: Vec<usize>,
    /// The last, if it has no name, is what the agent does outside its tools.
    tools: Vec<usize>,
    tools_complete: bool,
    facts: Vec<(&'static str, Vec<String>)>,
    scores: Vec<Score<'a>>,
}

/// The dimension, the exposure, the residual and the inherent score, and how they came about.
#[derive(Serialize)]
struct Score<'a>(&'a str, Exposure, u32, Option<u32>, Vec<String>);

#[derive(PartialEq, Serialize)]
struct PathView<'a> {
    capability: &'a str,
    guard: Guard,
    #[serde(skip_serializing_if = "is_false")]
    is_high_impact: bool,
    #[serde(skip_serializing_if = "is_false")]
    is_mechanism: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    approver: Option<String>,
    /// Each test, with its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    caps: Vec<(&'a str, String)>,
    /// In an agent's reach, after a handoff: the agent that the work goes to, and the one with the capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    handoff: Option<(usize, usize)>,
    /// In a tool: each call's place, with its code where the registry has it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    chain: Vec<(String, Option<&'a str>)>,
    /// In a tool: the names of the calls that have neither approval nor a bound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<&'a str>,
}

#[derive(Default, PartialEq, Serialize)]
pub struct ToolView<'a> {
    name: Option<&'a str>,
    place: String,
    params: Vec<&'a str>,
    paths: Vec<PathView<'a>>,
    services: Vec<&'a str>,
    notes: Vec<String>,
}

/// The lines of code that a registry quotes anywhere.
struct Quotes<'a>(FxHashMap<(&'a str, u32), &'a str>);

impl<'a> Quotes<'a> {
    fn of(registry: &'a Registry) -> Self {
        let mut quotes = FxHashMap::default();
        for finding in registry.findings().into_iter().filter(|finding| finding.trace_ref.is_none()) {
            quotes.insert((&*finding.path, finding.line), &*finding.snippet);
            for step in &finding.flow {
                quotes.insert((step.path.as_deref().unwrap_or(&finding.path), step.line), &*step.snippet);
            }
        }
        let of_tools = registry.agents.iter().flat_map(|agent| &agent.tools).flat_map(|tool| &tool.effects);
        for effect in registry.agents.iter().flat_map(|agent| &agent.effects).chain(of_tools) {
            let quoted = effect.chain.last().zip(effect.snippet.as_deref());
            quotes.extend(quoted.map(|(site, code)| ((&*site.path, site.line), code)));
        }
        Self(quotes)
    }

    fn at(&self, call: &'a LineRef) -> Option<&'a str> {
        self.0.get(&(&*call.path, call.line)).copied().filter(|code| !code.is_empty())
    }
}

impl<'a> PathView<'a> {
    fn of(path: &Path<'a>) -> Self {
        Self {
            capability: path.capability,
            guard: path.guard,
            is_high_impact: path.is_high_impact,
            is_mechanism: path.is_mechanism(),
            approver: path.approval.map(ToString::to_string),
            caps: path.bounds().iter().map(|bound| (&*bound.guard, bound.location.to_string())).collect(),
            handoff: None,
            chain: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// The least guarded first.
    fn with_chains(mut paths: Vec<Path<'a>>, quotes: &Quotes<'a>) -> Vec<Self> {
        paths.retain(|path| path.effect.is_some() || !path.is_mechanism());
        paths.sort_by_key(|path| Reverse((path.side_effect(), path.is_gravest())));
        let view = |path: &Path<'a>| {
            let (chain, calls) = path.effect.map_or((&[][..], &[][..]), |it| (&it.chain, &it.unguarded_calls));
            Self {
                chain: chain.iter().map(|call| (call.to_string(), quotes.at(call))).collect(),
                calls: calls.iter().map(|name| &**name).collect(),
                ..Self::of(path)
            }
        };
        paths.iter().map(view).collect()
    }
}

impl<'a> ToolView<'a> {
    fn of(agent: &'a Agent, tool: &'a Tool, quotes: &Quotes<'a>) -> Self {
        let key = if tool.idempotency_key { "with" } else { "without" };
        let retry = tool.retry.iter().map(|retry| format!("Retried by `{retry}`, {key} an idempotency key."));
        let logs = tool.incidental_effects.iter().filter_map(|effect| {
            Some(format!(
                "Appends to a log at `{}`, which is not counted as {}.",
                effect.chain.last()?,
                effect.capability
            ))
        });
        let stated =
            tool.stated.iter().map(|stated| format!("Its owner has stated at `{}`: {stated}", stated.location));
        let calls = agent.runtime.runtime_evidence.as_ref().and_then(|traces| traces.tool_counts.get(&*tool.name));
        let traced = calls.map(|calls| format!("Calls in traces: {calls}."));
        Self {
            name: Some(&tool.name),
            place: format!("{}:{}", tool.path, tool.line),
            params: tool.params.iter().map(|param| &*param.name).collect(),
            paths: PathView::with_chains(reach::of_tool(agent, tool), quotes),
            services: tool.integrations.iter().map(String::as_str).collect(),
            notes: retry.chain(logs).chain(stated).chain(traced).collect(),
        }
    }
}

/// A tool that many agents share is kept once.
#[derive(Default)]
struct Tools<'a> {
    views: Vec<ToolView<'a>>,
    latest: FxHashMap<(Option<&'a str>, String), usize>,
}

impl<'a> Tools<'a> {
    fn add(&mut self, view: ToolView<'a>) -> usize {
        let next = self.views.len();
        let latest = self.latest.entry((view.name, view.place.clone())).or_insert(next);
        if self.views.get(*latest) != Some(&view) {
            *latest = next;
            self.views.push(view);
        }
        *latest
    }
}

fn scores<'a>(registry: &'a Registry, agent: &'a Agent) -> Vec<Score<'a>> {
    let scores = itemise(registry, agent).into_iter().map(|score| {
        let dimension = score.dimension;
        let terms = match dimension.assessability {
            // Traces set the exposure, and leave the score and its terms as they were.
            Assessability::Runtime => vec![dimension.statement.clone()],
            _ if score.items.is_empty() && dimension.score > 0 => vec![dimension.statement.clone()],
            _ => score.items.iter().map(|it| format!("{:+} {}", (it.points * 10.0).round() / 10.0, it.label)).collect(),
        };
        Score(&dimension.id, dimension.exposure, dimension.score, dimension.score_before_controls, terms)
    });
    scores.collect()
}

pub fn all<'a>(answers: &Answers<'a>, positions: &Positions) -> (Vec<AgentView<'a>>, Vec<ToolView<'a>>) {
    let quotes: Vec<Quotes> = answers.repositories.iter().map(|repository| Quotes::of(repository.registry)).collect();
    let mut tools = Tools::default();
    let view = |row: &AgentRow<'a>| {
        let (agent, quotes) = (row.agent, &quotes[row.repository]);
        let position = |id: &str| positions.get(row.repository, id);
        let path = |path: &Path<'a>| PathView {
            handoff: path.handoff.and_then(|handoff| position(&handoff.next.id).zip(position(&handoff.holder.id))),
            ..PathView::of(path)
        };
        let own = PathView::with_chains(reach::of_own_code(agent), quotes);
        let own = (!own.is_empty() || agent.own_gaps().next().is_some()).then(|| ToolView {
            place: agent.location(),
            paths: own,
            ..ToolView::default()
        });
        let of_tools = agent.tools.iter().map(|tool| ToolView::of(agent, tool, quotes));
        let traced = agent.runtime.runtime_evidence.iter().flat_map(|traces| &traces.delegations_to);
        let mut facts = facts(agent);
        let stated: Vec<String> = agent.stated.iter().map(|stated| format!("{stated} ({})", stated.location)).collect();
        facts.extend((!stated.is_empty()).then_some(("stated", stated)));
        AgentView {
            repository: row.repository,
            id: &agent.id,
            aliases: &agent.id_aliases,
            name: agent.title(),
            place: agent.location(),
            is_test: row.is_test,
            level: agent.autonomy(),
            reason: agent.autonomy_level.as_ref().and_then(|level| level.reason.as_deref()),
            is_unattended: row.is_unattended(),
            is_open: row.is_open(),
            has_unapproved_gap: row.has_unapproved_gap,
            owners: row.owners(),
            frameworks: agent.frameworks.iter().chain(&agent.platform).map(String::as_str).collect(),
            reach: row.reach.iter().map(path).collect(),
            gaps: row.gaps(),
            unseen_handoffs: row.unseen_handoffs.iter().filter_map(|other| position(&other.id)).collect(),
            handoffs: agent.delegates_to.iter().filter(|id| **id != agent.id).filter_map(|id| position(id)).collect(),
            traced_handoffs: traced
                .filter(|id| !agent.delegates_to.contains(id))
                .filter_map(|id| position(id))
                .collect(),
            tools: of_tools.chain(own).map(|tool| tools.add(tool)).collect(),
            tools_complete: agent.tools_complete != Some(false),
            facts,
            scores: scores(answers.repositories[row.repository].registry, agent),
        }
    };
    let agents = answers.agents.iter().map(view).collect();
    (agents, tools.views)
}
