//! The comment for a pull request. It leads with what agents can now do.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::diff::{base_name, headline, inactive_approvals, origin, other_changes};
use super::markdown::{MAX_ROWS, approve_command, outcome, section_of, text};
use super::style::counted;
use super::verdict::Verdict;
use crate::base::vocabulary::Severity;
use crate::base::wording::some_of;
use crate::diff::{Diff, FindingRef, ReviewKind};
use crate::scan::Uncompared;

/// Lets a workflow find its earlier comment, and update it.
const MARKER: &str = "<!-- stoa-diff-comment:v1 -->";
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_LENGTH: usize = 65_000;
const MAX_GAPS: usize = 10;

pub const FINDING_COLUMNS: [&str; 5] = ["Severity", "Rule", "Finding", "Location", "Fails the gate"];

/// With no diff it says so, so that an earlier run's comment is not taken for this one's.
pub fn render(diff: Option<&Diff>, verdict: &Verdict, uncompared: &[Uncompared]) -> String {
    let allowed = uncompared.iter().filter(|it| !verdict.obstacles.iter().any(|obstacle| **obstacle == *it.problem));
    let allowed: String = allowed.take(5).map(|it| format!("\n**Warning:** {}.\n", text(&it.problem))).collect();
    let Some(diff) = diff else {
        return format!("## Stoa: nothing was compared\n{}{allowed}\n{MARKER}\n", outcome(verdict));
    };
    let title = if uncompared.is_empty() { headline(diff) } else { "only part of the code was compared".into() };
    let with_rows = |most: usize| {
        [
            format!("## Stoa: {title}\n\nCompared with {}.\n", text(&base_name(diff))),
            outcome(verdict),
            allowed.clone(),
            escalations(diff, most),
            Some(approve_command(verdict)).filter(|command| command.len() < most * 1000).unwrap_or_default(),
            findings(diff, verdict, most),
            for_review(diff, verdict, most),
            format!("\n{MARKER}\n"),
        ]
        .concat()
    };
    let fitting = [MAX_ROWS, 15, 5].into_iter().map(with_rows).find(|comment| comment.len() <= MAX_LENGTH);
    fitting.unwrap_or_else(|| with_rows(1))
}

pub fn escalations(diff: &Diff, most: usize) -> String {
    let mut said = BTreeSet::new();
    let mut changes = diff.changes();
    changes.retain(|(_, change)| change.is_escalation());
    changes.sort_by_key(|(_, change)| (change.approved, Reverse(change.drift_severity)));
    let rows = changes.into_iter().map(|(agent, change)| {
        // A capability and the tool that brings it have one consequence.
        let words = match change.consequence.as_ref().filter(|it| said.insert((&agent.agent_id, *it))) {
            Some(consequence) => format!("{consequence}: it {}", change.description),
            None => change.description.to_string(),
        };
        let approved = if change.approved { "yes" } else { "no" };
        vec![
            change.drift_severity.to_string(),
            agent.label.clone(),
            words,
            change.location.to_string(),
            approved.into(),
        ]
    });
    section_of("What changed", &["Drift", "Agent", "Change", "Location", "Approved"], rows.collect(), most)
}

/// Only a severe finding needs a reason for not failing.
pub fn gate_cell(fingerprint: &str, severity: Severity, verdict: &Verdict) -> String {
    match verdict.excuses.get(fingerprint) {
        None if verdict.failing.iter().any(|finding| finding.fingerprint == fingerprint) => "yes".into(),
        _ if severity < Severity::High => "no".into(),
        excuse => {
            format!("no: {}", excuse.map_or("`stoa diff` gates drift, and `stoa scan --base` findings", String::as_str))
        }
    }
}

