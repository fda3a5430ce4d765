//! Questions about an agent's tools and what they reach.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::base::vocabulary::is_high_impact;
use crate::model::registry::{Agent, LineRef, Tool};

pub fn location_of(tool: &Tool) -> LineRef {
    LineRef { path: tool.path.clone(), line: tool.line, cell: tool.cell, ..LineRef::default() }
}

/// Where tools share a name, the first.
pub fn tools_by_name(tools: &[Tool]) -> FxHashMap<&str, &Tool> {
    tools.iter().rev().map(|tool| (&*tool.name, tool)).collect()
}

pub fn has_side_effect(tool: &Tool) -> bool {
    tool.high_impact || tool.money_action
}

/// The agent's own, and those that it reaches through others.
pub fn high_impact_reach(agent: &Agent) -> Vec<&str> {
    let all = agent.capabilities.iter().chain(&agent.delegated_capabilities).map(String::as_str);
    all.filter(|capability| is_high_impact(capability)).collect::<BTreeSet<_>>().into_iter().collect()
}
