//! The HTML outputs of `stoa scan`.

use std::path::PathBuf;

use super::inputs::decisions_in;
use super::{dashboard, warn};
use crate::base::disk;
use crate::base::error::Result;
use crate::diff::Diff;
use crate::report::answers::Repository;
use crate::report::packet::Decisions;
use crate::report::pages::report::history::History;
use crate::report::pages::report::{self, Options, Source};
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
    /// Record this commit in .stoa/history/, and write the report with its trends too
    #[arg(long, value_name = "PATH", num_args = 0..=1, require_equals = true, default_missing_value = dashboard::FILE_NAME)]
    dashboard: Option<PathBuf>,
}

impl Args {
    /// The files that will be written.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        (!self.no_html).then_some(&self.html).into_iter().chain(&self.dashboard)
    }

    /// `None` if no report is wanted.
    pub fn report(&self, scan: &Scan, diff: Option<&Diff>) -> Option<String> {
        let options = Options { pictures: !self.no_graph, documents: false };
        (!self.no_html).then(|| report::render(&[source(scan, diff)], &options))
    }
}

fn source<'a>(scan: &'a Scan, diff: Option<&'a Diff>) -> Source<'a> {
    Source { repository: Repository::alone(&scan.registry), diff, history: Vec::new(), decisions: Decisions::default() }
}

/// Gives the paths that it wrote.
pub fn write(args: &Args, report: Option<String>, scan: &Scan, diff: Option<&Diff>) -> Result<Vec<PathBuf>> {
    if let Some(report) = report {
        disk::write_output(&args.html, report)?;
    }
    if let Some(path) = &args.dashboard {
        let history = History::below(&scan.root, warn).record(&scan.registry, scan.config.dashboard.history_keep);
        let source =
            Source { history, decisions: dashboard::or_unknown(decisions_in(&scan.root)), ..source(scan, diff) };
        disk::write_output(path, report::render(&[source], &Options { pictures: !args.no_graph, documents: true }))?;
    }
    Ok(args.paths().cloned().collect())
}
