use std::cmp::Reverse;

use super::{Subject, location_of};
use crate::base::vocabulary::{Capability, Confidence, Severity};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL004",
    title: "Handles a data class that is not declared",
    category: "contradiction",
    severity: Severity::High,
    gates: true,
    cwe: None,
    canonical: None,
    label: "handles the data",
    page: Page(include_str!("data_class.md")),
};

pub fn check(subject: &Subject) -> Vec<Diagnostic> {
    let Some(declared) = subject.declared() else { return Vec::new() };
    let from_findings = |class| {
        let findings = subject.findings.iter().filter(|finding| finding.data_class() == Some(class));
        let finding = findings.min_by_key(|finding| Reverse(finding.confidence))?;
        Some((class, location_of(finding), finding.confidence, format!("{} was raised here", finding.rule_id)))
    };
    let is_financial = |capability| matches!(capability, Capability::PaymentAccess | Capability::PaymentRead);
    let payment = subject.effects().find(|(_, effect)| is_financial(effect.capability)).map(|(owner, effect)| {
        ("financial", effect.site().clone(), Confidence::High, format!("{owner} reaches {}", effect.capability))
    });
    let listed = match &declared.data_classes[..] {
        [] => "it has no declared data class".to_owned(),
        classes => format!("it is declared to handle only {} data", classes.join(", ")),
    };
    let evidence = [from_findings("authentication"), payment, from_findings("personal")].into_iter().flatten();
    let undeclared = evidence.filter(|(class, ..)| declared.data_classes.iter().all(|known| known != class));
    undeclared
        .map(|(class, location, confidence, why)| {
            let message = format!("`{}` handles {class} data ({why}), but {listed}.", subject.agent.title());
            let mut diagnostic = subject.contradiction(&RULE, &location, "data_classes", message);
            diagnostic.confidence = diagnostic.confidence.min(confidence);
            diagnostic.distinguisher = Some(format!("{}:{class}", subject.agent.id));
            diagnostic
        })
        .collect()
}
