use super::Subject;
use crate::base::vocabulary::{PermissionTag, Severity};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL003",
    title: "Commits money with no declared authority",
    category: "contradiction",
    severity: Severity::High,
    gates: true,
    cwe: None,
    canonical: None,
    label: "commits money",
    page: Page(include_str!("no_authority.md")),
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    let authority = subject.declared().and_then(|declared| declared.economic_authority.as_ref());
    if authority.is_some_and(|authority| authority.limits().next().is_some()) {
        return None;
    }
    subject.effects_with_delegated().find_map(|(owner, effect)| {
        let act = effect.tags.iter().find_map(|tag| match tag {
            PermissionTag::MoveFunds => Some("move funds"),
            PermissionTag::ApproveTransactions => Some("approve transactions"),
            PermissionTag::SignContracts => Some("sign contracts"),
            PermissionTag::Delete | PermissionTag::Communicate => None,
        })?;
        let message =
            format!("`{}` can {act} through {owner}, and has no declared economic authority.", subject.agent.title());
        Some(subject.contradiction(&RULE, effect.site(), "economic_authority", message))
    })
}
