//! From one tree's files to its agents and findings.

use rayon::prelude::*;

use super::assessed::Assessed;
use super::findings::{FindingBuilder, assign};
use super::sources::Sources;
use super::{Input, Notes, Options, deployed, own_libraries, protections, stated};
use crate::analysis::libraries::Libraries;
use crate::analysis::resolve::Numbering;
use crate::base::error::Result;
use crate::base::source::Redacted;
use crate::diff::compare::Details;
use crate::discover::agents::{self, Inventory, Project};
use crate::model::registry::{Registry, SCHEMA_VERSION};
use crate::rules::{self, Context, Diagnostic};

/// The rules that follow a value from a source to a sink, which `--no-ast` leaves out.
const FLOW_RULES: [&str; 5] = ["AI001", "AI002", "AI004", "AI006", "CTRL006"];

#[derive(Clone)]
pub struct Analysis {
    pub registry: Registry,
    pub details: Details,
}

/// The head or a base, read.
pub struct Version<'a> {
    pub input: Input<'a>,
    pub sources: &'a Sources,
    pub assessed: &'a Assessed,
    pub notes: &'a mut Notes,
}

pub struct Analyser<'a> {
    pub options: &'a Options,
    pub libraries: &'a Libraries,
}

impl Analyser<'_> {
    /// The versions are analysed together, so that code which they share is evaluated once.
    pub fn analyse(&self, versions: Vec<Version>) -> Vec<Result<Analysis>> {
        let trees: Vec<_> = versions.iter().map(|version| (version.sources, version.input.config)).collect();
        let numbering = Numbering::of(trees.iter().map(|(sources, _)| sources.files.as_slice()));
        let projects = trees.into_par_iter().map(|(sources, config)| {
            Project::new(&sources.files, &sources.modules, &numbering, self.libraries)
                .with_personal_terms(config.pii_terms())
                .with_unread(sources.skipped.iter().map(|skipped| skipped.path.as_str()))
        });
        let projects: Vec<Project> = projects.collect();
        let found = projects.par_iter().zip(agents::discover(&projects));
        found.zip(versions).map(|((project, inventory), version)| self.complete(project, inventory, version)).collect()
    }

    /// Adds all but the agents in code.
    fn complete(&self, project: &Project, mut inventory: Inventory, version: Version) -> Result<Analysis> {
        let Version { ref input, sources, assessed, notes } = version;
        for (path, reason) in std::mem::take(&mut inventory.unfinished) {
            notes.degrade(&path, reason);
        }
        let deployed = deployed::discover(&self.options.deployed, input, project, &mut inventory, notes)?;
        agents::link(project, &mut inventory.agents);
        agents::approve_flows(&inventory.agents, &mut inventory.observations.flows);
        agents::label(&mut inventory.agents);
        own_libraries::warnings(project).into_iter().for_each(|warning| notes.warn(warning));
        let agents = &inventory.agents;
        let context = Context {
            files: &sources.files,
            modules: &sources.modules,
            agents,
            observations: &inventory.observations,
            allowed_hosts: input.config.allowed_hosts(),
        };

        let mut diagnostics = rules::code::check(&context);
        diagnostics.retain(|diagnostic| !(self.options.no_ast && FLOW_RULES.contains(&diagnostic.rule.id)));
        diagnostics.extend(deployed.check(&context));
        diagnostics.extend(secret_diagnostics(sources));

        let mut registry =
            Registry { schema_version: SCHEMA_VERSION.into(), agents: agents::records(agents), ..Registry::default() };
        for agent in &mut registry.agents {
            agent.name = Redacted::new(&agent.name).to_string();
            agent.symbol = Redacted::new(&agent.symbol).to_string();
        }
        protections::attach(sources, project, &inventory, &mut registry.agents);
        stated::attach(project, agents, &mut registry, notes);

        let builder = FindingBuilder::new(sources, input.config, notes).with_dismissals(input.tree, notes)?;
        let (mut details, mut scored) = (Details::default(), vec![Vec::new(); agents.len()]);
        assign(builder.build(diagnostics, &mut details), &details, agents, &mut registry, &mut scored);
        // Declarations are checked against built findings: a suppressed one is no evidence.
        let contradictions = assessed.check(&context, &registry.agents, &scored, notes)?;
        assign(builder.build(contradictions, &mut details), &details, agents, &mut registry, &mut scored);

        deployed.annotate(&mut registry);
        assessed.annotate(&mut registry, &scored);
        Ok(Analysis { registry, details })
    }
}

fn secret_diagnostics(sources: &Sources) -> Vec<Diagnostic> {
    let texts = (0..sources.files.len())
        .into_par_iter()
        .filter(|index| sources.is_scanned(*index))
        .map(|index| sources.text(index));
    texts.flat_map_iter(|text| rules::secret::check(text.file, text.module, text.secrets)).collect()
}
