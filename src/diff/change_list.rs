//! Collects the changes of one agent.

use super::change::{Change, ChangeKind, Direction};
use crate::base::paths::is_test_path;
use crate::base::source::Redacted;
use crate::base::vocabulary::Severity;
use crate::model::registry::{Agent, LineRef};

pub struct ChangeList<'a> {
    /// In the head.
    pub agent: &'a Agent,
    pub list: Vec<Change>,
}

impl ChangeList<'_> {
    /// `at` defaults to the agent's own location. An agent under a test path never drifts high.
    pub fn push(
        &mut self,
        (kind, value): (ChangeKind, &str),
        direction: Direction,
        drift: Severity,
        description: String,
        at: Option<LineRef>,
    ) {
        let Agent { path, cell, .. } = self.agent;
        self.list.push(Change {
            kind,
            value: value.to_owned(),
            direction,
            drift_severity: if is_test_path(path) { drift.min(Severity::Low) } else { drift },
            description: Redacted::new(&description),
            location: at.unwrap_or_else(|| LineRef {
                path: path.clone(),
                line: self.agent.first_line(),
                cell: *cell,
                ..LineRef::default()
            }),
            approved: false,
        });
    }
}

pub fn high_if(matters: bool) -> Severity {
    if matters { Severity::High } else { Severity::Medium }
}
