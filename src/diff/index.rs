//! A head's agents and tools, indexed by the names that approvals and handoffs use.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::registry::{Agent, Registry, Tool};

/// How an approval names its agent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AgentKey<'a> {
    /// An id, or an alias of one.
    Id(&'a str),
    Name(&'a str),
}

impl<'a> AgentKey<'a> {
    pub fn all_of(agent: &'a Agent) -> impl Iterator<Item = Self> {
        agent.id_aliases.iter().chain([&agent.id]).map(|id| Self::Id(id)).chain([Self::Name(&agent.name)])
    }
}

pub struct AgentIndex<'a> {
    pub(super) registry: &'a Registry,
    agents: FxHashMap<AgentKey<'a>, Vec<&'a Agent>>,
    /// By the agent's id and the tool's name.
    tools: FxHashMap<(&'a str, &'a str), Vec<&'a Tool>>,
}

impl<'a> AgentIndex<'a> {
    pub fn of(head: &'a Registry) -> Self {
        let mut index = Self { registry: head, agents: FxHashMap::default(), tools: FxHashMap::default() };
        for agent in &head.agents {
            AgentKey::all_of(agent).for_each(|agent_key| index.agents.entry(agent_key).or_default().push(agent));
            agent.tools.iter().for_each(|tool| index.tools.entry((&agent.id, &tool.name)).or_default().push(tool));
        }
        index
    }

    pub(super) fn tools_named(&self, agent: &'a Agent, name: &'a str) -> Option<&[&'a Tool]> {
        self.tools.get(&(&*agent.id, name)).map(Vec::as_slice)
    }

    pub(super) fn lookup(&self, agent_key: AgentKey<'a>) -> &[&'a Agent] {
        self.agents.get(&agent_key).map_or(&[], Vec::as_slice)
    }

    /// Every agent that this one hands off to, at any depth.
    pub(super) fn delegates(&self, agent: &'a Agent) -> Vec<&'a Agent> {
        let with_id = |id: &'a String| self.lookup(AgentKey::Id(id)).iter().copied().find(|other| other.id == *id);
        let (mut seen, mut pending, mut found) = (BTreeSet::from([&agent.id]), vec![agent], Vec::new());
        while let Some(next) = pending.pop() {
            pending.extend(next.delegates_to.iter().filter(|id| seen.insert(id)).filter_map(with_id));
            found.extend((next.id != agent.id).then_some(next));
        }
        found
    }
}
