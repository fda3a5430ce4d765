//! `stoa approve`

use std::path::{Path, PathBuf};

use super::diff::{Base, Comparison, compare, root_of};
use super::show::find_agent;
use super::{Outcome, say};
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::diff::approvals::{self, Approval, Approvals};
use crate::diff::{AgentIndex, ChangeKind, Diff, Direction, Unlisted, evidence};
use crate::input::git::Git;
use crate::model::registry::{Agent, Registry};
use crate::report::style::{PLAIN, Table, counted, printable};
use crate::scan;

const EXAMPLES: &str = "Examples:\n  \
    stoa approve --base origin/main --all --agent desk --reason \"Refunds are in scope\"\n  \
    stoa approve --agent desk --capability payment_access --reason \"See the review\" --expires 2031-01-31\n  \
    stoa approve --list";

/// Accept a change to an agent, so that it no longer fails the drift gate
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// The folder to scan, or the head's registry
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The agent's label or name
    #[arg(long, value_name = "NAME", required_unless_present_any = ["agent_id", "list"])]
    agent: Option<String>,
    /// The agent's id, which decides where a name is given too (repeatable)
    #[arg(long, value_name = "ID")]
    agent_id: Vec<String>,
    /// A ref or a registry; only what changed since then can be approved
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Approve every change that the agent has since --base
    #[arg(long, requires = "base")]
    all: bool,
    /// Approve this capability, with the tools that bring it
    #[arg(long, value_name = "ID")]
    capability: Vec<String>,
    /// Approve this integration
    #[arg(long, value_name = "ID")]
    integration: Vec<String>,
    /// Approve this provider
    #[arg(long, value_name = "ID")]
    provider: Vec<String>,
    /// Approve this tool
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Approve the agent's present score in this dimension
    #[arg(long, value_name = "ID")]
    dimension: Vec<String>,
    /// Approve that the agent is new
    #[arg(long)]
    new_agent: bool,
    /// Why the change is acceptable
    #[arg(long, value_name = "TEXT", required_unless_present = "list")]
    reason: Option<String>,
    /// Who accepts it [default: git's user.name]
    #[arg(long, value_name = "HANDLE")]
    by: Option<String>,
    /// The last day on which the approval counts
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = approvals::parse_day)]
    expires: Option<jiff::civil::Date>,
    /// List the approvals, each as active, stale or expired
    #[arg(long)]
    list: bool,
    /// The approvals file [default: .stoa/approvals.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    approvals: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Scanning")]
    options: scan::Options,
}

type Subject = (ChangeKind, String);

pub fn run(args: Args) -> Result<Outcome> {
    args.check()?;
    let approvals = Approvals::load(root_of(&args.path), args.approvals.as_deref())?;
    let base = args
        .base
        .as_deref()
        .map(|base| if Path::new(base).is_file() { Base::Registry(Path::new(base)) } else { Base::Ref(base) });
    let Comparison { head, diff, uncompared } = compare(base, &args.path, &args.options, &approvals)?;
    if let Some(first) = uncompared.first() {
        return Err(Error::Usage(first.problem.to_string()));
    }
    if args.list {
        return list(&approvals, &head);
    }

    let by = args.by.clone().or_else(|| Git::open(root_of(&args.path)).ok()??.user_name());
    let by = by.or_else(|| std::env::var("USER").ok()).unwrap_or_else(|| "unnamed".into());
    let wanted = if args.agent_id.is_empty() { args.agent.as_slice() } else { &args.agent_id };
    let (index, mut fresh) = (AgentIndex::of(&head), Vec::new());
    let entry = |(agent_id, agent_name): (&str, &str), (kind, value): Subject, evidence: String| Approval {
        agent_id: agent_id.into(),
        agent_name: agent_name.into(),
        evidence: Some(evidence),
        kind,
        value,
        reason: Redacted::new(args.reason.as_deref().unwrap_or("")),
        approved_by: Redacted::new(&by),
        approved_on: Some(approvals::today().to_string()),
        expires: args.expires.map(|day| day.to_string()),
        foreign_evidence: None,
        is_new: None,
    };
    for name in wanted.iter().collect::<indexmap::IndexSet<_>>() {
        let is_named = |other: &&Unlisted| args.all && [&other.agent.agent_id, &other.agent.label].contains(&name);
        let before = fresh.len();
        for Unlisted { agent, changes } in diff.iter().flat_map(Diff::unlisted).filter(is_named) {
            let pending = changes.iter().filter(|change| change.is_escalation() && !change.approved);
            for (kind, value) in
                pending.map(|change| (change.kind, change.value.clone())).collect::<indexmap::IndexSet<_>>()
            {
                let evidence = evidence::digest_of_unlisted(&index, &agent.agent_id, kind, &value);
                fresh.extend(evidence.map(|evidence| entry((&agent.agent_id, &agent.name), (kind, value), evidence)));
            }
        }
        if fresh.len() > before {
            continue;
        }
        let agent = find_agent(&head, name)?;
        for (kind, value) in args.subjects(agent, diff.as_ref())? {
            let missing = || {
                Error::Usage(format!(
                    "{} has no {kind} `{value}`; `stoa show {}` lists what it has",
                    agent.title(),
                    agent.id
                ))
            };
            let evidence = evidence::digest(&index, agent, kind, &value).ok_or_else(missing)?;
            fresh.push(entry((&agent.id, &agent.name), (kind, value), evidence));
        }
    }
    approvals.record(&mut fresh)?;
    let lines: String = fresh.iter().map(|approval| format!("  {}\n", printable(&approval.to_string()))).collect();
    say(&format!(
        "Recorded {} in {}; commit it with the change.\n{lines}",
        counted(fresh.len(), "approval"),
        printable(&approvals.path())
    ))?;
    Ok(Outcome::Passed)
}

