//! Rules that check declarations against the code.

mod autonomy;
mod data_class;
mod money_limit;
mod no_authority;
mod stale_entry;
mod undeclared_agent;
mod unobserved_production;

use super::{Context, Diagnostic, Rule};
use crate::base::paths::is_test_path;
use crate::base::source::Location;
use crate::input::declared::{Bindings, Declarations, Entry};
use crate::model::facts::{AgentFacts, Effect};
use crate::model::registry::assessment::{DECLARATIONS_FILE, Declared, DeclaredRef};
use crate::model::registry::{Agent, Finding};

pub const RULES: &[&Rule] = &[
    &autonomy::RULE,
    &money_limit::RULE,
    &no_authority::RULE,
    &data_class::RULE,
    &unobserved_production::RULE,
    &undeclared_agent::RULE,
    &stale_entry::RULE,
];

/// `agents` are the records of `context.agents`, with every other rule's findings. `own` holds for
/// each the fingerprints of those that are its own, and not a neighbour's in the same file.
pub fn check(
    context: &Context,
    agents: &[Agent],
    own: &[Vec<String>],
    declarations: &Declarations,
    bindings: &Bindings,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (index, (facts, agent)) in context.agents.iter().zip(agents).enumerate() {
        let entry = bindings.of_agents[index].map(|entry| &declarations.entries[entry]);
        if entry.is_none() && is_test_path(&agent.path) {
            continue;
        }
        let own: rustc_hash::FxHashSet<&String> = own.get(index).into_iter().flatten().collect();
        let findings =
            agent.findings.iter().filter(|finding| !finding.suppressed && own.contains(&finding.fingerprint));
        let subject = Subject { facts, agent, findings: findings.collect(), entry, declarations };
        diagnostics.extend(autonomy::check(&subject));
        diagnostics.extend(money_limit::check(&subject, context));
        diagnostics.extend(no_authority::check(&subject));
        diagnostics.extend(data_class::check(&subject));
        diagnostics.extend(unobserved_production::check(&subject));
        diagnostics.extend(undeclared_agent::check(&subject));
    }
    diagnostics.extend(stale_entry::check(agents, declarations, bindings));
    diagnostics
}

/// One agent, as scanned and as declared.
struct Subject<'a> {
    facts: &'a AgentFacts,
    agent: &'a Agent,
    /// Its own, unsuppressed.
    findings: Vec<&'a Finding>,
    entry: Option<&'a Entry>,
    declarations: &'a Declarations,
}

impl Subject<'_> {
    fn declared(&self) -> Option<&Declared> {
        self.entry.map(|entry| &entry.declared)
    }

    /// Each effect, with words for what has it: a tool, or the agent's own code.
    fn effects(&self) -> impl Iterator<Item = (String, &Effect)> {
        let tools = self.facts.tools.iter().map(|tool| (format!("its tool `{}`", tool.name), &tool.reach));
        let owners = tools.chain([("its own code".to_owned(), &self.facts.own)]);
        owners.flat_map(|(owner, reach)| reach.effects.iter().map(move |effect| (owner.clone(), effect)))
    }

    /// The same, and then the side effects of its delegates.
    fn effects_with_delegated(&self) -> impl Iterator<Item = (String, &Effect)> {
        let delegated = self.facts.delegated.effects.iter();
        self.effects().chain(delegated.map(|(symbol, effect)| (format!("its delegate `{symbol}`"), effect)))
    }

    /// A finding at a location in the code, against a field of the agent's entry.
    fn contradiction(&self, rule: &'static Rule, location: &Location, field: &str, message: String) -> Diagnostic {
        let mut diagnostic = rule.at(location.clone(), message);
        diagnostic.agent = Some(self.agent.id.clone());
        // Agents that share a tool contradict their declarations on the same line.
        diagnostic.distinguisher = Some(self.agent.id.clone());
        if is_test_path(&self.agent.path) {
            diagnostic.confidence = self.agent.confidence;
        }
        let declared = match self.entry {
            Some(entry) => self.declarations.reference(entry, field),
            None => DeclaredRef::to_agent(&self.agent.id, field),
        };
        let entry = declared.line.map(|line| Location { path: DECLARATIONS_FILE.into(), line, column: 1, cell: None });
        diagnostic.assessment.declared_ref = Some(declared);
        diagnostic.with_related(&entry, "the declaration")
    }
}

fn location_of(finding: &Finding) -> Location {
    Location { path: finding.path.as_str().into(), line: finding.line, column: finding.column, cell: finding.cell }
}
