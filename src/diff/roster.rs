//! A head's agents, as approvals and handoffs name them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::registry::{Agent, Registry};

/// How an approval names its agent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Handle<'a> {
    /// An id, or an alias of one.
    Id(&'a str),
    Name(&'a str),
}

impl<'a> Handle<'a> {
    pub fn all_of(agent: &'a Agent) -> impl Iterator<Item = Self> {
        agent.id_aliases.iter().chain([&agent.id]).map(|id| Self::Id(id)).chain([Self::Name(&agent.name)])
    }
}

pub struct Roster<'a>(FxHashMap<Handle<'a>, Vec<&'a Agent>>);

impl<'a> Roster<'a> {
    pub fn of(head: &'a Registry) -> Self {
        let mut agents: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for agent in &head.agents {
            Handle::all_of(agent).for_each(|handle| agents.entry(handle).or_default().push(agent));
        }
        Self(agents)
    }

    pub(super) fn known_as(&self, handle: Handle<'a>) -> &[&'a Agent] {
        self.0.get(&handle).map_or(&[], Vec::as_slice)
    }

    /// Every agent that this one hands off to, at any depth.
    pub(super) fn delegates(&self, agent: &'a Agent) -> Vec<&'a Agent> {
        let with_id = |id: &'a String| self.known_as(Handle::Id(id)).iter().copied().find(|other| other.id == *id);
        let (mut seen, mut pending, mut found) = (BTreeSet::from([&agent.id]), vec![agent], Vec::new());
        while let Some(next) = pending.pop() {
            pending.extend(next.delegates_to.iter().filter(|id| seen.insert(id)).filter_map(with_id));
            found.extend((next.id != agent.id).then_some(next));
        }
        found
    }
}
