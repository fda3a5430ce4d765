use super::{Behaviour, CATEGORY, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::{Page, Rule};

pub const RULE: Rule = Rule {
    id: "RT001",
    title: "Declared oversight not observed in traces",
    category: CATEGORY,
    severity: Severity::Critical,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("oversight_missing.md")),
};

pub fn check(agent: &Agent, behaviour: &Behaviour) -> Option<Observation> {
    let intent = agent.assessment.declared.as_ref().filter(|declared| declared.promises_oversight())?.autonomy_intent?;
    let unapproved = behaviour.unapproved.as_ref()?;
    let share = format!("{} of {} high-impact actions", unapproved.count, behaviour.high_impact_actions);
    let caveat = match unapproved.confidence {
        Confidence::High => "",
        Confidence::Medium => " This trace format cannot show approval, so a person may have approved unrecorded.",
        Confidence::Low => " This trace format cannot show approval, and the tool's code does ask for it.",
    };
    let message = format!("`{}` is declared {intent}, and no approval was observed on {share}.{caveat}", agent.title());
    let mut found = Observation::new(&RULE, agent, format!("no approval on {share}"), message, Some(&unapproved.span));
    found.diagnostic.confidence = unapproved.confidence;
    found.diagnostic.assessment.declared_ref = Some(agent.declared_ref("autonomy_intent"));
    Some(found)
}
