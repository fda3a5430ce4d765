use crate::base::source::Location;
use crate::base::vocabulary::Severity;
use crate::input::declared::{Binding, Bindings, Declarations};
use crate::model::registry::Agent;
use crate::model::registry::assessment::DECLARATIONS_FILE;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL007",
    title: "A declaration that matches no agent",
    category: "contradiction",
    severity: Severity::Low,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the entry",
    page: Page(include_str!("stale_entry.md")),
};

pub fn check(agents: &[Agent], declarations: &Declarations, bindings: &Bindings) -> Vec<Diagnostic> {
    let entries = declarations.entries.iter().zip(&bindings.of_entries);
    let stale = entries.filter(|(_, binding)| matches!(binding, Binding::Moved(_) | Binding::Stale(..)));
    stale
        .filter_map(|(entry, binding)| {
            let location = Location { path: DECLARATIONS_FILE.into(), line: entry.line, column: 1, cell: None };
            let mut diagnostic = RULE.at(location, binding.problem(entry, agents)?);
            diagnostic.distinguisher = Some(entry.id.clone());
            diagnostic.assessment.declared_ref = Some(declarations.reference(entry, ""));
            Some(diagnostic)
        })
        .collect()
}
