//! What stands between a model and each thing that its agent can do.

use std::collections::BTreeMap;

use serde::Serialize;

use super::GRAVEST;
use crate::base::vocabulary::{Autonomy, Capability, is_high_impact};
use crate::model::registry::{Agent, Bound, Effect, LineRef, Tool};

/// From the least worrying.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Guard {
    /// There is no side effect to guard.
    #[default]
    Plain,
    Approved,
    /// No approval, but a cap or a rate limit.
    Bounded,
    Unapproved,
}

/// One way in which an agent comes to have a capability.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub capability: &'a str,
    pub is_high_impact: bool,
    /// Never `Plain`: a read has approval or lacks it too.
    pub guard: Guard,
    pub tool: Option<&'a Tool>,
    /// Absent in a registry from before 1.9.
    pub effect: Option<&'a Effect>,
    pub approval: Option<&'a LineRef>,
    pub handoff: Option<Handoff<'a>>,
}

#[derive(Clone, Copy)]
pub struct Handoff<'a> {
    /// The agent that the work goes to first.
    pub next: &'a Agent,
    /// The agent that has the capability itself.
    pub holder: &'a Agent,
    /// A person confirms something of the holder's, so another path that is as weak is the better witness.
    pub may_be_approved: bool,
}

/// The guard of each side effect, and `Plain` for other reach.
pub type Reach<'a> = BTreeMap<&'a str, Guard>;

impl Guard {
    pub fn is_unapproved(self) -> bool {
        self >= Self::Bounded
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Plain => "no side effect",
            Self::Approved => "a person approves",
            Self::Bounded => "capped, no approval observed",
            Self::Unapproved => "no approval observed",
        }
    }

    /// How an agent's side effects are guarded at worst.
    pub fn of_level(level: Autonomy) -> Self {
        match level {
            Autonomy::RecommendOnly | Autonomy::Indeterminate => Self::Plain,
            Autonomy::HumanApproved => Self::Approved,
            Autonomy::BoundedAutonomous => Self::Bounded,
            Autonomy::UnrestrictedAutonomous => Self::Unapproved,
        }
    }
}

impl<'a> Path<'a> {
    /// The agent's level bounds each side effect's guard, and is all that a registry from before 1.9 has.
    pub fn new(agent: &Agent, capability: &'a str, tool: Option<&'a Tool>, effect: Option<&'a Effect>) -> Self {
        let is_high_impact = is_high_impact(capability);
        let of_tool = tool.and_then(|tool| tool.approval.as_ref()).filter(|_| is_high_impact || effect.is_none());
        let approval = effect.and_then(|effect| effect.approval.as_ref()).or(of_tool);
        let own = match effect {
            _ if approval.is_some() => Guard::Approved,
            Some(effect) if !effect.bounds.is_empty() => Guard::Bounded,
            _ => Guard::Unapproved,
        };
        let guard = match Guard::of_level(agent.autonomy()) {
            at_worst if is_high_impact && at_worst != Guard::Plain => own.min(at_worst),
            _ => own,
        };
        Self { capability, is_high_impact, guard, tool, effect, approval, handoff: None }
    }

    pub fn side_effect(&self) -> Guard {
        if self.is_high_impact { self.guard } else { Guard::Plain }
    }

    pub fn is_gravest(&self) -> bool {
        GRAVEST.iter().any(|capability| <&str>::from(capability) == self.capability)
    }

    /// These say how an agent works, and not what it touches.
    pub fn is_mechanism(&self) -> bool {
        matches!(self.capability, "tool_calling" | "function_calling" | "mcp_tools")
    }

    pub fn bounds(&self) -> &'a [Bound] {
        self.effect.map_or(&[], |effect| &effect.bounds)
    }

    /// The tests that stop the effect, such as `amount > 500`.
    pub fn cap(&self) -> Option<String> {
        let mut guards: Vec<&str> = self.bounds().iter().map(|bound| &*bound.guard).collect();
        // The rules of an allow list share their first words.
        for rule in guards.iter_mut().filter(|guard| guard.starts_with(Bound::OUTSIDE)).skip(1) {
            *rule = rule.trim_start_matches(Bound::OUTSIDE);
        }
        (!guards.is_empty()).then(|| guards.join(", "))
    }

    /// The call that has the capability.
    pub fn site(&self) -> Option<&'a LineRef> {
        self.effect?.chain.last()
    }

    /// Higher for a weaker guard. Of two caps the higher is the weaker, and one with no number the weakest.
    pub fn weakness(&self) -> (Guard, i64, bool) {
        let limits = self.bounds().iter().filter_map(|bound| bound.limit).map(|limit| (limit * 100.0) as i64);
        let is_sure = self.handoff.is_none_or(|handoff| !handoff.may_be_approved);
        (self.guard, limits.filter(|_| self.guard == Guard::Bounded).min().unwrap_or(i64::MAX), is_sure)
    }
}

fn effect_of<'a>(effects: &'a [Effect], capability: &str) -> Option<&'a Effect> {
    effects.iter().find(|effect| effect.capability == capability)
}

/// A tool that moves money by other means than a payment library has `payment_access` too.
pub fn of_tool<'a>(agent: &Agent, tool: &'a Tool) -> Vec<Path<'a>> {
    let path = |name: &'a String| Path::new(agent, name, Some(tool), effect_of(&tool.effects, name));
    let mut paths: Vec<Path> = tool.capabilities.iter().map(path).collect();
    let pays: &str = Capability::PaymentAccess.into();
    if tool.money_action && paths.iter().all(|path| path.capability != pays) {
        let means = paths.iter().filter(|path| path.is_high_impact || path.capability == "external_http");
        let effect = means.max_by_key(|path| path.weakness()).and_then(|path| path.effect);
        paths.push(Path::new(agent, pays, Some(tool), effect));
    }
    paths
}

/// What the agent does outside its tools.
pub fn of_own_code(agent: &Agent) -> Vec<Path<'_>> {
    let own = agent.capabilities.iter().filter_map(|name| {
        let effect = effect_of(&agent.effects, name);
        let is_own = effect.is_some() || agent.tools.iter().all(|tool| !tool.capabilities.contains(name));
        is_own.then(|| Path::new(agent, name, None, effect))
    });
    own.collect()
}

/// Each of the agent's own capabilities by its least guarded path.
pub fn least_guarded(agent: &Agent) -> Vec<Path<'_>> {
    let mut kept = Vec::new();
    for path in agent.tools.iter().flat_map(|tool| of_tool(agent, tool)).chain(of_own_code(agent)) {
        keep_weaker(&mut kept, path);
    }
    kept
}

/// Returns whether the path is kept: it is the first to its capability, or less guarded than the known one.
pub fn keep_weaker<'a>(kept: &mut Vec<Path<'a>>, path: Path<'a>) -> bool {
    match kept.iter_mut().find(|known| known.capability == path.capability) {
        Some(known) if known.weakness() >= path.weakness() => return false,
        Some(known) => *known = path,
        None => kept.push(path),
    }
    true
}

/// What some paths touch.
pub fn touched<'a>(paths: &[Path<'a>]) -> Reach<'a> {
    paths.iter().filter(|path| !path.is_mechanism()).map(|path| (path.capability, path.side_effect())).collect()
}

pub fn worst(reach: &Reach) -> Guard {
    reach.values().copied().max().unwrap_or_default()
}
