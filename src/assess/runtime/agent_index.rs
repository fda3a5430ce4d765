//! The scanned agents, looked up as traces name them. An agent is its index in the registry.

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::mcp_parts;
use crate::base::paths::is_test_path;
use crate::base::wording::folded;
use crate::model::registry::{Agent, Tool};

type Index<K> = FxHashMap<K, Vec<usize>>;

#[derive(Default)]
pub struct AgentIndex<'r> {
    pub agents: &'r [Agent],
    by_id: FxHashMap<&'r str, usize>,
    /// From the surest match to the loosest: the name given to the framework, the symbol, either in any spelling.
    by_name: [Index<String>; 3],
    by_tool: Index<&'r str>,
    money_tools: FxHashSet<&'r str>,
}

fn add<K: Eq + std::hash::Hash>(index: &mut Index<K>, key: K, agent: usize) {
    let agents = index.entry(key).or_default();
    if agents.last() != Some(&agent) {
        agents.push(agent);
    }
}

fn tool_names(tool: &Tool) -> impl Iterator<Item = &str> {
    [Some(&*tool.name), tool.symbol.as_deref(), mcp_parts(&tool.name).map(|(_, name)| name)].into_iter().flatten()
}

/// A called tool's name, then the same without its MCP server.
fn called_names(called: &str) -> impl Iterator<Item = &str> {
    std::iter::once(called).chain(mcp_parts(called).map(|(_, name)| name))
}

impl<'r> AgentIndex<'r> {
    pub fn new(agents: &'r [Agent]) -> Self {
        let mut agent_index = Self { agents, ..Self::default() };
        for (index, agent) in agents.iter().enumerate() {
            agent_index.by_id.insert(&agent.id, index);
            for alias in &agent.id_aliases {
                agent_index.by_id.entry(alias).or_insert(index);
            }
            let symbols = [&agent.name, &agent.symbol, agent.plain_symbol()].map(|symbol| (1, symbol));
            for (rank, name) in agent.display_name.as_deref().map(|name| (0, name)).into_iter().chain(symbols) {
                add(&mut agent_index.by_name[rank], name.to_owned(), index);
                add(&mut agent_index.by_name[2], folded(name), index);
            }
            for tool in &agent.tools {
                tool_names(tool).for_each(|name| add(&mut agent_index.by_tool, name, index));
                agent_index.money_tools.extend(tool_names(tool).filter(|_| tool.money_action));
            }
        }
        agent_index
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub fn named(&self, name: &str) -> Vec<usize> {
        let spellings = [name, name, &folded(name)];
        let found = self.by_name.iter().zip(spellings).find_map(|(index, name)| index.get(name));
        self.likeliest(found.cloned().unwrap_or_default())
    }

    /// The agents that an `agent_hint` fits. A script's module is `__main__`, whatever its file.
    pub fn hinted(&self, module: &str, qualified_name: &str) -> Vec<usize> {
        let mut agents = self.named(qualified_name);
        if agents.is_empty() {
            agents = self.named(qualified_name.rsplit('.').next().unwrap_or(qualified_name));
        }
        agents.retain(|agent| module == "__main__" || self.is_in_module(*agent, module));
        agents
    }

    pub fn is_in_module(&self, agent: usize, module: &str) -> bool {
        let path = &self.agents[agent].path;
        let dotted = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem).replace('/', ".");
        let (dotted, module) = (format!(".{}", dotted.trim_end_matches(".__init__")), format!(".{module}"));
        dotted.ends_with(&module) || module.ends_with(&dotted)
    }

    pub fn built_on(&self, framework: &str) -> Vec<usize> {
        let is_built_on =
            |agent: &Agent| agent.source.is_none() && agent.frameworks.iter().any(|name| name == framework);
        self.likeliest((0..self.agents.len()).filter(|agent| is_built_on(&self.agents[*agent])).collect())
    }

    pub fn agents_with_tool(&self, tool: &str) -> &[usize] {
        called_names(tool).find_map(|name| self.by_tool.get(name)).map_or(&[], Vec::as_slice)
    }

    pub fn tool(&self, agent: usize, called: &str) -> Option<&'r Tool> {
        let tools = &self.agents[agent].tools;
        let by_any_name = |name| tools.iter().find(|tool| tool_names(tool).any(|known| known == name));
        tools.iter().find(|tool| &*tool.name == called).or_else(|| called_names(called).find_map(by_any_name))
    }

    pub fn moves_money(&self, tool: &str) -> bool {
        called_names(tool).any(|name| self.money_tools.contains(name))
    }

    pub fn is_server(&self, agent: usize) -> bool {
        self.agents[agent].frameworks == ["mcp"]
    }

    /// Leaves out agents in tests, and then MCP servers, unless nothing else would remain.
    pub fn likeliest(&self, mut agents: Vec<usize>) -> Vec<usize> {
        let rank = |agent: &usize| (is_test_path(&self.agents[*agent].path), self.is_server(*agent));
        let best = agents.iter().map(rank).min();
        agents.retain(|agent| Some(rank(agent)) == best);
        agents
    }
}
