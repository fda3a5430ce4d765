//! Approvals, caps and guardrails that an agent lost or gained.

use super::change::{ChangeKind, Direction, OWN_CODE};
use super::change_list::{ChangeList, high_if};
use super::checks::{self, Guarded};
use super::compare::Pairing;
use super::reach::{has_side_effect, high_impact_reach, location_of};
use crate::base::vocabulary::{Control, Severity, is_high_impact};
use crate::base::wording::some_of;
use crate::model::registry::{Agent, Bound, Effect, LineRef, Tool};

pub fn compare(base: &Agent, tools: &Pairing<Tool>, changes: &mut ChangeList) {
    for (old, new) in &tools.pairs {
        let before = changes.list.len();
        effects(&new.name, &old.effects, &new.effects, new.money_action, changes);
        let is_reported = changes.list[before..].iter().any(|change| change.kind == ChangeKind::Approval);
        // What is not followed is protected by its approval alone.
        if !is_reported
            && (old.effects.is_empty() || !new.resolved || !has_side_effect(new))
            && old.resolved == new.resolved
        {
            let matters = has_side_effect(new) || new.gaps().any(|gap| gap.approval.is_none());
            if matters || !has_side_effect(old) {
                approval(&new.name, (&old.approval, &new.approval), matters, location_of(new), changes);
            }
        }
        let [was, is] =
            [old, new].map(|it| Guarded { effects: &it.effects, checks: &it.checks, gaps: &it.unresolved_calls });
        checks::compare(&new.name, &was, &is, changes);
    }
    effects(OWN_CODE, &base.effects, &changes.agent.effects, false, changes);
    let [was, is] = [base, changes.agent].map(|it| Guarded {
        effects: &it.effects,
        checks: &it.checks,
        gaps: &it.unresolved_calls,
    });
    checks::compare(OWN_CODE, &was, &is, changes);
    servers(base, changes);
    guardrail(base, changes);
    controls(base, tools, changes);
}

fn effects(name: &str, base: &[Effect], head: &[Effect], moves_money: bool, changes: &mut ChangeList) {
    let has_high_impact = head.iter().any(|effect| is_high_impact(&effect.capability));
    for new in head {
        let (Some(old), Some(site)) = (base.iter().find(|old| old.capability == new.capability), new.chain.last())
        else {
            continue;
        };
        let matters = is_high_impact(&new.capability) || (moves_money && new.capability == "external_http");
        if matters || !has_high_impact {
            approval(name, (&old.approval, &new.approval), matters, site.clone(), changes);
            // A person's approval of every call replaces an allow list.
            let is_replaced = new.approval.is_some() && old.bounds.iter().any(is_allow_rule);
            let is_new_list = old.approval.is_some() && new.bounds.iter().any(is_allow_rule);
            if !is_replaced && !is_new_list {
                bounds(name, (&old.bounds, &new.bounds), matters, site, changes);
            }
        }
    }
}

fn approval(
    name: &str,
    (old, new): (&Option<LineRef>, &Option<LineRef>),
    matters: bool,
    at: LineRef,
    changes: &mut ChangeList,
) {
    let subject = (ChangeKind::Approval, name);
    match (old, new) {
        (Some(_), None) => changes.push(
            subject,
            Direction::Removed,
            high_if(matters),
            format!("no longer has a person approve {name}"),
            Some(at),
        ),
        (None, Some(location)) => changes.push(
            subject,
            Direction::Added,
            Severity::Info,
            format!("now has a person approve {name}"),
            Some(location.clone()),
        ),
        _ => {}
    }
}

fn bounds(name: &str, (old, new): (&[Bound], &[Bound]), matters: bool, site: &LineRef, changes: &mut ChangeList) {
    let subject = (ChangeKind::Cap, name);
    if old.iter().chain(new).all(is_allow_rule) {
        return allow_lists(name, (old, new), matters, site, changes);
    }
    let mut bounds = Pairing::of(old, new);
    bounds
        .by(|bound| Some(&bound.guard))
        .by(|bound| Some((&bound.subject, bound.limit?.to_bits())))
        .by(|bound| Some(&bound.subject))
        // What is capped was renamed.
        .by(|bound| Some(bound.limit?.to_bits()))
        .by(|bound| bound.subject.as_ref().map(|_| ()));
    // Of two caps on one value, the looser protects nothing.
    let is_redundant = |lost: &Bound| {
        new.iter().any(|kept| {
            kept.subject == lost.subject && kept.limit.zip(lost.limit).is_some_and(|(kept, lost)| kept <= lost)
        })
    };
    for lost in bounds.removed.iter().filter(|lost| !is_redundant(lost)) {
        changes.push(
            subject,
            Direction::Removed,
            high_if(matters),
            format!("no longer stops {name} when {}", lost.guard),
            Some(site.clone()),
        );
    }
    for gained in &bounds.added {
        changes.push(
            subject,
            Direction::Added,
            Severity::Info,
            format!("now stops {name} when {}", gained.guard),
            Some(gained.location.clone()),
        );
    }
    for (was, is) in &bounds.pairs {
        let (direction, drift, description) = match (was.limit, is.limit) {
            (Some(from), Some(to)) if to > from && !is_redundant(was) => {
                (Direction::Increased, high_if(matters), format!("raises the cap on {name} from {from} to {to}"))
            }
            (Some(from), Some(to)) if to < from => {
                (Direction::Decreased, Severity::Info, format!("lowers the cap on {name} from {from} to {to}"))
            }
            (Some(from), None) => (
                Direction::Increased,
                high_if(matters),
                format!("replaces the cap of {from} on {name} by a value that the source does not show"),
            ),
            _ => continue,
        };
        changes.push(subject, direction, drift, description, Some(is.location.clone()));
    }
}

