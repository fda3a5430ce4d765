//! `stoa show`

use std::path::Path;

use super::inputs::{Inputs, answers};
use super::scan::REGISTRY_FILE;
use super::{Outcome, say, say_to_stderr, terminal_width};
use crate::base::error::{Error, Result};
use crate::base::vocabulary::nearest;
use crate::model::registry::{Agent, Registry};
use crate::report::answers::{Answers, FindingRow};
use crate::report::style::{DIM, fitted, printable};
use crate::report::{self, diagnostic};

const SOURCE_HELP: &str = "Registries, or folders to scan [default: stoa-registry.json if it exists, else scan here]";
const EXAMPLES: &str = "Examples:\n  stoa show refund_agent\n  stoa show 9f2c41d0a3b7 stoa-registry.json\n  \
    stoa show 3fa94c07d1e2b865 registries/*.json";
/// Fewer digits could fit the wrong finding by a slip.
const SHORTEST_FINGERPRINT: usize = 8;
const MOST_LISTED: usize = 20;

/// Print one agent with its tools, call chains and approvals, or one finding with its flow
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("inputs", |arg| arg.help(SOURCE_HELP)))]
#[group(skip)]
pub struct Args {
    /// An agent's label, id, name or `path:name`; or a finding's fingerprint, its first 8 digits or more, or its id
    #[arg(value_name = "AGENT|FINGERPRINT")]
    wanted: String,
    #[command(flatten)]
    source: Inputs,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    let width = terminal_width();
    if args.source.inputs.is_empty() && args.source.config.is_none() && Path::new(REGISTRY_FILE).is_file() {
        let note = format!("{DIM}From {REGISTRY_FILE}, as last scanned; add a folder to scan afresh.{DIM:#}");
        say_to_stderr(&fitted(&note, width));
        args.source.inputs.push(REGISTRY_FILE.into());
    }
    let loaded = args.source.load()?;
    let answers = answers(&loaded);
    let within = |repository: usize| match &answers.repositories[..] {
        [_] => String::new(),
        all => fitted(&format!("{DIM}In {}:{DIM:#}", printable(all[repository].name)), width),
    };
    let digits = fingerprint_digits(&args.wanted);
    let mut findings = digits.as_ref().map(|_| answers.findings()).unwrap_or_default();
    findings.retain(|row| digits.as_ref().is_some_and(|digits| row.finding.fingerprint.starts_with(digits)));
    let parts: Vec<String> = match find_agents(&answers, &args.wanted) {
        _ if !findings.is_empty() => {
            let draw = |row| diagnostic::of_record(row, &answers, width);
            findings.iter().map(|row: &FindingRow| within(row.repository) + &draw(row)).collect()
        }
        Ok(agents) => {
            let rows = agents.into_iter().map(|index| &answers.agents[index]);
            let registry = |repository: usize| answers.repositories[repository].registry;
            rows.map(|row| {
                within(row.repository) + &fitted(&report::agent::render(registry(row.repository), row), width)
            })
            .collect()
        }
        Err(_) if digits.is_some() => {
            let help = "`stoa findings` and `stoa agents` list them";
            return Err(Error::Usage(format!("no finding or agent has the id `{}`; {help}", args.wanted)));
        }
        Err(error) => return Err(error),
    };
    say(&parts.join("\n"))?;
    Ok(Outcome::Passed)
}

/// The digits of a fingerprint, of its start, or of a finding's id.
pub fn fingerprint_digits(wanted: &str) -> Option<String> {
    let digits = wanted.rsplit('-').next()?.trim().to_lowercase();
    (digits.len() >= SHORTEST_FINGERPRINT && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

/// The indexes of the agents that a user means: at most one in each repository, and never none.
pub fn find_agents(answers: &Answers, wanted: &str) -> Result<Vec<usize>> {
    let agents: Vec<&Agent> = answers.agents.iter().map(|row| row.agent).collect();
    let found = called(&agents, wanted)?;
    let mut repositories = rustc_hash::FxHashSet::default();
    match found.iter().all(|index| repositories.insert(answers.agents[*index].repository)) {
        true => Ok(found),
        false => Err(ambiguous(&agents, &found, wanted)),
    }
}

/// The one agent that a user means.
pub fn find_agent<'a>(registry: &'a Registry, wanted: &str) -> Result<&'a Agent> {
    let agents: Vec<&Agent> = registry.agents.iter().collect();
    match &called(&agents, wanted)?[..] {
        [only] => Ok(agents[*only]),
        several => Err(ambiguous(&agents, several, wanted)),
    }
}

/// The indexes of those that fit best.
fn called(agents: &[&Agent], wanted: &str) -> Result<Vec<usize>> {
    let qualifies = |agent: &Agent| {
        let rest = wanted.strip_prefix(&agent.path).and_then(|rest| rest.strip_prefix(':'));
        rest.is_some_and(|rest| rest == agent.symbol || rest == agent.name || rest == agent.first_line().to_string())
    };
    let ways: [&dyn Fn(&Agent) -> bool; 4] = [
        &|agent| agent.id == wanted,
        &|agent| [agent.title(), &agent.name, &agent.symbol].contains(&wanted) || qualifies(agent),
        &|agent| [agent.title(), agent.plain_title(), &agent.name].iter().any(|name| name.eq_ignore_ascii_case(wanted)),
        &|agent| {
            agent.id_aliases.iter().any(|alias| alias == wanted) || (wanted.len() >= 4 && agent.id.starts_with(wanted))
        },
    ];
    let mut matches = ways.iter().map(|way| (0..agents.len()).filter(|index| way(agents[*index])).collect::<Vec<_>>());
    matches.find(|found| !found.is_empty()).ok_or_else(|| {
        let names = agents.iter().flat_map(|agent| [agent.name.as_str(), agent.title(), &agent.id]);
        Error::Usage(match nearest(wanted, names) {
            Some(meant) => format!("no agent is called `{wanted}`; did you mean `{meant}`?"),
            None => format!("no agent is called `{wanted}`; `stoa agents` lists them"),
        })
    })
}

fn ambiguous(agents: &[&Agent], found: &[usize], wanted: &str) -> Error {
    let line = |agent: &Agent| format!("\n{}  {}  {}", agent.id, agent.location(), agent.title());
    let list: String = found.iter().take(MOST_LISTED).map(|index| line(agents[*index])).collect();
    Error::Usage(format!("{} agents are called `{wanted}`; name one by its id or as `path:name`{list}", found.len()))
}
