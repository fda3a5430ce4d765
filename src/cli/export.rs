//! `stoa export`

use std::path::PathBuf;

use super::{Outcome, RegistrySource, export_assurance, export_cyclonedx};
use crate::base::disk;
use crate::base::error::Result;

/// Write an assurance packet or a bill of materials
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  stoa export --assurance --out packet.md\n  stoa export --cyclonedx stoa-registry.json"
)]
#[command(group = clap::ArgGroup::new("document").required(true))]
#[group(skip)]
pub struct Args {
    /// The assurance packet, for an auditor or an insurer
    #[arg(long, group = "document")]
    assurance: bool,
    /// A CycloneDX 1.6 bill of materials
    #[arg(long, group = "document")]
    cyclonedx: bool,
    #[command(flatten)]
    source: RegistrySource,
    /// Where to write [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[command(flatten)]
    packet: export_assurance::Args,
}

pub fn run(args: Args) -> Result<Outcome> {
    let registry = args.source.load()?;
    let text = if args.assurance {
        export_assurance::run(&args.packet, &registry)?
    } else {
        export_cyclonedx::run(&registry)?
    };
    disk::write_or_print(args.out.as_deref(), text)?;
    Ok(Outcome::Passed)
}
