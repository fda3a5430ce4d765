//! The parts of a registry that describe the scan as a whole.

use std::collections::BTreeSet;

use super::Notes;
use super::sources::Sources;
use crate::base::source::Redacted;
use crate::base::vocabulary::{Confidence, Severity};
use crate::input::config::Config;
use crate::input::git::{self, CodeOwners, Git};
use crate::input::tree::{SkipCause, Tree};
use crate::model::registry::{Finding, Producer, Registry, SeverityCounts, SkippedFile};

pub fn describe(registry: &mut Registry, tree: &Tree, config: &Config, git: Option<&Git>) {
    registry.tool = Producer { name: "stoa".into(), version: env!("CARGO_PKG_VERSION").into(), ..Producer::default() };
    let folder = || Some(tree.root().canonicalize().ok()?.file_name()?.to_string_lossy().into_owned());
    let name = config.repository.name.clone().or_else(|| git?.name()).or_else(folder);
    registry.repository.name = Redacted::new(&name.unwrap_or_default()).to_string();
    registry.repository.root = ".".into();
    let folder = git.map(|git| git.prefix().trim_end_matches('/')).filter(|folder| !folder.is_empty());
    registry.repository.folder = folder.map(|folder| Redacted::new(folder).to_string());
    registry.repository.head_commit = tree.snapshot().map_or_else(|| git?.head(), |snapshot| snapshot.commit.clone());
    registry.repository.git_ref = registry.repository.head_commit.as_ref().map(|commit| git::short(&commit.hash));
}

/// Adds each agent's code owners and last commit.
pub fn attribute(registry: &mut Registry, tree: &Tree, git: Option<&Git>) {
    if registry.agents.is_empty() {
        return;
    }
    let checkout = Tree::on_disk(git.map_or(tree.root(), Git::workdir));
    let owners = CodeOwners::PATHS
        .iter()
        .find_map(|path| checkout.read_text_lossy(path).ok()?)
        .map(|text| CodeOwners::parse(&text));
    let paths: Vec<String> =
        registry.agents.iter().map(|agent| agent.path.clone()).collect::<BTreeSet<_>>().into_iter().collect();
    let changes = git.map(|git| git.last_changes(&paths));
    for agent in &mut registry.agents {
        if let Some(owners) = &owners {
            agent.codeowners = owners.of(&format!("{}{}", git.map_or("", Git::prefix), agent.path));
        }
        if let (Some(changes), Ok(index)) = (&changes, paths.binary_search(&agent.path)) {
            agent.last_commit.clone_from(&changes[index].commit);
            agent.last_touched_by.clone_from(&changes[index].author);
        }
    }
}

/// Adds the counts, and what was not read.
pub fn summarise(registry: &mut Registry, sources: &Sources, notes: &Notes) {
    let skipped = sources.skipped.iter().map(|skip| SkippedFile {
        path: skip.path.clone(),
        reason: skip.reason.clone(),
        unread: skip.cause == SkipCause::Lost,
        ..SkippedFile::default()
    });
    registry.skipped_files = skipped.collect();
    registry.degraded_files = notes.degraded.keys().cloned().collect();
    let warnings: indexmap::IndexSet<Redacted> = notes.warnings.iter().map(|warning| Redacted::new(warning)).collect();
    registry.warnings = warnings.into_iter().collect();

    for agent in &mut registry.agents {
        agent.highest_severity =
            agent.findings.iter().filter(|finding| !finding.suppressed).map(|finding| finding.severity).max();
    }
    let mut summary = registry.summary.clone();
    summary.files_scanned = sources.files.len() - sources.context.len();
    summary.agent_candidates = registry.agents.len();
    summary.high_confidence_candidates =
        registry.agents.iter().filter(|agent| agent.confidence == Confidence::High).count();
    summary.integrations = registry.agents.iter().flat_map(|agent| &agent.integrations).collect::<BTreeSet<_>>().len();

    // Findings from traces are counted in the registry's `runtime` block.
    let static_findings = registry.findings().into_iter().filter(|finding| finding.category != "runtime");
    let (suppressed, unsuppressed): (Vec<&Finding>, Vec<&Finding>) =
        static_findings.partition(|finding| finding.suppressed);
    summary.suppressed_findings = suppressed.len();
    summary.findings = count(&unsuppressed, |_| true);
    summary.new_findings = count(&unsuppressed, |finding| finding.is_new);
    summary.introduced_findings =
        registry.repository.base_ref.as_ref().map(|_| count(&unsuppressed, |finding| finding.introduced == Some(true)));
    registry.summary = summary;
}

fn count(findings: &[&Finding], counts: fn(&Finding) -> bool) -> SeverityCounts {
    let at = |severity| findings.iter().filter(|finding| finding.severity == severity && counts(finding)).count();
    SeverityCounts {
        critical: at(Severity::Critical),
        high: at(Severity::High),
        medium: at(Severity::Medium),
        low: at(Severity::Low),
        info: at(Severity::Info),
    }
}
