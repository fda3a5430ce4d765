use super::agent::{at_call, effect_name, effects, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL005",
    title: "High-impact call in a loop with no limiter",
    category: "control",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-799"),
    canonical: None,
    label: "repeated in a loop",
    page: Page(include_str!("unpaced_loop.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let repeated = effects(agent).filter(|(_, effect)| effect.unpaced_loop && effect.is_side_effect());
    let (tool, effect) = repeated.min_by_key(|(_, effect)| effect.site())?;
    let owner = tool.map_or(title(agent), |tool| format!("The tool `{}` of {}", tool.name, title(agent)));
    let message =
        format!("{owner} repeats {} in a loop, where no limiter or back-off was observed.", effect_name(effect));
    Some(at_call(&RULE, agent, effect, message))
}
