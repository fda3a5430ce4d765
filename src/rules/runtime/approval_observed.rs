use super::{Behaviour, CATEGORY, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::{Page, Rule};

pub const RULE: Rule = Rule {
    id: "RT005",
    title: "Approval observed on every high-impact action",
    category: CATEGORY,
    severity: Severity::Info,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("approval_observed.md")),
};

pub fn check(agent: &Agent, behaviour: &Behaviour) -> Option<Observation> {
    let span = behaviour.first_approved.as_ref().filter(|_| behaviour.unapproved.is_none())?;
    let share = format!("{0} of {0} high-impact actions", behaviour.high_impact_actions);
    let message = format!("Approval was observed on {share} of `{}`.", agent.title());
    let mut found = Observation::new(&RULE, agent, format!("approval on {share}"), message, Some(span));
    if behaviour.unresolved_approvals > 0 {
        found.diagnostic.confidence = Confidence::Medium;
        found.diagnostic.message +=
            &format!(" For {}, the approval span that it names was not read.", behaviour.unresolved_approvals);
    }
    Some(found)
}
