//! Each agent's predecessor.

use std::collections::BTreeSet;

use super::files::FileChanges;
use super::pairing::{Origin, Pairing};
use crate::base::paths::is_test_path;
use crate::model::registry::{Agent, Registry};

fn tools(agent: &Agent) -> BTreeSet<&str> {
    agent.tools.iter().map(|tool| &*tool.name).collect()
}

/// A name that tells an agent from the many called `agent`.
fn given_name(agent: &Agent) -> Option<&str> {
    agent.display_name.as_deref().or((agent.name != agent.symbol).then_some(&agent.name))
}

fn shares_most_tools(base: &Agent, head: &Agent) -> bool {
    let (old, new) = (tools(base), tools(head));
    let shared = old.intersection(&new).count();
    shared > 0 && shared * 2 >= old.len().max(new.len())
}

/// An agent that leaves the tests is new to the product.
fn is_same_kind(base: &Agent, head: &Agent) -> bool {
    is_test_path(&base.path) == is_test_path(&head.path) && base.source == head.source
}

/// The pairs are in the head's order. An id alone comes late: when one of two agents named `agent`
/// is inserted or removed, the other takes its id.
pub fn pair_agents<'a>(base: &'a Registry, head: &'a Registry, changes: &'a FileChanges) -> Pairing<'a, Agent> {
    let file = |agent: &'a Agent, from| {
        if from == Origin::Base { changes.head_path(&agent.path) } else { agent.path.as_str() }
    };
    let some_tools = |agent: &'a Agent| Some(tools(agent)).filter(|tools| !tools.is_empty());
    let is_alias =
        |base: &Agent, head: &Agent| head.id_aliases.contains(&base.id) || base.id_aliases.contains(&head.id);
    let is_similar = |base: &Agent, head: &Agent| is_same_kind(base, head) && shares_most_tools(base, head);

    let mut agents = Pairing::of(&base.agents, &head.agents);
    agents
        .round(|agent, from| Some((file(agent, from), &agent.symbol, given_name(agent), tools(agent))), is_same_kind)
        .round(|agent, from| Some((file(agent, from), &agent.symbol, given_name(agent)?)), is_same_kind)
        .round(|agent, from| Some((file(agent, from), given_name(agent), some_tools(agent)?)), is_same_kind)
        .round(|agent, from| Some((file(agent, from), given_name(agent)?)), is_same_kind)
        .round(|agent, _| Some((&agent.symbol, given_name(agent), some_tools(agent)?)), is_same_kind)
        .round(|agent, from| Some((file(agent, from), &agent.symbol)), is_same_kind)
        .by(|agent| Some(&agent.id))
        .round(|agent, _| Some((given_name(agent)?, tools(agent))), is_same_kind)
        .round(|agent, from| Some(file(agent, from)), is_similar)
        .round(|agent, _| Some((agent.plain_symbol(), given_name(agent)?)), is_same_kind)
        .round(|agent, _| given_name(agent), is_similar)
        .round(|agent, _| Some((some_tools(agent)?, &agent.capabilities)), is_same_kind)
        .round(|agent, _| Some(agent.plain_symbol()), is_similar)
        .round(|agent, from| Some(file(agent, from)), is_alias)
        .round(
            |agent, from| Some((file(agent, from), &agent.frameworks, tools(agent), &agent.capabilities)),
            is_same_kind,
        )
        .round(|agent, _| Some((&agent.symbol, &agent.frameworks, tools(agent), &agent.capabilities)), is_same_kind);
    agents.pairs.sort_by_key(|(_, head)| (&head.path, &head.symbol));
    agents
}
