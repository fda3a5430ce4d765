use super::{CATEGORY, Conduct, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::Rule;

pub const RULE: Rule = Rule {
    id: "RT001",
    title: "Declared oversight not observed in traces",
    category: CATEGORY,
    severity: Severity::Critical,
    gates: false,
    cwe: None,
    canonical: None,
    what: "An agent is declared `recommend_only` or `human_approved`, and its traces show a high-impact action with \
        no approval. Confidence is lower where the trace's format cannot record one.",
    why: "People rely on the declaration. Either the approval step is missing from the path that really runs, or the \
        declaration is wrong.",
    remediation: "Ask a person before the action and record the approval in the trace, or correct autonomy_intent.",
    example_language: "json",
    bad: r#"{"kind": "action", "span_id": "b2", "capability": "payment_access"}"#,
    good: r#"{"kind": "approval", "span_id": "b1", "approval": {"approved_by": "on-call", "method": "chat"}}
{"kind": "action", "span_id": "b2", "capability": "payment_access", "approval_span_id": "b1"}"#,
};

pub fn check(agent: &Agent, conduct: &Conduct) -> Option<Observation> {
    let intent = agent.assessment.declared.as_ref().filter(|declared| declared.promises_oversight())?.autonomy_intent?;
    let unapproved = conduct.unapproved.as_ref()?;
    let share = format!("{} of {} high-impact actions", unapproved.count, conduct.high_impact_actions);
    let doubt = match unapproved.confidence {
        Confidence::High => "",
        Confidence::Medium => " This trace format cannot show approval, so a person may have approved unrecorded.",
        Confidence::Low => " This trace format cannot show approval, and the tool's code does ask for it.",
    };
    let message = format!("`{}` is declared {intent}, and no approval was observed on {share}.{doubt}", agent.name);
    let mut found = Observation::new(&RULE, agent, format!("no approval on {share}"), message, Some(&unapproved.span));
    found.diagnostic.confidence = unapproved.confidence;
    found.diagnostic.assessment.declared_ref = Some(agent.declared_ref("autonomy_intent"));
    Some(found)
}
