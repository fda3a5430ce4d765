//! `stoa export --assurance`

use crate::base::disk;
use crate::base::error::Result;
use crate::model::registry::Registry;
use crate::report::packet::Packet;

/// The flags of this export alone; `export.rs` has the registry, `--out` and `--config`.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The assurance packet's format
    #[arg(long, value_enum, default_value = "md")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    #[value(alias = "markdown")]
    Md,
    Json,
}

/// The packet's text.
pub fn run(args: &Args, registry: &Registry) -> Result<String> {
    let packet = Packet::of(registry);
    Ok(match args.format {
        Format::Md => packet.to_markdown(),
        Format::Json => disk::to_json(&packet),
    })
}
