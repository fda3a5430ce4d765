//! `stoa show`

use std::path::Path;

use super::scan::REGISTRY_FILE;
use super::{Outcome, RegistrySource, say, say_to_stderr};
use crate::base::error::{Error, Result};
use crate::base::vocabulary::nearest;
use crate::model::registry::{Agent, Registry};
use crate::report;
use crate::report::style::DIM;

const SOURCE_HELP: &str = "A registry, or a folder to scan [default: stoa-registry.json if it exists, else scan here]";

/// Print one agent: each tool, its effects with their call chains, and who approves
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa show refund_agent\n  stoa show 9f2c41d0a3b7 stoa-registry.json")]
#[command(mut_arg("registry", |arg| arg.help(SOURCE_HELP)))]
#[group(skip)]
pub struct Args {
    /// The agent's label, id, name, or `path:name`
    agent: String,
    #[command(flatten)]
    source: RegistrySource,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.source.registry.is_none() && args.source.config.is_none() && Path::new(REGISTRY_FILE).is_file() {
        say_to_stderr(&format!("{DIM}From {REGISTRY_FILE}, as last scanned; add a folder to scan afresh.{DIM:#}\n"));
        args.source.registry = Some(REGISTRY_FILE.into());
    }
    let registry = args.source.load()?;
    say(&report::agent::render(&registry, find_agent(&registry, &args.agent)?))?;
    Ok(Outcome::Passed)
}

/// The one agent that a user means.
pub fn find_agent<'a>(registry: &'a Registry, wanted: &str) -> Result<&'a Agent> {
    const MOST_LISTED: usize = 20;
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
    let mut matches = ways.iter().map(|way| registry.agents.iter().filter(|agent| way(agent)).collect::<Vec<_>>());
    match matches.find(|found| !found.is_empty()).unwrap_or_default().as_slice() {
        [agent] => Ok(agent),
        [] => Err(Error::Usage(
            match nearest(
                wanted,
                registry.agents.iter().flat_map(|agent| [agent.name.as_str(), agent.title(), &agent.id]),
            ) {
                Some(meant) => format!("no agent is called `{wanted}`; did you mean `{meant}`?"),
                None => format!("no agent is called `{wanted}`; `stoa scan --verbose` lists them"),
            },
        )),
        several => {
            let line = |agent: &&Agent| format!("\n{}  {}  {}", agent.id, agent.location(), agent.title());
            let list: String = several.iter().take(MOST_LISTED).map(line).collect();
            Err(Error::Usage(format!(
                "{} agents are called `{wanted}`; name one by its id or as `path:name`{list}",
                several.len()
            )))
        }
    }
}
