//! The agent that one step runs, and what its own test of the actor does.

use super::super::products::Product;
use super::invocation::{Invocation, invocations, is_set};
use super::scope::Scope;
use super::value::OUTSIDER;
use super::vocabulary::Waiver;
use super::walk::Way;
use super::{Repository, credentials, setup};
use crate::base::document::Node;
use crate::base::source::{Location, SourceFile};
use crate::model::facts::AgentFacts;

pub struct Session {
    pub product: &'static Product,
    /// Without its name and place.
    pub agent: AgentFacts,
    pub admission: Admission,
    /// It gives the model the event's text without being told to.
    pub reads_event: bool,
    pub warnings: Vec<(Location, String)>,
}

/// What the agent's own test of the actor does with an outsider.
pub enum Admission {
    Unchecked,
    Refused,
    Waived(Location, &'static Waiver),
}

impl Session {
    /// `None` for a step that runs no agent. Several commands of one step are one agent.
    pub fn of(repository: &Repository, (file, step): (&SourceFile, &Node), scope: &Scope, way: &Way) -> Option<Self> {
        let session = |invocation: Invocation| {
            let holdings = credentials::of(invocation.action, (file, step), scope, way);
            let (agent, warnings) = setup::agent(repository, &invocation, holdings, file.location(step.offset));
            let reads_event = invocation.action.is_some_and(|action| action.reads_event);
            let admission = admission(&invocation, file, step, scope);
            Self { product: invocation.product, agent, admission, reads_event, warnings }
        };
        invocations(repository, (file, step), scope).into_iter().map(session).reduce(|mut first, other| {
            super::merge(&mut first.agent, other.agent);
            first
        })
    }
}

fn admission(invocation: &Invocation, file: &SourceFile, step: &Node, scope: &Scope) -> Admission {
    let waived = |waiver: &'static Waiver| {
        let node = step.get("with")?.get(&waiver.input)?;
        let is_open =
            scope.expand(node).text().split([',', ' ', '\n']).any(|name| name == "*" || name.contains(OUTSIDER));
        let applies = waiver.needs.as_ref().is_none_or(|input| is_set(step, input, scope));
        (is_open && applies).then(|| Admission::Waived(file.location(node.offset), waiver))
    };
    let waiver = invocation.action.and_then(|action| action.waivers.iter().find_map(waived));
    if invocation.checks_writers { waiver.unwrap_or(Admission::Refused) } else { Admission::Unchecked }
}
