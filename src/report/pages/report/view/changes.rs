//! Everything in the diffs, a row for each change.

use serde::Serialize;

use super::Positions;
use crate::base::vocabulary::Severity;
use crate::diff::{AgentRef, Diff};
use crate::report::pages::report::Source;

#[derive(Default, Serialize)]
pub struct ChangeView<'a> {
    repository: usize,
    kind: &'static str,
    level: Option<Severity>,
    /// What the text is about, if that is an agent, a hook or a skill.
    subject: Option<&'a str>,
    agent: Option<usize>,
    /// The id that the agent had in the baseline, if it had another.
    earlier_id: Option<&'a str>,
    fingerprint: Option<&'a str>,
    text: String,
    consequence: Option<&'a str>,
    place: String,
    is_approved: bool,
}

pub fn all<'a>(sources: &'a [Source], positions: &Positions) -> Vec<ChangeView<'a>> {
    let diffs = sources.iter().enumerate().filter_map(|(repository, source)| Some((repository, source.diff?)));
    let mut rows: Vec<ChangeView> = diffs.flat_map(|(repository, diff)| of_diff(repository, diff, positions)).collect();
    rows.sort_by_key(|row| (row.kind != "drift", std::cmp::Reverse(row.level)));
    rows
}

fn of_diff<'a>(repository: usize, diff: &'a Diff, positions: &Positions) -> Vec<ChangeView<'a>> {
    let row = |kind, text, place| ChangeView { repository, kind, text, place, ..ChangeView::default() };
    let about = |agent: &'a AgentRef, kind, text| ChangeView {
        subject: Some(&agent.label),
        agent: positions.get(repository, &agent.agent_id),
        ..row(kind, text, agent.path.clone())
    };
    let mut rows = Vec::new();
    for (agent, changes, moves) in diff.by_agent() {
        rows.extend(changes.iter().map(|change| ChangeView {
            level: Some(change.drift_severity),
            consequence: change.consequence.as_deref(),
            place: change.location.to_string(),
            is_approved: change.approved && change.is_escalation(),
            ..about(agent, "drift", change.description.to_string())
        }));
        rows.extend(
            moves.iter().map(|it| about(agent, "exposure", format!("goes from {} to {} in {}", it.from, it.to, it.id))),
        );
    }
    for gone in &diff.agents.removed {
        let level = Some(gone.drift_severity);
        rows.push(ChangeView { level, agent: None, ..about(&gone.agent, "drift", "is gone".into()) });
    }
    for (now, was) in diff.agents.changed.iter().filter_map(|it| Some((&it.agent, it.renamed_from.as_ref()?))) {
        let name = if was.label == now.label { &was.name } else { &was.label };
        let renamed = about(now, "renamed", format!("was {name} in {}", was.path));
        rows.push(ChangeView { earlier_id: Some(&was.agent_id), ..renamed });
    }
    for (kind, findings, is_new) in
        [("new finding", &diff.findings.new, true), ("resolved finding", &diff.findings.resolved, false)]
    {
        rows.extend(findings.iter().map(|finding| ChangeView {
            level: is_new.then_some(finding.severity),
            fingerprint: is_new.then_some(&*finding.fingerprint),
            ..row(kind, format!("{}: {}", finding.rule_id, finding.title), format!("{}:{}", finding.path, finding.line))
        }));
    }
    rows.extend(diff.review.iter().map(|item| row("to review", item.description.to_string(), item.location())));
    rows
}
