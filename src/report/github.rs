//! Workflow commands, which GitHub shows as annotations on a pull request's lines.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::items::{Item, items};
use super::style::printable;
use super::verdict::Verdict;
use crate::base::vocabulary::Severity;
use crate::scan::Scan;

/// A step keeps no more than this of each level.
const MAX_ANNOTATIONS: usize = 10;

/// What fails a gate is an error. Other findings, medium and above and not in the base, are warnings.
pub fn annotations(scan: &Scan, verdict: &Verdict) -> String {
    let failing: FxHashSet<&str> = verdict.failing.iter().map(|finding| &*finding.fingerprint).collect();
    let mut others = scan.registry.findings();
    others.retain(|it| {
        !it.suppressed
            && !failing.contains(&*it.fingerprint)
            && it.severity >= Severity::Medium
            && it.introduced != Some(false)
    });
    others.sort_by_key(|finding| Reverse(finding.severity));

    let command = |level: &str, path: &str, line: u32, title: &str, message: &str| {
        let file = property(&format!("{}{path}", scan.prefix));
        format!("::{level} file={file},line={line},title={}::{}\n", property(title), data(&printable(message)))
    };
    let of_finding = |level, item: Item| {
        let finding = item.first();
        let message = format!("{} {}", item.sentence(), finding.remediation);
        command(level, &finding.path, finding.line, &format!("{} {}", finding.rule_id, finding.title), message.trim())
    };
    let drift = verdict.failing_changes.iter().map(|(agent, change)| {
        let (title, message) =
            (format!("Unapproved {} drift", change.drift_severity), format!("{} {}.", agent.label, change.description));
        let message =
            change.consequence.iter().fold(message, |message, consequence| format!("{message} It {consequence}."));
        command("error", &change.location.path, change.location.line, &title, &message)
    });
    let errors = items(&verdict.failing).into_iter().map(|item| of_finding("error", item)).chain(drift);
    let warnings =
        scan.registry.warnings.iter().map(|warning| format!("::warning title=Stoa::{}\n", data(&printable(warning))));
    let warnings = items(&others).into_iter().map(|item| of_finding("warning", item)).chain(warnings);
    within_limit("errors", errors.collect()) + &within_limit("warnings", warnings.collect())
}

fn within_limit(level: &str, mut commands: Vec<String>) -> String {
    let more = commands.len().saturating_sub(MAX_ANNOTATIONS);
    commands.truncate(MAX_ANNOTATIONS);
    commands.extend((more > 0).then(|| {
        format!("::notice title=Stoa::GitHub shows {MAX_ANNOTATIONS} {level} of a step; the report has {more} more.\n")
    }));
    commands.concat()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    printable(&data(text).replace(':', "%3A").replace(',', "%2C")).into_owned()
}
