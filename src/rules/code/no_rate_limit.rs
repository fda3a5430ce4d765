use super::agent::{describe_routes, for_agent, routes_without, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL003",
    title: "No rate limit observed on a route to the agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-770"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("no_rate_limit.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let routes = routes_without(agent, Control::RateLimit);
    let message =
        format!("{} is run by {}, where no rate limit was observed.", title(agent), describe_routes(&routes)?);
    Some(for_agent(&RULE, agent, message).with_related(routes, "no rate limit observed on this route"))
}
