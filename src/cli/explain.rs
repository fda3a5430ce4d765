//! `stoa explain` and `stoa rules`

use super::{Outcome, say};
use crate::base::error::{Error, Result};
use crate::base::vocabulary::nearest;
use crate::{report, rules};

const EXAMPLES: &str = "Examples:\n  stoa explain AI002\n  stoa explain indeterminate\n  stoa explain capabilities";

/// Describe a rule, an autonomy level, a capability or a cause of gaps
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// A rule's id or SARIF id, or one of those words; `autonomy`, `capabilities` and `gaps` list them
    word: String,
}

pub fn run(Args { word }: Args) -> Result<Outcome> {
    let text = rules::find(&word).map(report::rule::explain).or_else(|| report::term::explain(&word));
    let unknown = || {
        Error::Usage(match nearest(&word, rules::all().map(|rule| rule.id).chain(report::term::words())) {
            Some(meant) => format!("unknown rule or word `{word}`; did you mean `{meant}`?"),
            None => format!(
                "unknown rule or word `{word}`; `stoa rules` lists the rules, and `stoa explain` with `autonomy`, \
                 `capabilities` or `gaps` the words"
            ),
        })
    };
    say(&text.ok_or_else(unknown)?)?;
    Ok(Outcome::Passed)
}

pub fn list() -> Result<Outcome> {
    say(&report::rule::table())?;
    Ok(Outcome::Passed)
}
