use super::Subject;
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL001",
    title: "Declared oversight that the code does not show",
    category: "contradiction",
    severity: Severity::Critical,
    gates: true,
    cwe: None,
    canonical: None,
    label: "no approval observed",
    page: Page(include_str!("autonomy.md")),
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    let intent = subject.declared().filter(|declared| declared.promises_oversight())?.autonomy_intent?;
    let inferred = Some(subject.agent.autonomy()).filter(|level| level.is_unattended())?;
    let mut unapproved: Vec<_> = subject
        .effects_with_delegated()
        .filter(|(_, effect)| effect.is_side_effect() && effect.approval.is_none())
        .collect();
    unapproved.sort_by_key(|(_, effect)| (!effect.bounds.is_empty(), !effect.is_money_action(), effect.site()));
    let claim = format!("`{}` is declared {intent}", subject.agent.title());
    let (location, message) = match unapproved.first() {
        Some((owner, effect)) => {
            let others = match unapproved.len() - 1 {
                0 => String::new(),
                1 => " One more side effect has none either.".into(),
                count => format!(" {count} more side effects have none either."),
            };
            let capability = effect.capability;
            (
                effect.site(),
                format!("{claim}, but is {inferred}: {owner} reaches {capability} with no approval observed.{others}"),
            )
        }
        None => (&subject.facts.location, format!("{claim}, but is {inferred}.")),
    };
    let mut diagnostic = subject.contradiction(&RULE, location, "autonomy_intent", message);
    if unapproved.is_empty() {
        diagnostic.primary.text = "the agent";
    }
    let others = unapproved.iter().skip(1).map(|(_, effect)| effect.site());
    Some(diagnostic.with_related(others, RULE.label))
}
