//! The HTML outputs of `stoa scan`.

use std::path::PathBuf;

use super::{dashboard, warn};
use crate::base::disk;
use crate::base::error::Result;
use crate::diff::Diff;
use crate::report::pages::dashboard::{Repository, history};
use crate::report::pages::{self, report};
use crate::scan::Scan;

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Where to write the report
    #[arg(long, value_name = "PATH", default_value = "stoa-report.html")]
    html: PathBuf,
    /// Write no report
    #[arg(long)]
    no_html: bool,
    /// Leave the pictures out of the report
    #[arg(long)]
    no_graph: bool,
    /// Write the dashboard too, and record this commit in .stoa/history/
    #[arg(long, value_name = "PATH", num_args = 0..=1, require_equals = true, default_missing_value = dashboard::FILE_NAME)]
    dashboard: Option<PathBuf>,
}

impl Args {
    /// The files that will be written.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        (!self.no_html).then_some(&self.html).into_iter().chain(&self.dashboard)
    }

    /// `None` if no report is wanted.
    pub fn report(&self, scan: &Scan) -> Option<String> {
        (!self.no_html).then(|| report::render(&scan.registry, !self.no_graph))
    }
}

/// Gives the paths that it wrote.
pub fn write(args: &Args, report: Option<String>, scan: &Scan, diff: Option<&Diff>) -> Result<Vec<PathBuf>> {
    if let Some(report) = report {
        disk::write_output(&args.html, report)?;
    }
    if let Some(path) = &args.dashboard {
        let history = history::record(&scan.root, &scan.registry, scan.config.dashboard.history_keep, warn);
        disk::write_output(
            path,
            pages::dashboard::render(&Repository::new(&scan.registry, diff.cloned(), history), &[]),
        )?;
    }
    Ok(args.paths().cloned().collect())
}
