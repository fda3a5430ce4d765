use super::Subject;
use crate::base::vocabulary::{PermissionTag, Severity};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "DECL003",
    title: "Commits money with no declared authority",
    category: "contradiction",
    severity: Severity::High,
    gates: true,
    cwe: None,
    canonical: None,
    what: "An agent can move funds, approve transactions or sign contracts, and no `economic_authority` is \
        declared for it.",
    why: "Until someone says how much an agent may commit, nothing can be checked against that sum, and nobody \
        knows the worst case.",
    remediation: "Declare `economic_authority.max_per_action` for the agent, or take the tool away.",
    example_language: "toml",
    bad: r#"[agents."66d8239dad0b"]
name = "Refunds""#,
    good: r#"[agents."66d8239dad0b"]
name = "Refunds"
economic_authority.max_per_action = { amount = 500, currency = "USD" }"#,
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    let authority = subject.declared().and_then(|declared| declared.economic_authority.as_ref());
    if authority.is_some_and(|authority| authority.limits().next().is_some()) {
        return None;
    }
    subject.effects().find_map(|(holder, effect)| {
        let act = effect.tags.iter().find_map(|tag| match tag {
            PermissionTag::MoveFunds => Some("move funds"),
            PermissionTag::ApproveTransactions => Some("approve transactions"),
            PermissionTag::SignContracts => Some("sign contracts"),
            PermissionTag::Delete | PermissionTag::Communicate => None,
        })?;
        let message =
            format!("`{}` can {act} through {holder}, and has no declared economic authority.", subject.agent.title());
        Some(subject.contradiction(&RULE, effect.site(), "economic_authority", message))
    })
}
