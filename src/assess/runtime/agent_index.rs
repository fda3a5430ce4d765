//! The scanned agents, looked up as traces name them. An agent is its index in the registry.
//!
//! Traces may name as many things as there are agents, so no look-up goes through them all.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::mcp_parts;
use crate::base::paths::is_test_path;
use crate::base::vocabulary::nearest;
use crate::base::wording::folded;
use crate::model::registry::{Agent, Tool};

/// In ascending order.
pub type Agents = Rc<[usize]>;
type Index<K> = FxHashMap<K, Vec<usize>>;

#[derive(Default)]
pub struct AgentIndex<'r> {
    pub agents: &'r [Agent],
    /// Whether each is in a test, and whether it is a server.
    ranks: Vec<(bool, bool)>,
    by_id: FxHashMap<&'r str, usize>,
    /// From the surest match to the loosest: the name given to the framework, the symbol, either in any spelling.
    by_name: [FxHashMap<String, Agents>; 3],
    /// Names by their folded spelling, forwards and backwards.
    spellings: [BTreeMap<String, &'r str>; 2],
    /// By the dotted path of the agent's file, and by each end of it.
    by_module: Index<String>,
    by_module_end: Index<String>,
    by_tool: Index<&'r str>,
    /// By the name that the model sees, and by any name.
    tools: [FxHashMap<(usize, &'r str), &'r Tool>; 2],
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
pub fn called_names(called: &str) -> impl Iterator<Item = &str> {
    std::iter::once(called).chain(mcp_parts(called).map(|(_, name)| name))
}

/// `b.c` and `c` of `a.b.c`.
fn ends(module: &str) -> impl Iterator<Item = &str> {
    module.match_indices('.').map(|(dot, _)| &module[dot + 1..])
}

fn spellings(name: &str) -> [String; 2] {
    let forwards = folded(name);
    let backwards = forwards.chars().rev().collect();
    [forwards, backwards]
}

/// Of two ascending lists, at the cost of the shorter.
pub fn common<'a>(one: &'a [usize], other: &'a [usize]) -> impl Iterator<Item = usize> {
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    short.iter().copied().filter(|agent| long.binary_search(agent).is_ok())
}

impl<'r> AgentIndex<'r> {
    pub fn new(agents: &'r [Agent]) -> Self {
        let ranks = agents.iter().map(|agent| (is_test_path(&agent.path), agent.frameworks == ["mcp"])).collect();
        let mut agent_index = Self { agents, ranks, ..Self::default() };
        let mut by_name: [Index<String>; 3] = Default::default();
        for (index, agent) in agents.iter().enumerate() {
            agent_index.by_id.insert(&agent.id, index);
            for alias in &agent.id_aliases {
                agent_index.by_id.entry(alias).or_insert(index);
            }
            let symbols = [&agent.name, &agent.symbol, agent.plain_symbol()].map(|symbol| (1, symbol));
            for (rank, name) in agent.display_name.as_deref().map(|name| (0, name)).into_iter().chain(symbols) {
                add(&mut by_name[rank], name.to_owned(), index);
                add(&mut by_name[2], folded(name), index);
                for (names, spelling) in agent_index.spellings.iter_mut().zip(spellings(name)) {
                    names.entry(spelling).or_insert(name);
                }
            }
            agent_index.add_module(index);
            agent.tools.iter().for_each(|tool| agent_index.add_tool(index, tool));
        }
        agent_index.by_name = by_name.map(|names| {
            names.into_iter().map(|(name, agents)| (name, agent_index.likeliest(agents).into())).collect()
        });
        agent_index
    }

    fn add_module(&mut self, agent: usize) {
        let path = &self.agents[agent].path;
        let dotted = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem).replace('/', ".");
        let module = dotted.trim_end_matches(".__init__");
        add(&mut self.by_module, module.to_owned(), agent);
        ends(module).for_each(|end| add(&mut self.by_module_end, end.to_owned(), agent));
    }

    fn add_tool(&mut self, agent: usize, tool: &'r Tool) {
        self.tools[0].entry((agent, &tool.name)).or_insert(tool);
        for name in tool_names(tool) {
            self.tools[1].entry((agent, name)).or_insert(tool);
            add(&mut self.by_tool, name, agent);
            self.money_tools.extend(tool.money_action.then_some(name));
        }
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub fn named(&self, name: &str) -> Agents {
        let spellings = [name, name, &folded(name)];
        self.by_name.iter().zip(spellings).find_map(|(index, name)| index.get(name)).cloned().unwrap_or_default()
    }

    /// The agents with the nearest name, among the names that begin or end most like this one.
    pub fn nearly_named(&self, name: &str) -> Agents {
        const EACH_WAY: usize = 8;
        let alike = self.spellings.iter().zip(spellings(name)).flat_map(|(names, spelling)| {
            names.range(..spelling.clone()).rev().take(EACH_WAY).chain(names.range(spelling..).take(EACH_WAY))
        });
        nearest(name, alike.map(|(_, name)| *name)).map(|name| self.named(name)).unwrap_or_default()
    }

    /// The agents that an `agent_hint` fits. A script's module is `__main__`, whatever its file.
    pub fn hinted(&self, module: &str, qualified_name: &str) -> Agents {
        let mut named = self.named(qualified_name);
        if named.is_empty() {
            named = self.named(qualified_name.rsplit('.').next().unwrap_or(qualified_name));
        }
        if module == "__main__" {
            return named;
        }
        let mut agents: Vec<usize> = self.in_module(module).flat_map(|agents| common(agents, &named)).collect();
        agents.sort_unstable();
        agents.into()
    }

    /// Lists of the agents whose dotted path ends with the module, or with which the module ends.
    pub fn in_module<'s>(&'s self, module: &'s str) -> impl Iterator<Item = &'s [usize]> {
        let whole = std::iter::once(module).chain(ends(module)).filter_map(|end| self.by_module.get(end));
        whole.chain(self.by_module_end.get(module)).map(Vec::as_slice)
    }

    pub fn built_on(&self, framework: &str) -> Agents {
        let is_built_on =
            |agent: &Agent| agent.source.is_none() && agent.frameworks.iter().any(|name| name == framework);
        self.likeliest((0..self.agents.len()).filter(|agent| is_built_on(&self.agents[*agent])).collect()).into()
    }

    pub fn agents_with_tool(&self, tool: &str) -> &[usize] {
        called_names(tool).find_map(|name| self.by_tool.get(name)).map_or(&[], Vec::as_slice)
    }

    pub fn tool(&self, agent: usize, called: &str) -> Option<&'r Tool> {
        let by_any_name = || called_names(called).find_map(|name| self.tools[1].get(&(agent, name)).copied());
        self.tools[0].get(&(agent, called)).copied().or_else(by_any_name)
    }

    pub fn moves_money(&self, tool: &str) -> bool {
        called_names(tool).any(|name| self.money_tools.contains(name))
    }

    pub fn is_server(&self, agent: usize) -> bool {
        self.ranks[agent].1
    }

    /// Leaves out agents in tests, and then MCP servers, unless nothing else would remain.
    pub fn likeliest(&self, mut agents: Vec<usize>) -> Vec<usize> {
        let best = agents.iter().map(|agent| self.ranks[*agent]).min();
        agents.retain(|agent| Some(self.ranks[*agent]) == best);
        agents
    }
}
