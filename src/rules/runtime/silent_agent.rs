use super::{CATEGORY, Observation};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::Rule;

pub const RULE: Rule = Rule {
    id: "RT004",
    title: "Monitored production agent with no spans",
    category: CATEGORY,
    severity: Severity::Medium,
    gates: false,
    cwe: None,
    canonical: None,
    what: "An agent is declared `production`, the declarations point to monitoring evidence, and no span binds to the \
        agent.",
    why: "Monitoring that does not cover an agent cannot show what it did. The agent may also have been idle, or be \
        traced under another name.",
    remediation: "Trace the agent, or give its spans its id (`stoa runtime map` lists unmatched spans), or correct \
        production_status.",
    example_language: "python",
    bad: "agent = Agent(model, name=\"billing\")",
    good: "agent = Agent(model, name=\"billing\")\nAgent.instrument_all()",
};

pub fn check(agent: &Agent, is_monitoring_declared: bool) -> Option<Observation> {
    agent.assessment.declared.as_ref().filter(|declared| declared.is_production() && is_monitoring_declared)?;
    let message = format!("`{}` is declared production and monitored, and no span was observed for it.", agent.name);
    let mut found = Observation::new(&RULE, agent, "no spans observed".into(), message, None);
    found.diagnostic.confidence = Confidence::Medium;
    found.diagnostic.assessment.declared_ref = Some(agent.declared_ref("production_status"));
    Some(found)
}
