//! The stage that adds traces and a review's verdicts to the registry.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::assessed::Assessed;
use super::{Input, Notes};
use crate::assess::{mantis, runtime};
use crate::base::error::Result;
use crate::model::registry::{Agent, Registry};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Add what the traces in this file or folder show; their findings never fail a build
    #[arg(long, value_name = "TRACES")]
    pub with_runtime: Option<PathBuf>,
    /// Attach the verdicts in this Mantis workspace, and suppress what it found false in this very code
    #[arg(long, value_name = "DIR")]
    pub verdicts: Option<PathBuf>,
    /// The files that this scan writes, which are no change to the code.
    #[arg(skip)]
    pub outputs: Vec<PathBuf>,
}

/// Runs on the finished registry, before the gate, and never on a base. The summary's counts and
/// each agent's `highest_severity` are taken again afterwards.
pub fn apply(
    args: &Args,
    input: &Input,
    assessed: &Assessed,
    registry: &mut Registry,
    notes: &mut Notes,
) -> Result<()> {
    if let Some(folder) = &args.verdicts {
        let workspace = mantis::Workspace::open(folder)?;
        let snapshot = mantis::Snapshot::of(input.tree.root(), folder, &args.outputs)?;
        notes.warnings.extend(mantis::attach_verdicts(registry, &workspace, &snapshot));
        let scored: Vec<_> = registry.agents.iter().map(still_scored).collect();
        assessed.annotate(registry, &scored);
    }
    if let Some(traces) = &args.with_runtime {
        let analysis = runtime::analysis::analyze(std::slice::from_ref(traces), Some(registry))?;
        runtime::merge(registry, &analysis, input.config, &assessed.crosswalk);
        notes.warnings.extend(analysis.unmatched_warning());
        notes.warnings.extend(analysis.header.warnings);
    }
    Ok(())
}

/// The fingerprints of the findings that counted towards an agent's scores, less those that a review dismissed.
fn still_scored(agent: &Agent) -> Vec<String> {
    let references = agent.dimensions().iter().flat_map(|dimension| &dimension.contributing_findings);
    let counted: FxHashSet<&str> = references.map(String::as_str).collect();
    let unsuppressed =
        agent.findings.iter().filter(|finding| !finding.suppressed && counted.contains(finding.reference()));
    unsuppressed.map(|finding| finding.fingerprint.clone()).collect()
}
