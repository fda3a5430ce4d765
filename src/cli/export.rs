//! `stoa export`

use std::path::PathBuf;

use super::Outcome;
use super::inputs::{Inputs, Loaded};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::report::packet::{Packet, Packets};
use crate::report::pages::cyclonedx;

const EXAMPLES: &str = "Examples:\n  stoa export --assurance --out packet.md\n  \
    stoa export --assurance services/billing services/support --format json\n  \
    stoa export --cyclonedx stoa-registry.json";

/// Write an assurance packet or a bill of materials
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("document").required(true))]
#[group(skip)]
pub struct Args {
    /// The assurance packet of one or several repositories, for an auditor or an insurer
    #[arg(long, group = "document")]
    assurance: bool,
    /// A CycloneDX 1.6 bill of materials of one repository
    #[arg(long, group = "document")]
    cyclonedx: bool,
    #[command(flatten)]
    inputs: Inputs,
    /// Where to write [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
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

pub fn run(args: Args) -> Result<Outcome> {
    let text = match args.inputs.paths()[..] {
        _ if args.assurance => assurance(&args.inputs.load()?, args.format)?,
        [only] => disk::to_json(&cyclonedx::document(&args.inputs.load_one(only)?)),
        _ => return Err(Error::Usage("a bill of materials is of one repository; export each by itself".into())),
    };
    disk::write_or_print(args.out.as_deref(), text)?;
    Ok(Outcome::Passed)
}

fn assurance(loaded: &[Loaded], format: Format) -> Result<String> {
    let packet = |input: &Loaded| Ok(Packet::of(input.repository(), &input.decisions()?));
    let packets: Vec<Packet> = loaded.iter().map(packet).collect::<Result<_>>()?;
    Ok(match (&packets[..], format) {
        ([only], Format::Md) => only.to_markdown(),
        ([only], Format::Json) => disk::to_json(only),
        (_, Format::Md) => Packets::new(packets).to_markdown(),
        (_, Format::Json) => disk::to_json(&Packets::new(packets)),
    })
}
