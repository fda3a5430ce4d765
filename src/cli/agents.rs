//! `stoa agents`

use super::inputs::{Inputs, answers, warn_if_old};
use super::rows::{Format, Texts, word};
use super::{Outcome, warn};
use crate::base::disk;
use crate::base::error::Result;
use crate::base::vocabulary::{Autonomy, Capability, nearest};
use crate::report::answers::{AgentRow, Question};
use crate::report::listing::agents::Listing;

const EXAMPLES: &str = "Examples:\n  stoa agents\n  \
    stoa agents registries/*.json --can payment_access,shell_execution --unapproved\n  \
    stoa agents --level indeterminate --format csv > agents.csv";

/// List agents by what they can do, and whether a person approves
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only agents that have any of these capabilities, or hand off to one that has; `stoa explain capabilities` lists them
    #[arg(long, value_name = "CAP,...", value_delimiter = ',', value_parser = word::<Capability>)]
    can: Vec<Capability>,
    /// Only where no approval was observed on a path to that capability, or without --can, to any side effect
    #[arg(long)]
    unapproved: bool,
    /// Only agents at one of these levels; `stoa explain autonomy` lists them
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', value_parser = word::<Autonomy>)]
    level: Vec<Autonomy>,
    /// Only agents with this declared owner, or with none declared, this one in CODEOWNERS
    #[arg(long, value_name = "OWNER")]
    owner: Option<String>,
    /// List the agents that could not be judged, in place of those that match
    #[arg(long)]
    unjudged: bool,
    /// List the agents under test paths too
    #[arg(long)]
    include_tests: bool,
    /// A table, a spreadsheet, or the stoa-agents/1.0 document
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<Outcome> {
    let Args { inputs, can, unapproved, level: levels, owner, unjudged, include_tests, format } = args;
    let loaded = inputs.load()?;
    loaded.iter().for_each(|input| warn_if_old(&input.path, &input.registry));
    let (answers, question) = (answers(&loaded), Question { can, unapproved, levels, owner, include_tests });
    if let Some(owner) = question.owner.as_ref().filter(|_| !answers.agents.iter().any(|row| question.fits_owner(row)))
    {
        let help = nearest(owner, answers.agents.iter().flat_map(AgentRow::owners))
            .map_or("owners come from stoa-declared.toml and CODEOWNERS".into(), |it| format!("did you mean `{it}`?"));
        warn(format!("no agent has the owner `{owner}`; {help}"));
    }
    let listing = Listing::of(&answers, &question, unjudged);
    format.print(&Texts {
        table: &|width| listing.table(width),
        csv: &|| listing.csv(),
        json: &|| disk::to_json(&listing),
        totals: &|| listing.totals(),
    })?;
    Ok(Outcome::Passed)
}
