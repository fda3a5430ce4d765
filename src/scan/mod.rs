//! The pipeline: a tree of files in, a registry out.
//!
//! Invariant: it writes nothing.

mod absent;
mod analysis;
pub mod assessed;
mod baseline;
pub mod deployed;

mod findings;
mod options;
pub mod overlay;
mod own_libraries;
mod protections;
mod scanner;
mod sources;
mod stage;
mod stated;
mod summary;
mod target;
mod unread;

#[cfg(fuzzing)]
pub mod fuzzed {
    pub use super::{
        analysis::{Analyser, Version},
        findings::suppression,
        sources::Sources,
    };
}

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use baseline::Baseline;
pub use options::Options;
use scanner::Scanner;
pub use stage::{Input, Notes};
use target::Target;

use crate::analysis::flow;
use crate::base::error::{Error, Result};
use crate::base::source::{Location, Redacted};
use crate::diff::Diff;
use crate::diff::approvals::Approvals;
use crate::diff::compare::{Details, Excerpt, Side};
use crate::input::config::Config;
use crate::input::git::Git;
use crate::input::tree::{Selection, Skip, SkipCause};
use crate::model::registry::{Finding, Registry};
use crate::rules::{self, Label};

pub struct Scan {
    /// The scanned folder.
    pub root: PathBuf,
    /// Its path in its git repository, ending in `/` unless it is empty.
    pub prefix: String,
    pub config: Config,
    pub registry: Registry,
    pub details: Details,
    pub coverage: Coverage,
    /// The merge base of [`Options::diff_against`], if it could be had.
    pub baseline: Option<Baseline>,
    /// Why a base could not be compared with in full, each with the remedy. They are among the warnings too.
    pub uncompared: Vec<Uncompared>,
}

pub struct Uncompared {
    pub reference: String,
    pub problem: Redacted,
}

/// What a scan did not read, in more detail than the registry has.
pub struct Coverage {
    pub source_files: usize,
    pub skipped: Vec<Skip>,
    pub degraded: BTreeMap<String, Redacted>,
    pub other_languages: BTreeMap<&'static str, usize>,
}

impl Coverage {
    /// Each source file that could not be read in full, with the reason.
    pub fn incomplete(&self) -> Vec<(&str, &str)> {
        let lost =
            self.skipped.iter().filter(|skip| skip.cause == SkipCause::Lost).map(|skip| (&*skip.path, &*skip.reason));
        self.degraded.iter().map(|(path, reason)| (&**path, &**reason)).chain(lost).collect()
    }
}

impl Scan {
    pub fn side(&self) -> Side<'_> {
        Side { registry: &self.registry, details: Some(&self.details) }
    }

    /// A finding's labelled locations. One from traces has only the primary, and no line of code.
    pub fn excerpts(&self, finding: &Finding) -> Cow<'_, [Excerpt]> {
        if let Some(detail) = self.details.get(&finding.fingerprint) {
            return Cow::Borrowed(&detail.excerpts);
        }
        let Finding { line, column, cell, .. } = *finding;
        let location = Location { path: finding.path.as_str().into(), line, column, cell };
        let text = rules::find(&finding.rule_id).map_or("", |rule| rule.label);
        let label = Label { location, text, role: None };
        Cow::Owned(vec![Excerpt { label, is_primary: true, snippet: Redacted::default() }])
    }

    /// Compares the scan with its merge base, where renames and reformatting are known too.
    pub fn diff(&self, base: &Baseline, approvals: &Approvals) -> Result<Diff> {
        let known = base.approvals.as_ref().map(|earlier| approvals.clone().with_base(&earlier.text, &earlier.owners));
        let (mut diff, mut suppressed) =
            crate::diff::compare(base.side(), self.side(), &base.changes, known.as_ref().unwrap_or(approvals))?;
        diff.base.reference = Some(base.reference.clone());
        diff.head.reference = Some("HEAD".into());
        // The base's own list has every new comment, and not only those that hide a finding. It lacks dismissals.
        let has_dismissals = base.review.iter().any(|item| item.path == crate::input::dismissed::PATH);
        suppressed.retain(|item| {
            has_dismissals
                && base.review.iter().all(|known| (&known.path, &known.description) != (&item.path, &item.description))
        });
        diff.review.splice(0..0, base.review.iter().cloned().chain(suppressed));
        Ok(diff)
    }
}

/// The `named` configuration file, else `stoa.toml` in `root`, else the defaults.
pub fn load_config(root: &Path, named: Option<&Path>) -> Result<Config> {
    Config::load(root, named, &rules::all().map(|rule| rule.id).collect::<Vec<_>>())
}

/// Runs work on threads whose stacks can lower and evaluate any code within the limits.
pub fn on_large_stacks<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = |threads, stack| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(stack).build();
    // Under a cap on address space there may be room for one stack only, or for a smaller one, and
    // only once the threads of the failed attempt have ended.
    let pool = [1, 1, 1, 2, 4].into_iter().fold(pool(0, flow::STACK_BYTES), |earlier, shrink| {
        earlier.or_else(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            pool(1, flow::STACK_BYTES / shrink)
        })
    });
    pool.map_err(|error| Error::Failed(format!("cannot start a thread ({error}); raise `ulimit -v`")))?.install(work)
}

/// Scans a folder or a file.
pub fn run(path: &Path, options: &Options) -> Result<Scan> {
    let Target { root, file } = Target::of(path)?;
    let config = load_config(&root, options.config.as_deref())?;
    let needs_git = !options.no_git || options.base.is_some() || options.diff_against.is_some();
    let git = if needs_git { Git::open(&root) } else { Ok(None) };
    let selection =
        Selection::new(&root, &config, git.as_ref().ok().and_then(Option::as_ref), &options.include, &options.exclude)?;
    let progress = indicatif::ProgressBar::hidden().with_finish(indicatif::ProgressFinish::AndClear);
    let scanner =
        Scanner { root: &root, options, config: &config, git: &git, selection: selection.only(file), progress };
    on_large_stacks(|| scanner.scan())
}
