//! Collects the changes of one agent.

use super::change::{Change, ChangeKind, Direction};
use crate::base::vocabulary::Severity;
use crate::model::registry::{Agent, LineRef};

pub struct ChangeList<'a> {
    /// In the head.
    pub agent: &'a Agent,
    pub list: Vec<Change>,
}

impl ChangeList<'_> {
    /// `at` defaults to the agent's own location.
    pub fn push(
        &mut self,
        subject: (ChangeKind, &str),
        direction: Direction,
        drift: Severity,
        description: String,
        at: Option<LineRef>,
    ) {
        let Agent { path, cell, .. } = self.agent;
        let own = || LineRef { path: path.clone(), line: self.agent.first_line(), cell: *cell, ..LineRef::default() };
        self.list.push(Change::new(subject, direction, drift, &description, (path, at.unwrap_or_else(own))));
    }

    /// Whether high drift in a tool has been reported already.
    pub fn has_high(&self, tool: &str) -> bool {
        self.list.iter().any(|change| change.value == tool && change.drift_severity == Severity::High)
    }
}

pub fn high_if(matters: bool) -> Severity {
    if matters { Severity::High } else { Severity::Medium }
}
