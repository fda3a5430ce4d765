//! Rules on what traces show. None of them can fail a build: traces vary from run to run.

mod approval_observed;
mod limit_exceeded;
mod oversight_missing;
mod silent_agent;
mod unscanned_capability;

use std::collections::BTreeMap;

use super::{Diagnostic, Rule};
use crate::base::source::Location;
use crate::base::vocabulary::Confidence;
use crate::model::registry::Agent;
use crate::model::registry::runtime::TraceRef;

pub const CATEGORY: &str = "runtime";

pub const RULES: &[&Rule] = &[
    &oversight_missing::RULE,
    &limit_exceeded::RULE,
    &unscanned_capability::RULE,
    &silent_agent::RULE,
    &approval_observed::RULE,
];

/// What one agent was observed to do.
#[derive(Debug)]
pub struct Behaviour {
    pub high_impact_actions: u64,
    pub unapproved: Option<Unapproved>,
    /// Actions that name an approval span which is not in their trace.
    pub unresolved_approvals: u64,
    pub first_approved: Option<TraceRef>,
    /// Each with the first span that used it.
    pub capabilities: BTreeMap<String, TraceRef>,
    /// One for each currency.
    pub largest_payments: Vec<Payment>,
    /// One for each currency and UTC day.
    pub daily_totals: Vec<Payment>,
}

/// High-impact actions without an approval.
#[derive(Debug)]
pub struct Unapproved {
    pub count: u64,
    pub span: TraceRef,
    /// High where the trace could have shown an approval. Otherwise medium, or low where the tool's code asks for one.
    pub confidence: Confidence,
}

#[derive(Debug)]
pub struct Payment {
    pub amount: f64,
    pub currency: Option<String>,
    pub day: Option<String>,
    pub span: TraceRef,
    /// The amount is a tool's argument, so its unit is assumed.
    pub is_inferred: bool,
}

/// A diagnostic with the evidence that stands in for a line of code.
pub struct Observation {
    pub diagnostic: Diagnostic,
    pub snippet: String,
    pub span: Option<TraceRef>,
}

impl Observation {
    fn new(rule: &'static Rule, agent: &Agent, snippet: String, message: String, span: Option<&TraceRef>) -> Self {
        let location =
            Location { path: agent.path.as_str().into(), line: agent.first_line(), column: 1, cell: agent.cell };
        let diagnostic = Diagnostic { agent: Some(agent.id.clone()), ..rule.at(location, message) };
        Self { diagnostic, snippet, span: span.cloned() }
    }
}

/// `behaviour` is absent for an agent without spans.
pub fn check(agent: &Agent, behaviour: Option<&Behaviour>, is_monitoring_declared: bool) -> Vec<Observation> {
    let Some(behaviour) = behaviour else {
        return silent_agent::check(agent, is_monitoring_declared).into_iter().collect();
    };
    let mut observations = Vec::from_iter(oversight_missing::check(agent, behaviour));
    observations.extend(limit_exceeded::check(agent, behaviour));
    observations.extend(unscanned_capability::check(agent, behaviour));
    observations.extend(approval_observed::check(agent, behaviour));
    observations
}
