//! One graph of agents, tools, gates and what those touch, and three ways to write it.

mod agent;
mod overview;
pub mod svg;
mod text;

use rustc_hash::{FxHashMap, FxHashSet};

pub use text::{dot, mermaid};

use crate::model::facts::{is_agent_id, short_digest};
use crate::model::registry::{Agent, Registry};
use crate::report::answers::reach::{self, Guard, Reach};
use crate::report::answers::{AgentRow, Repository};

#[derive(Default)]
pub struct Graph {
    title: String,
    /// The picture is of one agent, which is the first node.
    has_root: bool,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    by_id: FxHashMap<String, usize>,
}

#[derive(Clone)]
struct Node {
    /// Letters, digits and underscores, so that every format takes it as it is.
    id: String,
    kind: Kind,
    label: String,
    /// A few words beside the label.
    note: String,
    /// Shown on hovering.
    detail: String,
    guard: Guard,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Agent,
    Tool,
    /// A tool whose code was not found, or an MCP server.
    Opaque,
    Gate,
    Capability,
    Service,
}

#[derive(Clone)]
struct Edge {
    from: usize,
    to: usize,
    guard: Guard,
    is_handoff: bool,
    /// Traces show this edge in use.
    observed: bool,
}

/// Builds graphs of a registry's agents.
pub struct GraphBuilder<'a> {
    agents: &'a [Agent],
    by_id: FxHashMap<&'a str, AgentRow<'a>>,
}

impl<'a> GraphBuilder<'a> {
    pub fn of(registry: &'a Registry) -> Self {
        let rows = Repository::alone(registry).agents(0).into_iter();
        Self { agents: &registry.agents, by_id: rows.map(|row| (&*row.agent.id, row)).collect() }
    }

    /// Every agent's picture in one graph, joined where they hand off or touch the same thing.
    pub fn whole(&self) -> Graph {
        let mut whole = Graph::default();
        for picture in self.agents.iter().map(|agent| self.own_picture(agent)) {
            let indexes: Vec<usize> = picture.nodes.into_iter().map(|node| whole.add(node)).collect();
            let edges = picture.edges.into_iter();
            whole.edges.extend(edges.map(|edge| Edge { from: indexes[edge.from], to: indexes[edge.to], ..edge }));
        }
        whole
    }

    /// Through handoffs too.
    fn reach(&self, agent: &Agent) -> Reach<'a> {
        reach::touched(&self.by_id[&*agent.id].reach)
    }

    /// The agents that one hands work to, each with whether traces show it.
    fn handoffs(&self, agent: &'a Agent) -> Vec<(&'a Agent, bool)> {
        let observed = agent.runtime.runtime_evidence.as_ref().map_or(&[][..], |evidence| &evidence.delegations_to);
        let [scanned, traced] = [&agent.delegates_to[..], observed].map(FxHashSet::from_iter);
        let ids = agent.delegates_to.iter().chain(observed.iter().filter(|id| !scanned.contains(id)));
        let others = ids.filter(|id| **id != agent.id);
        others.filter_map(|id| Some((self.by_id.get(&**id)?.agent, traced.contains(id)))).collect()
    }
}

impl Graph {
    /// A node that is added twice keeps its worse guard.
    fn add(&mut self, node: Node) -> usize {
        let next = self.nodes.len();
        let at = *self.by_id.entry(node.id.clone()).or_insert(next);
        match self.nodes.get_mut(at) {
            Some(known) => known.guard = known.guard.max(node.guard),
            None => self.nodes.push(node),
        }
        at
    }

    fn link(&mut self, from: usize, to: usize, guard: Guard, observed: bool) {
        let is_handoff = self.nodes[to].kind == Kind::Agent;
        self.edges.push(Edge { from, to, guard, is_handoff, observed });
    }
}

impl Node {
    fn new(id: String, kind: Kind, label: &str, guard: Guard) -> Self {
        Self { id, kind, label: label.into(), note: String::new(), detail: String::new(), guard }
    }

    fn agent(agent: &Agent) -> Self {
        Self {
            note: agent.autonomy().to_string().trim_end_matches("_autonomous").replace('_', " "),
            detail: agent.location(),
            ..Self::new(plain_id(&agent.id), Kind::Agent, agent.title(), Guard::of_level(agent.autonomy()))
        }
    }

    fn touched(kind: Kind, name: &str, guard: Guard) -> Self {
        Self::new(format!("{kind}_{}", plain_id(name)), kind, name, guard)
    }
}

/// A registry from elsewhere can hold anything in an id, a keyword of Mermaid's included.
fn plain_id(id: &str) -> String {
    let is_name = id.contains('_') && id.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if is_agent_id(id) || is_name { id.into() } else { short_digest(id, 12) }
}
