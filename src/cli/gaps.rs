//! `stoa gaps`

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Outcome, RegistrySource, say, warn};
use crate::base::disk;
use crate::base::error::Result;
use crate::model::registry::Version;
use crate::report::gaps::{self, Counter};

/// Count the places that could not be followed, with what each holds up and its remedy
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa gaps\n  stoa gaps billing.json support.json --format json")]
#[group(skip)]
pub struct Args {
    /// Registries, or folders to scan [default: scan the working directory]
    #[arg(value_name = "REGISTRY|FOLDER")]
    inputs: Vec<PathBuf>,
    /// The configuration file, when scanning [default: stoa.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Leave out git metadata, when scanning
    #[arg(long)]
    no_git: bool,
    /// Count the agents under test paths too
    #[arg(long)]
    include_tests: bool,
    /// A table, or the stoa-gaps/1.0 document
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// List every gap, tool, agent and package
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.inputs.is_empty() {
        args.inputs.push(".".into());
    }
    let mut seen = HashSet::new();
    args.inputs.retain(|input| seen.insert(input.canonicalize().unwrap_or_else(|_| input.clone())));
    let mut counter = Counter::default();
    for input in args.inputs {
        let name = input.display().to_string();
        let source = RegistrySource { registry: Some(input), config: args.config.clone(), no_git: args.no_git };
        let registry = source.load()?;
        if registry.version() < Version::GAPS {
            let version = &registry.schema_version;
            warn(format!("{name}: registry {version} does not record every gap; scan again for a true count"));
        }
        counter.add(&name, &registry, args.include_tests);
    }
    let census = counter.finish();
    match args.format {
        Format::Table => say(&gaps::render(&census, args.verbose))?,
        Format::Json => disk::print(disk::to_json(&census))?,
    }
    Ok(Outcome::Passed)
}
