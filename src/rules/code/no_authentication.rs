use super::agent::{about, routes_without, title};
use crate::base::vocabulary::{Control, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL001",
    title: "No authentication observed on a route to the agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-306"),
    canonical: None,
    what: "A request handler runs the agent, and no check of the caller was observed on it: no dependency, decorator \
        or middleware that authenticates. An agent that no route reaches is not reported.",
    why: "Whoever can reach the route can use the agent's tools, with the agent's credentials.",
    remediation: "Authenticate the route. If a gateway in front of it does, suppress this finding and say so.",
    example_language: "python",
    bad: r#"@app.post("/chat")
def chat(message: str):
    return agent.run_sync(message).output"#,
    good: r#"@app.post("/chat", dependencies=[Depends(HTTPBearer()), Depends(check_token)])
def chat(message: str):
    return agent.run_sync(message).output"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let routes = routes_without(agent, Control::Authentication)?;
    let message = format!("{} is run by {routes}, where no authentication was observed.", title(agent));
    (!agent.controls.contains_key(&Control::Authentication)).then(|| about(&RULE, agent, message))
}
