//! The agents of a record: their sessions, and who started whom.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::Entry;
use crate::assess::runtime::event::{Kind, Outcome, label};

#[derive(Default)]
pub struct Actors {
    /// The sessions in which each agent acted.
    sessions: BTreeMap<String, BTreeSet<String>>,
    /// For each agent in a transcript whose start was recorded, the agent that started it.
    parents: BTreeMap<String, String>,
}

impl Actors {
    /// Also turns the names by which agents address each other into their ids.
    pub fn of(entries: &mut [Entry]) -> Self {
        let mut actors = Self::default();
        // A name is unique only within a session, so it is kept with and without one.
        let mut names = BTreeMap::<(Option<String>, String), BTreeSet<String>>::new();
        for entry in entries.iter() {
            let (Some(agent), Some(session)) = (&entry.event.agent_id, &entry.event.session_id) else { continue };
            actors.sessions.entry(agent.clone()).or_default().insert(session.clone());
            if !entry.format.is_transcript() {
                continue;
            }
            let named = if entry.kind == Kind::Delegation { entry.target.as_ref() } else { Some(agent) };
            if let Some((alias, agent)) = entry.detail.alias.as_deref().map(label).zip(named) {
                let leaf = alias.rsplit('/').next().unwrap_or(&alias);
                for key in [(None, &*alias), (Some(session), &*alias), (Some(session), leaf)] {
                    names.entry((key.0.cloned(), key.1.to_owned())).or_default().insert(agent.clone());
                }
            }
            if !entry.detail.is_subagent {
                names.entry((None, session.clone())).or_default().insert(agent.clone());
            }
        }
        for entry in entries.iter_mut().filter(|entry| entry.format.is_transcript()) {
            let id_of = |name: &str| {
                let name = label(name);
                let mut scopes = [entry.event.session_id.clone(), None].into_iter();
                let known = scopes.find_map(|scope| {
                    let mut acting =
                        names.get(&(scope, name.clone()))?.iter().filter(|id| actors.sessions.contains_key(*id));
                    acting.next().filter(|_| acting.next().is_none())
                });
                known.filter(|_| !actors.sessions.contains_key(&name)).cloned().unwrap_or(name)
            };
            let spawned_as = entry.detail.alias.as_deref().filter(|_| entry.kind == Kind::Delegation).map(id_of);
            let spawned_as =
                spawned_as.filter(|id| actors.sessions.contains_key(id) && Some(id) != entry.event.agent_id.as_ref());
            entry.target = spawned_as.or(entry.target.as_deref().map(id_of));
            entry.detail.sender = entry.detail.sender.as_deref().map(id_of);
            if let (Kind::Delegation, Some(parent), Some(child)) = (entry.kind, &entry.event.agent_id, &entry.target)
                && entry.outcome != Outcome::NotRun
            {
                actors.parents.entry(child.clone()).or_insert_with(|| parent.clone());
            }
        }
        for entry in entries {
            let parent = entry.event.agent_id.as_ref().and_then(|agent| actors.parents.get(agent));
            entry.event.parent_agent_id = entry.caller.clone().or(parent.cloned());
            let other = entry.target.as_ref().map(|target| format!("to {target}"));
            let other = other.or(entry.detail.sender.as_ref().map(|sender| format!("from {sender}")));
            entry.event.summary = other.or(entry.event.summary.take());
        }
        actors
    }

    pub fn parent(&self, agent: &str) -> Option<&str> {
        self.parents.get(agent).map(String::as_str)
    }

    /// A session in which the agent acted, if it never acted in this one.
    pub fn session_other_than(&self, agent: &str, session: &str) -> Option<&String> {
        self.sessions.get(agent).filter(|sessions| !sessions.contains(session))?.first()
    }

    /// Whether recorded spawns lead from one agent to both.
    pub fn share_a_root(&self, one: &str, other: &str) -> bool {
        self.root_of(one) == self.root_of(other)
    }

    /// Forged spawns may form a loop.
    fn root_of<'a>(&'a self, agent: &'a str) -> Option<&'a str> {
        std::iter::successors(Some(agent), |agent| self.parent(agent)).take(64).last()
    }
}
