use std::collections::BTreeSet;

use crate::base::vocabulary::{Confidence, Severity};
use crate::base::wording::some_of;
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "CI001",
    title: "An outsider can instruct an agent in CI",
    category: "ci",
    severity: Severity::High,
    gates: true,
    cwe: Some("CWE-1427"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("open_trigger.md")),
};

const MAX_NAMED: usize = 4;

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let opening = agent.launch.opening.as_ref()?;
    let capabilities = agent.effects().map(|effect| effect.capability).filter(|it| it.is_high_impact());
    let reach = Vec::from_iter(BTreeSet::from_iter(capabilities.map(<&str>::from)));
    if reach.is_empty() {
        return None;
    }
    let mut message = format!(
        "By {}, someone without write access can instruct `{}`, which reaches {}.",
        opening.action,
        agent.label,
        reach.join(", ")
    );
    let (writes, secrets) =
        (Vec::from_iter(opening.credentials.writes()), Vec::from_iter(&opening.credentials.secrets));
    message.extend(writes.first().map(|_| format!(" Its token writes {}.", some_of(&writes, MAX_NAMED))));
    message.extend(secrets.first().map(|_| format!(" It is given {}.", some_of(&secrets, MAX_NAMED))));
    message.extend(opening.doubt.iter().map(|doubt| format!(" This is not certain: {doubt}.")));
    let is_sure = opening.doubt.is_none() && !crate::base::paths::is_test_path(&agent.location.path);
    let diagnostic = Diagnostic {
        severity: if opening.credentials.are_powerful() { Severity::Critical } else { Severity::High },
        confidence: if is_sure { Confidence::High } else { Confidence::Medium },
        agent: Some(agent.id()),
        distinguisher: Some(agent.symbol.clone()),
        ..RULE.at(agent.location.clone(), message)
    };
    let token = opening.credentials.token.iter().filter(|token| !token.writes.is_empty()).map(|token| &token.location);
    let diagnostic = diagnostic.with_flow(&opening.path, "anyone can cause this event");
    Some(
        diagnostic
            .with_related(&opening.waiver, "lets anyone pass the action's own check")
            .with_related(token, "its token"),
    )
}
