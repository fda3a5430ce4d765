//! `stoa gaps`

use super::inputs::{Inputs, warn_if_old};
use super::{Outcome, say};
use crate::base::disk;
use crate::base::error::Result;
use crate::report::gaps::{self, Counter};

/// Count the places that could not be followed, with what each holds up and its remedy
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa gaps\n  stoa gaps billing.json support.json --format json")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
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

pub fn run(args: Args) -> Result<Outcome> {
    let mut counter = Counter::default();
    for path in args.inputs.paths() {
        let registry = args.inputs.load_one(path)?;
        warn_if_old(path, &registry);
        counter.add(&path.display().to_string(), &registry, args.include_tests);
    }
    let census = counter.finish();
    match args.format {
        Format::Table => say(&gaps::render(&census, args.verbose))?,
        Format::Json => disk::print(disk::to_json(&census))?,
    }
    Ok(Outcome::Passed)
}
