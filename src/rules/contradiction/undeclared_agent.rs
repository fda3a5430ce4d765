use super::Subject;
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "DECL006",
    title: "An agent with no declaration",
    category: "contradiction",
    severity: Severity::Medium,
    gates: false,
    cwe: None,
    canonical: None,
    what: "The repository has a `stoa-declared.toml`, and an agent outside tests has no entry in it.",
    why: "An agent that nobody has declared has no owner, and nothing that it does can be checked against \
        intent.",
    remediation: "Run `stoa init declarations` to add an entry for the agent, and fill it in.",
    example_language: "toml",
    bad: "version = 1",
    good: r#"version = 1

[agents."66d8239dad0b"]
name = "Refunds"
owner = "payments@example.com""#,
};

pub fn check(subject: &Subject) -> Option<Diagnostic> {
    subject.entry.is_none().then(|| {
        let message = format!("`{}` ({}) has no entry in the declarations.", subject.agent.title(), subject.agent.id);
        subject.contradiction(&RULE, &subject.facts.location, "", message)
    })
}
