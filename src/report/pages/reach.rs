//! What stands between a model and each thing that its agent can do.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::vocabulary::{Autonomy, is_high_impact};
use crate::model::registry::{Agent, Effect, Tool};

/// From the least worrying.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Guard {
    /// The path is not known to be a side effect.
    #[default]
    Plain,
    Approved,
    /// No approval, but a cap or a rate limit.
    Bounded,
    Unapproved,
}

pub type Reach<'a> = BTreeMap<&'a str, Guard>;

/// These say how an agent works, and not what it touches.
fn is_mechanism(capability: &str) -> bool {
    matches!(capability, "tool_calling" | "function_calling" | "mcp_tools")
}

pub fn of_tool<'a>(agent: &Agent, tool: &'a Tool) -> Reach<'a> {
    let pays_directly = tool.capabilities.iter().any(|capability| capability == "payment_access");
    let capabilities = tool.capabilities.iter().filter(|capability| !is_mechanism(capability));
    let guard = |capability: &String| {
        let posts_money = tool.money_action && !pays_directly && capability == "external_http";
        let effect = tool.effects.iter().find(|effect| effect.capability == *capability);
        match is_high_impact(capability) || posts_money {
            false => Guard::Plain,
            true if tool.approval.is_some() => Guard::Approved,
            true => guard(agent, effect),
        }
    };
    capabilities.map(|capability| (&**capability, guard(capability))).collect()
}

/// What the agent does outside its tools.
pub fn of_own_code(agent: &Agent) -> Reach<'_> {
    let mut reach = Reach::new();
    for capability in agent.capabilities.iter().filter(|capability| !is_mechanism(capability)) {
        let effect = agent.effects.iter().find(|effect| effect.capability == *capability);
        if effect.is_some() || agent.tools.iter().all(|tool| !tool.capabilities.contains(capability)) {
            reach.insert(capability, if is_high_impact(capability) { guard(agent, effect) } else { Guard::Plain });
        }
    }
    reach
}

/// Each capability by its least guarded path.
pub fn of_agent(agent: &Agent) -> Reach<'_> {
    let mut reach = of_own_code(agent);
    for (capability, guard) in agent.tools.iter().flat_map(|tool| of_tool(agent, tool)) {
        let worst = reach.entry(capability).or_default();
        *worst = guard.max(*worst);
    }
    reach
}

pub fn worst(reach: &Reach) -> Guard {
    reach.values().copied().max().unwrap_or_default()
}

/// A picture never claims more than the agent's autonomy does, which is all that a document from
/// before 1.9 has.
fn guard(agent: &Agent, effect: Option<&Effect>) -> Guard {
    match (effect, agent.autonomy()) {
        (Some(effect), _) if effect.approval.is_some() => Guard::Approved,
        (_, Autonomy::HumanApproved) => Guard::Approved,
        (_, Autonomy::RecommendOnly | Autonomy::Indeterminate) => Guard::Plain,
        (Some(effect), _) if !effect.bounds.is_empty() => Guard::Bounded,
        (_, Autonomy::BoundedAutonomous) => Guard::Bounded,
        (_, Autonomy::UnrestrictedAutonomous) => Guard::Unapproved,
    }
}

/// How an agent's own side effects are guarded, by its autonomy.
pub fn of_autonomy(agent: &Agent) -> Guard {
    match agent.autonomy() {
        Autonomy::RecommendOnly | Autonomy::Indeterminate => Guard::Plain,
        Autonomy::HumanApproved => Guard::Approved,
        Autonomy::BoundedAutonomous => Guard::Bounded,
        Autonomy::UnrestrictedAutonomous => Guard::Unapproved,
    }
}
