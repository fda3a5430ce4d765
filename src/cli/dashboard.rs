//! `stoa dashboard`

use std::path::{Path, PathBuf};

use super::{Outcome, RegistrySource, say, warn};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::diff;
use crate::diff::approvals::Approvals;
use crate::model::registry::Registry;
use crate::report::pages::dashboard::{self, Repository, history};
use crate::report::style::{counted, printable};
use crate::scan;

pub const FILE_NAME: &str = "stoa-dashboard.html";

const EXAMPLES: &str = "Examples:\n  stoa dashboard\n  stoa dashboard stoa-registry.json --baseline last-release.json\n  \
    stoa dashboard registries/*.json --out organisation.html";

/// Write a page for exploring one or several registries
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// Registries, or folders to scan [default: scan the working directory]
    #[arg(value_name = "REGISTRY")]
    registries: Vec<PathBuf>,
    /// An earlier registry, to show the drift since; repeat it for several repositories
    #[arg(long, value_name = "REGISTRY")]
    baseline: Vec<PathBuf>,
    /// Where to write the page
    #[arg(long, value_name = "PATH", default_value = FILE_NAME)]
    out: PathBuf,
    /// The configuration file [default: stoa.toml in the scanned folder, or in the working directory]
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Leave out git metadata, when scanning
    #[arg(long)]
    no_git: bool,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.registries.is_empty() {
        args.registries.push(".".into());
    }
    let load = |path: &PathBuf| {
        RegistrySource { registry: Some(path.clone()), config: args.config.clone(), no_git: args.no_git }.load()
    };
    let registries: Vec<Registry> = args.registries.iter().map(load).collect::<Result<_>>()?;
    let baselines = baselines(&args.baseline, &registries)?;
    disk::check_output(&args.out)?;
    let mut repositories = Vec::new();
    for ((path, registry), baseline) in args.registries.iter().zip(&registries).zip(baselines) {
        let root = if path.is_dir() { path } else { Path::new(".") };
        let mut keep = scan::load_config(root, args.config.as_deref())?.dashboard.history_keep;
        let name = &registry.repository.name;
        if !path.is_dir()
            && registries.iter().filter(|other| other.repository.is_same_service(&registry.repository)).count() > 1
        {
            warn(format!(
                "{}: another repository is also named `{name}`, so neither has trends; set `name` under [repository] in its stoa.toml",
                path.display()
            ));
            keep = 0;
        }
        // The working directory's approvals are one repository's, and say nothing of the others.
        let approvals = || {
            if path.is_dir() || registries.len() == 1 { Approvals::load(root, None) } else { Ok(Approvals::default()) }
        };
        let diff = baseline.map(|baseline| diff::of_registries(&baseline, registry, &approvals()?)).transpose()?;
        repositories.push(Repository::new(registry, diff, history::record(root, registry, keep, warn)));
    }
    disk::write_output(&args.out, dashboard::render(&repositories[0], &repositories[1..]))?;
    if !disk::is_standard_output(&args.out) {
        let agents = counted(registries.iter().map(|registry| registry.agents.len()).sum(), "agent");
        let among = if registries.len() > 1 { format!(" in {} repositories", registries.len()) } else { String::new() };
        say(&format!("Wrote {} with {agents}{among}.\n", printable(&args.out.to_string_lossy())))?;
    }
    Ok(Outcome::Passed)
}

/// Each registry's baseline. Among several registries, it is the one with the same repository name.
fn baselines(paths: &[PathBuf], registries: &[Registry]) -> Result<Vec<Option<Registry>>> {
    let mut baselines = vec![None; registries.len()];
    for path in paths {
        let baseline = crate::model::registry::read_registry(path)?;
        let name = &baseline.repository.name;
        let is_for = |at: &usize| {
            baselines[*at].is_none() && (registries.len() == 1 || registries[*at].repository.name == *name)
        };
        let is_of_service = |at: &usize| is_for(at) && registries[*at].repository.is_same_service(&baseline.repository);
        let at = (0..registries.len()).find(is_of_service).or_else(|| (0..registries.len()).find(is_for)).ok_or_else(
            || {
                let problem =
                    format!("no registry of `{name}` lacks a baseline; give one baseline for each repository");
                Error::in_file(&path.display().to_string(), None, problem)
            },
        )?;
        baselines[at] = Some(baseline);
    }
    Ok(baselines)
}
