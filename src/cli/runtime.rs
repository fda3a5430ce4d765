//! `stoa runtime`

use std::path::{Path, PathBuf};

use super::{Outcome, say, warn};
use crate::assess::Crosswalk;
use crate::assess::runtime;
use crate::assess::runtime::analysis::{self, Analysis};
use crate::assess::runtime::drift::{self, Baseline, Class};
use crate::assess::runtime::forensic;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::model::registry::Registry;
use crate::report::runtime as render;
use crate::{rules, scan};

const BASELINE: &str = ".stoa/baseline.json";

/// Check traces of what agents did against the code and the declarations
///
/// Reads stoa-trace/1.0, OTLP JSON, and the transcripts of Claude Code and Codex, plain or gzipped.
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stoa runtime merge traces/ --registry stoa-registry.json")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Args)]
#[group(skip)]
struct Traces {
    /// Trace files, or folders of them
    #[arg(required = true)]
    traces: Vec<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Sum up what each agent did
    #[command(after_help = "Example:\n  stoa runtime analyze traces/ --registry stoa-registry.json")]
    Analyze {
        #[command(flatten)]
        traces: Traces,
        /// Bind spans to the agents of this registry
        #[arg(long, value_name = "PATH")]
        registry: Option<PathBuf>,
        /// Where to write the analysis; `-` is standard output
        #[arg(long, value_name = "PATH", default_value = "stoa-runtime.json")]
        out: PathBuf,
        /// Print only warnings and errors
        #[arg(long)]
        quiet: bool,
    },
    /// List the spans that bind to no agent, with the agents they may belong to
    #[command(after_help = "Example:\n  stoa runtime map traces/ --registry stoa-registry.json")]
    Map {
        #[command(flatten)]
        traces: Traces,
        /// Bind spans to the agents of this registry
        #[arg(long, value_name = "PATH")]
        registry: PathBuf,
    },
    /// Add the evidence and the runtime findings to a registry
    #[command(after_help = "Example:\n  stoa runtime merge traces/ --registry stoa-registry.json --in-place")]
    Merge {
        #[command(flatten)]
        traces: Traces,
        /// The registry to add to
        #[arg(long, value_name = "PATH")]
        registry: PathBuf,
        /// Where to write the result; `-` is standard output
        #[arg(long, value_name = "PATH", default_value = "stoa-registry-enriched.json")]
        out: PathBuf,
        /// Rewrite the registry itself
        #[arg(long, conflicts_with = "out")]
        in_place: bool,
        /// The configuration file [default: stoa.toml]
        #[arg(long, value_name = "PATH")]
        config: Option<PathBuf>,
    },
    /// Record how agents behave now, to commit and compare with later
    #[command(after_help = "Example:\n  stoa runtime baseline last-week/ --registry stoa-registry.json")]
    Baseline {
        #[command(flatten)]
        traces: Traces,
        /// Bind spans to the agents of this registry
        #[arg(long, value_name = "PATH")]
        registry: Option<PathBuf>,
        /// Where to write the baseline; `-` is standard output
        #[arg(long, value_name = "PATH", default_value = BASELINE)]
        out: PathBuf,
    },
    /// Compare how agents behave with the baseline
    #[command(after_help = "Example:\n  stoa runtime drift today/ --registry stoa-registry.json --fail-on-drift high")]
    Drift {
        #[command(flatten)]
        traces: Traces,
        /// The baseline to compare with
        #[arg(long, value_name = "PATH", default_value = BASELINE)]
        baseline: PathBuf,
        /// Bind spans to the agents of this registry
        #[arg(long, value_name = "PATH")]
        registry: Option<PathBuf>,
        /// Also write the result as JSON; `-` is standard output
        #[arg(long, value_name = "PATH")]
        out: Option<PathBuf>,
        /// Exit 1 on a change of this class or above
        #[arg(long, value_name = "CLASS")]
        fail_on_drift: Option<Class>,
        /// Let the gate pass though some traces could not be read, or bound to an agent
        #[arg(long, requires = "fail_on_drift")]
        allow_incomplete: bool,
        /// The configuration file [default: stoa.toml]
        #[arg(long, value_name = "PATH")]
        config: Option<PathBuf>,
    },
    /// Reconstruct what happened, event by event, with the evidence for each
    #[command(after_help = "Example:\n  stoa runtime timeline session.jsonl --out case/ --witness audit.log")]
    Timeline {
        #[command(flatten)]
        traces: Traces,
        /// The folder for events.jsonl, entities.jsonl, relationships.jsonl and findings.json
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Check commands against this auditd log, or JSON Lines of processes (repeatable)
        #[arg(long, value_name = "FILE")]
        witness: Vec<PathBuf>,
        /// Report tools that the agents of this registry do not hold
        #[arg(long, value_name = "PATH")]
        registry: Option<PathBuf>,
    },
}

impl Traces {
    fn analyze(&self, registry: Option<&Registry>) -> Result<Analysis> {
        let analysis = analysis::analyze(&self.traces, registry)?;
        analysis.header.warnings.iter().for_each(warn);
        Ok(analysis)
    }
}

