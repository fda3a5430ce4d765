//! A diff in the terminal.

use super::style::{BOLD, DIM, GOOD, PLAIN, Table, counted, printable, severity_style};
use crate::base::vocabulary::Severity;
use crate::diff::approvals::Approval;
use crate::diff::{Diff, Direction, ReviewKind};

const MAX_ROWS: usize = 25;

/// What is compared with what.
pub fn base_name(diff: &Diff) -> String {
    match (&diff.base.reference, &diff.base.commit) {
        (Some(reference), Some(commit)) => format!("{reference} ({commit})"),
        (reference, commit) => reference.clone().or_else(|| commit.clone()).unwrap_or_else(|| "the base".into()),
    }
}

/// The whole diff in one sentence.
pub fn headline(diff: &Diff) -> String {
    let summary = &diff.summary;
    let counts = [
        (summary.agents_changed, "changed"),
        (summary.agents_added, "added"),
        (summary.agents_removed, "removed"),
        (diff.agents.unread.len(), "out of sight"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, how)| format!("{} {how}", counted(*count, "agent")))
        .collect();
    let mut parts = vec![if counts.is_empty() { "no agent changed".into() } else { counts.join(", ") }];
    let unread = diff.review.iter().filter(|item| item.kind == ReviewKind::Unread).count();
    parts.extend((unread > 0).then(|| format!("{} not read", counted(unread, "path"))));
    parts.extend((!diff.clients.is_empty()).then(|| "hooks or skills changed".into()));
    parts.extend(match (summary.max_drift_severity, summary.unapproved_max_drift_severity) {
        (Severity::Info, _) => None,
        (drift, Severity::Info) => Some(format!("{drift} drift, all approved")),
        (_, unapproved) => Some(format!("unapproved {unapproved} drift")),
    });
    if !diff.findings.new.is_empty() || !diff.findings.resolved.is_empty() {
        parts.push(format!(
            "{} introduced, {} resolved",
            counted(diff.findings.new.len(), "finding"),
            diff.findings.resolved.len()
        ));
    }
    parts.join("; ")
}

/// Renamed and removed agents, and dimensions that moved: each an agent's name and the rest of a sentence.
pub fn other_changes(diff: &Diff) -> Vec<(&str, String)> {
    let renamed = diff.agents.changed.iter().filter_map(|changed| {
        let old = changed.renamed_from.as_ref()?;
        // A label that stayed says nothing of what was renamed.
        let was = if old.label == changed.agent.label { &old.name } else { &old.label };
        Some((&*changed.agent.label, format!("was {was} in {}", old.path)))
    });
    let removed = diff
        .agents
        .removed
        .iter()
        .map(|gone| (&*gone.agent.label, format!("is no longer observed in {}", gone.agent.path)));
    let exposures = diff.agents.changed.iter().flat_map(|changed| {
        changed.dimension_delta.iter().map(|delta| {
            let how = if delta.direction == Direction::Increased { "rises" } else { "falls" };
            (&*changed.agent.label, format!("has {} exposure that {how} from {} to {}", delta.id, delta.from, delta.to))
        })
    });
    renamed.chain(removed).chain(exposures).collect()
}

/// Whether the change under review brought an approval with it.
pub fn origin(approval: &Approval) -> &'static str {
    match approval.is_new {
        Some(true) => "added by this change",
        Some(false) => "already in the base",
        None => "not known whether this change added it",
    }
}

/// The approvals that no longer count, each with the reason.
pub fn inactive_approvals(diff: &Diff) -> impl Iterator<Item = (&'static str, &Approval)> {
    let stale = diff.approvals.stale.iter().map(|approval| ("stale", approval));
    stale.chain(diff.approvals.expired.iter().map(|approval| ("expired", approval)))
}

/// `with_findings` is false where a scan's own report lists them.
pub fn render(diff: &Diff, with_findings: bool, verbose: bool) -> String {
    let most = if verbose { usize::MAX } else { MAX_ROWS };
    let mut table = Table::default();
    for (agent, change) in diff.changes() {
        let drift = (
            &*change.drift_severity.to_string(),
            if change.approved { GOOD } else { severity_style(change.drift_severity) },
        );
        let note = format!("{}{}", change.location, if change.approved { "  approved" } else { "" });
        table.row([drift, (&format!("{} {}", agent.label, change.description), PLAIN), (&note, DIM)]);
    }
    for (name, change) in other_changes(diff) {
        table.row([("", PLAIN), (&format!("{name} {change}"), DIM), ("", PLAIN)]);
    }
    let mut findings = Table::default();
    let mut introduced: Vec<_> = diff.findings.new.iter().filter(|_| with_findings).collect();
    introduced.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    for finding in introduced {
        let severity = (&*finding.severity.to_string(), severity_style(finding.severity));
        findings.row([
            severity,
            (&finding.rule_id, BOLD),
            (&finding.title, PLAIN),
            (&format!("{}:{}", finding.path, finding.line), DIM),
        ]);
    }
    let line = |text: String| format!("  {}\n", printable(&text));
    let sections = [
        (format!("Since {}: {}", base_name(diff), headline(diff)), table.render("  ")),
        ("Findings introduced".into(), findings.render("  ")),
        (
            "For the reviewer".into(),
            diff.review.iter().map(|item| line(format!("{} {}", item.location(), item.description))).collect(),
        ),
        (
            "Approvals".into(),
            diff.approvals.applied.iter().map(|approval| line(format!("{approval}; {}", origin(approval)))).collect(),
        ),
        (
            "Approvals that no longer count".into(),
            inactive_approvals(diff).map(|(why, approval)| line(format!("{why}: {approval}"))).collect(),
        ),
    ];
    let section = |(heading, body): &(String, String)| {
        let more = body.lines().count().checked_sub(most).filter(|more| *more > 0);
        let more =
            more.map_or(String::new(), |more| format!("  {DIM}… and {more} more; --verbose lists them{DIM:#}\n"));
        format!(
            "{BOLD}{}{BOLD:#}\n{}{more}\n",
            printable(heading),
            body.split_inclusive('\n').take(most).collect::<String>()
        )
    };
    section(&sections[0]) + &sections[1..].iter().filter(|(_, body)| !body.is_empty()).map(section).collect::<String>()
}
