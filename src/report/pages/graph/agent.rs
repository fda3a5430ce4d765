//! The picture of one agent: agent, then tools and handoffs, then gates, then what is touched.

use std::cmp::Reverse;

use super::{Graph, GraphBuilder, Kind, Node};
use crate::model::registry::runtime::RuntimeEvidence;
use crate::model::registry::{Agent, LineRef, Tool};
use crate::report::answers::reach::{self, Guard, Reach};
use crate::report::style::counted;

/// A tool, or whatever else stands between an agent and what it touches.
struct ToolNode<'a> {
    node: Node,
    reach: Reach<'a>,
    services: Vec<&'a str>,
    approval: Option<&'a LineRef>,
    /// The approval is of the whole tool, and not of one effect.
    is_wholly_gated: bool,
    is_observed: bool,
    is_from_traces: bool,
}

impl<'a> GraphBuilder<'a> {
    /// Each handoff leads on to the side effects behind it.
    pub fn picture(&self, agent: &'a Agent) -> Graph {
        let (mut graph, at_worst) = (self.own_picture(agent), self.reach(agent));
        for (other, _) in self.handoffs(agent) {
            let from = graph.add(Node::agent(other));
            for (name, guard) in self.reach(other).into_iter().filter(|(_, guard)| *guard != Guard::Plain) {
                // A person may confirm the handoff itself.
                let guard = at_worst.get(name).map_or(guard, |worst| guard.min(*worst));
                let to = graph.add(Node::touched(Kind::Capability, name, guard));
                graph.link(from, to, guard, false);
            }
        }
        graph
    }

    pub(super) fn own_picture(&self, agent: &'a Agent) -> Graph {
        let mut graph = Graph { title: agent.title().into(), has_root: true, ..Graph::default() };
        let root = graph.add(Node::agent(agent));
        let traces = agent.runtime.runtime_evidence.as_ref();
        let mut tool_nodes: Vec<ToolNode> =
            agent.tools.iter().map(|tool| ToolNode::tool(agent, tool, traces)).collect();
        tool_nodes.extend(ToolNode::own_code(agent));
        // Tools that touch the same things lie together, so that few lines cross.
        tool_nodes.sort_by_cached_key(|tool_node| {
            let mut touched: Vec<_> = tool_node.reach.iter().map(|(name, guard)| (Reverse(*guard), *name)).collect();
            touched.sort();
            (touched.is_empty(), touched)
        });
        for server in &agent.mcp_servers {
            tool_nodes.push(ToolNode::new(Kind::Opaque, server.title(), "MCP server", server.location.to_string()));
        }
        if agent.tools_complete == Some(false) && agent.mcp_servers.is_empty() {
            tool_nodes.push(ToolNode::new(Kind::Opaque, "other tools", "not in the source", String::new()));
        }
        tool_nodes.extend(traces.and_then(|traces| ToolNode::traces(agent, traces)));
        for (index, tool_node) in tool_nodes.into_iter().enumerate() {
            tool_node.draw(&mut graph, index);
        }
        for (other, is_observed) in self.handoffs(agent) {
            let other = graph.add(Node::agent(other));
            graph.link(root, other, Guard::Plain, is_observed);
        }
        graph
    }
}

impl<'a> ToolNode<'a> {
    fn new(kind: Kind, label: &str, note: &str, detail: String) -> Self {
        Self {
            node: Node { note: note.into(), detail, ..Node::new(String::new(), kind, label, Guard::Plain) },
            reach: Reach::new(),
            services: Vec::new(),
            approval: None,
            is_wholly_gated: false,
            is_observed: false,
            is_from_traces: false,
        }
    }

