//! What the rules about one agent share.

use std::collections::BTreeSet;

use crate::base::source::Location;
use crate::base::vocabulary::{Confidence, Control};
use crate::model::facts::{AgentFacts, Effect, Origin, ToolFacts};
use crate::rules::{Diagnostic, Rule};

const MOST_NAMED: usize = 4;

/// A finding that sits on this agent alone, where the agent is made.
pub fn about(rule: &'static Rule, agent: &AgentFacts, message: String) -> Diagnostic {
    Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        ..rule.at(agent.location.clone(), message)
    }
}

/// A finding that a control is absent. It is less sure where some of the agent's tools were not read.
pub fn gap(rule: &'static Rule, agent: &AgentFacts, message: String) -> Diagnostic {
    let is_read = agent.unresolved_tools.is_empty() && agent.tools.iter().all(|tool| tool.resolved);
    Diagnostic {
        confidence: if is_read { Confidence::High } else { Confidence::Medium },
        ..about(rule, agent, message)
    }
}

/// The agent's name as it reads in a sentence.
pub fn title(agent: &AgentFacts) -> String {
    format!("`{}`", agent.name.as_ref().unwrap_or(&agent.symbol))
}

/// Whether the repository runs the agent. A platform or an editor brings controls that are not written here.
pub fn is_in_code(agent: &AgentFacts) -> bool {
    agent.origin == Origin::Code
}

pub fn has_tools(agent: &AgentFacts) -> bool {
    !agent.tools.is_empty() || !agent.unresolved_tools.is_empty()
}

/// Each effect with the tool that has it, or with none where the agent's output has it.
pub fn effects(agent: &AgentFacts) -> impl Iterator<Item = (Option<&ToolFacts>, &Effect)> {
    let of_tools =
        agent.tools.iter().flat_map(|tool| tool.reach.effects.iter().map(move |effect| (Some(tool), effect)));
    of_tools.chain(agent.own.effects.iter().map(|effect| (None, effect)))
}

/// What an effect does, in the registry's words.
pub fn deed(effect: &Effect) -> String {
    if effect.capability.is_high_impact() { effect.capability.to_string() } else { "a money action".to_owned() }
}

/// The agent's side effects as a list, if it has any.
pub fn side_effects(agent: &AgentFacts) -> Option<String> {
    listed(agent.effects().filter(|effect| effect.is_side_effect()).map(deed))
}

/// The routes that run the agent and lack a control, as `the route at app.py:12`.
pub fn routes_without(agent: &AgentFacts, control: Control) -> Option<String> {
    let open = agent.routes.iter().filter(|route| !route.controls.contains_key(&control));
    let open: BTreeSet<String> = open.map(|route| shown(&route.location)).collect();
    let noun = if open.len() == 1 { "route" } else { "routes" };
    Some(format!("the {noun} at {}", listed(open)?))
}

pub fn shown(location: &Location) -> String {
    format!("{}:{}", location.path, location.line)
}

/// `a, b and c`, sorted and without repeats. A long list ends in a count.
pub fn listed(items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items = Vec::from_iter(BTreeSet::from_iter(items));
    if items.len() > MOST_NAMED + 1 {
        let rest = items.split_off(MOST_NAMED);
        items.push(format!("{} more", rest.len()));
    }
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}
