//! The report's row for each agent, the least guarded first.

use std::cmp::Reverse;

use serde::Serialize;

use crate::base::paths::is_test_path;
use crate::base::vocabulary::Autonomy;
use crate::model::registry::assessment::{Assessability, Exposure};
use crate::model::registry::{Agent, Registry};
use crate::report::pages::graph::{GraphBuilder, svg};
use crate::report::pages::reach::{self, Guard};

/// The rest are folded away, so that the page prints short.
const OPEN_PICTURES: usize = 5;

#[derive(Serialize)]
pub struct Row<'a> {
    name: &'a str,
    location: String,
    models: Vec<&'a str>,
    tools: Vec<String>,
    handoffs: Vec<&'a str>,
    reach: Vec<(&'a str, Guard)>,
    delegated: Vec<&'a str>,
    autonomy: Autonomy,
    notes: Vec<String>,
    owner: Option<&'a str>,
    codeowners: &'a [String],
    /// Each with the text of its cell.
    scores: Vec<(Exposure, String)>,
    /// Lower for a more exposed agent.
    exposure_rank: i64,
    pub picture: Option<String>,
    pub is_open: bool,
}

pub fn rows<'a>(registry: &'a Registry, builder: Option<&GraphBuilder<'a>>) -> Vec<Row<'a>> {
    let by_id = registry.agents_by_id();
    let mut agents: Vec<&Agent> = registry.agents.iter().collect();
    agents.sort_by_key(|agent| (is_test_path(&agent.path), Reverse((agent.autonomy(), agent.highest_severity))));
    let mut pictures = 0;
    let row = |agent: &'a Agent| {
        let mut reach: Vec<_> = reach::of_agent(agent).into_iter().collect();
        reach.sort_by_key(|(_, guard)| Reverse(*guard));
        let picture = builder.map(|builder| builder.picture(agent)).filter(|graph| graph.has_edges());
        pictures += usize::from(picture.is_some());
        let servers = agent.mcp_servers.iter().map(|server| format!("MCP: {}", server.title()));
        let delegated =
            agent.delegated_capabilities.iter().filter(|name| crate::base::vocabulary::is_high_impact(name));
        Row {
            name: agent.title(),
            location: agent.location(),
            models: agent.models.iter().map(|model| &**model).collect(),
            tools: agent.tools.iter().map(|tool| tool.name.to_string()).chain(servers).collect(),
            handoffs: agent.delegates_to.iter().filter_map(|id| Some(by_id.get(&**id)?.title())).collect(),
            reach,
            delegated: delegated.map(|name| &**name).collect(),
            autonomy: agent.autonomy(),
            notes: notes(agent),
            owner: agent.owner(),
            codeowners: if agent.owner().is_some() { &[] } else { &agent.codeowners },
            scores: scores(registry, agent),
            exposure_rank: -agent.dimensions().iter().map(|dimension| i64::from(dimension.score)).sum::<i64>(),
            picture: picture.as_ref().map(svg::inline),
            is_open: pictures <= OPEN_PICTURES,
        }
    };
    agents.into_iter().map(row).collect()
}

fn notes(agent: &Agent) -> Vec<String> {
    let intent = agent.assessment.declared.as_ref().and_then(|declared| declared.autonomy_intent);
    let intent = intent.map(|intent| match intent == agent.autonomy() {
        true => "as declared".into(),
        false => format!("declared {}", intent.to_string().replace('_', " ")),
    });
    let traced = agent.runtime.runtime_evidence.as_ref().filter(|traces| traces.high_impact_actions > 0);
    let traced = traced
        .map(|traces| format!("{} of {} approved in traces", traces.high_impact_approved, traces.high_impact_actions));
    let liveness = agent.runtime.liveness_state.as_ref().map(|state| format!("{state} in traces"));
    let stated = agent.stated.iter().map(|stated| format!("stated at {}: {stated}", stated.location));
    intent.into_iter().chain(traced.or(liveness)).chain(stated).collect()
}

fn scores(registry: &Registry, agent: &Agent) -> Vec<(Exposure, String)> {
    let columns = registry.assessment.dimension_summary.iter().flat_map(|summary| &summary.dimensions);
    let found = columns.map(|column| agent.dimensions().iter().find(|dimension| dimension.id == column.id));
    found
        .map(|dimension| match dimension {
            Some(dimension) if dimension.exposure == Exposure::NotAssessable => (dimension.exposure, "?".into()),
            // Traces set the level and leave the score alone, so the score would mislead.
            Some(dimension) if dimension.assessability == Assessability::Runtime => {
                (dimension.exposure, dimension.exposure.to_string())
            }
            Some(dimension) if dimension.score > 0 => (dimension.exposure, dimension.score.to_string()),
            _ => (Exposure::NoneObserved, "–".into()),
        })
        .collect()
}
