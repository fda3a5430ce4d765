//! Code that was followed in the base and is not in the head. What lies there is unknown, and not removed.

use std::borrow::Cow;

use super::change::{Change, ChangeKind, Direction, OWN_CODE, TOOL_LIST};
use super::change_list::{ChangeList, high_if};
use super::compare::{FileChanges, Pairing};
use super::reach::has_side_effect;
use crate::base::paths::file_name;
use crate::base::vocabulary::{Autonomy, GapCause, Severity, is_high_impact};
use crate::model::registry::{Agent, Effect, LineRef, Registry, Tool, UnresolvedCall};

#[derive(Clone, Copy, Default)]
pub struct Lost {
    /// A tool that is missing may still be there.
    pub tools: bool,
    /// So may a capability.
    pub reach: bool,
}

pub fn is_of_list(gap: &UnresolvedCall) -> bool {
    gap.known_cause() == Some(GapCause::ToolList)
}

/// The head's gaps that the base lacks. One that only names something else now is the same gap.
fn fresh<'a>(old: &'a [Cow<UnresolvedCall>], new: &'a [Cow<UnresolvedCall>]) -> Vec<&'a UnresolvedCall> {
    let mut gaps = Pairing::of(old.iter().map(|gap| &**gap), new.iter().map(|gap| &**gap));
    gaps.by(|gap| Some((&gap.cause, &gap.callee))).by(|gap| Some((&gap.cause, &gap.package)));
    gaps.added
}

fn loses_side_effect(old: &[Effect], new: &[Effect]) -> bool {
    old.iter().any(|was| is_high_impact(&was.capability) && new.iter().all(|is| is.capability != was.capability))
}

pub fn compare(base: &Agent, tools: &Pairing<Tool>, changes: &mut ChangeList) -> Lost {
    let head = changes.agent;
    let was_clear = matches!(base.autonomy(), Autonomy::RecommendOnly | Autonomy::HumanApproved);
    let mut lost = Lost::default();
    let mut report = |name: &str, gaps: &[&UnresolvedCall], matters: bool| {
        let Some(gap) = gaps.first() else { return };
        let more = if gaps.len() > 1 { format!(" and {} more", gaps.len() - 1) } else { String::new() };
        let description = match gap.known_cause() {
            Some(GapCause::ToolList) => format!("has tools that are not known: {}{more}", gap.callee),
            Some(GapCause::UnknownTool) => format!("has a tool, {name}, whose code was not found"),
            _ => format!("has calls in {name} that were not followed: {}{more}", gap.callee),
        };
        let drift = high_if(matters || was_clear);
        changes.push((ChangeKind::Sight, name), Direction::Removed, drift, description, Some(gap.location.clone()));
    };

    let [(old_list, old_own), (new_list, new_own)]: [(Vec<_>, Vec<_>); 2] =
        [base, head].map(|agent| agent.own_gaps().partition(|gap| is_of_list(gap)));
    let reworded: Vec<&UnresolvedCall> =
        new_list.iter().filter(|gap| old_list.iter().all(|old| old.callee != gap.callee)).map(|gap| &**gap).collect();
    let hides_tools = tools.removed.iter().any(|tool| has_side_effect(tool));
    let of_list = if hides_tools { reworded.clone() } else { fresh(&old_list, &new_list) };
    lost.tools = !reworded.is_empty();
    report(TOOL_LIST, &of_list, true);
    let own = fresh(&old_own, &new_own);
    lost.reach = lost.tools || !own.is_empty();
    report(OWN_CODE, &own, loses_side_effect(&base.effects, &head.effects));

    for (old, new) in &tools.pairs {
        let [before, now] = [old, new].map(|tool| tool.gaps().collect::<Vec<_>>());
        let is_lost = loses_side_effect(&old.effects, &new.effects) || (has_side_effect(old) && !has_side_effect(new));
        // A side effect that goes as a gap changes its name may have gone into that gap.
        let unnamed =
            || now.iter().filter(|gap| before.iter().all(|old| old.callee != gap.callee)).map(|gap| &**gap).collect();
        let gaps = if is_lost { unnamed() } else { fresh(&before, &now) };
        lost.reach |= !gaps.is_empty();
        report(&new.name, &gaps, is_lost);
    }
    for tool in &tools.added {
        let gaps: Vec<_> = tool.gaps().collect();
        // It may be a high-impact tool under a new name, whose side effect has gone into a gap that it did not have.
        let is_replaced = |old: &&&Tool| {
            has_side_effect(old) && !has_side_effect(tool) && old.params == tool.params && !old.params.is_empty()
        };
        let hides = |old: &&Tool| gaps.iter().any(|gap| old.gaps().all(|before| before.callee != gap.callee));
        lost.reach |= !gaps.is_empty();
        report(&tool.name, &fresh(&[], &gaps), tools.removed.iter().filter(is_replaced).any(hides));
    }
    lost
}

/// The change of an agent that the head lacks because its file is no longer read.
pub fn of_unread(agent: &Agent, base: &Registry, head: &Registry, files: &FileChanges) -> Option<Change> {
    let path = files.head_path(&agent.path);
    let is_still_there = head.why_unread(path).is_some() && base.why_unread(&agent.path).is_none();
    let moved = || files.unread.iter().find(|other| !files.is_read(path) && file_name(other) == file_name(path));
    let path = if is_still_there { path } else { moved()? };
    let description = format!("is in {path}, which is no longer read: {}", head.why_unread(path)?);
    let location = LineRef { path: path.into(), line: 1, ..LineRef::default() };
    Some(Change::new(
        (ChangeKind::Sight, path),
        Direction::Removed,
        Severity::High,
        &description,
        (&agent.path, location),
    ))
}
