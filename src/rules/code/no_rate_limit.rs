use super::agent::{about, routes_without, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL003",
    title: "No rate limit observed on a route to the agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-770"),
    canonical: None,
    what: "A request handler runs the agent, and no rate limiter was observed on it or in its middleware. An agent \
        that no route reaches is not reported.",
    why: "Each request costs model calls and may act, so one caller can run up the bill or repeat an action without \
        end.",
    remediation: "Limit the route for each caller. If a gateway in front of it does, suppress this finding and say \
        so.",
    example_language: "python",
    bad: r#"@app.post("/chat")
def chat(request: Request, message: str):
    return agent.run_sync(message).output"#,
    good: r#"@app.post("/chat")
@limiter.limit("10/minute")
def chat(request: Request, message: str):
    return agent.run_sync(message).output"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let routes = routes_without(agent, Control::RateLimit)?;
    Some(about(&RULE, agent, format!("{} is run by {routes}, where no rate limit was observed.", title(agent))))
}
