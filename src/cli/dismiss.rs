//! `stoa dismiss`

use std::path::PathBuf;

use super::registry_source::scan_with_warnings;
use super::show::fingerprint_digits;
use super::{Outcome, say};
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::diff::approvals::{parse_day, today};
use crate::input::dismissed::{self, Dismissal};
use crate::input::git::Git;
use crate::input::tree::Tree;
use crate::model::registry::Finding;
use crate::report::style::{PLAIN, Table, counted};
use crate::scan;

const EXAMPLES: &str = "Examples:\n  \
    stoa dismiss 3fa94c07d1e2b865 --reason \"A key for the vendor's public sandbox\"\n  \
    stoa dismiss 3fa94c07 --reason \"Fixed in the next release\" --expires 2031-01-31 --path services/desk\n  \
    stoa dismiss --list";

/// Suppress a finding from .stoa/dismissed.toml, with no edit to its file
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// The finding's fingerprint, its first 8 digits or more, or its id; `stoa findings` prints them
    #[arg(value_name = "FINGERPRINT", required_unless_present = "list")]
    fingerprints: Vec<String>,
    /// Why the finding needs no fix
    #[arg(long, value_name = "TEXT", required_unless_present = "list")]
    reason: Option<String>,
    /// The last day on which the dismissal counts
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_day)]
    expires: Option<jiff::civil::Date>,
    /// Who dismisses it [default: git's user.name]
    #[arg(long, value_name = "HANDLE")]
    by: Option<String>,
    /// List the dismissals, each as active, stale or expired
    #[arg(long, conflicts_with_all = ["fingerprints", "reason", "expires", "by"])]
    list: bool,
    /// The folder to scan, which holds .stoa/
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    #[command(flatten, next_help_heading = "Scanning")]
    options: scan::Options,
}

pub fn run(args: Args) -> Result<Outcome> {
    args.check()?;
    let scan = scan_with_warnings(&args.path, &args.options)?;
    let (findings, today) = (scan.registry.findings(), today());
    if args.list {
        let entries = dismissed::load(&Tree::on_disk(&scan.root))?;
        let status = |entry: &Dismissal| match findings.iter().any(|finding| finding.fingerprint == entry.fingerprint) {
            _ if entry.has_expired(today) => "expired",
            true => "active",
            false => "stale",
        };
        say(&if entries.is_empty() {
            format!("No dismissals in {}\n", dismissed::PATH)
        } else {
            table(&entries, &status)
        })?;
        return Ok(Outcome::Passed);
    }

    let by =
        args.by.clone().or_else(|| Git::open(&scan.root).ok()??.user_name()).or_else(|| std::env::var("USER").ok());
    let mut fresh: Vec<Dismissal> = Vec::new();
    for wanted in &args.fingerprints {
        let finding = find(&findings, wanted)?;
        if fresh.iter().all(|entry| entry.fingerprint != finding.fingerprint) {
            fresh.push(Dismissal {
                fingerprint: finding.fingerprint.clone(),
                rule: finding.rule_id.clone(),
                path: finding.path.clone(),
                reason: Redacted::new(args.reason.as_deref().unwrap_or("").trim()).to_string(),
                dismissed_by: Redacted::new(by.as_deref().unwrap_or("")).to_string(),
                dismissed_on: Some(today),
                expires: args.expires,
            });
        }
    }
    dismissed::record(&scan.root, &mut fresh, today)?;
    let count = counted(fresh.len(), "dismissal");
    say(&format!("Recorded {count} in {}; commit that file.\n{}", dismissed::PATH, table(&fresh, &|_| "")))?;
    Ok(Outcome::Passed)
}

fn table(entries: &[Dismissal], status: &dyn Fn(&Dismissal) -> &'static str) -> String {
    let mut table = Table::default();
    for entry in entries {
        let what = Redacted::new(&format!("{} in {}, {}", entry.rule, entry.path, entry.signature()));
        table.row([(status(entry), PLAIN), (&entry.fingerprint, PLAIN), (&what, PLAIN)]);
    }
    table.render("")
}

fn find<'a>(findings: &[&'a Finding], wanted: &str) -> Result<&'a Finding> {
    let Some(digits) = fingerprint_digits(wanted) else {
        return Err(Error::Usage(format!("`{wanted}` is not a fingerprint; `stoa findings` prints each finding's")));
    };
    let fitting: Vec<&Finding> =
        findings.iter().copied().filter(|finding| finding.fingerprint.starts_with(&digits)).collect();
    let problem = match fitting[..] {
        [finding] if finding.trace_ref.is_some() || finding.category == "runtime" => {
            format!("{wanted} comes from traces; list it under `[runtime] suppress` in stoa.toml")
        }
        [finding] => return Ok(finding),
        [] => format!("no finding has the fingerprint {wanted}; if another folder was scanned, name it with --path"),
        _ => format!(
            "{} begin with {wanted}; give all {} digits",
            counted(fitting.len(), "fingerprint"),
            dismissed::FINGERPRINT_LENGTH
        ),
    };
    Err(Error::Usage(problem))
}

impl Args {
    fn check(&self) -> Result<()> {
        let problem = match () {
            () if self.reason.as_ref().is_some_and(|reason| reason.trim().is_empty()) => {
                "--reason is empty; say why the finding needs no fix"
            }
            () if self.expires.is_some_and(|day| day < today()) => {
                "--expires is in the past; name today or a later day"
            }
            () => return Ok(()),
        };
        Err(Error::Usage(problem.into()))
    }
}