fn findings(diff: &Diff, verdict: &Verdict, most: usize) -> String {
    let failing: BTreeSet<&str> = verdict.failing.iter().map(|finding| &*finding.fingerprint).collect();
    let fails = |finding: &FindingRef| failing.contains(&*finding.fingerprint);
    let has_row = |it: &&FindingRef| {
        fails(it) || it.severity == Severity::Critical || (!it.is_general && it.severity > Severity::Info)
    };
    let (mut listed, others): (Vec<&FindingRef>, Vec<&FindingRef>) = diff.findings.new.iter().partition(has_row);
    listed.sort_by_key(|finding| (!fails(finding), finding.is_general, Reverse(finding.severity)));
    // Several sources into one sink are one row.
    let mut by_sink: IndexMap<_, (&FindingRef, usize)> = IndexMap::new();
    for it in listed {
        let own = it.sink.is_none().then_some(&it.fingerprint);
        by_sink
            .entry((&it.rule_id, &it.path, it.line, &it.sink, own))
            .and_modify(|(_, more)| *more += 1)
            .or_insert((it, 0));
    }
    let rows = by_sink.into_values().enumerate().map(|(index, (it, more))| {
        let gate = if index < most { gate_cell(&it.fingerprint, it.severity, verdict) } else { String::new() };
        let more =
            if more == 0 { String::new() } else { format!(" The same call has {}.", counted(more, "more source")) };
        let words = format!("{}{more}", it.message.as_deref().unwrap_or(&it.title));
        vec![it.severity.to_string(), it.rule_id.clone(), words, format!("{}:{}", it.path, it.line), gate]
    });
    let line = |findings: &[&FindingRef], opening: &str, what: &str| {
        let rules = Vec::from_iter(findings.iter().map(|finding| &*finding.rule_id).collect::<BTreeSet<_>>());
        let line = format!("{opening} {}{what} ({}).", counted(findings.len(), "finding"), some_of(&rules, 8));
        if findings.is_empty() { String::new() } else { format!("\n{}\n", text(&line)) }
    };
    let (general, notes): (Vec<&FindingRef>, Vec<&FindingRef>) =
        others.into_iter().partition(|finding| finding.is_general);
    [
        section_of("Findings introduced", &FINDING_COLUMNS, rows.collect(), most),
        line(&notes, "Also introduced:", " of severity info"),
        line(&general, "Elsewhere:", " of general lint, in code that no agent was seen to reach"),
        line(&diff.findings.resolved.iter().collect::<Vec<_>>(), "Resolved:", ""),
    ]
    .concat()
}

/// What only a person can judge.
pub fn for_review(diff: &Diff, verdict: &Verdict, most: usize) -> String {
    let review = diff.review.iter().filter(|item| item.kind != ReviewKind::Unread);
    let review = review.map(|item| vec![item.location(), item.description.to_string()]);
    let inactive = inactive_approvals(diff).map(|(why, approval)| vec![format!("{why}: {approval}")]);
    let reductions = diff.changes().into_iter().filter(|(_, change)| !change.is_escalation());
    let reductions = reductions.map(|(agent, change)| vec![agent.label.clone(), change.description.to_string()]);
    let others = reductions.chain(other_changes(diff).into_iter().map(|(name, change)| vec![name.into(), change]));
    [
        unfollowed(diff, most),
        approvals(diff, verdict, most),
        section_of("Approvals that no longer count", &[], inactive.collect(), most),
        section_of("For the reviewer", &[], review.collect(), most),
        section_of("Other changes", &[], others.collect(), most),
    ]
    .concat()
}

fn unfollowed(diff: &Diff, most: usize) -> String {
    let unread = diff.review.iter().filter(|item| item.kind == ReviewKind::Unread);
    let mut rows: Vec<Vec<String>> = unread.map(|item| vec![item.location(), item.description.to_string()]).collect();
    let most = most.min(rows.len() + MAX_GAPS);
    rows.extend(
        diff.gaps.iter().map(|gap| vec![format!("{} at {}: {}; {}", gap.label, gap.location, gap.callee, gap.why)]),
    );
    let listed: BTreeSet<&String> = diff.gaps.iter().map(|gap| &gap.agent_id).collect();
    let others = match diff.summary.agents_with_gaps.saturating_sub(listed.len()) {
        0 => String::new(),
        count => {
            let agents = counted(count, if listed.is_empty() { "agent" } else { "other agent" });
            format!(
                "\nSome code of {agents} was not followed, so a change there would not be seen. `stoa gaps` lists it.\n"
            )
        }
    };
    section_of("Not followed", &[], rows, most) + &others
}

fn approvals(diff: &Diff, verdict: &Verdict, most: usize) -> String {
    let report = &diff.approvals;
    let rows = report.applied.iter().map(|it| {
        let on = it.approved_on.as_deref().unwrap_or("not recorded");
        let when = it.expires.as_ref().map_or(on.into(), |day| format!("{on}, until {day}"));
        vec![
            it.agent_name.clone(),
            format!("{} {}", it.kind, it.value),
            it.approved_by.to_string(),
            when,
            it.reason.to_string(),
            origin(it).into(),
        ]
    });
    let is_in_use = !report.applied.is_empty()
        || verdict.approve_command.is_some()
        || diff.review.iter().any(|item| item.path == report.file);
    let warning = match report.owners.as_deref() {
        Some([]) if is_in_use => format!(
            "\n**Warning:** {} has no code owner, so a pull request can approve its own drift. Give it one in CODEOWNERS on the base branch.\n",
            text(&report.file)
        ),
        _ => String::new(),
    };
    section_of("Approvals", &["Agent", "Change", "Who", "When", "Why", "Origin"], rows.collect(), most) + &warning
}
