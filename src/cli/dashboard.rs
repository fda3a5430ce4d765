//! `stoa dashboard`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::inputs::{Inputs, Loaded, counts};
use super::{Outcome, say, warn};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::paths::is_test_path;
use crate::diff::approvals::Approvals;
use crate::diff::{self, Diff};
use crate::model::registry::{Registry, Version, read_registry};
use crate::report::packet::Decisions;
use crate::report::pages::report::history::{Entry, History};
use crate::report::pages::report::{self, Options, Source};
use crate::report::style::{counted, printable};
use crate::scan;

pub const FILE_NAME: &str = "stoa-dashboard.html";

const EXAMPLES: &str = "Examples:\n  stoa dashboard\n  stoa dashboard stoa-registry.json --baseline last-release.json\n  \
    stoa dashboard registries/*.json --out organisation.html";
const CONFIG_HELP: &str =
    "The configuration file [default: stoa.toml in the scanned folder, or in the working directory]";
const RENAME: &str = "set `name` under [repository] in its stoa.toml";

/// Write the report for one or several registries, with drift and trends
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("config", |arg| arg.help(CONFIG_HELP)))]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// An earlier registry, to show the drift since; repeat it for several repositories
    #[arg(long, value_name = "REGISTRY")]
    baseline: Vec<PathBuf>,
    /// Where to write the page
    #[arg(long, value_name = "PATH", default_value = FILE_NAME)]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<Outcome> {
    let loaded = args.inputs.load()?;
    let diffs = diffs(&args.baseline, &loaded)?;
    disk::check_output(&args.out)?;
    let histories = histories(&loaded, args.inputs.config.as_deref())?;
    let sources = loaded.iter().zip(&diffs).zip(histories).map(|((input, diff), history)| Source {
        repository: input.repository(),
        diff: diff.as_ref(),
        history,
        decisions: or_unknown(input.decisions()),
    });
    let page = report::render(&sources.collect::<Vec<_>>(), &Options { pictures: true, documents: true });
    disk::write_output(&args.out, page)?;
    if !disk::is_standard_output(&args.out) {
        // As the page counts them.
        let agents = loaded.iter().flat_map(|input| &input.registry.agents).filter(|agent| !is_test_path(&agent.path));
        let agents = counted(agents.count(), "agent");
        let among = if loaded.len() > 1 { format!(" in {} repositories", loaded.len()) } else { String::new() };
        say(&format!("Wrote {} with {agents}{among}.\n", printable(&args.out.to_string_lossy())))?;
    }
    Ok(Outcome::Passed)
}

/// Only the packet in the page's documents needs them, so a damaged file does not cost the page.
pub fn or_unknown(decisions: Result<Decisions>) -> Decisions {
    decisions.map_err(warn).unwrap_or_default()
}

/// A scanned folder keeps its own history, and registries share the working directory's.
fn histories(loaded: &[Loaded], config: Option<&Path>) -> Result<Vec<Vec<Entry>>> {
    let keep = |root: &Path| Ok(scan::load_config(root, config)?.dashboard.history_keep);
    let mut histories = Vec::new();
    // One lock is let go before the next is taken, since two may be of one folder.
    for input in loaded {
        histories.push(match input.path.is_dir() {
            true => History::below(&input.path, warn).record(&input.registry, keep(&input.path)?),
            false => Vec::new(),
        });
    }
    if loaded.iter().all(|input| input.path.is_dir()) {
        return Ok(histories);
    }
    let namesakes = counts(loaded.iter().map(Loaded::service));
    let (mut shared, keep) = (History::below(Path::new("."), warn), keep(Path::new("."))?);
    for (input, history) in loaded.iter().zip(&mut histories).filter(|(input, _)| !input.path.is_dir()) {
        match input.service() {
            key if namesakes[&key] == 1 => *history = shared.record(&input.registry, keep),
            (name, _) => warn(format!(
                "{}: another repository is also named `{name}`, so neither has trends; {RENAME}",
                input.path.display()
            )),
        }
    }
    Ok(histories)
}

/// Each input against its baseline. A wrong pair would show drift that never happened, so a doubt is refused.
fn diffs(baselines: &[PathBuf], loaded: &[Loaded]) -> Result<Vec<Option<Diff>>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, input) in loaded.iter().enumerate() {
        by_name.entry(&input.registry.repository.name).or_default().push(index);
    }
    let mut diffs = vec![None; loaded.len()];
    for path in baselines {
        let baseline = read_registry(path)?;
        let (name, folder) = (&*baseline.repository.name, baseline.repository.folder.as_deref());
        let mut fitting = by_name.get(name).cloned().unwrap_or_default();
        // Before 1.10 a registry did not record its folder.
        fitting.retain(|at| {
            baseline.version() < Version::GAPS || loaded[*at].registry.repository.is_same_service(&baseline.repository)
        });
        let shown = folder.map_or(name.into(), |folder| format!("{name}/{folder}"));
        let paired = match (&fitting[..], loaded) {
            ([only], _) => Ok(*only),
            ([], [only]) if may_be_renamed(&baseline, &only.registry) => Ok(0),
            ([], _) => Err(format!("this is a registry of `{shown}`, and no input is; give each repository its own")),
            _ => Err(format!(
                "{} inputs are named `{shown}`, and this could be the baseline of any; {RENAME}, and scan both again",
                fitting.len()
            )),
        };
        let refusal = |problem| Error::in_file(&path.display().to_string(), None, problem);
        let index = paired.map_err(refusal)?;
        if diffs[index].is_some() {
            return Err(refusal(format!("`{shown}` already has a baseline; give one for each repository")));
        }
        let approvals = loaded[index].root.as_ref().map(|root| Approvals::load(root, None)).transpose()?;
        diffs[index] = Some(diff::of_registries(&baseline, &loaded[index].registry, &approvals.unwrap_or_default())?);
    }
    Ok(diffs)
}

/// A copy in another folder has another name, and the same agents.
fn may_be_renamed(baseline: &Registry, head: &Registry) -> bool {
    let known = head.agents_by_id();
    let is_sibling = baseline.repository.name == head.repository.name;
    let shares_an_agent = baseline.agents.iter().any(|agent| known.contains_key(&*agent.id));
    !is_sibling && (shares_an_agent || baseline.agents.is_empty() || known.is_empty())
}
