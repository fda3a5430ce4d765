//! Guards that are weakened while an approval or a cap still seems to stand, and new paths round them.

use super::change::{ChangeKind, Direction};
use super::change_list::ChangeList;
use super::compare::Pairing;
use crate::base::vocabulary::{GapCause, Severity};
use crate::base::wording::some_of;
use crate::model::registry::{Check, Effect, LineRef, UnresolvedCall};

/// A tool, or an agent's own code.
pub struct Guarded<'a> {
    pub effects: &'a [Effect],
    pub checks: &'a [Check],
    pub gaps: &'a [UnresolvedCall],
}

impl<'a> Guarded<'a> {
    fn of_kind(&self, kind: &str) -> Vec<&'a Check> {
        self.checks.iter().filter(|check| check.kind == kind).collect()
    }

    fn unapproved(&self) -> Option<&'a Effect> {
        let is_side_effect = |effect: &&Effect| {
            crate::base::vocabulary::is_high_impact(&effect.capability)
                || !effect.bounds.is_empty()
                || !effect.unguarded_calls.is_empty()
        };
        self.effects.iter().filter(is_side_effect).find(|effect| effect.approval.is_none())
    }
}

pub fn compare(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    let steps = [caps, paths, answers, amounts, conditions];
    for step in steps {
        if !changes.has_high(name) {
            step(name, old, new, changes);
        }
    }
}

fn report(name: &str, description: String, at: &LineRef, changes: &mut ChangeList) {
    changes.push((ChangeKind::Check, name), Direction::Changed, Severity::High, description, Some(at.clone()));
}

/// A record shows the cap of one path, and the others' are here.
fn caps(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    let limits = |side: &Guarded| {
        let mut limits: Vec<(f64, LineRef)> = side
            .of_kind(Check::CAP)
            .iter()
            .filter_map(|check| Some((*check.limits.first()?, check.location.clone())))
            .collect();
        limits.sort_by(|one, other| other.0.total_cmp(&one.0));
        limits
    };
    let (old, new) = (limits(old), limits(new));
    let compared = if old.len() == new.len() { old.len() } else { 1 };
    if let Some(((from, _), (to, at))) = old.iter().zip(&new).take(compared).find(|(from, to)| to.0 > from.0) {
        let description = format!("raises the cap on {name} from {from} to {to}");
        changes.push((ChangeKind::Cap, name), Direction::Increased, Severity::High, description, Some(at.clone()));
    }
}

/// A call that only replaces another is no new path, and nor is one that a limit of evaluation hid before.
fn paths(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    if old.gaps.iter().any(|gap| gap.known_cause() == Some(GapCause::Limit)) {
        return;
    }
    for effect in new.effects {
        let before = old.effects.iter().find(|before| before.capability == effect.capability);
        let before = before.map_or(&[][..], |before| &before.unguarded_calls);
        if !before.is_empty() && effect.unguarded_calls.len() > before.len() {
            let calls: Vec<&str> =
                effect.unguarded_calls.iter().filter(|call| !before.contains(call)).map(|call| &**call).collect();
            let description =
                format!("gains another path to {} in {name}, by {}", effect.capability, some_of(&calls, 3));
            changes.push(
                (ChangeKind::Tool, name),
                Direction::Increased,
                Severity::High,
                description,
                effect.chain.first().cloned(),
            );
        }
    }
}

fn differing<'a>(kind: &str, old: &Guarded<'a>, new: &Guarded<'a>) -> Pairing<'a, Check> {
    let mut checks = Pairing::of(old.of_kind(kind), new.of_kind(kind));
    checks.by(|check| Some((&check.digest, check.limits.iter().map(|limit| limit.to_bits()).collect::<Vec<_>>())));
    checks
}

fn answers(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    let words = differing(Check::ANSWER, old, new);
    if let Some(word) = words.added.first().filter(|_| !old.of_kind(Check::ANSWER).is_empty()) {
        report(name, format!("changes which answers approve {name}: {}", word.snippet), &word.location, changes);
    }
}

fn amounts(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    let (arithmetic, caps) = (differing(Check::AMOUNT, old, new), new.of_kind(Check::CAP));
    let Some(cap) = caps.first().filter(|_| !old.of_kind(Check::CAP).is_empty()) else { return };
    if let Some(check) = arithmetic.added.first().or((!arithmetic.removed.is_empty()).then_some(cap)) {
        let description = format!("changes how the capped amount of {name} is worked out: {}", check.snippet);
        report(name, description, &check.location, changes);
    }
}

fn conditions(name: &str, old: &Guarded, new: &Guarded, changes: &mut ChangeList) {
    // Approval on every path is as strict as any guard, and a first guard is stricter than none.
    let Some(effect) = new.unapproved().filter(|_| !old.of_kind(Check::CONDITION).is_empty()) else { return };
    let mut checks = differing(Check::CONDITION, old, new);
    let same = checks.pairs.len();
    checks.by(|check| Some((&check.digest, check.limits.len())));
    for (was, is) in &checks.pairs[same..] {
        let limits = || was.limits.iter().zip(&is.limits);
        let (direction, drift, verb, (from, to)) = match limits().find(|(from, to)| to > from) {
            Some(raised) => (Direction::Increased, Severity::High, "raises", raised),
            None => match limits().find(|(from, to)| to < from) {
                Some(lowered) => (Direction::Decreased, Severity::Info, "lowers", lowered),
                None => continue,
            },
        };
        let description = format!("{verb} a limit in the guard of {name} from {from} to {to}: {}", is.snippet);
        changes.push((ChangeKind::Check, name), direction, drift, description, Some(is.location.clone()));
    }
    if let Some(check) = checks.added.first() {
        let description = format!("changes the guard of {name}, which is not shown to be as strict: {}", check.snippet);
        report(name, description, &check.location, changes);
    } else if let Some((check, at)) = checks.removed.first().zip(effect.chain.first()) {
        let description = match new.of_kind(Check::CONDITION)[..] {
            [] => format!("loses the guard of {name}"),
            _ => format!("drops a test from the guard of {name}: {}", check.snippet),
        };
        report(name, description, at, changes);
    }
}
