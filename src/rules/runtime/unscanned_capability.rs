use super::{Behaviour, CATEGORY, Observation};
use crate::base::vocabulary::{Capability, Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::{Page, Rule};

pub const RULE: Rule = Rule {
    id: "RT003",
    title: "Observed capability that the scan did not find",
    category: CATEGORY,
    severity: Severity::High,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("unscanned_capability.md")),
};

pub fn check(agent: &Agent, behaviour: &Behaviour) -> Vec<Observation> {
    let saw_every_tool = agent.tools_complete == Some(true) && !agent.has_lost_sight();
    let is_reach = |capability| !matches!(capability, Capability::ToolCalling | Capability::FunctionCalling);
    let is_unscanned = |capability: &String| capability.parse().is_ok_and(is_reach) && !agent.accounts_for(capability);
    let report = |(capability, span): (&String, _)| {
        let message =
            format!("`{}` was observed to use {capability}, which the scan did not find for it.", agent.title());
        let mut found = Observation::new(&RULE, agent, format!("observed {capability}"), message, Some(span));
        found.diagnostic.confidence = if saw_every_tool { Confidence::High } else { Confidence::Medium };
        found.diagnostic.distinguisher = Some(capability.clone());
        found
    };
    behaviour.capabilities.iter().filter(|(capability, _)| is_unscanned(capability)).map(report).collect()
}
