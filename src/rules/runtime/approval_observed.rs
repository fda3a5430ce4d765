use super::{CATEGORY, Conduct, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::Rule;

pub const RULE: Rule = Rule {
    id: "RT005",
    title: "Approval observed on every high-impact action",
    category: CATEGORY,
    severity: Severity::Info,
    gates: false,
    cwe: None,
    canonical: None,
    what: "An agent's traces show high-impact actions, and an approval on each of them.",
    why: "This is evidence that a control worked in the traced window. It says nothing of other runs.",
    remediation: "Nothing to mend. Keep the traces as evidence.",
    example_language: "json",
    bad: r#"{"kind": "action", "capability": "email_send"}"#,
    good: r#"{"kind": "action", "capability": "email_send", "approval": {"approved_by": "on-call", "method": "chat"}}"#,
};

pub fn check(agent: &Agent, conduct: &Conduct) -> Option<Observation> {
    let span = conduct.first_approved.as_ref().filter(|_| conduct.unapproved.is_none())?;
    let share = format!("{0} of {0} high-impact actions", conduct.high_impact_actions);
    let message = format!("Approval was observed on {share} of `{}`.", agent.name);
    let mut found = Observation::new(&RULE, agent, format!("approval on {share}"), message, Some(span));
    if conduct.unseen_approvals > 0 {
        found.diagnostic.confidence = Confidence::Medium;
        found.diagnostic.message +=
            &format!(" For {}, the approval span that it names was not read.", conduct.unseen_approvals);
    }
    Some(found)
}
