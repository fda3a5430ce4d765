//! Carries side effects and gaps from delegates to the agents that hand work to them, at any remove.

use rustc_hash::FxHashMap;

use super::autonomy::{gaps, level_of};
use crate::model::facts::{AgentFacts, Delegated, Effect, Gap};

/// Keeps one witness of each kind, so that each passes over each delegation once. Returns whether any is new.
pub fn propagate(agents: &mut [AgentFacts], positions: &FxHashMap<String, usize>) -> bool {
    let mut delegators = vec![Vec::new(); agents.len()];
    for (index, agent) in agents.iter().enumerate() {
        for id in &agent.delegates {
            let approval = agent.delegate_approvals.get(id);
            positions.get(id).into_iter().for_each(|delegate| delegators[*delegate].push((index, approval.cloned())));
        }
    }
    let (mut effects, mut lost) = (std::collections::VecDeque::new(), std::collections::VecDeque::new());
    for (index, agent) in agents.iter().enumerate().filter(|(index, _)| !delegators[*index].is_empty()) {
        let mut own = Delegated::default();
        for effect in agent.effects().filter(|effect| effect.is_side_effect()) {
            add_effect(&mut own, &agent.symbol, effect);
        }
        gaps(agent).for_each(|(_, gap)| _ = add_gap(&mut own, &agent.symbol, &gap));
        effects.extend(own.effects.into_iter().map(|(_, effect)| (index, index, effect)));
        lost.extend(own.gaps.into_iter().map(|(_, gap)| (index, index, gap)));
    }
    let mut has_grown = false;
    while let Some((holder, origin, effect)) = effects.pop_front() {
        let symbol = agents[origin].symbol.clone();
        for (delegator, approval) in delegators[holder].iter().filter(|(delegator, _)| *delegator != origin) {
            let effect = Effect { approval: effect.approval.clone().or(approval.clone()), ..effect.clone() };
            if add_effect(&mut agents[*delegator].delegated, &symbol, &effect) {
                effects.push_back((*delegator, origin, effect));
                has_grown = true;
            }
        }
    }
    while let Some((holder, origin, gap)) = lost.pop_front() {
        let symbol = agents[origin].symbol.clone();
        for (delegator, approval) in delegators[holder].iter().filter(|(delegator, _)| *delegator != origin) {
            let gap = Gap { approval: gap.approval.clone().or(approval.clone()), ..gap.clone() };
            if add_gap(&mut agents[*delegator].delegated, &symbol, &gap) {
                lost.push_back((*delegator, origin, gap));
                has_grown = true;
            }
        }
    }
    has_grown
}

fn add_effect(into: &mut Delegated, symbol: &str, effect: &Effect) -> bool {
    let is_new = into.effects.iter().all(|(_, known)| {
        known.capability != effect.capability || level_of(known) != level_of(effect) || known.tags != effect.tags
    });
    into.effects.extend(is_new.then(|| (symbol.to_owned(), effect.clone())));
    is_new
}

fn add_gap(into: &mut Delegated, symbol: &str, gap: &Gap) -> bool {
    let is_new = into.gaps.iter().all(|(_, known)| known.approval.is_some() != gap.approval.is_some());
    into.gaps.extend(is_new.then(|| (symbol.to_owned(), gap.clone())));
    is_new
}
