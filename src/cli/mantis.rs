//! `stoa mantis`

use std::path::PathBuf;

use super::{Outcome, say, warn};
use crate::assess::mantis::{self, Snapshot, Workspace};
use crate::base::error::Result;
use crate::base::vocabulary::Severity;
use crate::report::style::{ERROR, GOOD, counted, printable};
use crate::scan;

/// Hand findings to a Mantis review, and check its workspace
///
/// `stoa scan --verdicts DIR` takes the review's verdicts back.
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stoa mantis seed . --workspace workspace")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Scan, and write the findings and a plan into a workspace
    #[command(after_help = "Example:\n  stoa mantis seed . --workspace workspace --min-severity medium")]
    Seed {
        /// The folder to scan
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Mantis's workspace folder; it is made if need be
        #[arg(long, value_name = "DIR")]
        workspace: PathBuf,
        /// The lowest severity to hand over: info, low, medium, high or critical
        #[arg(long, value_name = "SEVERITY", default_value = "high", value_parser = severity)]
        min_severity: Severity,
        /// The configuration file [default: stoa.toml in the scanned folder]
        #[arg(long, value_name = "PATH")]
        config: Option<PathBuf>,
        /// Leave out git metadata; the snapshot id still comes from git
        #[arg(long)]
        no_git: bool,
    },
    /// Check a workspace against Mantis's state contract, and exit 1 on any error
    #[command(after_help = "Example:\n  stoa mantis check workspace")]
    Check {
        /// Mantis's workspace folder
        #[arg(value_name = "DIR")]
        workspace: PathBuf,
    },
}

fn severity(word: &str) -> std::result::Result<Severity, &'static str> {
    word.to_lowercase().parse().map_err(|_| "use info, low, medium, high or critical")
}

pub fn run(args: Args) -> Result<Outcome> {
    match args.command {
        Command::Seed { path, workspace: folder, min_severity, config, no_git } => {
            let workspace = if folder.exists() { Workspace::open(&folder)? } else { Workspace::empty(&folder) };
            let scan = scan::run(&path, &scan::Options { config, no_git, ..Default::default() })?;
            let snapshot = Snapshot::of(&scan.root, &folder, &[])?;
            scan.registry.warnings.iter().for_each(warn);
            workspace.warnings.iter().chain(&snapshot.warning).for_each(warn);
            let seeded = mantis::seed(&scan.registry, &workspace, &snapshot, min_severity)?;
            let mut report = format!("Snapshot {}\n", printable(&snapshot.id));
            report += &format!("Seeded {} in {}", counted(seeded.written, "finding"), folder.display());
            if seeded.kept > 0 {
                report += &format!(", and left {} that Mantis has worked on", seeded.kept);
            }
            report += &match seeded.investigations {
                Some(count) => format!("\nWrote plan.json with {}\n", counted(count, "investigation")),
                None => "\nKept plan.json\n".into(),
            };
            say(&report)?;
            if let Some(reason) = workspace.why_unanchored(&snapshot) {
                warn(format!(
                    "{reason}, so no verdict on these findings can suppress one; pin this snapshot and seed again"
                ));
            }
            Ok(Outcome::Passed)
        }
        Command::Check { workspace } => {
            let report = mantis::check(&workspace)?;
            report.warnings.iter().for_each(warn);
            let errors: String = report.errors.iter().map(|error| format!("{}\n", printable(error))).collect();
            let (style, outcome) =
                if errors.is_empty() { (GOOD, Outcome::Passed) } else { (ERROR, Outcome::GateFailed) };
            let (count, files) = (counted(report.errors.len(), "error"), counted(report.files, "file"));
            say(&format!("{errors}{style}{count}{style:#} in {files} checked\n"))?;
            Ok(outcome)
        }
    }
}