    fn tool(agent: &'a Agent, tool: &'a Tool, traces: Option<&RuntimeEvidence>) -> Self {
        let calls = traces.and_then(|traces| traces.tool_counts.get(&*tool.name));
        let bound = tool.effects.iter().flat_map(|effect| &effect.bounds).next();
        let note = match (calls, bound) {
            _ if !tool.resolved => "not resolved".into(),
            (_, Some(bound)) if bound.subject.is_some() => {
                bound.limit.map_or("capped".into(), |limit| format!("cap {limit}"))
            }
            (_, Some(_)) => "rate limit".into(),
            (Some(calls), None) => counted(*calls as usize, "call"),
            (None, None) => String::new(),
        };
        let note = match tool.unresolved_calls.len() {
            gaps @ 1.. if tool.resolved && note.is_empty() => counted(gaps, "gap"),
            gaps @ 1.. if tool.resolved => format!("{note}, {}", counted(gaps, "gap")),
            _ => note,
        };
        let kind = if tool.resolved { Kind::Tool } else { Kind::Opaque };
        Self {
            reach: reach::touched(&reach::of_tool(agent, tool)),
            services: tool.integrations.iter().map(|name| &**name).collect(),
            approval: tool.approval.as_ref().or(tool.effects.iter().find_map(|effect| effect.approval.as_ref())),
            is_wholly_gated: tool.approval.is_some(),
            is_observed: calls.is_some(),
            ..Self::new(kind, &tool.name, &note, format!("{}:{}", tool.path, tool.line))
        }
    }

    fn own_code(agent: &'a Agent) -> Option<Self> {
        let reach = reach::touched(&reach::of_own_code(agent));
        let services =
            agent.integrations.iter().filter(|name| agent.tools.iter().all(|tool| !tool.integrations.contains(name)));
        let services: Vec<&str> = services.map(|name| &**name).collect();
        let label = if agent.source.as_deref() == Some("iac") { "its role and grants" } else { "outside its tools" };
        let approval = agent.effects.iter().find_map(|effect| effect.approval.as_ref());
        (!reach.is_empty() || !services.is_empty()).then(|| Self {
            reach,
            services,
            approval,
            ..Self::new(Kind::Tool, label, "", String::new())
        })
    }

    /// What the traces show and the scan did not find.
    fn traces(agent: &'a Agent, traces: &'a RuntimeEvidence) -> Option<Self> {
        let unscanned = |observed: &'a [String], scanned: &'a [String]| {
            observed.iter().filter(move |name| !scanned.contains(name)).map(|name| &**name)
        };
        let reach = traces.observed_capabilities.iter().filter(|name| !agent.accounts_for(name));
        let reach: Reach = reach.map(|name| (&**name, Guard::Plain)).collect();
        let services = unscanned(&traces.observed_integrations, &agent.integrations);
        let services: Vec<&str> = services.chain(unscanned(&traces.observed_providers, &agent.providers)).collect();
        let tool_node = Self::new(Kind::Opaque, "seen only in traces", "", traces.window.to_string());
        (!reach.is_empty() || !services.is_empty()).then_some(Self {
            reach,
            services,
            is_observed: true,
            is_from_traces: true,
            ..tool_node
        })
    }

    fn draw(self, graph: &mut Graph, index: usize) {
        let id = format!("tool_{}_{index}", graph.nodes[0].id);
        let worst = reach::worst(&self.reach);
        let tool_node = graph.add(Node { id: id.clone(), guard: worst, ..self.node });
        graph.link(0, tool_node, worst, self.is_observed);
        let is_gated = self.is_wholly_gated || self.reach.values().any(|guard| *guard == Guard::Approved);
        let gate = is_gated.then(|| {
            let detail = self.approval.map(LineRef::to_string).unwrap_or_default();
            let gate =
                graph.add(Node { detail, ..Node::new(format!("{id}_gate"), Kind::Gate, "approval", Guard::Approved) });
            graph.link(tool_node, gate, Guard::Approved, false);
            gate
        });
        let capabilities = self.reach.iter().map(|(name, guard)| Node::touched(Kind::Capability, name, *guard));
        let services = self.services.iter().map(|name| Node::touched(Kind::Service, name, Guard::Plain));
        let mut touched: Vec<Node> = capabilities.chain(services).collect();
        touched.sort_by_key(|node| Reverse(node.guard));
        for node in touched {
            let guard = node.guard;
            let from = gate.filter(|_| self.is_wholly_gated || guard == Guard::Approved).unwrap_or(tool_node);
            let to = graph.add(node);
            graph.link(from, to, guard, self.is_from_traces);
        }
    }
}