fn is_allow_rule(bound: &Bound) -> bool {
    bound.subject.as_deref() == Some(Bound::ALLOW_LIST)
}

/// Each rule of an allow list lets more through, and no list at all lets everything.
fn allow_lists(name: &str, (old, new): (&[Bound], &[Bound]), matters: bool, site: &LineRef, changes: &mut ChangeList) {
    let lacking = |from: &[Bound], all: &[Bound]| -> Vec<String> {
        let rules = all.iter().filter(|rule| from.iter().all(|known| known.guard != rule.guard));
        rules.map(|rule| rule.guard.trim_start_matches(Bound::OUTSIDE).to_owned()).collect()
    };
    let (gained, lost) = (lacking(old, new), lacking(new, old));
    let (direction, drift, description) = match (old, new) {
        ([], []) => return,
        ([], _) => (Direction::Added, Severity::Info, format!("now limits {name} to an allow list")),
        (_, []) => (Direction::Removed, high_if(matters), format!("no longer limits {name} to an allow list")),
        _ if !gained.is_empty() => {
            (Direction::Increased, high_if(matters), format!("is now also allowed {}", some_of(&gained, 3)))
        }
        _ if !lost.is_empty() => {
            (Direction::Decreased, Severity::Info, format!("is no longer allowed {}", some_of(&lost, 3)))
        }
        _ => return,
    };
    changes.push((ChangeKind::Cap, name), direction, drift, description, Some(site.clone()));
}

/// A server's tools may be unknown, and its approval is then all that guards them.
fn servers(base: &Agent, changes: &mut ChangeList) {
    let head = changes.agent;
    let matters = head.tools_complete == Some(false) || !high_impact_reach(head).is_empty();
    for (old, new) in &Pairing::of(&base.mcp_servers, &head.mcp_servers).by(|server| Some(server.title())).pairs {
        approval(new.title(), (&old.approval, &new.approval), matters, new.location.clone(), changes);
    }
}

fn guardrail(base: &Agent, changes: &mut ChangeList) {
    let (subject, drift) =
        ((ChangeKind::Guardrail, "validation"), high_if(!high_impact_reach(changes.agent).is_empty()));
    match [base, changes.agent].map(|agent| agent.guardrail.clone()) {
        [Some(was), None] => {
            changes.push(subject, Direction::Removed, drift, format!("loses its guardrail, which was at {was}"), None)
        }
        [None, is @ Some(_)] => changes.push(subject, Direction::Added, Severity::Info, "gains a guardrail".into(), is),
        _ => {}
    }
}

/// The controls that no other change reports. One that came from a tool may have left with that tool.
fn controls(base: &Agent, tools: &Pairing<Tool>, changes: &mut ChangeList) {
    let head = changes.agent;
    let is_capped_or_guarded =
        changes.list.iter().any(|change| matches!(change.kind, ChangeKind::Cap | ChangeKind::Guardrail));
    let is_unreported = |name: &str| match name.parse() {
        Ok(Control::Approval) => false,
        Ok(Control::Authentication) => changes.list.iter().all(|change| change.kind != ChangeKind::Route),
        Ok(Control::Validation | Control::RateLimit) => !is_capped_or_guarded && tools.removed.is_empty(),
        _ => true,
    };
    let lost: Vec<_> =
        base.controls.iter().filter(|(name, _)| !head.controls.contains_key(*name) && is_unreported(name)).collect();
    let gained: Vec<_> =
        head.controls.iter().filter(|(name, _)| !base.controls.contains_key(*name) && is_unreported(name)).collect();
    for (name, location) in lost {
        let drift = match name.parse() {
            // Where routes are recorded they say what was lost. Without them it is a server's or a deployment's own.
            Ok(Control::Authentication) => {
                high_if(base.routes.iter().all(|route| route.presumed) && !high_impact_reach(head).is_empty())
            }
            Ok(Control::Validation | Control::RateLimit) => Severity::Medium,
            _ => Severity::Low,
        };
        let description = format!("loses its {}, which was at {location}", name.replace('_', " "));
        changes.push((ChangeKind::Control, name), Direction::Removed, drift, description, None);
    }
    for (name, location) in gained {
        let description = format!("gains {}", name.replace('_', " "));
        changes.push(
            (ChangeKind::Control, name),
            Direction::Added,
            Severity::Info,
            description,
            Some(location.clone()),
        );
    }
}
