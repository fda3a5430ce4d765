use super::{CATEGORY, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::{Page, Rule};

pub const RULE: Rule = Rule {
    id: "RT004",
    title: "Monitored production agent with no spans",
    category: CATEGORY,
    severity: Severity::Medium,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("silent_agent.md")),
};

pub fn check(agent: &Agent, is_monitoring_declared: bool) -> Option<Observation> {
    agent.assessment.declared.as_ref().filter(|declared| declared.is_production() && is_monitoring_declared)?;
    let message = format!("`{}` is declared production and monitored, and no span was observed for it.", agent.title());
    let mut found = Observation::new(&RULE, agent, "no spans observed".into(), message, None);
    found.diagnostic.confidence = Confidence::Medium;
    found.diagnostic.assessment.declared_ref = Some(agent.declared_ref("production_status"));
    Some(found)
}
