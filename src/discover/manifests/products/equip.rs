//! Gives an agent the tools and servers that a policy leaves it, with their approvals and bounds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::library_tool;
use super::{Access, Policy, Rule};
use crate::base::source::{HOLE, Location};
use crate::base::vocabulary::{Capability, GapCause, ToolKind};
use crate::model::facts::{
    AgentFacts, Bound, BoundKind, Gap, McpServerFacts, PartialApproval, ToolFacts, short_digest,
};
use crate::model::registry;

/// Further rules of one tool are recorded as one.
const MAX_RULES: usize = 30;

/// Who answers when the product asks for permission.
#[derive(Clone, Copy, PartialEq)]
pub enum Answerer {
    Person,
    /// The call is refused.
    Nobody,
    /// Code that runs the product, and that may say yes.
    Program,
}

/// `wanted` are the names of the tools that the agent is offered, at `listed_at`.
pub fn equip(
    agent: &mut AgentFacts,
    policy: &Policy,
    (wanted, listed_at): (&[String], &Location),
    servers: Vec<McpServerFacts>,
    answerer: Answerer,
) {
    let product = policy.product;
    let mut named: FxHashMap<&str, Vec<Option<&str>>> = FxHashMap::default();
    for (server, tool) in wanted.iter().filter_map(|name| product.server_of(name)) {
        named.entry(server).or_default().push(tool);
    }
    let mut allowed: FxHashMap<&str, Vec<String>> = FxHashMap::default();
    for (server, tool) in policy.allowed().filter_map(|rule| product.server_of(&rule.tool)) {
        allowed.entry(server).or_default().extend(tool.map(str::to_owned));
    }
    let known: FxHashSet<String> = servers.iter().filter_map(|server| server.name.clone()).collect();
    for mut server in servers {
        let name = server.name.clone().unwrap_or_default();
        if let Some(only) = named.get(&*name).and_then(|tools| exact(tools.iter().copied())) {
            server.only = only;
        }
        let allowed = allowed.remove(&*name).unwrap_or_default();
        agent.mcp_servers.extend(admitted(server, policy, allowed, answerer, &agent.location));
    }

    let connected: FxHashSet<&str> = agent.mcp_servers.iter().filter_map(|server| server.name.as_deref()).collect();
    let (mut seen, mut asked) = (FxHashSet::default(), Vec::new());
    for name in wanted.iter().filter(|name| seen.insert(*name)) {
        let access = policy.access(name);
        let location = match &access {
            Access::Denied => continue,
            Access::Asked if answerer == Answerer::Nobody => continue,
            Access::Free(Some(at)) if answerer == Answerer::Nobody => at,
            Access::Limited(rules) if answerer == Answerer::Nobody => &rules[0].location,
            _ => listed_at,
        };
        let mut tool = match product.server_of(name) {
            Some((server, _)) if known.contains(server) && !connected.contains(server) => continue,
            Some((server, tool)) => {
                if !known.contains(server) {
                    agent
                        .unresolved_tools
                        .insert(format!("the MCP server {server} is not in the project's configuration"));
                }
                if tool.is_none_or(|tool| tool.contains('*')) {
                    continue;
                }
                // The server lends its reach to the agent, or says that it is unknown.
                ToolFacts {
                    resolved: known.contains(server),
                    ..ToolFacts::new(name, ToolKind::McpTool, location.clone())
                }
            }
            None => {
                let capability = product.capability_of(name);
                let effect = capability.filter(|capability| *capability != Capability::ToolCalling);
                library_tool(name, capability.map(|_| effect.as_slice()), location)
            }
        };
        match access {
            _ if answerer == Answerer::Program => {}
            Access::Asked => {
                tool.approve(&agent.location);
                asked.push(name);
            }
            Access::Limited(rules) => tool.reach.effects.iter_mut().for_each(|effect| effect.bounds = bounds(&rules)),
            _ => {}
        }
        agent.tools.push(tool);
    }
    let unread =
        policy.answers.iter().filter(|answer| !answer.is_observed && asked.iter().any(|name| answer.is_for(name)));
    let gap = |at: &Location| Gap::new(GapCause::UnreadCode, "a hook that may answer in place of a person", at.clone());
    agent.own.gaps.extend(unread.map(|answer| gap(&answer.location)));
}

/// The names, if every one is a tool's whole name.
fn exact<'a>(names: impl Iterator<Item = Option<&'a str>>) -> Option<Vec<String>> {
    names.map(|name| name.filter(|name| !name.contains('*')).map(str::to_owned)).collect()
}

/// The server with its approvals, unless the agent can use none of its tools. `allowed` are those that rules name.
fn admitted(
    mut server: McpServerFacts,
    policy: &Policy,
    allowed: Vec<String>,
    answerer: Answerer,
    agent_at: &Location,
) -> Option<McpServerFacts> {
    let name = server.name.as_deref().unwrap_or_default();
    if policy.layers.iter().any(|layer| layer.disabled_servers.contains(name)) {
        return None;
    }
    let prefix = policy.product.prefix_of(name);
    let is_free = |tool: &str| matches!(policy.access(&format!("{prefix}{tool}")), Access::Free(_));
    let unasked: Vec<String> = allowed.into_iter().filter(|tool| is_free(tool)).collect();
    // No rule names this tool, so it shows what holds for the rest.
    match (policy.access(&format!("{prefix}{HOLE}")), answerer) {
        (Access::Free(_) | Access::Limited(_), _) | (Access::Asked, Answerer::Program) => {}
        (Access::Asked, Answerer::Person) if unasked.is_empty() => server.approval = Some(agent_at.clone()),
        (Access::Asked, Answerer::Person) => {
            server.partial_approvals.push(PartialApproval {
                asked: vec!["*".into()],
                unasked,
                location: agent_at.clone(),
            });
        }
        _ if unasked.is_empty() => return None,
        _ => server.only = exact(unasked.iter().map(|tool| Some(&**tool))).unwrap_or_default(),
    }
    Some(server)
}

pub fn bounds(rules: &[&Rule]) -> Vec<Bound> {
    let bound = |allowed: &str, rule: &Rule| Bound {
        guard: format!("{}{allowed}", registry::Bound::OUTSIDE),
        location: rule.location.clone(),
        kind: BoundKind::Cap { subject: registry::Bound::ALLOW_LIST.to_owned(), limit: None },
    };
    let (listed, rest) = rules.split_at(rules.len().min(MAX_RULES));
    let more = rest.first().map(|first| {
        let digest = short_digest(&rest.iter().map(|rule| &*rule.text).collect::<String>(), 6);
        bound(&format!("{} more rules (digest {digest})", rest.len()), first)
    });
    let mut bounds: Vec<Bound> = listed.iter().map(|rule| bound(&rule.text, rule)).chain(more).collect();
    bounds.dedup_by(|later, earlier| later.guard == earlier.guard);
    bounds
}
