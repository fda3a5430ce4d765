//! What the scan could not see, so that silence is not read as a clean result.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::vocabulary::Autonomy;
use crate::model::registry::{Agent, Registry};

const MAX_EXAMPLES: usize = 4;

#[derive(Serialize)]
pub struct Gap {
    heading: String,
    examples: Vec<String>,
    more: usize,
}

pub fn all(registry: &Registry) -> Vec<Gap> {
    let agents = |test: fn(&Agent) -> bool| registry.agents.iter().filter(move |agent| test(agent));
    let names = |test| agents(test).map(|agent| agent.title().to_owned()).collect();
    let tools = || registry.agents.iter().flat_map(|agent| &agent.tools);
    let indeterminate = agents(|agent| agent.autonomy() == Autonomy::Indeterminate).map(|agent| {
        let reason = agent.autonomy_level.as_ref().and_then(|autonomy| autonomy.reason.as_deref());
        reason.map_or(agent.title().into(), |reason| {
            format!("{} ({})", agent.title(), reason.trim_end_matches('.').replace('`', ""))
        })
    });
    let unresolved: BTreeSet<String> = tools()
        .filter(|tool| !tool.resolved)
        .map(|tool| format!("{} at {}:{}", tool.name, tool.path, tool.line))
        .collect();
    let calls: BTreeSet<String> = tools()
        .flat_map(|tool| &tool.unresolved_calls)
        .map(|call| format!("{} at {}", call.callee, call.location))
        .collect();
    let all: [(&str, Vec<String>); 8] = [
        ("Files not read in full", registry.unread_files()),
        ("Agents not analysed in full", indeterminate.collect()),
        ("Agents that may have more tools", names(|agent| agent.tools_complete == Some(false))),
        ("Agents whose code is elsewhere", names(|agent| agent.discovery_tier.as_deref() == Some("recognized"))),
        ("Tools whose code was not found", unresolved.into_iter().collect()),
        ("Calls in tools that were not followed", calls.into_iter().collect()),
        (
            "Paths skipped",
            registry.skipped_files.iter().map(|file| format!("{} ({})", file.path, file.reason)).collect(),
        ),
        ("Warnings", registry.warnings.iter().map(|warning| warning.trim_end_matches('.').replace('`', "")).collect()),
    ];
    let gap = |(heading, mut examples): (&str, Vec<String>)| {
        let count = examples.len();
        examples.truncate(MAX_EXAMPLES);
        (count > 0).then(|| Gap { heading: format!("{heading} ({count})"), more: count - examples.len(), examples })
    };
    all.into_iter().filter_map(gap).collect()
}
