//! The comment for a pull request, and the summary of a CI job.

use std::cmp::Reverse;

use super::diff::{base_name, headline, inactive_approvals, other_changes};
use super::style::{counted, printable};
use super::terminal::{autonomy_of, high_impact, riskiest_first};
use super::verdict::Verdict;
use crate::base::vocabulary::Severity;
use crate::diff::Diff;
use crate::scan::Scan;

/// Lets a workflow find its earlier comment, and update it.
const MARKER: &str = "<!-- stoa-diff-comment:v1 -->";
/// With `MAX_CELL_WIDTH`, keeps a comment within GitHub's 65,536 characters for any likely change.
const MAX_ROWS: usize = 40;
const MAX_CELL_WIDTH: usize = 240;

/// Scanned text that cannot become markup, a link or a mention.
fn text(raw: &str) -> String {
    let (raw, mut escaped) = (printable(raw), String::new());
    let letters: Vec<char> = raw.chars().take(MAX_CELL_WIDTH).collect();
    for (index, letter) in letters.iter().enumerate() {
        let is_inside_word = index > 0
            && [index - 1, index + 1].iter().all(|at| letters.get(*at).is_some_and(|near| near.is_alphanumeric()));
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped += &format!("{}{letter}&#8203;", if *letter == '#' { "\\" } else { "" }),
            '_' if is_inside_word => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => escaped.extend(['\\', *letter]),
            _ => escaped.push(*letter),
        }
    }
    let cut = if raw.chars().nth(MAX_CELL_WIDTH).is_some() { "…" } else { "" };
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.") + cut
}

/// Nothing if there are no rows. `header` is empty for a list.
fn section(title: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let row = |cells: Vec<String>| {
        let cells: Vec<String> = cells.iter().map(|cell| text(cell)).collect();
        if header.is_empty() { format!("- {}\n", cells.join(" ")) } else { format!("| {} |\n", cells.join(" | ")) }
    };
    let rows: Vec<Vec<String>> = rows.collect();
    if rows.is_empty() {
        return String::new();
    }
    let head = if header.is_empty() {
        String::new()
    } else {
        format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len()))
    };
    let more =
        if rows.len() > MAX_ROWS { format!("\n… and {} more.\n", rows.len() - MAX_ROWS) } else { String::new() };
    format!("\n### {title}\n\n{head}{}{more}", rows.into_iter().take(MAX_ROWS).map(row).collect::<String>())
}

fn outcome(verdict: &Verdict) -> String {
    let mut lines: String =
        verdict.failures.iter().map(|failure| format!("\n**Gate failed:** {}.\n", text(failure))).collect();
    if !verdict.has_failed() && !verdict.passes.is_empty() {
        lines = format!("\n**Gate passed:** {}.\n", text(&verdict.passes.join("; ")));
    }
    if let Some(command) = &verdict.approve_command {
        lines += &format!(
            "\nIf the drift is intended, run this with your own reason and commit the result:\n\n```sh\n{}\n```\n",
            printable(command)
        );
    }
    lines
}

fn changes(diff: &Diff) -> String {
    let (escalations, reductions): (Vec<_>, Vec<_>) =
        diff.changes().into_iter().partition(|(_, change)| change.is_escalation());
    let escalations = escalations.into_iter().map(|(agent, change)| {
        let approved = if change.approved { "yes" } else { "no" };
        vec![
            change.drift_severity.to_string(),
            agent.label.clone(),
            change.description.to_string(),
            change.location.to_string(),
            approved.into(),
        ]
    });
    let reductions =
        reductions.into_iter().map(|(agent, change)| vec![agent.label.clone(), change.description.to_string()]);
    [
        section("Escalations", &["Drift", "Agent", "Change", "Location", "Approved"], escalations),
        section(
            "For the reviewer",
            &[],
            diff.review.iter().map(|item| vec![item.location(), item.description.to_string()]),
        ),
        section(
            "Approvals that no longer count",
            &[],
            inactive_approvals(diff).map(|(why, approval)| vec![format!("{why}: {approval}")]),
        ),
        section(
            "Other changes",
            &[],
            reductions.chain(other_changes(diff).into_iter().map(|(name, change)| vec![name.into(), change])),
        ),
    ]
    .concat()
}

pub fn comment(diff: &Diff, verdict: &Verdict) -> String {
    let findings = |title, findings: &[crate::diff::FindingRef]| {
        let mut findings: Vec<_> = findings.iter().collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let rows = findings.into_iter().map(|it| {
            vec![it.severity.to_string(), it.rule_id.clone(), it.title.clone(), format!("{}:{}", it.path, it.line)]
        });
        section(title, &["Severity", "Rule", "Finding", "Location"], rows)
    };
    [
        format!("## Stoa: {}\n\nCompared with {}.\n", headline(diff), text(&base_name(diff))),
        outcome(verdict),
        changes(diff),
        findings("Findings introduced", &diff.findings.new),
        findings("Findings resolved", &diff.findings.resolved),
        format!("\n{MARKER}\n"),
    ]
    .concat()
}

/// Replaces the comment, so that an earlier run's is not taken for this one's.
pub fn comment_without_base() -> String {
    format!("## Stoa: nothing was compared\n\nThe base could not be had; the job's log says why.\n\n{MARKER}\n")
}

pub fn job_summary(scan: &Scan, diff: Option<&Diff>, verdict: &Verdict) -> String {
    let registry = &scan.registry;
    let mut findings = registry.findings();
    findings.retain(|finding| !finding.suppressed);
    let counts = format!("{}, {}", counted(registry.agents.len(), "agent"), counted(findings.len(), "finding"));
    let has_base = registry.repository.base_ref.is_some();
    let fails: rustc_hash::FxHashSet<&str> = verdict.failing.iter().map(|finding| &*finding.fingerprint).collect();
    findings.retain(|it| fails.contains(&*it.fingerprint) || it.introduced.unwrap_or(it.severity >= Severity::Medium));
    findings.sort_by_key(|finding| Reverse((fails.contains(&*finding.fingerprint), finding.severity)));
    let findings = findings.into_iter().map(|it| {
        let severity =
            format!("{}{}", it.severity, if fails.contains(&*it.fingerprint) { ", fails the gate" } else { "" });
        vec![severity, it.rule_id.clone(), it.sentence().into(), it.location()]
    });
    let agents = riskiest_first(registry).into_iter().map(|agent| {
        let location = agent.location();
        vec![
            agent.title().into(),
            location,
            agent.tools.len().to_string(),
            high_impact(agent).join(", "),
            autonomy_of(agent),
        ]
    });
    let unread = scan.coverage.incomplete().into_iter().map(|(path, reason)| vec![format!("{path}: {reason}")]);
    [
        format!("## Stoa: {counts} in {}\n", counted(registry.summary.files_scanned, "file")),
        outcome(verdict),
        section("Warnings", &[], registry.warnings.iter().map(|warning| vec![warning.to_string()])),
        section(
            if has_base { "Findings introduced or failing" } else { "Findings, medium and above" },
            &["Severity", "Rule", "Finding", "Location"],
            findings,
        ),
        diff.map(changes).unwrap_or_default(),
        section("Agents", &["Agent", "Location", "Tools", "High-impact reach", "Autonomy"], agents),
        section("Not read in full", &[], unread),
    ]
    .concat()
}

#[test]
fn scanned_text_stays_text() {
    assert_eq!(text("pay_out"), "pay_out");
    assert_eq!(text("<b>|\n![x](http://a) @all _y_"), "&lt;b&gt;\\| \\!\\[x\\](http:&#8203;//a) @&#8203;all \\_y\\_");
}
