//! What the rules about one agent share.

use std::collections::BTreeSet;

use crate::base::source::Location;
use crate::base::vocabulary::{Confidence, Control};
use crate::model::facts::{AgentFacts, Effect, Origin, ToolFacts};
use crate::rules::{Diagnostic, Rule};

const MAX_NAMED: usize = 4;

/// A finding about this agent alone, reported where the agent is constructed.
pub fn for_agent(rule: &'static Rule, agent: &AgentFacts, message: String) -> Diagnostic {
    Diagnostic {
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        ..rule.at(agent.location.clone(), message)
    }
}

/// The same, reported at one of the agent's calls.
pub fn at_call(rule: &'static Rule, agent: &AgentFacts, effect: &Effect, message: String) -> Diagnostic {
    let mut diagnostic = for_agent(rule, agent, message);
    diagnostic.primary.location = effect.site().clone();
    diagnostic.with_related([&agent.location], "the agent")
}

/// A finding that a control is absent. It has less confidence where some of the agent's tools were not read.
pub fn missing_control(rule: &'static Rule, agent: &AgentFacts, message: String) -> Diagnostic {
    let is_read = agent.unresolved_tools.is_empty() && agent.tools.iter().all(|tool| tool.resolved);
    Diagnostic {
        confidence: if is_read { Confidence::High } else { Confidence::Medium },
        ..for_agent(rule, agent, message)
    }
}

/// The agent's name for use in a message.
pub fn title(agent: &AgentFacts) -> String {
    format!("`{}`", agent.label)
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
pub fn effect_name(effect: &Effect) -> String {
    if effect.capability.is_high_impact() { effect.capability.to_string() } else { "a money action".to_owned() }
}

/// The agent's side effects as a list, if it has any.
pub fn side_effects(agent: &AgentFacts) -> Option<String> {
    join_list(agent.effects().filter(|effect| effect.is_side_effect()).map(effect_name))
}

/// The routes that run the agent and lack a control.
pub fn routes_without(agent: &AgentFacts, control: Control) -> BTreeSet<&Location> {
    agent.routes.iter().filter(|route| !route.controls.contains_key(&control)).map(|route| &route.location).collect()
}

/// `the route at app.py:12`, if there are any.
pub fn describe_routes(routes: &BTreeSet<&Location>) -> Option<String> {
    let lines: BTreeSet<String> = routes.iter().copied().map(path_and_line).collect();
    let noun = if lines.len() == 1 { "route" } else { "routes" };
    Some(format!("the {noun} at {}", join_list(lines)?))
}

pub fn path_and_line(location: &Location) -> String {
    format!("{}:{}", location.path, location.line)
}

/// `a, b and c`, sorted and without repeats. A long list ends in a count.
pub fn join_list(items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items = Vec::from_iter(BTreeSet::from_iter(items));
    if items.len() > MAX_NAMED + 1 {
        let rest = items.split_off(MAX_NAMED);
        items.push(format!("{} more", rest.len()));
    }
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}
