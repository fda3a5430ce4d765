//! Matches approvals to changes, and remembers which ones counted.

use rustc_hash::FxHashMap;

use super::approvals::{self, Approval, Approvals, ChangeKey, Status};
use super::change::{Change, ChangeKind, Direction};
use super::document::{ApprovalReport, DimensionDelta, Unlisted};
use super::index::{AgentIndex, AgentKey};
use super::reach::tools_by_name;
use crate::base::vocabulary::{Severity, is_high_impact};
use crate::model::registry::Agent;

pub struct ApprovalMatcher<'a> {
    approvals: &'a Approvals,
    /// Each with whether it has been applied.
    entries: Vec<(&'a Approval, Status, bool)>,
    /// The index of the first active entry for each change of each agent.
    active: FxHashMap<(AgentKey<'a>, ChangeKey<'a>), usize>,
}

impl<'a> ApprovalMatcher<'a> {
    pub fn new(head: &AgentIndex, approvals: &'a Approvals) -> Self {
        let today = approvals::today();
        let entries: Vec<_> = approvals.entries.iter().map(|entry| (entry, entry.status(head, today), false)).collect();
        let mut active = FxHashMap::default();
        for (index, &(entry, ..)) in entries.iter().enumerate().filter(|(_, (_, status, _))| *status == Status::Active)
        {
            active.entry((entry.agent_key(), entry.change_key())).or_insert(index);
        }
        Self { approvals, entries, active }
    }

    fn applies(&mut self, agent: &Agent, kind: ChangeKind, value: &str) -> bool {
        let change_key = ChangeKey::new(kind, value);
        let first =
            AgentKey::all_of(agent).filter_map(|agent_key| self.active.get(&(agent_key, change_key)).copied()).min();
        first.inspect(|index| self.entries[*index].2 = true).is_some()
    }

    pub fn approve_unlisted(&mut self, Unlisted { agent, changes }: &mut Unlisted) {
        for change in changes.iter_mut().filter(|change| change.is_escalation()) {
            let found =
                self.active.get(&(AgentKey::Id(&agent.agent_id), ChangeKey::new(change.kind, &change.value))).copied();
            change.approved = found.inspect(|index| self.entries[*index].2 = true).is_some();
        }
    }

    pub fn approve(&mut self, agent: &Agent, changes: &mut [Change], dimensions: &mut [DimensionDelta]) {
        for change in changes.iter_mut().filter(|change| change.is_escalation()) {
            change.approved = self.applies(agent, change.kind, &change.value);
        }
        for delta in dimensions.iter_mut().filter(|delta| delta.direction == Direction::Increased) {
            delta.approved = self.applies(agent, ChangeKind::Dimension, &delta.id);
        }
        // To approve a new capability is to approve the tools that bring it, and the autonomy that follows.
        let accepted: Vec<String> = changes
            .iter()
            .filter(|change| change.approved && change.kind == ChangeKind::Capability)
            .map(|change| change.value.clone())
            .collect();
        let tools = tools_by_name(&agent.tools);
        for change in changes.iter_mut().filter(|change| change.kind == ChangeKind::Tool && change.is_escalation()) {
            let Some(tool) = tools.get(&*change.value) else { continue };
            let mut needed = tool
                .capabilities
                .iter()
                .filter(|capability| !tool.high_impact || is_high_impact(capability))
                .peekable();
            change.approved |= needed.peek().is_some() && needed.all(|capability| accepted.contains(capability));
        }
        let causes = || {
            changes
                .iter()
                .filter(|change| change.drift_severity == Severity::High && change.kind != ChangeKind::Autonomy)
        };
        let follows = causes().next().is_some() && causes().all(|change| change.approved);
        changes
            .iter_mut()
            .filter(|change| change.kind == ChangeKind::Autonomy && change.is_escalation())
            .for_each(|change| change.approved |= follows);
    }

    pub fn report(self) -> ApprovalReport {
        let with_status = |wanted: Status| {
            let entries = self
                .entries
                .iter()
                .filter(|(_, status, is_applied)| *status == wanted && (wanted != Status::Active || *is_applied));
            entries.map(|(entry, ..)| Approval { is_new: self.approvals.is_new(entry), ..(*entry).clone() }).collect()
        };
        ApprovalReport {
            applied: with_status(Status::Active),
            stale: with_status(Status::Stale),
            expired: with_status(Status::Expired),
            file: self.approvals.path(),
            owners: self.approvals.owners.clone(),
        }
    }
}