fn open(registry: Option<&PathBuf>) -> Result<Option<Registry>> {
    registry.map(|path| crate::model::registry::read_registry(path)).transpose()
}

/// Writes a document, and then the report unless the document went to standard output.
fn deliver(document: &impl serde::Serialize, path: &Path, report: &str) -> Result<()> {
    disk::write_output(path, disk::to_json(document))?;
    announce(path, report)
}

fn announce(path: &Path, report: &str) -> Result<()> {
    if disk::is_standard_output(path) { Ok(()) } else { say(&format!("{report}\nWrote {}\n", path.display())) }
}

pub fn run(args: Args) -> Result<Outcome> {
    match args.command {
        Command::Analyze { traces, registry: path, out, quiet } => {
            let registry = open(path.as_ref())?;
            let mut analysis = traces.analyze(registry.as_ref())?;
            analysis.header.registry = path.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
            if quiet {
                disk::write_output(&out, disk::to_json(&analysis))?;
            } else {
                deliver(&analysis, &out, &render::analysis(&analysis, registry.as_ref()))?;
            }
        }
        Command::Map { traces, registry } => {
            say(&render::unmatched(&traces.analyze(Some(&crate::model::registry::read_registry(&registry)?))?))?;
        }
        Command::Merge { traces, registry, out, in_place, config } => {
            merge(&traces, &registry, if in_place { &registry } else { &out }, config.as_deref())?;
        }
        Command::Baseline { traces, registry, out } => {
            let registry = open(registry.as_ref())?;
            let analysis = traces.analyze(registry.as_ref())?;
            if analysis.agents.is_empty() {
                let help = if registry.is_some() { "`stoa runtime map` says why" } else { "give --registry" };
                return Err(Error::Usage(format!("no span binds to an agent, so there is nothing to record; {help}")));
            }
            deliver(&Baseline::of(&analysis), &out, &render::analysis(&analysis, registry.as_ref()))?;
        }
        Command::Drift { traces, baseline, registry, out, fail_on_drift, allow_incomplete, config } => {
            let config = scan::load_config(Path::new("."), config.as_deref())?;
            let (baseline, registry) = (Baseline::read(&baseline)?, open(registry.as_ref())?);
            let analysis = traces.analyze(registry.as_ref())?;
            analysis.unmatched_warning().iter().for_each(warn);
            if fail_on_drift.is_some() && analysis.header.files_read == 0 {
                return Err(Error::Usage("no trace was read, so --fail-on-drift has nothing to judge".into()));
            }
            let drift = drift::compare(&baseline, &analysis, registry.as_ref(), &config.runtime.drift);
            let has_failed = fail_on_drift.is_some_and(|threshold| drift.reaches(threshold));
            let unjudged = analysis.unjudged(allow_incomplete).filter(|_| fail_on_drift.is_some() && !has_failed);
            let report = render::drift(&drift, registry.as_ref(), fail_on_drift.filter(|_| unjudged.is_none()));
            out.map_or_else(|| say(&report), |out| deliver(&drift, &out, &report))?;
            if let Some(problem) = unjudged {
                return Err(Error::Usage(format!("--fail-on-drift cannot pass: {problem}")));
            }
            if has_failed {
                return Ok(Outcome::GateFailed);
            }
        }
        Command::Timeline { traces, out, witness, registry } => {
            if out.is_file() {
                return Err(Error::Usage(format!("--out {} is a file; name a folder", out.display())));
            }
            let record = forensic::reconstruct(&traces.traces, &witness, open(registry.as_ref())?.as_ref())?;
            record.warnings.iter().for_each(warn);
            record.write(&out)?;
            say(&format!("{}\nWrote the record to {}\n", render::timeline(&record), out.display()))?;
        }
    }
    Ok(Outcome::Passed)
}

fn merge(traces: &Traces, path: &Path, out: &Path, config: Option<&Path>) -> Result<()> {
    let config = scan::load_config(Path::new("."), config)?;
    let rules: Vec<&str> = rules::all().map(|rule| rule.id).collect();
    let custom = config.crosswalk.path.as_ref();
    let custom = custom.map(|path| Crosswalk::parse(&path.display().to_string(), &disk::read_text(path)?, &rules));
    let mut registry = crate::model::registry::read_registry(path)?;
    let analysis = traces.analyze(Some(&registry))?;
    let is_in_place = disk::is_same_file(path, out);
    let has_evidence = registry.agents.iter().any(|agent| agent.runtime.runtime_evidence.is_some());
    if is_in_place && has_evidence && analysis.agents.is_empty() {
        let problem = "no span bound to an agent, so it keeps its earlier evidence; check the traces, or write elsewhere with --out";
        return Err(Error::in_file(&path.display().to_string(), None, problem));
    }
    runtime::merge(&mut registry, &analysis, &config, custom.transpose()?.as_ref().unwrap_or(Crosswalk::built_in()));
    let write = if is_in_place { disk::write } else { disk::write_output };
    write(out, disk::to_json(&registry))?;
    announce(out, &(render::analysis(&analysis, Some(&registry)) + &render::findings(&registry)))
}
