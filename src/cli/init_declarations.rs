//! `stoa init declarations`

use std::path::{Path, PathBuf};

use super::{Outcome, RegistrySource, say, warn};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::paths::is_test_path;
use crate::base::source::{Verbatim, with_plain_line_ends};
use crate::input::declared::{Binding, Declarations, stub};
use crate::model::registry::Agent;
use crate::model::registry::assessment::DECLARATIONS_FILE;
use crate::report::style::{counted, printable};
use crate::scan;

/// Write stoa-declared.toml, with a stub for each agent
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa init declarations\n  stoa init declarations --update")]
#[group(skip)]
pub struct Args {
    /// Take the agents from this registry [default: scan the working directory]
    #[arg(long, value_name = "PATH")]
    registry: Option<PathBuf>,
    /// Give the entries of agents that moved their new ids
    #[arg(long)]
    update: bool,
    /// Start the file again, and lose what it holds
    #[arg(long, conflicts_with = "update")]
    force: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let path = Path::new(DECLARATIONS_FILE);
    let existing = if path.exists() && !args.force { Some(read(path)?) } else { None };
    let mut text = existing.as_ref().map_or_else(stub::preamble, |saved| saved.text.clone());
    let declarations = parse(&text)?;
    let agents = agents(args.registry)?;
    let bindings = declarations.bind(&agents);

    let (mut report, mut moves) = (Vec::new(), Vec::new());
    for (entry, binding) in declarations.entries.iter().zip(&bindings.of_entries) {
        match binding {
            Binding::Moved(agent) if args.update => {
                let agent = &agents[*agent];
                moves.push((&*entry.id, &*agent.id));
                report.push(format!("Re-keyed `{}` from {} to {} ({}).", entry.name(), entry.id, agent.id, agent.path));
            }
            _ => binding
                .problem(entry, &agents)
                .iter()
                .for_each(|problem| warn(format!("{DECLARATIONS_FILE}:{}: {problem}", entry.line))),
        }
    }
    text = stub::rekey(&text, &moves);
    let undeclared = agents.iter().zip(&bindings.of_agents).filter(|(_, entry)| entry.is_none());
    let (in_tests, missing): (Vec<&Agent>, Vec<&Agent>) =
        undeclared.map(|(agent, _)| agent).partition(|agent| is_test_path(&agent.path));
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !missing.is_empty() && !text.is_empty() && !text.ends_with('\n') {
        text += line_end;
    }
    text.extend(missing.iter().map(|agent| stub::entry(agent).replace('\n', line_end)));
    if parse(&text).is_err() {
        let problem = "its agents are in an inline table, which cannot be added to; write each as [agents.\"<id>\"]";
        return Err(Error::in_file(DECLARATIONS_FILE, None, problem));
    }

    let added = counted(missing.len(), "agent");
    match &existing {
        None => report.push(format!("Wrote {DECLARATIONS_FILE} with {added}.")),
        Some(_) if !missing.is_empty() => report.push(format!("Added {added} to {DECLARATIONS_FILE}.")),
        Some(saved) if saved.text == text => {
            report.push(format!("{DECLARATIONS_FILE} lacks no agent, and is unchanged."))
        }
        Some(_) => {}
    }
    if !in_tests.is_empty() {
        report.push(format!("Left out {} in tests.", counted(in_tests.len(), "agent")));
    }
    if !missing.is_empty() {
        report.push("Uncomment and fill in what you know, then run `stoa scan` to check it against the code.".into());
    }
    match existing {
        Some(saved) if saved.text == text => {}
        Some(saved) => disk::write(path, saved.encode(&text))?,
        None => disk::write(path, text)?,
    }
    say(&report.iter().map(|line| format!("{}\n", printable(line))).collect::<String>())?;
    Ok(Outcome::Passed)
}

/// A registry left in the folder may be older than the code, and its ids with it. It is used only
/// where there is no agent to scan, as when the scan was of another folder.
fn agents(registry: Option<PathBuf>) -> Result<Vec<Agent>> {
    if registry.is_some() {
        return Ok(RegistrySource::new(registry).load()?.agents);
    }
    let mut options = scan::Options::default();
    options.assessed.no_declarations = true;
    let scanned = scan::run(Path::new("."), &options)?.registry;
    let at_hand = Path::new("stoa-registry.json");
    if scanned.agents.is_empty() && at_hand.is_file() {
        return Ok(crate::model::registry::read_registry(at_hand)?.agents);
    }
    scanned.warnings.iter().for_each(warn);
    Ok(scanned.agents)
}

fn parse(text: &str) -> Result<Declarations> {
    Declarations::parse(&with_plain_line_ends(text.into()))
}

fn read(path: &Path) -> Result<Verbatim> {
    if path.is_symlink() {
        return Err(Error::in_file(DECLARATIONS_FILE, None, "is a link; replace it with the file itself"));
    }
    let bytes = std::fs::read(path).map_err(|error| Error::in_file(DECLARATIONS_FILE, None, disk::cause(&error)))?;
    Verbatim::decode(DECLARATIONS_FILE, &bytes)
}
