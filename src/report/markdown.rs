//! Markdown for GitHub: its pieces, and the summary of a CI job.

use std::cmp::Reverse;

use super::comment;
use super::items::{Item, general_lint, items, lint_line};
use super::style::{counted, printable};
use super::terminal::{autonomy_of, high_impact, riskiest_first};
use super::verdict::{APPROVE_HELP, Verdict};
use crate::base::vocabulary::Severity;
use crate::diff::Diff;
use crate::scan::Scan;

pub const MAX_ROWS: usize = 40;
const MAX_CELL_WIDTH: usize = 400;

/// Scanned text that cannot become markup, a link or a mention.
pub fn text(raw: &str) -> String {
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
    section_of(title, header, rows.collect(), MAX_ROWS)
}

pub fn section_of(title: &str, header: &[&str], rows: Vec<Vec<String>>, most: usize) -> String {
    let row = |cells: Vec<String>| {
        let cells: Vec<String> = cells.iter().map(|cell| text(cell)).collect();
        if header.is_empty() { format!("- {}\n", cells.join(" ")) } else { format!("| {} |\n", cells.join(" | ")) }
    };
    if rows.is_empty() {
        return String::new();
    }
    let head = if header.is_empty() {
        String::new()
    } else {
        format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len()))
    };
    let more = if rows.len() > most { format!("\n… and {} more.\n", rows.len() - most) } else { String::new() };
    format!("\n### {title}\n\n{head}{}{more}", rows.into_iter().take(most).map(row).collect::<String>())
}

pub fn outcome(verdict: &Verdict) -> String {
    let obstacles =
        verdict.obstacles.iter().map(|obstacle| format!("\n**Gate could not pass:** {}.\n", text(obstacle)));
    let failures = verdict.failures.iter().map(|failure| format!("\n**Gate failed:** {}.\n", text(failure)));
    match verdict.has_passed() {
        true => format!("\n**Gate passed:** {}.\n", text(&verdict.passes.join("; "))),
        false => obstacles.chain(failures).take(MAX_ROWS / 4).collect(),
    }
}

pub fn approve_command(verdict: &Verdict) -> String {
    let command = verdict.approve_command.as_deref().map(printable);
    command.map(|command| format!("\n{APPROVE_HELP}\n\n```sh\n{command}\n```\n")).unwrap_or_default()
}

pub fn job_summary(scan: &Scan, diff: Option<&Diff>, verdict: &Verdict) -> String {
    let registry = &scan.registry;
    let mut findings = registry.findings();
    findings.retain(|finding| !finding.suppressed);
    let counts = format!("{}, {}", counted(registry.agents.len(), "agent"), counted(items(&findings).len(), "finding"));
    let has_base = registry.repository.base_ref.is_some();
    let fails: rustc_hash::FxHashSet<&str> = verdict.failing.iter().map(|finding| &*finding.fingerprint).collect();
    findings.retain(|it| fails.contains(&*it.fingerprint) || it.introduced.unwrap_or(it.severity >= Severity::Medium));
    findings.sort_by_key(|finding| Reverse((fails.contains(&*finding.fingerprint), finding.severity)));
    let lint = general_lint(registry);
    let (lint, findings): (Vec<Item>, Vec<Item>) =
        items(&findings).into_iter().partition(|item| lint.contains(&*item.first().fingerprint));
    let findings = findings.into_iter().map(|item| {
        let it = item.first();
        let gate = comment::gate_cell(&it.fingerprint, it.severity, verdict);
        vec![it.severity.to_string(), it.rule_id.clone(), item.sentence(), it.location(), gate]
    });
    let agents = riskiest_first(registry).into_iter().map(|agent| {
        let location = agent.location();
        vec![
            agent.title().into(),
            location,
            agent.tools.len().to_string(),
            high_impact(agent)
                .into_iter()
                .chain(agent.has_lost_sight().then(|| "not known in full".into()))
                .collect::<Vec<_>>()
                .join(", "),
            autonomy_of(agent),
        ]
    });
    let unread = scan.coverage.incomplete().into_iter().map(|(path, reason)| vec![format!("{path}: {reason}")]);
    [
        format!("## Stoa: {counts} in {}\n", counted(registry.summary.files_scanned, "file")),
        outcome(verdict),
        approve_command(verdict),
        section("Warnings", &[], registry.warnings.iter().map(|warning| vec![warning.to_string()])),
        section(
            if has_base { "Findings introduced or failing" } else { "Findings, medium and above" },
            &comment::FINDING_COLUMNS,
            findings,
        ),
        if lint.is_empty() { String::new() } else { format!("\n{}.\n", text(&lint_line(&lint))) },
        diff.map(|diff| comment::escalations(diff, MAX_ROWS) + &comment::for_review(diff, verdict, MAX_ROWS))
            .unwrap_or_default(),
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
