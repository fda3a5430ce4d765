//! Binds each entry to the agent that it declares.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Declarations, Entry};
use crate::base::paths::is_test_path;
use crate::model::registry::Agent;

const NAMESAKES_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// By an id or an alias. A wrapper's alias can name several agents.
    Bound,
    /// The id is stale, and exactly one undeclared agent, at this index, has the entry's name.
    Moved(usize),
    /// The id is an alias of this agent, which another entry declares.
    Shadowed(usize),
    /// The id is stale. So many undeclared agents have the entry's name, and these are the first.
    Stale(usize, Vec<usize>),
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
        let mut of_entries = vec![Binding::Stale(0, Vec::new()); self.entries.len()];
        let mut of_agents = Vec::new();
        // By name, and by whether they are in tests.
        let mut undeclared: FxHashMap<(String, bool), BTreeSet<usize>> = FxHashMap::default();
        let taken: rustc_hash::FxHashSet<&String> = agents.iter().map(|agent| &agent.id).collect();
        for (index, agent) in agents.iter().enumerate() {
            let aliases = agent.id_aliases.iter().filter(|alias| !taken.contains(alias));
            let mut entries = std::iter::once(&agent.id).chain(aliases).filter_map(|id| by_id.get(id).copied());
            let chosen = entries.next();
            of_agents.push(chosen);
            match chosen {
                Some(entry) => of_entries[entry] = Binding::Bound,
                None => keys(agent).for_each(|key| _ = undeclared.entry(key).or_default().insert(index)),
            }
            for entry in entries {
                if of_entries[entry] != Binding::Bound {
                    of_entries[entry] = Binding::Shadowed(index);
                }
            }
        }
        for (index, entry) in self.entries.iter().enumerate() {
            let Binding::Stale(..) = of_entries[index] else { continue };
            // A test's copy of an agent must not make the real one ambiguous.
            let groups = [false, true].map(|is_test| undeclared.get(&(fold(entry.name()), is_test)));
            let Some(namesakes) = groups.into_iter().flatten().find(|group| !group.is_empty()) else { continue };
            let first: Vec<usize> = namesakes.iter().copied().take(NAMESAKES_SHOWN).collect();
            of_entries[index] = match first[..] {
                [only] => {
                    of_agents[only] = Some(index);
                    keys(&agents[only]).for_each(|key| _ = undeclared.entry(key).or_default().remove(&only));
                    Binding::Moved(only)
                }
                _ => Binding::Stale(namesakes.len(), first),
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
            Self::Stale(0, _) => {
                format!("No agent has the id {id}, so the entry is not checked; correct the id or delete the entry.")
            }
            Self::Stale(count, first) => format!(
                "No agent has the id {id}, and {count} are named `{}`, so the entry is not checked; give it the right id: {}.",
                entry.name(),
                first.iter().map(describe).collect::<Vec<_>>().join(", ")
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

fn keys(agent: &Agent) -> impl Iterator<Item = (String, bool)> {
    [&agent.name, agent.plain_title()].map(|name| (fold(name), is_test_path(&agent.path))).into_iter()
}

fn fold(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
