//! How unattended an agent is. It follows from the guards on the paths to its side effects.

use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::{Autonomy, GapCause};
use crate::model::facts::{AgentFacts, Effect, Gap, ToolFacts};
use crate::model::registry::{AutonomyLevel, Extra, LineRef, Signal};

pub fn level_of(effect: &Effect) -> Autonomy {
    match (&effect.approval, effect.bounds.is_empty()) {
        (Some(_), _) => Autonomy::HumanApproved,
        (None, false) => Autonomy::BoundedAutonomous,
        (None, true) => Autonomy::UnrestrictedAutonomous,
    }
}

/// The gaps of an agent that lie in no one tool's code.
pub fn own_gaps(agent: &AgentFacts) -> impl Iterator<Item = Gap> {
    let unlisted = agent.unresolved_tools.iter().map(|reason| Gap {
        approval: agent.unresolved_approvals.get(reason).cloned(),
        ..Gap::new(GapCause::ToolList, reason, agent.location.clone())
    });
    unlisted.chain(agent.own.gaps.iter().cloned())
}

pub fn tool_gaps(tool: &ToolFacts) -> impl Iterator<Item = Gap> {
    let unresolved = (!tool.resolved).then(|| Gap::new(GapCause::UnknownTool, &tool.name, tool.location.clone()));
    let gaps = unresolved.into_iter().chain(tool.reach.gaps.iter().cloned());
    gaps.map(|gap| Gap { approval: gap.approval.or_else(|| tool.approval.clone()), ..gap })
}

/// Each place where sight is lost, with the tool that leads there.
pub fn gaps(agent: &AgentFacts) -> impl Iterator<Item = (Option<&ToolFacts>, Gap)> {
    let of_tools = agent.tools.iter().flat_map(|tool| tool_gaps(tool).map(move |gap| (Some(tool), gap)));
    own_gaps(agent).map(|gap| (None, gap)).chain(of_tools)
}

/// Names the place, and what would restore sight of it.
fn reason(tool: Option<&ToolFacts>, gap: &Gap) -> String {
    let what = match (gap.cause, tool) {
        (GapCause::ToolList, None) => gap.subject.clone(),
        (GapCause::UnknownTool, _) => format!("the tool `{}` could not be resolved", gap.subject),
        (_, Some(tool)) => format!("the tool `{}` reaches {}, which could not be followed", tool.name, gap.described()),
        (_, None) => format!("the agent reaches {}, which could not be followed", gap.described()),
    };
    format!("{what} ({}:{}); {}", gap.location.path, gap.location.line, gap.cause.remedy())
}

pub fn autonomy(agent: &AgentFacts) -> AutonomyLevel {
    let of_tools =
        agent.tools.iter().flat_map(|tool| tool.reach.effects.iter().map(|effect| (("tool", &*tool.name), effect)));
    let own = agent.own.effects.iter().map(|effect| (("effect", <&str>::from(effect.capability)), effect));
    let delegated = agent.delegated.effects.iter().map(|(symbol, effect)| (("delegate", &**symbol), effect));
    let mut effects: Vec<((&str, &str), &Effect)> = of_tools.chain(own).chain(delegated).collect();
    effects.retain(|(_, effect)| effect.is_side_effect());
    effects.sort_by_key(|(_, effect)| std::cmp::Reverse(level_of(effect)));
    // A person who confirms a call that cannot be followed confirms whatever it does.
    let is_lost = gaps(agent).next().is_some() || !agent.delegated.gaps.is_empty();
    let floor = if is_lost { Autonomy::HumanApproved } else { Autonomy::RecommendOnly };
    let shown = effects.first().map_or(floor, |(_, effect)| level_of(effect));
    let unguarded = gaps(agent).find(|(_, gap)| gap.approval.is_none() && !shown.is_unattended());
    let blind_spot = unguarded.as_ref().map(|(tool, gap)| (reason(*tool, gap), &gap.location)).or_else(|| {
        let (symbol, gap) =
            agent.delegated.gaps.iter().find(|(_, gap)| gap.approval.is_none() && !shown.is_unattended())?;
        Some((format!("in its delegate `{symbol}`, {}", reason(None, gap)), &gap.location))
    });

    let mut signals: Vec<(String, &Location)> =
        blind_spot.iter().map(|(_, location)| ("unresolved".to_owned(), *location)).collect();
    let mut named = rustc_hash::FxHashSet::default();
    for ((kind, name), effect) in effects {
        let name = format!("{kind}:{name}");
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
