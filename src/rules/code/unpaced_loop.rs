use super::agent::{about, deed, effects, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL005",
    title: "High-impact call in a loop with no limiter",
    category: "control",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-799"),
    canonical: None,
    what: "One call of a tool repeats a side effect in a loop, and no rate limiter, sleep or back-off was observed \
        in the tool. The agent's own loop and a retry are not counted. There is one finding for the agent, at the \
        first such call.",
    why: "One mistaken call then acts many times before anybody can see it.",
    remediation: "Cap the number of items, and pace the loop with a limiter or a back-off.",
    example_language: "python",
    bad: r#"@tool
def notify(numbers: list[str], text: str):
    for number in numbers:
        twilio.messages.create(to=number, body=text)"#,
    good: r#"@tool
def notify(numbers: list[str], text: str):
    for number in numbers[:20]:
        twilio.messages.create(to=number, body=text)
        time.sleep(1)"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let repeated = effects(agent).filter(|(_, effect)| effect.unpaced_loop && effect.is_side_effect());
    let (tool, effect) = repeated.min_by_key(|(_, effect)| effect.site())?;
    let holder = tool.map_or(title(agent), |tool| format!("The tool `{}` of {}", tool.name, title(agent)));
    let message = format!("{holder} repeats {} in a loop, where no limiter or back-off was observed.", deed(effect));
    Some(Diagnostic { location: effect.site().clone(), ..about(&RULE, agent, message) })
}
