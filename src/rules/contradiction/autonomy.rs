use super::Subject;
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "DECL001",
    title: "Declared oversight that the code does not show",
    category: "contradiction",
    severity: Severity::Critical,
    gates: true,
    cwe: None,
    canonical: None,
    what: "An agent is declared `recommend_only` or `human_approved`, and one of its side effects runs with no \
        approval on its path. The finding sits at that effect.",
    why: "Reviewers, customers and auditors act on the declaration. If it is wrong, they count on a person who \
        is never asked.",
    remediation: "Have a person confirm this action, or change `autonomy_intent` to what the agent really does.",
    example_language: "python",
    bad: r#"# Declared: autonomy_intent = "human_approved"
@function_tool
def refund(charge: str):
    stripe.Refund.create(charge=charge)"#,
    good: r#"# Declared: autonomy_intent = "human_approved"
@function_tool(needs_approval=True)
def refund(charge: str):
    stripe.Refund.create(charge=charge)"#,
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    let intent = subject.declared().filter(|declared| declared.promises_oversight())?.autonomy_intent?;
    let inferred = Some(subject.agent.autonomy()).filter(|level| level.is_unattended())?;
    let mut unapproved: Vec<_> =
        subject.effects().filter(|(_, effect)| effect.is_side_effect() && effect.approval.is_none()).collect();
    unapproved.sort_by_key(|(_, effect)| (!effect.bounds.is_empty(), !effect.is_money_action(), effect.site()));
    let claim = format!("`{}` is declared {intent}", subject.agent.title());
    let (location, message) = match unapproved.first() {
        Some((holder, effect)) => {
            let others = match unapproved.len() - 1 {
                0 => String::new(),
                1 => " One more side effect has none either.".into(),
                count => format!(" {count} more side effects have none either."),
            };
            let capability = effect.capability;
            (
                effect.site(),
                format!("{claim}, but is {inferred}: {holder} reaches {capability} with no approval observed.{others}"),
            )
        }
        None => (&subject.facts.location, format!("{claim}, but is {inferred}.")),
    };
    Some(subject.contradiction(&RULE, location, "autonomy_intent", message))
}
