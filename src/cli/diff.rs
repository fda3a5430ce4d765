//! `stoa diff`

use std::path::{Path, PathBuf};

use super::drift::{self, Compared};
use super::registry_source::scan_with_warnings;
use super::{Outcome, Outputs, gate, warn};
use crate::base::disk;
use crate::base::error::Result;
use crate::base::source::FileKind;
use crate::diff::approvals::Approvals;
use crate::diff::{self, Diff};
use crate::input::tree::kind_of;
use crate::model::registry::{Registry, Version};
use crate::report::verdict::Verdict;
use crate::report::{self, comment};
use crate::scan::{self, Uncompared};

const EXAMPLES: &str = "Examples:\n  stoa diff --base-ref origin/main --fail-on-drift high\n  stoa diff base.json head.json --md comment.md";

/// Show what agents gained and lost between two registries, or since a branch began
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// The base's registry; with --base-ref, the head
    #[arg(required_unless_present = "base_ref")]
    base: Option<PathBuf>,
    /// The head's registry, or a folder to scan [default: scan the working directory]
    #[arg(conflicts_with = "base_ref")]
    head: Option<PathBuf>,
    /// Scan the merge base of this ref and HEAD, and compare the worktree with it
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    #[command(flatten)]
    options: scan::Options,
    /// Write the stoa-diff/1.0 document; `-` is standard output
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    json: Option<PathBuf>,
    /// Write the Markdown comment for a pull request
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    md: Option<PathBuf>,
    /// Print one line
    #[arg(long, help_heading = "Output")]
    summary: bool,
    /// List every change
    #[arg(long, short, conflicts_with = "summary", help_heading = "Output")]
    verbose: bool,
    #[command(flatten)]
    drift: drift::Args,
}

/// A base as the user gives it.
pub enum Base<'a> {
    Ref(&'a str),
    Registry(&'a Path),
}

/// A head, which is a folder to scan or a registry, with its difference from a base that could be had.
pub struct Comparison {
    pub head: Registry,
    pub diff: Option<Diff>,
    pub uncompared: Vec<Uncompared>,
}

/// The folder whose approvals count for a head.
pub fn root_of(head: &Path) -> &Path {
    if head.is_dir() { head } else { Path::new(".") }
}

pub fn compare(base: Option<Base>, head: &Path, options: &scan::Options, approvals: &Approvals) -> Result<Comparison> {
    let scan = |path, reference: Option<&str>| {
        scan_with_warnings(path, &scan::Options { diff_against: reference.map(Into::into), ..options.clone() })
    };
    let is_registry = !head.is_dir() && kind_of(&head.to_string_lossy()).is_none_or(|kind| kind == FileKind::Data);
    let mut uncompared = Vec::new();
    let base = match base {
        Some(Base::Ref(reference)) if !is_registry => {
            let scan = scan(head, Some(reference))?;
            let diff = scan.baseline.as_ref().map(|base| scan.diff(base, approvals)).transpose()?;
            return Ok(Comparison { head: scan.registry, diff, uncompared: scan.uncompared });
        }
        Some(Base::Ref(reference)) => {
            let scan = scan(Path::new("."), Some(reference))?;
            uncompared = scan.uncompared;
            scan.baseline.map(|base| base.registry)
        }
        Some(Base::Registry(path)) => Some(crate::model::registry::read_registry(path)?),
        None => None,
    };
    let head = if is_registry { crate::model::registry::read_registry(head)? } else { scan(head, None)?.registry };
    base.iter().filter_map(|base| mismatch(base, &head)).for_each(warn);
    let approvals = &approvals.clone().with_owners_at_head();
    Ok(Comparison {
        diff: base.map(|base| diff::of_registries(&base, &head, approvals)).transpose()?,
        head,
        uncompared,
    })
}

/// What a reader must know when different scanners wrote the two sides.
fn mismatch(base: &Registry, head: &Registry) -> Option<String> {
    if (base.version() < Version::GAPS) != (head.version() < Version::GAPS) {
        let (from, to) = (&base.schema_version, &head.schema_version);
        return Some(format!(
            "the base is registry {from} and the head {to}, which name capabilities and judge autonomy differently, \
             so some changes may be the scanner's and a real one may be hidden; scan both with this version, \
             or use --base-ref"
        ));
    }
    let (from, to) = (&base.tool.version, &head.tool.version);
    (from != to).then(|| {
        format!("the base was written by version {from} and the head by {to}, so some changes may be the scanner's")
    })
}

pub fn run(args: Args) -> Result<Outcome> {
    let here = Path::new(".");
    let first = args.base.as_deref().unwrap_or(here);
    let (base, base_name, head) = match &args.base_ref {
        Some(reference) => (Base::Ref(reference), reference.clone(), first),
        None => (Base::Registry(first), first.display().to_string(), args.head.as_deref().unwrap_or(here)),
    };
    Outputs::check(&args.json.iter().chain(&args.md).collect::<Vec<_>>(), None)?;
    let options = scan::Options { approvals_file: args.drift.approvals.clone(), ..args.options.clone() };
    let comparison = compare(Some(base), head, &options, &args.drift.load_approvals(root_of(head))?)?;
    let (mut outputs, mut verdict) = (Outputs::default(), Verdict::default());
    if args.drift.needs_base(args.drift.is_gating()) {
        verdict.obstacles = comparison.uncompared.iter().map(|it| it.problem.to_string()).collect();
    }
    if args.drift.fail_on_indeterminate {
        gate::judge_sight(&comparison.head, &mut verdict);
    }
    let Some(diff) = &comparison.diff else {
        outputs.write(args.md.as_deref(), || comment::render(None, &verdict, &comparison.uncompared))?;
        outputs.say(&verdict.render())?;
        return Outcome::of(&verdict);
    };
    args.drift.judge(diff, &comparison.head, &Compared { base: &base_name, head }, &mut verdict)?;
    outputs.write(args.json.as_deref(), || disk::to_json(diff))?;
    outputs.write(args.md.as_deref(), || comment::render(Some(diff), &verdict, &comparison.uncompared))?;
    let text = match args.summary {
        true => format!(
            "{}\n{}",
            report::diff::headline(diff),
            if verdict.has_failed() { verdict.render() } else { String::new() }
        ),
        false => report::diff::render(diff, true, args.verbose) + &outputs.receipt() + &verdict.render(),
    };
    outputs.say(&format!("{}\n", text.trim_end()))?;
    Outcome::of(&verdict)
}
