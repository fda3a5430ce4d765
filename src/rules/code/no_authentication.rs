use super::agent::{describe_routes, for_agent, routes_without, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL001",
    title: "No authentication observed on a route to the agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-306"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("no_authentication.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let routes = routes_without(agent, Control::Authentication);
    let message =
        format!("{} is run by {}, where no authentication was observed.", title(agent), describe_routes(&routes)?);
    (!agent.controls.contains_key(&Control::Authentication))
        .then(|| for_agent(&RULE, agent, message).with_related(routes, "no authentication observed on this route"))
}
