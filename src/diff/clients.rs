//! Hooks and skills, which act for whoever opens the repository with a coding agent.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, ChangeKind, Direction};
use super::compare::Pairing;
use super::document::{AgentRef, Unlisted};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Severity, is_high_impact};
use crate::model::facts::agent_id;
use crate::model::registry::{LineRef, Registry, Skill};

/// One entry for each file.
pub fn compare(base: &Registry, head: &Registry) -> Vec<Unlisted> {
    let mut by_file: BTreeMap<String, Unlisted> = BTreeMap::new();
    let mut push = |(client, at): (&str, &LineRef),
                    subject: (ChangeKind, &str),
                    direction,
                    description: String,
                    consequence: &str| {
        let drift = match (subject.0, direction) {
            (_, Direction::Removed) => Severity::Info,
            // The model must still be allowed to run a script.
            (ChangeKind::Skill, Direction::Increased) => Severity::Medium,
            _ => Severity::High,
        };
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
    let (old, none) = (skills.pairs.iter().map(|(old, new)| (*old, new)), Skill::default());
    for (before, skill) in old.chain(skills.added.iter().map(|skill| (&none, skill))) {
        let reach = script_reach(skill);
        let reached: Vec<&str> = reach.difference(&script_reach(before)).copied().collect();
        if !reached.is_empty() {
            let description = format!("gives the skill {} scripts that reach {}", skill.name, reached.join(", "));
            let consequence = "can now be told to run them";
            push(
                (&skill.client, &skill.location),
                (ChangeKind::Skill, &skill.name),
                Direction::Increased,
                description,
                consequence,
            );
        }
        // `Bash` covers `Bash(git status)`.
        let is_new = |rule: &&Redacted| {
            !before.allowed_tools.iter().any(|old| old == *rule || Some(&**old) == rule.split('(').next())
        };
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

/// The high-impact capabilities of a skill's scripts.
pub fn script_reach(skill: &Skill) -> BTreeSet<&str> {
    skill
        .scripts
        .iter()
        .flat_map(|script| &script.capabilities)
        .map(String::as_str)
        .filter(|it| is_high_impact(it))
        .collect()
}
