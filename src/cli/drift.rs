//! The flags that make drift fail a build, shared by `stoa scan` and `stoa diff`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::base::error::{Error, Result};
use crate::base::wording::correction;
use crate::diff::approvals::Approvals;
use crate::diff::{Diff, Direction};
use crate::input::config::Threshold;
use crate::model::registry::Registry;
use crate::model::registry::assessment::Exposure;
use crate::report::style::counted;
use crate::report::verdict::Verdict;

/// The flags that `stoa approve` needs too, to see the same agents.
const CARRIED_FLAGS: [&str; 7] =
    ["--config", "--include", "--exclude", "--tf-plan", "--taxonomy", "--approvals", "--no-ast"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate")]
#[group(skip)]
pub struct Args {
    /// Fail on unapproved drift at or above this level [default: none]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = drift_levels())]
    fail_on_drift: Option<Threshold>,
    /// Fail when an agent's exposure in DIM rises to low, moderate or elevated (repeatable)
    #[arg(long, value_name = "DIM=LEVEL", value_parser = dimension_limit)]
    fail_on_dimension_increase: Vec<(String, Exposure)>,
    /// The approvals file [default: .stoa/approvals.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    pub approvals: Option<PathBuf>,
    /// Fail when the autonomy of an agent outside tests is indeterminate
    #[arg(long)]
    pub fail_on_indeterminate: bool,
    /// Let a gate pass, with a warning, when the base or part of a tree cannot be had
    #[arg(long)]
    allow_missing_base: bool,
    /// Exit 2 when the base cannot be had, even if no gate is on
    #[arg(long, conflicts_with = "allow_missing_base")]
    pub require_base: bool,
}

fn drift_levels() -> impl TypedValueParser<Value = Threshold> {
    PossibleValuesParser::new(["none", "low", "medium", "high"])
        .try_map(|level| level.to_lowercase().parse::<Threshold>())
}

fn dimension_limit(text: &str) -> std::result::Result<(String, Exposure), String> {
    let (dimension, level) = text.split_once('=').ok_or("write it as in mandate-overreach=moderate")?;
    let level = level.trim().to_lowercase().parse().ok().filter(|level| *level >= Exposure::Low);
    Ok((dimension.trim().into(), level.ok_or("the level is low, moderate or elevated")?))
}

/// What was compared, in the words that `stoa approve` takes.
pub struct Compared<'a> {
    /// A ref, or a registry's path.
    pub base: &'a str,
    /// A folder, or a registry's path.
    pub head: &'a Path,
}

impl Args {
    pub fn is_gating(&self) -> bool {
        self.fail_on_drift.is_some_and(|level| level != Threshold::None) || !self.fail_on_dimension_increase.is_empty()
    }

    /// Whether it is an error that a comparison could not be made.
    pub fn needs_base(&self, is_gating: bool) -> bool {
        self.require_base || (is_gating && !self.allow_missing_base)
    }

    pub fn load_approvals(&self, root: &Path) -> Result<Approvals> {
        Approvals::load(root, self.approvals.as_deref())
    }

    pub fn judge<'a>(
        &self,
        diff: &'a Diff,
        head: &Registry,
        compared: &Compared,
        verdict: &mut Verdict<'a>,
    ) -> Result<()> {
        if let Some(level) = self.fail_on_drift.filter(|level| *level != Threshold::None) {
            verdict.failing_changes = diff.changes();
            verdict
                .failing_changes
                .retain(|(_, change)| !change.approved && level.is_reached_by(change.drift_severity));
            match verdict.failing_changes.len() {
                0 => verdict.passes.push(format!("no unapproved drift at or above {level}")),
                count => verdict
                    .failures
                    .push(format!("{} with drift at or above {level}", counted(count, "unapproved change"))),
            }
        }
        let mut agents: indexmap::IndexSet<&str> =
            verdict.failing_changes.iter().map(|(agent, _)| &*agent.agent_id).collect();
        let mut flags = Vec::new();
        for (id, level) in &self.fail_on_dimension_increase {
            check_dimension(id, head)?;
            let rises = |delta: &crate::diff::DimensionDelta| {
                delta.id == *id && delta.direction == Direction::Increased && delta.to >= *level && !delta.approved
            };
            let risen: Vec<_> =
                diff.by_agent().filter(|(_, _, deltas)| deltas.iter().any(rises)).map(|(agent, ..)| agent).collect();
            if risen.is_empty() {
                verdict.passes.push(format!("no rise in {id} to {level}"));
                continue;
            }
            verdict
                .failures
                .extend(risen.iter().map(|agent| format!("{id} rises to {level} or above for {}", agent.label)));
            agents.extend(risen.iter().map(|agent| &*agent.agent_id));
            flags.extend(["--dimension", id]);
        }
        if !agents.is_empty() {
            flags.extend(agents.iter().flat_map(|id| ["--agent-id", id]));
            verdict.approve_command = Some(approve_command(compared, &flags));
        }
        Ok(())
    }
}

fn check_dimension(id: &str, head: &Registry) -> Result<()> {
    let Some(summary) = &head.assessment.dimension_summary else {
        let problem = "--fail-on-dimension-increase needs scores; scan without --no-dimensions";
        return if head.agents.is_empty() { Ok(()) } else { Err(Error::Usage(problem.into())) };
    };
    let known: Vec<&str> = summary.dimensions.iter().map(|dimension| &*dimension.id).collect();
    if known.contains(&id) || known.is_empty() {
        return Ok(());
    }
    let help = correction(id, &known);
    Err(Error::Usage(format!("--fail-on-dimension-increase: unknown dimension `{id}`; {help}")))
}

fn approve_command(compared: &Compared, flags: &[&str]) -> String {
    let mut words: Vec<String> = vec!["stoa".into(), "approve".into()];
    words.extend((compared.head != Path::new(".")).then(|| compared.head.display().to_string()));
    words.extend(["--base", compared.base, "--all"].iter().chain(flags).map(|word| (*word).to_owned()));
    let mut given = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = given.next() {
        if CARRIED_FLAGS.contains(&word.split('=').next().unwrap_or("")) {
            let value = if word.contains('=') || word == "--no-ast" { None } else { given.next() };
            words.extend(std::iter::once(word).chain(value));
        }
    }
    words.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).collect::<Vec<_>>().join(" ")
}
