//! `stoa scan`

use std::path::PathBuf;

use super::drift::{self, Compared};
use super::{Outcome, Outputs, gate, scan_pages, warn, warn_of};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::report::terminal::Report;
use crate::report::{self, comment, github, markdown, sarif};
use crate::scan;

pub const REGISTRY_FILE: &str = "stoa-registry.json";
const EXAMPLES: &str = "Examples:\n  stoa scan .\n  stoa scan . --fail-on critical --sarif stoa.sarif\n  \
    stoa scan . --base origin/main --diff-against origin/main --fail-on-drift high";

/// Find a repository's agents, their tools, and what those can do
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// The folder or file to scan
    #[arg(default_value = ".")]
    path: PathBuf,
    #[command(flatten)]
    options: scan::Options,
    /// Where to write the registry; `-` is standard output
    #[arg(long, value_name = "PATH", default_value = REGISTRY_FILE, help_heading = "Output")]
    json: PathBuf,
    /// Write a SARIF 2.1.0 log
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    sarif: Option<PathBuf>,
    /// Write a CI job's summary in Markdown
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    summary_file: Option<PathBuf>,
    /// Print GitHub's workflow commands, which annotate a pull request's lines
    #[arg(long, help_heading = "Output")]
    github_annotations: bool,
    /// With --diff-against, write the stoa-diff/1.0 document
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    diff_json: Option<PathBuf>,
    /// With --diff-against, write the Markdown comment for a pull request
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    diff_md: Option<PathBuf>,
    /// List every agent, finding and skipped file
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
    /// Print only what fails the gate, warnings and errors
    #[arg(long, short, conflicts_with = "verbose", help_heading = "Output")]
    quiet: bool,
    #[command(flatten, next_help_heading = "Output")]
    pages: scan_pages::Args,
    #[command(flatten)]
    gate: gate::Args,
    /// Compare agents with the merge base of this ref and HEAD
    #[arg(long, value_name = "REF", help_heading = "Gate")]
    diff_against: Option<String>,
    #[command(flatten)]
    drift: drift::Args,
}

pub fn run(args: Args) -> Result<Outcome> {
    let options = args.scan_options()?;
    let replaced = [&args.sarif, &args.diff_json, &args.diff_md].into_iter().flatten();
    Outputs::check(
        &replaced.chain([&args.json]).chain(args.pages.paths()).collect::<Vec<_>>(),
        args.summary_file.as_ref(),
    )?;
    let scan = scan::run(&args.path, &options)?;
    let mut verdict = args.gate.judge(&scan);
    if args.drift.fail_on_indeterminate {
        gate::judge_sight(&scan.registry, &mut verdict);
    }
    let is_gated = |reference: &String| {
        (options.base.as_ref() == Some(reference) && args.gate.gates_new(&scan))
            || (options.diff_against.as_ref() == Some(reference) && args.drift.is_gating())
    };
    let needed = scan.uncompared.iter().filter(|it| args.drift.needs_base(is_gated(&it.reference)));
    verdict.obstacles = needed.map(|it| it.problem.to_string()).collect();
    let compare = |base| scan.diff(base, &args.drift.load_approvals(&scan.root)?);
    let diff = scan.baseline.as_ref().map(compare).transpose()?;
    if let Some((diff, base)) = diff.as_ref().zip(scan.baseline.as_ref()) {
        args.drift.judge(diff, &scan.registry, &Compared { base: &base.reference, head: &args.path }, &mut verdict)?;
    }

    let mut outputs = Outputs::default();
    let (page, registry) = side_by_side(|| args.pages.report(&scan, diff.as_ref()), || disk::to_json(&scan.registry));
    outputs.write(Some(&args.json), || registry)?;
    outputs.written.extend(scan_pages::write(&args.pages, page, &scan, diff.as_ref())?);
    outputs.write(args.sarif.as_deref(), || disk::to_json(&sarif::render(&scan)))?;
    outputs.append(args.summary_file.as_deref(), || markdown::job_summary(&scan, diff.as_ref(), &verdict))?;
    outputs.write(args.diff_json.as_deref().filter(|_| diff.is_some()), || disk::to_json(&diff))?;
    let comment = || comment::render(diff.as_ref(), &verdict, &scan.uncompared);
    outputs.write(args.diff_md.as_deref(), comment)?;

    let report = Report { scan: &scan, failing: &verdict.failing, verbose: args.verbose };
    let drift = diff.as_ref().map(|diff| report::diff::render(diff, args.gate.base.is_none(), args.verbose));
    let mut text = match args.quiet {
        true => report.failures() + &drift.filter(|_| verdict.approve_command.is_some()).unwrap_or_default(),
        false => report.render() + &drift.unwrap_or_default(),
    };
    if args.github_annotations {
        text += &github::annotations(&scan, &verdict);
    }
    outputs.say(&text)?;
    let mut warnings = scan.registry.warnings.clone();
    warnings.retain(|warning| !verdict.obstacles.iter().any(|obstacle| **warning == **obstacle));
    warn_of(&warnings, args.verbose);
    let receipt = if args.quiet { String::new() } else { outputs.receipt() };
    outputs.say(&if args.quiet && !verdict.has_failed() { receipt } else { receipt + &verdict.render() })?;
    let outcome = Outcome::of(&verdict);
    // The process ends here, which frees this far faster.
    std::mem::forget(scan);
    outcome
}

/// Does the second on a thread of its own, or afterwards if no thread can be had.
fn side_by_side<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    std::thread::scope(|scope| {
        let aside = std::thread::Builder::new().spawn_scoped(scope, &second);
        (first(), aside.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(&second))
    })
}

impl Args {
    /// The drift flags fall back on `--base`, so that no gate is off for want of a second ref.
    fn scan_options(&self) -> Result<scan::Options> {
        let wants_diff = self.drift.is_gating() || self.diff_json.is_some() || self.diff_md.is_some();
        let diff_against = self.diff_against.clone().or_else(|| self.gate.base.clone().filter(|_| wants_diff));
        let base = self.gate.base.clone().or_else(|| diff_against.clone().filter(|_| self.gate.lacks_base()));
        if self.drift.require_base && base.is_none() && diff_against.is_none() {
            return Err(Error::Usage("--require-base needs a base; add --base REF".into()));
        }
        let baseless = [
            (base.is_none() && self.gate.lacks_base(), true, "--fail-on-new gates nothing without --base REF"),
            (
                diff_against.is_none() && wants_diff,
                self.drift.is_gating(),
                "no drift is reported or gated without --diff-against REF",
            ),
        ];
        for (_, is_gating, problem) in baseless.into_iter().filter(|(applies, ..)| *applies) {
            if self.drift.needs_base(is_gating) {
                return Err(Error::Usage(format!("{problem}; add that, or --allow-missing-base")));
            }
            warn(problem);
        }
        let (approvals_file, strict, quiet) = (self.drift.approvals.clone(), self.gate.strict, self.quiet);
        let mut options = scan::Options { base, diff_against, approvals_file, strict, quiet, ..self.options.clone() };
        let named = [&self.sarif, &self.summary_file, &self.diff_json, &self.diff_md].into_iter().flatten();
        options.overlay.outputs = named.chain([&self.json]).chain(self.pages.paths()).cloned().collect();
        Ok(options)
    }
}
