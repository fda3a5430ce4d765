use crate::base::source::Location;
use crate::base::vocabulary::Severity;
use crate::input::declared::{Binding, Bindings, Declarations};
use crate::model::registry::Agent;
use crate::model::registry::assessment::DECLARATIONS_FILE;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "DECL007",
    title: "A declaration that matches no agent",
    category: "contradiction",
    severity: Severity::Low,
    gates: false,
    cwe: None,
    canonical: None,
    what: "An entry's id is neither the id nor an alias of any agent. If exactly one undeclared agent has the \
        entry's `name`, the entry is still checked against that agent, and the finding gives the new id.",
    why: "An id comes from the agent's file and variable, so renaming either leaves the declaration behind.",
    remediation: "Run `stoa init declarations --update` if the agent moved, or delete the entry if it is gone.",
    example_language: "toml",
    bad: r#"# refunds.py has since become billing.py.
[agents."66d8239dad0b"]
name = "Refunds""#,
    good: r#"[agents."b29718c56685"]
name = "Refunds""#,
};

pub fn check(agents: &[Agent], declarations: &Declarations, bindings: &Bindings) -> Vec<Diagnostic> {
    let entries = declarations.entries.iter().zip(&bindings.of_entries);
    let stale = entries.filter(|(_, binding)| matches!(binding, Binding::Moved(_) | Binding::Stale(_)));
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
