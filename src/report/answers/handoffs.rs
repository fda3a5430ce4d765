//! Carries reach and gaps from each agent to those that hand work to it, at any remove and in linear time.

use std::cmp::Reverse;
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::AgentRow;
use super::reach::{Guard, Handoff, Path, Reach, keep_weaker};
use crate::model::registry::{Agent, LineRef};

/// For each agent, the indexes of those that hand off to it.
type Delegators = Vec<Vec<usize>>;

pub fn follow(rows: &mut [AgentRow]) {
    let positions: FxHashMap<&str, usize> = rows.iter().enumerate().map(|(at, row)| (&*row.agent.id, at)).collect();
    let mut delegators: Delegators = vec![Vec::new(); rows.len()];
    for (index, row) in rows.iter().enumerate() {
        let delegates = row.agent.delegates_to.iter().filter_map(|id| positions.get(&**id));
        delegates.filter(|delegate| **delegate != index).for_each(|delegate| delegators[*delegate].push(index));
    }
    carry_reach(rows, &delegators);
    carry_gaps(rows, &delegators);
}

/// Which of an agent's handoffs a person confirms. A registry says so only in the signals of the agent's level:
/// `delegate:<symbol>` for the holder of a side effect, followed by `approval_construct` if each of them is approved.
#[derive(Default)]
struct HandoffApprovals<'a> {
    by_holder: FxHashMap<&'a str, &'a LineRef>,
    first: Option<&'a LineRef>,
    /// What the other holders can do, each at its least guarded.
    unapproved: Reach<'a>,
}

impl<'a> HandoffApprovals<'a> {
    fn of(agent: &'a Agent, unapproved_by_symbol: &FxHashMap<&str, Reach<'a>>) -> Self {
        let signals = agent.autonomy_level.as_ref().map_or(&[][..], |level| &level.signals);
        let mut approvals = Self::default();
        for (at, signal) in signals.iter().enumerate() {
            let Some(holder) = signal.signal.strip_prefix("delegate:") else { continue };
            match signals.get(at + 1).filter(|next| &*next.signal == "approval_construct") {
                Some(approval) => {
                    approvals.by_holder.insert(holder, &approval.location);
                    approvals.first.get_or_insert(&approval.location);
                }
                None => {
                    for (capability, guard) in unapproved_by_symbol.get(holder).into_iter().flatten() {
                        raise(&mut approvals.unapproved, capability, *guard);
                    }
                }
            }
        }
        approvals
    }

    /// The signals name one holder for each kind of side effect. So a path is known to be approved only if no
    /// unapproved holder has one as weak.
    fn before(&self, holder: &Agent, path: &Path) -> Option<&'a LineRef> {
        let is_matched = self.unapproved.get(path.capability).is_some_and(|guard| *guard >= path.guard);
        self.by_holder.get(&*holder.symbol).copied().or(self.first).filter(|_| path.is_high_impact && !is_matched)
    }
}

fn raise<'a>(reach: &mut Reach<'a>, capability: &'a str, guard: Guard) {
    let worst = reach.entry(capability).or_default();
    *worst = guard.max(*worst);
}

fn carry_reach<'a>(rows: &mut [AgentRow<'a>], delegators: &Delegators) {
    let mut seeds: Vec<(usize, Path)> = Vec::new();
    let mut unapproved_by_symbol: FxHashMap<&str, Reach> = FxHashMap::default();
    for (index, row) in rows.iter().enumerate().filter(|(index, _)| !delegators[*index].is_empty()) {
        seeds.extend(row.reach.iter().filter(|path| !path.is_mechanism()).map(|path| (index, *path)));
        for path in row.reach.iter().filter(|path| path.side_effect().is_unapproved()) {
            raise(unapproved_by_symbol.entry(&row.agent.symbol).or_default(), path.capability, path.guard);
        }
    }
    let approvals: Vec<_> = rows.iter().map(|row| HandoffApprovals::of(row.agent, &unapproved_by_symbol)).collect();
    // With the weakest paths first, a later one seldom replaces an earlier, and so goes no further.
    seeds.sort_by_key(|(_, path)| Reverse(path.weakness()));
    for alike in seeds.chunk_by(|(_, one), (_, other)| one.weakness() == other.weakness()) {
        let mut pending: VecDeque<(usize, Path<'a>)> = alike.iter().copied().collect();
        while let Some((index, path)) = pending.pop_front() {
            let next = rows[index].agent;
            let holder = path.handoff.map_or(next, |handoff| handoff.holder);
            for delegator in delegators[index].iter().copied() {
                let approval = path.approval.or_else(|| approvals[delegator].before(holder, &path));
                let guard = if approval.is_some() { Guard::Approved } else { path.guard };
                let may_be_approved = approvals[delegator].by_holder.contains_key(&*holder.symbol);
                let carried =
                    Path { guard, approval, handoff: Some(Handoff { next, holder, may_be_approved }), ..path };
                if keep_weaker(&mut rows[delegator].reach, carried) {
                    pending.push_back((delegator, carried));
                }
            }
        }
    }
    // A registry that was filtered may name reach whose holder it no longer has.
    for row in rows {
        for capability in &row.agent.delegated_capabilities {
            if row.reach.iter().all(|path| path.capability != capability) {
                row.reach.push(Path::new(row.agent, capability, None, None));
            }
        }
    }
}

fn carry_gaps(rows: &mut [AgentRow], delegators: &Delegators) {
    let mut pending: Vec<usize> = (0..rows.len()).filter(|index| rows[*index].has_lost_sight()).collect();
    while let Some(index) = pending.pop() {
        let delegate = rows[index].agent;
        for delegator in delegators[index].iter().copied() {
            pending.extend((!rows[delegator].has_lost_sight()).then_some(delegator));
            rows[delegator].unseen_handoffs.push(delegate);
        }
    }
    rows.iter_mut().for_each(|row| row.unseen_handoffs.sort_by_key(|agent| agent.title()));

    // Below `bounded_autonomous`, the level itself says whether a gap lacks approval.
    let mut pending: Vec<usize> = (0..rows.len()).filter(|index| rows[*index].has_unapproved_gap).collect();
    while let Some(index) = pending.pop() {
        for delegator in delegators[index].iter().copied() {
            let row = &mut rows[delegator];
            if !row.has_unapproved_gap && row.agent.autonomy().is_unattended() {
                row.has_unapproved_gap = true;
                pending.push(delegator);
            }
        }
    }
}
