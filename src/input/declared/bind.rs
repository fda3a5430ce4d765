//! Binds each entry to the agent that it declares.

use rustc_hash::FxHashMap;

use super::{Declarations, Entry};
use crate::base::paths::is_test_path;
use crate::model::registry::Agent;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// By an id or an alias. A wrapper's alias can name several agents.
    Bound,
    /// The id is stale, and exactly one undeclared agent, at this index, has the entry's name.
    Moved(usize),
    /// The id is an alias of this agent, which another entry declares.
    Shadowed(usize),
    /// The id is stale. These undeclared agents have the entry's name.
    Stale(Vec<usize>),
}

pub struct Bindings {
    /// For each entry.
    pub of_entries: Vec<Binding>,
    /// For each agent, the index of its entry.
    pub of_agents: Vec<Option<usize>>,
}

impl Declarations {
    pub fn bind(&self, agents: &[Agent]) -> Bindings {
        let by_id: FxHashMap<&String, usize> = self.entries.iter().map(|entry| &entry.id).zip(0..).collect();
        let mut of_entries = vec![Binding::Stale(Vec::new()); self.entries.len()];
        let mut of_agents = Vec::new();
        let mut undeclared: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        let taken: rustc_hash::FxHashSet<&String> = agents.iter().map(|agent| &agent.id).collect();
        for (index, agent) in agents.iter().enumerate() {
            let aliases = agent.id_aliases.iter().filter(|alias| !taken.contains(alias));
            let mut entries = std::iter::once(&agent.id).chain(aliases).filter_map(|id| by_id.get(id).copied());
            let chosen = entries.next();
            of_agents.push(chosen);
            match chosen {
                Some(entry) => of_entries[entry] = Binding::Bound,
                None => names(agent).for_each(|name| undeclared.entry(name).or_default().push(index)),
            }
            for entry in entries {
                if of_entries[entry] != Binding::Bound {
                    of_entries[entry] = Binding::Shadowed(index);
                }
            }
        }
        for (index, entry) in self.entries.iter().enumerate() {
            let Binding::Stale(_) = of_entries[index] else { continue };
            let mut namesakes = undeclared.get(&fold(entry.name())).cloned().unwrap_or_default();
            namesakes.retain(|agent| of_agents[*agent].is_none());
            // A test's copy of an agent must not make the real one ambiguous.
            if namesakes.iter().any(|agent| !is_test_path(&agents[*agent].path)) {
                namesakes.retain(|agent| !is_test_path(&agents[*agent].path));
            }
            of_entries[index] = match namesakes[..] {
                [only] => {
                    of_agents[only] = Some(index);
                    Binding::Moved(only)
                }
                _ => Binding::Stale(namesakes),
            };
        }
        Bindings { of_entries, of_agents }
    }
}

impl Entry {
    /// People also key an entry by the agent's name.
    pub fn name(&self) -> &str {
        if self.declared.name.is_empty() { &self.id } else { &self.declared.name }
    }
}

impl Binding {
    /// What is wrong with the entry, and the fix.
    pub fn problem(&self, entry: &Entry, agents: &[Agent]) -> Option<String> {
        let id = &entry.id;
        let describe = |index: &usize| format!("{} ({})", agents[*index].id, agents[*index].path);
        Some(match self {
            Self::Bound => return None,
            Self::Moved(agent) => format!(
                "No agent has the id {id}. `{}` is now {}, and the entry was checked against it; \
                 `stoa init declarations --update` re-keys it.",
                entry.name(),
                describe(agent)
            ),
            Self::Shadowed(agent) => format!(
                "{id} is another id of {}, which has an entry already, so this one is not checked; merge the two.",
                describe(agent)
            ),
            Self::Stale(namesakes) if namesakes.is_empty() => {
                format!("No agent has the id {id}, so the entry is not checked; correct the id or delete the entry.")
            }
            Self::Stale(namesakes) => format!(
                "No agent has the id {id}, and {} are named `{}`, so the entry is not checked; give it the right id: {}.",
                namesakes.len(),
                entry.name(),
                namesakes.iter().take(5).map(describe).collect::<Vec<_>>().join(", ")
            ),
        })
    }
}

impl Bindings {
    pub(super) fn warnings(&self, declarations: &Declarations, agents: &[Agent]) -> Vec<(u32, String)> {
        let pairs = declarations.entries.iter().zip(&self.of_entries);
        pairs.filter_map(|(entry, binding)| Some((entry.line, binding.problem(entry, agents)?))).collect()
    }
}

fn names(agent: &Agent) -> impl Iterator<Item = String> {
    let name = fold(&agent.name);
    let title = Some(fold(agent.plain_title())).filter(|title| *title != name);
    std::iter::once(name).chain(title)
}

fn fold(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
