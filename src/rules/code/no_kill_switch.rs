use super::agent::{gap, is_in_code, side_effects, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL007",
    title: "No kill switch observed on a high-impact agent",
    category: "control",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-693"),
    canonical: None,
    what: "An agent in code has a side effect, and no setting was observed that stops the agent or the effect: no \
        test of an environment variable or a feature flag on the way to either.",
    why: "When the agent misbehaves, the only way to stop it is a release.",
    remediation: "Check a flag that operators can change, before the agent runs or in each tool that acts.",
    example_language: "python",
    bad: r#"@tool
def refund(charge: str):
    stripe.Refund.create(charge=charge)"#,
    good: r#"@tool
def refund(charge: str):
    if os.getenv("REFUNDS_DISABLED"):
        return "Refunds are paused."
    stripe.Refund.create(charge=charge)"#,
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let effects = side_effects(agent).filter(|_| is_in_code(agent) && agent.kill_switch.is_none())?;
    Some(gap(&RULE, agent, format!("{} reaches {effects}, and no setting was observed that stops it.", title(agent))))
}