fn list(approvals: &Approvals, head: &Registry) -> Result<Outcome> {
    let (mut table, index, today) = (Table::default(), AgentIndex::of(head), approvals::today());
    for approval in &approvals.entries {
        table.row([(&approval.status(&index, today).to_string(), PLAIN), (&approval.to_string(), PLAIN)]);
    }
    say(&if approvals.entries.is_empty() {
        format!("No approvals in {}\n", printable(&approvals.path()))
    } else {
        table.render("")
    })?;
    Ok(Outcome::Passed)
}

impl Args {
    fn check(&self) -> Result<()> {
        let named = [&self.capability, &self.integration, &self.provider, &self.tool, &self.dimension];
        let problem = match () {
            () if self.list => return Ok(()),
            () if !self.all && !self.new_agent && named.iter().all(|values| values.is_empty()) => {
                "name what to approve: --capability, --integration, --provider, --tool, --dimension, --new-agent, or --base REF --all"
            }
            () if self.reason.as_ref().is_some_and(|reason| reason.trim().is_empty()) => {
                "--reason is empty; say why the change is acceptable"
            }
            () if self.expires.is_some_and(|day| day < approvals::today()) => {
                "--expires is in the past; name today or a later day"
            }
            () => return Ok(()),
        };
        Err(Error::Usage(problem.into()))
    }

    /// What to approve for one agent. With a diff, each must be among its changes.
    fn subjects(&self, agent: &Agent, diff: Option<&Diff>) -> Result<indexmap::IndexSet<Subject>> {
        let mut named = indexmap::IndexSet::new();
        for capability in &self.capability {
            let is_delegated =
                !agent.capabilities.contains(capability) && agent.delegated_capabilities.contains(capability);
            named.insert((
                if is_delegated { ChangeKind::DelegatedCapability } else { ChangeKind::Capability },
                capability.clone(),
            ));
        }
        let lists = [
            (ChangeKind::Integration, &self.integration),
            (ChangeKind::Provider, &self.provider),
            (ChangeKind::Tool, &self.tool),
            (ChangeKind::Dimension, &self.dimension),
        ];
        named
            .extend(lists.into_iter().flat_map(|(kind, values)| values.iter().map(move |value| (kind, value.clone()))));
        named.extend(self.new_agent.then(|| (ChangeKind::NewAgent, agent.name.clone())));
        let (Some(diff), Some(base)) = (diff, &self.base) else { return Ok(named) };

        let found = diff.by_agent().find(|(other, ..)| other.agent_id == agent.id);
        let (changes, deltas) = found.map(|(_, changes, deltas)| (changes, deltas)).unwrap_or_default();
        let escalations = changes.iter().filter(|change| change.is_escalation());
        let rises = deltas
            .iter()
            .filter(|delta| delta.direction == Direction::Increased)
            .map(|delta| (ChangeKind::Dimension, delta.id.clone()));
        let changed: Vec<Subject> =
            escalations.clone().map(|change| (change.kind, change.value.clone())).chain(rises).collect();
        if self.all {
            named.retain(|subject| subject.0 != ChangeKind::Dimension || changed.contains(subject));
            named.extend(
                escalations.filter(|change| !change.approved).map(|change| (change.kind, change.value.clone())),
            );
        }
        match named.iter().find(|subject| !changed.contains(subject)) {
            Some((kind, value)) => Err(Error::Usage(format!(
                "{} has no change of {kind} `{value}` since {base}; `stoa diff` lists its changes",
                agent.title()
            ))),
            None if named.is_empty() => {
                Err(Error::Usage(format!("{} has no unapproved change since {base}", agent.title())))
            }
            None => Ok(named),
        }
    }
}
