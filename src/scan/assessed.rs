//! The stage that checks declarations, and adds scores and the crosswalk.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Input, Notes};
use crate::assess::{self, Crosswalk, Taxonomy};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::input::declared::Declarations;
use crate::model::registry::assessment::DECLARATIONS_FILE;
use crate::model::registry::{Agent, Registry};
use crate::rules::{self, Context, Diagnostic, contradiction};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Score with this taxonomy in place of the built-in one
    #[arg(long, value_name = "PATH")]
    pub taxonomy: Option<PathBuf>,
    /// Leave out exposure scores
    #[arg(long)]
    pub no_dimensions: bool,
    /// For the command that is about to write the declarations.
    #[arg(skip)]
    pub no_declarations: bool,
}

pub struct Assessed {
    pub declarations: Option<Declarations>,
    pub crosswalk: Cow<'static, Crosswalk>,
    taxonomy: Option<Cow<'static, Taxonomy>>,
    strict: bool,
}

/// Runs before any code is analysed, so that a bad file fails fast.
pub fn load(args: &Args, input: &Input) -> Result<Assessed> {
    let taxonomy = match args.taxonomy.as_ref().or(input.config.dimensions.taxonomy.as_ref()) {
        _ if args.no_dimensions => None,
        Some(path) => Some(Cow::Owned(read(path, Taxonomy::parse)?)),
        None => Some(Cow::Borrowed(Taxonomy::built_in())),
    };
    let crosswalk = match &input.config.crosswalk.path {
        Some(path) => Cow::Owned(read(path, Crosswalk::parse)?),
        None => Cow::Borrowed(Crosswalk::built_in()),
    };
    let text = if args.no_declarations { None } else { input.tree.read_text(DECLARATIONS_FILE)? };
    let declarations = text.map(|text| Declarations::parse(&text)).transpose()?;
    Ok(Assessed { declarations, crosswalk, taxonomy, strict: input.strict })
}

fn read<T>(path: &Path, parse: fn(&str, &str, &[&str]) -> Result<T>) -> Result<T> {
    let rules: Vec<&str> = rules::all().map(|rule| rule.id).collect();
    parse(&path.display().to_string(), &disk::read_text(path)?, &rules)
}

impl Assessed {
    /// `records` are those of `context.agents`, in the same order, with every other rule's
    /// findings. `scored` is as for [`Self::annotate`].
    pub fn check(
        &self,
        context: &Context,
        records: &[Agent],
        scored: &[Vec<String>],
        notes: &mut Notes,
    ) -> Result<Vec<Diagnostic>> {
        let Some(declarations) = &self.declarations else { return Ok(Vec::new()) };
        let bindings = declarations.bind(records);
        let dimensions = self.taxonomy.iter().flat_map(|taxonomy| &taxonomy.dimensions);
        let dimensions: Vec<&str> = dimensions.map(|dimension| &*dimension.id).collect();
        let warnings = declarations.warnings(records, &bindings, &dimensions);
        if self.strict && !warnings.is_empty() {
            return Err(Error::Usage(format!(
                "--strict allows no mistake in the declarations\n{}",
                warnings.join("\n")
            )));
        }
        notes.warnings.extend(warnings);
        Ok(contradiction::check(context, records, scored, declarations, &bindings))
    }

    /// Runs on the finished registry. `scored` holds, for each of its agents in order, the
    /// fingerprints of the findings that count towards that agent's score.
    pub fn annotate(&self, registry: &mut Registry, scored: &[Vec<String>]) {
        if let Some(declarations) = &self.declarations {
            let bindings = declarations.bind(&registry.agents);
            for (agent, entry) in registry.agents.iter_mut().zip(bindings.of_agents) {
                let Some(entry) = entry.map(|index| &declarations.entries[index]) else { continue };
                agent.assessment.declared = Some(entry.declared.clone());
                agent.assessment.declared_under = (entry.id != agent.id).then(|| entry.id.clone());
            }
            registry.assessment.business = declarations.business.clone();
            registry.assessment.governance = declarations.governance.clone();
            registry.assessment.evidence = declarations.evidence.clone();
            registry.assessment.risk_register = declarations.risks.iter().map(|(risk, _)| risk.clone()).collect();
        }
        registry.assessment.crosswalk = Some(self.crosswalk.version.clone());
        registry.findings_mut().for_each(|finding| self.crosswalk.label(finding));
        if let Some(taxonomy) = &self.taxonomy {
            assess::score(registry, taxonomy, scored);
        }
    }
}
