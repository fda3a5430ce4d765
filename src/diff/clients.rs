//! Hooks and skills, which act for whoever opens the repository with a coding agent.

use std::collections::BTreeMap;

use super::change::{Change, ChangeKind, Direction};
use super::compare::Pairing;
use super::document::{AgentRef, Unlisted};
use crate::base::source::Redacted;
use crate::base::vocabulary::Severity;
use crate::model::facts::agent_id;
use crate::model::registry::{LineRef, Registry};

/// One entry for each file.
pub fn compare(base: &Registry, head: &Registry) -> Vec<Unlisted> {
    let mut by_file: BTreeMap<String, Unlisted> = BTreeMap::new();
    let mut push = |(client, at): (&str, &LineRef),
                    subject: (ChangeKind, &str),
                    direction,
                    description: String,
                    consequence: &str| {
        let drift = if direction == Direction::Removed { Severity::Info } else { Severity::High };
        let mut change = Change::new(subject, direction, drift, &description, (&at.path, at.clone()));
        change.consequence = change.is_escalation().then(|| Redacted::new(consequence));
        let agent = || AgentRef {
            agent_id: agent_id(&at.path, client),
            name: client.into(),
            label: client.into(),
            path: at.path.clone(),
        };
        by_file
            .entry(at.path.clone())
            .or_insert_with(|| Unlisted { agent: agent(), changes: Vec::new() })
            .changes
            .push(change);
    };

    let mut hooks = Pairing::of(&base.hooks, &head.hooks);
    let same = hooks.by(|hook| Some((&hook.client, &hook.name, &hook.code_digest))).pairs.len();
    hooks.by(|hook| Some((&hook.location.path, &hook.event)));
    let changed = hooks.pairs[same..].iter().map(|(_, hook)| (hook, Direction::Changed, "changes"));
    let added = hooks.added.iter().map(|hook| (hook, Direction::Added, "gains"));
    for (hook, direction, verb) in
        changed.chain(added).chain(hooks.removed.iter().map(|hook| (hook, Direction::Removed, "loses")))
    {
        let consequence = "now runs something by itself for whoever uses it in this repository";
        push(
            (&hook.client, &hook.location),
            (ChangeKind::Hook, &hook.name),
            direction,
            format!("{verb} a hook on {}", hook.name),
            consequence,
        );
    }

    let mut skills = Pairing::of(&base.skills, &head.skills);
    skills.by(|skill| Some(&skill.location.path)).by(|skill| Some(&skill.name)).by(|skill| Some(&skill.allowed_tools));
    let old = skills.pairs.iter().map(|(old, new)| (&old.allowed_tools[..], new));
    for (before, skill) in old.chain(skills.added.iter().map(|skill| (&[][..], skill))) {
        // `Bash` covers `Bash(git status)`.
        let is_new =
            |rule: &&Redacted| !before.iter().any(|old| old == *rule || Some(&**old) == rule.split('(').next());
        let gained: Vec<&str> = skill.high_impact_tools.iter().filter(is_new).map(|rule| &**rule).collect();
        if !gained.is_empty() {
            let description = format!("lets the skill {} use {}", skill.name, gained.join(", "));
            let consequence = "can now use a high-impact tool, and no person approves";
            push(
                (&skill.client, &skill.location),
                (ChangeKind::Skill, &skill.name),
                Direction::Added,
                description,
                consequence,
            );
        }
    }
    by_file.into_values().collect()
}
