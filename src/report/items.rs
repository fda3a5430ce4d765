//! Findings as a person counts them: several sources into one sink are one item.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::base::vocabulary::Severity;
use crate::base::wording::some_of;
use crate::model::registry::{Finding, Registry};
use crate::rules::can_fail_build;

const SOURCES_NAMED: usize = 4;

/// Never empty. The finding that matters most comes first.
pub struct Item<'a>(pub Vec<&'a Finding>);

/// In the order of each item's first finding.
pub fn items<'a>(findings: &[&'a Finding]) -> Vec<Item<'a>> {
    let mut by_sink: IndexMap<_, Vec<&Finding>> = IndexMap::new();
    for it in findings {
        let own = it.flow.is_empty().then_some(&it.fingerprint);
        by_sink
            .entry((&it.rule_id, &it.variant, &it.path, it.line, it.column, it.suppressed, own))
            .or_default()
            .push(it);
    }
    let item = |mut findings: Vec<&'a Finding>| {
        findings.sort_by_key(|it| Reverse((it.introduced, can_fail_build(it), it.severity, it.confidence)));
        Item(findings)
    };
    by_sink.into_values().map(item).collect()
}

impl<'a> Item<'a> {
    pub fn first(&self) -> &'a Finding {
        self.0[0]
    }

    pub fn other_sources(&self) -> Option<String> {
        let sources = self.0[1..].iter().filter_map(|it| {
            let source = it.flow.first()?;
            Some(format!("{}:{}", source.path.as_ref().unwrap_or(&it.path), source.line))
        });
        let sources: Vec<String> = sources.collect();
        (!sources.is_empty()).then(|| format!("also reached from {}", some_of(&sources, SOURCES_NAMED)))
    }

    /// The first finding's message, with the other sources.
    pub fn sentence(&self) -> String {
        let more = self.other_sources().map(|sources| format!(" It is {sources}."));
        format!("{}{}", self.first().sentence(), more.unwrap_or_default())
    }

    /// As `stoa dismiss` takes them.
    pub fn fingerprints(&self) -> String {
        self.0.iter().map(|it| &*it.fingerprint).collect::<Vec<_>>().join(" ")
    }
}

/// The count of each rule's items, the most severe first.
pub fn lint_line(lint: &[Item]) -> String {
    let mut counts: BTreeMap<(Reverse<Severity>, &str), usize> = BTreeMap::new();
    lint.iter()
        .for_each(|item| *counts.entry((Reverse(item.first().severity), &item.first().rule_id)).or_default() += 1);
    let counts: Vec<String> =
        counts.into_iter().map(|((Reverse(severity), rule), count)| format!("{count} {severity} {rule}")).collect();
    format!("General lint, in code that no agent was seen to reach: {}", counts.join(", "))
}

/// The fingerprints of general lint: what any linter would say, of code that no agent was seen to reach.
pub fn general_lint(registry: &Registry) -> FxHashSet<&str> {
    let is_general = |it: &&Finding| matches!(&*it.category, "secret" | "injection" | "reliability" | "network");
    let general = registry.repository_findings.iter().filter(is_general).filter(|it| !can_fail_build(it));
    let mut general: FxHashSet<&str> = general.map(|it| &*it.fingerprint).collect();
    registry.agents.iter().flat_map(|agent| &agent.findings).for_each(|it| _ = general.remove(&*it.fingerprint));
    general
}
