//! `stoa explain` and `stoa rules`

use super::{Outcome, say};
use crate::base::error::{Error, Result};
use crate::input::config::unknown_rule;
use crate::{report, rules};

/// Describe a rule: what it reports, why, and how to fix it
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  stoa explain AI002")]
#[group(skip)]
pub struct Args {
    /// The rule's id or SARIF id
    rule: String,
}

pub fn run(args: Args) -> Result<Outcome> {
    let unknown = || Error::Usage(unknown_rule(&args.rule, rules::all().map(|rule| rule.id)));
    say(&report::rule::explain(rules::find(&args.rule).ok_or_else(unknown)?))?;
    Ok(Outcome::Passed)
}

pub fn list() -> Result<Outcome> {
    say(&report::rule::table())?;
    Ok(Outcome::Passed)
}
