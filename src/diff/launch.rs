//! Who can start an agent in CI, and with which access.

use super::change::{ChangeKind, Direction};
use super::change_list::{ChangeList, high_if};
use crate::base::vocabulary::{Confidence, Severity};
use crate::base::wording::some_of;
use crate::model::registry::{Agent, Finding, LineRef};

pub const OPEN_TRIGGER: &str = "CI001";
/// The name under which wider access is reported and approved.
pub const ACCESS: &str = "its token and secrets";

fn opening(agent: &Agent) -> Option<&Finding> {
    agent.findings.iter().find(|finding| finding.rule_id == OPEN_TRIGGER && !finding.suppressed)
}

/// The events by which anyone can start the agent.
pub fn open_events(agent: &Agent) -> Vec<String> {
    agent.assessment.triggers.iter().filter(|it| it.is_open()).map(|it| it.event.to_string()).collect()
}

/// What its token may write, and its secrets.
pub fn access(agent: &Agent) -> Vec<String> {
    let writes = agent.assessment.token.iter().flat_map(|token| &token.writes).map(|scope| format!("{scope}: write"));
    writes.chain(agent.assessment.secrets.iter().map(ToString::to_string)).collect()
}

/// `base` is `None` for a new agent.
pub fn compare(base: Option<&Agent>, changes: &mut ChangeList) {
    let head = changes.agent;
    let gained = |of: fn(&Agent) -> Vec<String>| {
        let before = base.map(of).unwrap_or_default();
        of(head).into_iter().filter(|item| !before.contains(item)).collect::<Vec<_>>()
    };
    let subject = (ChangeKind::Trigger, OPEN_TRIGGER);
    let at = |finding: &Finding| Some(LineRef { path: finding.path.clone(), line: finding.line, ..LineRef::default() });
    let (events, access) = (gained(open_events), gained(access));
    match (base.and_then(opening), opening(head)) {
        (None, Some(finding)) => {
            changes.push(
                subject,
                Direction::Added,
                Severity::High,
                format!("gains the finding {OPEN_TRIGGER}"),
                at(finding),
            );
        }
        (Some(was), Some(finding))
            if !events.is_empty() || (was.confidence < Confidence::High && finding.confidence > was.confidence) =>
        {
            let description =
                format!("can be started by anyone in a new way, through {}", open_events(head).join(", "));
            changes.push(subject, Direction::Increased, Severity::High, description, at(finding));
        }
        (Some(_), None) if !head.has_lost_sight() && head.findings.iter().all(|it| it.rule_id != OPEN_TRIGGER) => {
            changes.push(
                subject,
                Direction::Removed,
                Severity::Info,
                format!("loses the finding {OPEN_TRIGGER}"),
                None,
            );
        }
        _ => {}
    }
    if base.is_some() && !access.is_empty() {
        let (drift, description) = (high_if(opening(head).is_some()), format!("is now given {}", some_of(&access, 4)));
        let at = head.assessment.token.as_ref().map(|token| token.location.clone());
        changes.push((ChangeKind::Trigger, ACCESS), Direction::Increased, drift, description, at);
    }
}
