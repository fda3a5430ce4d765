use super::{CATEGORY, Conduct, Observation};
use crate::base::vocabulary::{Capability, Confidence, Severity};
use crate::model::registry::Agent;
use crate::rules::Rule;

pub const RULE: Rule = Rule {
    id: "RT003",
    title: "Observed capability that the scan did not find",
    category: CATEGORY,
    severity: Severity::High,
    gates: false,
    cwe: None,
    canonical: None,
    what: "An agent's traces show a capability that the scan found neither in its tools nor in the agents that it \
        delegates to. Confidence is medium where the scan could not see all of its tools.",
    why: "Scores, declarations and reviews all rest on the scanned reach, and the agent can do more than that.",
    remediation: "Find the code that has this capability and bring it into the scan, or take it away from the agent.",
    example_language: "python",
    bad: "agent = Agent(tools=load_plugins())",
    good: "agent = Agent(tools=[search, run_query])",
};

pub fn check(agent: &Agent, conduct: &Conduct) -> Vec<Observation> {
    let saw_every_tool = agent.tools_complete == Some(true) && agent.tools.iter().all(|tool| tool.resolved);
    let is_reach = |capability| !matches!(capability, Capability::ToolCalling | Capability::FunctionCalling);
    let is_unscanned = |capability: &String| {
        capability.parse().is_ok_and(is_reach)
            && !agent.capabilities.contains(capability)
            && !agent.delegated_capabilities.contains(capability)
    };
    let report = |(capability, span): (&String, _)| {
        let message = format!("`{}` was observed to use {capability}, which the scan did not find for it.", agent.name);
        let mut found = Observation::new(&RULE, agent, format!("observed {capability}"), message, Some(span));
        found.diagnostic.confidence = if saw_every_tool { Confidence::High } else { Confidence::Medium };
        found.diagnostic.distinguisher = Some(capability.clone());
        found
    };
    conduct.capabilities.iter().filter(|(capability, _)| is_unscanned(capability)).map(report).collect()
}
