//! `stoa graph`

use std::path::PathBuf;

use super::show::find_agent;
use super::{Outcome, RegistrySource};
use crate::base::disk;
use crate::base::error::Result;
use crate::report::pages::graph::{self, GraphBuilder, svg};

/// Draw agents, their tools and what those touch
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  stoa graph\n  stoa graph stoa-registry.json --format svg --focus refund_agent --out refunds.svg"
)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: RegistrySource,
    /// The notation
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Format,
    /// Draw only this agent, named by its id or its name
    #[arg(long, value_name = "ID")]
    focus: Option<String>,
    /// Where to write [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
    Svg,
}

pub fn run(args: Args) -> Result<Outcome> {
    let registry = args.source.load()?;
    let builder = GraphBuilder::of(&registry);
    let focus = args.focus.as_deref().map(|name| find_agent(&registry, name)).transpose()?;
    let graph = || focus.map_or_else(|| builder.whole(), |agent| builder.picture(agent));
    let text = match (args.format, focus) {
        (Format::Mermaid, _) => graph::mermaid(&graph()),
        (Format::Dot, _) => graph::dot(&graph()),
        (Format::Svg, Some(_)) => svg::document(&[graph()]),
        (Format::Svg, None) => {
            let overview = (registry.agents.len() != 1).then(|| builder.overview());
            let pictures = registry.agents.iter().map(|agent| builder.picture(agent));
            svg::document(&overview.into_iter().chain(pictures).collect::<Vec<_>>())
        }
    };
    disk::write_or_print(args.out.as_deref(), text)?;
    Ok(Outcome::Passed)
}
