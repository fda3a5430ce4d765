//! What a change lets an agent do, in words that need no glossary.

use super::change::{Change, ChangeKind, OWN_CODE};
use super::launch::OPEN_TRIGGER;
use crate::base::vocabulary::Capability;
use crate::model::registry::{Agent, Check, Effect, Tool};

const UNKNOWN: &str = "may now do things that Stoa cannot see";

/// An effect, with the tool that has it.
type Held<'a> = (Option<&'a Tool>, &'a Effect);

/// `delegates` are all that the agent hands off to.
pub fn of(change: &Change, agent: &Agent, delegates: &[&Agent]) -> Option<String> {
    fn held(agent: &Agent) -> impl Iterator<Item = Held<'_>> {
        let of_tools = agent.tools.iter().flat_map(|tool| tool.effects.iter().map(move |effect| (Some(tool), effect)));
        of_tools.chain(agent.effects.iter().map(|effect| (None, effect)))
    }
    let (value, delegated) = (&*change.value, || delegates.iter().flat_map(|delegate| held(delegate)));
    let is_named = |(tool, _): &Held| tool.map_or(OWN_CODE, |tool| &tool.name) == value;
    let effects: Vec<Held> = match change.kind {
        ChangeKind::NewAgent => held(agent).chain(delegated()).collect(),
        ChangeKind::Capability => held(agent).filter(|(_, effect)| effect.capability == value).collect(),
        ChangeKind::DelegatedCapability => delegated().filter(|(_, effect)| effect.capability == value).collect(),
        ChangeKind::Tool | ChangeKind::Approval | ChangeKind::Cap => held(agent).filter(is_named).collect(),
        ChangeKind::Check => {
            let actions: Vec<&str> = held(agent).filter(is_named).filter_map(action).collect();
            return Some(format!("may now {} in cases that were stopped before", listed(&actions)?));
        }
        ChangeKind::Sight => return Some(UNKNOWN.into()),
        ChangeKind::Route => return Some("may now be run by callers who have not signed in".into()),
        ChangeKind::Trigger if value == OPEN_TRIGGER => {
            return Some("can now be instructed by someone without write access".into());
        }
        _ => return None,
    };
    let can = if change.kind == ChangeKind::NewAgent { "can" } else { "can now" };
    let is_unknown = change.kind == ChangeKind::NewAgent && agent.has_lost_sight();
    sentence(&effects).map(|sentence| format!("{can} {sentence}")).or(is_unknown.then(|| UNKNOWN.replace(" now", "")))
}

fn moves_money((tool, effect): Held) -> bool {
    let has_payment = |tool: &Tool| tool.capabilities.iter().any(|capability| capability == "payment_access");
    tool.is_some_and(|tool| {
        tool.money_action && effect.capability == if has_payment(tool) { "payment_access" } else { "external_http" }
    })
}

fn action(held: Held) -> Option<&'static str> {
    if moves_money(held) { Some("pay out") } else { held.1.capability.parse::<Capability>().ok()?.action() }
}

/// Only the least guarded effects are named.
fn sentence(effects: &[Held]) -> Option<String> {
    let is_checked =
        |(tool, _): &Held| tool.is_some_and(|tool| tool.checks.iter().any(|check| check.kind == Check::CONDITION));
    let guard = |held: &Held| if held.1.approval.is_some() { 2 } else { usize::from(is_checked(held)) };
    let side_effects = || effects.iter().filter(|held| action(**held).is_some());
    let least = side_effects().map(guard).min()?;
    let weakest: Vec<&Held> = side_effects().filter(|held| guard(held) == least).collect();
    let ceiling = |(tool, effect): &Held| {
        let of_paths = tool
            .iter()
            .flat_map(|tool| &tool.checks)
            .filter(|check| check.kind == Check::CAP)
            .flat_map(|check| &check.limits);
        let own = effect.bounds.iter().filter_map(|bound| bound.limit).reduce(f64::min)?;
        Some(of_paths.copied().fold(own, f64::max))
    };
    let payments: Vec<&&Held> = weakest.iter().filter(|held| moves_money(***held)).collect();
    let is_capped = |held: &&&Held| held.1.bounds.iter().any(|bound| bound.subject.is_some());
    let ceilings: Option<Vec<f64>> = payments.iter().map(|held| ceiling(held)).collect();
    let payment = match ceilings.and_then(|all| all.into_iter().reduce(f64::max)) {
        Some(limit) => format!("pay out up to {limit} at a time"),
        None if least > 0 => "pay out".into(),
        None if payments.iter().all(is_capped) => "pay out up to a limit that the source does not show".into(),
        None => "pay out any amount".into(),
    };
    let actions: Vec<&str> =
        weakest.iter().filter_map(|held| if moves_money(**held) { Some(&*payment) } else { action(**held) }).collect();
    let ending = [
        ", and no person approves",
        " wherever its own guard allows, with no person approving",
        ", once a person approves",
    ];
    Some(listed(&actions)? + ending[least])
}

fn listed(actions: &[&str]) -> Option<String> {
    let actions: Vec<&str> = actions.iter().copied().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    let (last, others) = actions.split_last()?;
    Some(if others.is_empty() { (*last).into() } else { format!("{} and {last}", others.join(", ")) })
}
