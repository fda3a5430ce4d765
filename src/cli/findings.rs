//! `stoa findings`

use std::collections::HashSet;

use super::Outcome;
use super::inputs::{Inputs, answers};
use super::rows::{Format, Texts, word};
use super::show::find_agents;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::vocabulary::Severity;
use crate::input::config::unknown_rule;
use crate::report::answers::FindingRow;
use crate::report::listing::findings::Listing;
use crate::rules;

const EXAMPLES: &str = "Examples:\n  stoa findings --severity high\n  \
    stoa findings stoa-registry.json --rule AI002,AI008 --agent refund_agent\n  \
    stoa findings registries/*.json --format csv > findings.csv";

/// List findings, the most severe first
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only findings of this severity or above: info, low, medium, high or critical
    #[arg(long, value_name = "LEVEL", value_delimiter = ',', value_parser = word::<Severity>)]
    severity: Vec<Severity>,
    /// Only findings of these rules; `stoa rules` lists them
    #[arg(long, value_name = "RULE,...", value_delimiter = ',')]
    rule: Vec<String>,
    /// Only findings that this agent carries, by its label, id, name, or `path:name`; repeat it for several
    #[arg(long, value_name = "AGENT")]
    agent: Vec<String>,
    /// List the suppressed and dismissed findings too
    #[arg(long)]
    include_suppressed: bool,
    /// A table, a spreadsheet, or the stoa-findings/1.0 document
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<Outcome> {
    let loaded = args.inputs.load()?;
    let answers = answers(&loaded);
    let wanted_rules: Vec<String> = args.rule.iter().map(|rule| rule.trim().to_uppercase()).collect();
    // Another version may have written a rule that this one lacks.
    let is_raised = |rule: &str| loaded.iter().flat_map(|it| it.registry.findings()).any(|it| it.rule_id == rule);
    if let Some(rule) = wanted_rules.iter().find(|rule| rules::find(rule).is_none() && !is_raised(rule)) {
        return Err(Error::Usage(unknown_rule(rule, rules::all().map(|rule| rule.id))));
    }
    let mut agents = HashSet::new();
    for name in &args.agent {
        agents.extend(find_agents(&answers, name)?);
    }
    let wanted = |row: &FindingRow| {
        args.severity.iter().min().is_none_or(|least| row.finding.severity >= *least)
            && (wanted_rules.is_empty() || wanted_rules.contains(&row.finding.rule_id))
            && (agents.is_empty() || row.carriers().any(|agent| agents.contains(&agent)))
    };
    let listing = Listing::of(&answers, &wanted, args.include_suppressed);
    args.format.print(&Texts {
        table: &|width| listing.table(width),
        csv: &|| listing.csv(),
        json: &|| disk::to_json(&listing),
        totals: &|| listing.totals(),
    })?;
    Ok(Outcome::Passed)
}
