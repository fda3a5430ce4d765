//! One agent node, with its tools, delegates, models and triggers.

use rustc_hash::FxHashSet;

use super::super::{new_agent, set_model};
use super::export::{Role, Step};
use super::paths::Walk;
use super::vocabulary::{NODES, kind_of};
use super::{Exports, FRAMEWORK, NodeId};
use crate::analysis::libraries::Libraries;
use crate::base::source::Location;
use crate::base::url::split_url;
use crate::base::vocabulary::{Control, Starter, ToolKind};
use crate::model::facts::{AgentFacts, AgentRun, McpServerFacts, ObservedFlow, Route, ToolFacts};

pub fn agent(
    exports: &Exports,
    id: NodeId,
    symbol: String,
    libraries: &Libraries,
) -> Option<(AgentFacts, Vec<ObservedFlow>)> {
    let node = exports.node(id);
    let Role::Agent(described) = &node.role else { return None };
    let is_server = NODES.servers.matches(kind_of(&node.node_type));
    let evidence = if is_server { ["AGENT_MCP_SERVER", "n8n MCP server"] } else { ["AGENT_CONFIG_N8N", "n8n agent"] };
    let mut agent = AgentFacts {
        symbol,
        instructions: described.instructions.clone(),
        own: described.own.clone(),
        ..new_agent(&node.name, node.location.clone(), "json", FRAMEWORK, evidence)
    };
    let models = node.models.iter().map(|model| exports.node((id.0, *model))).filter(|model| !model.is_disabled);
    for Step { model: (provider, name, temperature), .. } in models.chain([node]) {
        let known = std::mem::take(&mut agent.providers);
        name.iter().for_each(|name| set_model(&mut agent, name));
        agent.providers = known.into_iter().chain(provider.map(str::to_owned)).collect();
        agent.temperature = agent.temperature.or(*temperature);
    }
    let Walk { reach, mut flows, .. } = Walk::of_reply(exports, id);
    agent.own.merge(reach);

    // A review node hands on the tools behind it, each with its approval.
    let mut pending: Vec<(usize, Option<&Location>)> = node.tools.iter().map(|tool| (*tool, None)).collect();
    let mut seen = FxHashSet::default();
    while let Some((index, approval)) = pending.pop() {
        let (tool_id, tool) = ((id.0, index), exports.node((id.0, index)));
        if tool.is_disabled || !seen.insert(index) {
            continue;
        }
        match &tool.role {
            // Tools with no approval go first, in case one is attached both ways.
            Role::Review => _ = pending.splice(0..0, tool.tools.iter().map(|inner| (*inner, Some(&tool.location)))),
            Role::Agent(_) if NODES.agents.matches(kind_of(&tool.node_type)) => {
                let delegate = &exports.agent_ids[&tool_id];
                agent.delegates.insert(delegate.clone());
                agent.delegate_approvals.extend(approval.map(|at| (delegate.clone(), at.clone())));
            }
            Role::Client(server) => connect(
                &mut agent,
                exports,
                McpServerFacts { approval: approval.cloned(), ..(**server).clone() },
                libraries,
            ),
            _ => {
                let Walk { reach, flows: own_flows, .. } = Walk::of_tool(exports, tool_id);
                let mut facts = ToolFacts {
                    description: tool.description.clone(),
                    params: tool.parameters.clone(),
                    reach,
                    ..ToolFacts::new(&tool.name, ToolKind::LibraryTool, tool.location.clone())
                };
                approval.into_iter().for_each(|at| facts.approve(at));
                flows.extend(
                    own_flows
                        .into_iter()
                        .map(|flow| ObservedFlow { approval: flow.approval.or(approval.cloned()), ..flow }),
                );
                agent.tools.push(facts);
            }
        }
    }
    add_triggers(&mut agent, exports, id);
    Some((agent, flows))
}

/// A client node is one tool. Its reach is that of a server in the repository, or of a well-known one.
fn connect(agent: &mut AgentFacts, exports: &Exports, server: McpServerFacts, libraries: &Libraries) {
    let (host, path) = split_url(server.url.as_deref().unwrap_or_default());
    let mut tool =
        ToolFacts::new(server.name.as_deref().unwrap_or_default(), ToolKind::McpTool, server.location.clone());
    let local = exports.server_at(path, &server.location.path);
    tool.resolved = local.is_some();
    tool.reach.runs.extend(local.map(|id| AgentRun {
        agent: id.clone(),
        chain: vec![server.location.clone()],
        approval: None,
    }));
    server.approval.iter().for_each(|at| tool.approve(at));
    // Linking adds a well-known server's tool under the same name.
    let is_well_known = libraries.mcp_servers().any(|spec| spec.launched_as.matches(host.unwrap_or_default()));
    agent.tools.extend((!is_well_known).then_some(tool));
    agent.mcp_servers.extend((local.is_none() && server.url.is_some()).then_some(server));
}

/// Goes back from the agent to the triggers that lead to it.
fn add_triggers(agent: &mut AgentFacts, exports: &Exports, (workflow, start): NodeId) {
    let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
    while let Some(node) = pending.pop().map(|index| exports.node((workflow, index))) {
        pending.extend(node.previous.iter().filter(|index| seen.insert(**index)));
        if node.is_disabled {
            continue;
        }
        if matches!(node.role, Role::Guardrail) {
            agent.controls.insert(Control::Validation, node.location.clone());
        }
        agent.launch.triggers.extend(node.trigger.clone());
    }
    agent.launch.triggers.sort_by(|one, other| one.location.cmp(&other.location));
    for trigger in agent.launch.triggers.iter().filter(|trigger| trigger.route.is_some()) {
        let controls = (trigger.who != Starter::Anyone).then(|| (Control::Authentication, trigger.location.clone()));
        agent.routes.push(Route { location: trigger.location.clone(), controls: controls.into_iter().collect() });
    }
}
