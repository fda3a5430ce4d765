//! How unattended an agent is. It follows from the guards on the paths to its side effects.

use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Autonomy;
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::model::registry::{AutonomyLevel, Extra, LineRef, Signal};

pub fn level_of(effect: &Effect) -> Autonomy {
    match (&effect.approval, effect.bounds.is_empty()) {
        (Some(_), _) => Autonomy::HumanApproved,
        (None, false) => Autonomy::BoundedAutonomous,
        (None, true) => Autonomy::UnrestrictedAutonomous,
    }
}

/// What keeps the agent's side effects from being known in full, and where.
fn blind_spot(agent: &AgentFacts) -> Option<(String, &Location)> {
    let unapproved = || agent.tools.iter().filter(|tool| tool.approval.is_none());
    let unresolved = unapproved()
        .find(|tool| !tool.resolved)
        .map(|tool| (format!("the tool `{}` could not be resolved", tool.name), &tool.location));
    let unlisted = || agent.unresolved_tools.first().map(|reason| (reason.clone(), &agent.location));
    let reaches = unapproved()
        .map(|tool| (format!("the tool `{}`", tool.name), &tool.reach))
        .chain([("the agent".to_owned(), &agent.own)]);
    unresolved.or_else(unlisted).or_else(|| {
        reaches.into_iter().find_map(|(owner, reach)| {
            let call = reach.unresolved_calls.iter().find(|call| call.may_change_state)?;
            Some((
                format!("{owner} may change state through {}, which could not be followed", call.described()),
                &call.location,
            ))
        })
    })
}

pub fn autonomy(agent: &AgentFacts) -> AutonomyLevel {
    let of_tools =
        agent.tools.iter().flat_map(|tool| tool.reach.effects.iter().map(move |effect| (Some(tool), effect)));
    let mut effects: Vec<(Option<&ToolFacts>, &Effect)> =
        of_tools.chain(agent.own.effects.iter().map(|effect| (None, effect))).collect();
    effects.retain(|(_, effect)| effect.is_side_effect());
    effects.sort_by_key(|(_, effect)| std::cmp::Reverse(level_of(effect)));
    let shown = effects.first().map_or(Autonomy::RecommendOnly, |(_, effect)| level_of(effect));
    let blind_spot = blind_spot(agent).filter(|_| !shown.is_unattended());

    let mut signals: Vec<(String, &Location)> =
        blind_spot.iter().map(|(_, location)| ("unresolved".to_owned(), *location)).collect();
    let mut named = rustc_hash::FxHashSet::default();
    for (tool, effect) in effects {
        let name = tool.map_or_else(|| format!("effect:{}", effect.capability), |tool| format!("tool:{}", tool.name));
        if named.insert(name.clone()) {
            signals.push((name, effect.site()));
            signals.extend(effect.approval.iter().map(|location| ("approval_construct".to_owned(), location)));
            signals.extend(
                effect
                    .bounds
                    .iter()
                    .filter(|_| effect.approval.is_none())
                    .map(|bound| ("bounding".to_owned(), &bound.location)),
            );
        }
    }
    AutonomyLevel {
        level: if blind_spot.is_some() { Autonomy::Indeterminate } else { shown },
        signals: signals
            .into_iter()
            .map(|(signal, location)| Signal { signal: Redacted::new(&signal), location: LineRef::from(location) })
            .collect(),
        reason: blind_spot.map(|(reason, _)| Redacted::new(&reason)),
        extra: Extra::new(),
    }
}
