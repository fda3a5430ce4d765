//! Agents that Terraform deploys. Files or a plan become one [`Deployment`] for each root module,
//! and each platform's reader finds its agents there. Nothing is run and nothing is fetched.

mod deployment;
mod evaluate;
mod iam;
mod module;
mod package;
mod plan;
mod platforms;
mod query;
mod source_index;
mod syntax;
mod value;

use std::collections::{BTreeMap, BTreeSet};

pub use plan::Plan;

use crate::base::files::Files;
use crate::base::paths::is_test_path;
use crate::base::paths::parent;
use crate::base::source::Location;
use crate::discover::context::{Code, Notices};
use crate::model::facts::Exposure;
use crate::model::facts::{AgentFacts, agent_id};
use deployment::Deployment;
use evaluate::{Inputs, Reserve};
use module::Modules;
use source_index::SourceIndex;

pub struct DeployedAgent {
    pub facts: AgentFacts,
    pub exposure: Exposure,
    /// The addresses of its sub-agents, until their ids are known.
    delegates: BTreeSet<String>,
}

/// The agents in the scanned files.
pub fn discover(files: Files, code: &mut dyn Code, notices: &mut Notices) -> Vec<DeployedAgent> {
    let wanted = folders_with_agents(files);
    if wanted.is_empty() {
        return Vec::new();
    }
    let (modules, sources) = (Modules::read(files), SourceIndex::new(files, code.agents()));
    let (mut agents, mut ids, mut reserve) = (Vec::new(), BTreeSet::new(), Reserve::default());
    for root in modules.roots(&wanted) {
        let [automatic, named] = modules.variable_files(root, files);
        let mut found = Vec::new();
        // Nothing says which `-var-file` is applied, so the agents that any of them deploys are listed.
        for extra in std::iter::once(None).chain(named.into_iter().map(Some)) {
            let variable_files: Vec<_> = automatic.iter().copied().chain(extra).collect();
            let resources =
                evaluate::resources(&modules, root, files, &variable_files, &Inputs::new(), &mut reserve, notices);
            let deployment = Deployment::new(&root.folder, resources);
            add_variants(&mut found, platforms::agents(&deployment, &sources, code, notices));
        }
        if root.is_in_tests() {
            found.retain(|agent| is_test_path(&agent.facts.location.path));
        }
        agents.extend(identified(found, &root.folder, &mut ids));
    }
    agents
}

/// The agents in a plan.
pub fn discover_in_plan(plan: &Plan, files: Files, code: &mut dyn Code, notices: &mut Notices) -> Vec<DeployedAgent> {
    let planned: BTreeSet<&str> = plan.addresses().into_iter().collect();
    let (modules, variables, mut reserve) = (Modules::read(files), plan.variables(), Reserve::default());
    let evaluated = modules.roots(&folders_with_agents(files)).into_iter().map(|root| {
        let resources =
            evaluate::resources(&modules, root, files, &[], &variables, &mut reserve, &mut Notices::default());
        let shared = resources.iter().filter(|resource| planned.contains(&*resource.address)).count();
        ((shared, root.folder == parent(plan.path())), root.folder.as_str(), resources)
    });
    let origin =
        evaluated.filter(|((shared, _), _, resources)| 2 * shared > resources.len()).max_by_key(|(fit, ..)| *fit);
    let (folder, written) =
        origin.map_or((parent(plan.path()), Vec::new()), |(_, folder, resources)| (folder, resources));
    if plan.has_errored() {
        notices.warn(plan.start().location(), "planning stopped at an error, so agents may be missing; plan again");
    }
    let deployment = Deployment::new(folder, plan.resources(written, notices));
    let mut agents = platforms::agents(&deployment, &SourceIndex::new(files, code.agents()), code, notices);
    for agent in &mut agents {
        platforms::note_plan_source(agent);
    }
    identified(agents, folder, &mut BTreeSet::new())
}

/// Parsing waits for a file that could hold an agent.
fn folders_with_agents(files: Files<'_>) -> BTreeSet<&str> {
    let configuration = files.0.iter().filter(|file| module::is_configuration(&file.path));
    configuration.filter(|file| platforms::may_hold_agents(file.code())).map(|file| parent(&file.path)).collect()
}

/// Adds what the same root deploys under other variables.
fn add_variants(agents: &mut Vec<DeployedAgent>, variants: Vec<DeployedAgent>) {
    let known: BTreeMap<String, usize> =
        agents.iter().enumerate().map(|(index, agent)| (agent.facts.symbol.clone(), index)).collect();
    for variant in variants {
        match known.get(&variant.facts.symbol) {
            Some(index) => agents[*index].absorb(variant),
            None => agents.push(variant),
        }
    }
}

impl DeployedAgent {
    fn absorb(&mut self, variant: Self) {
        let (facts, other) = (&mut self.facts, variant.facts);
        let names: BTreeSet<String> = other.tools.iter().map(|tool| tool.name.clone()).collect();
        let known = facts.tools.len();
        for tool in other.tools {
            // A tool whose name holds a variable is still the tool of its block.
            let is_same = |old: &&mut crate::model::facts::ToolFacts| {
                old.name == tool.name || (old.location == tool.location && !names.contains(&old.name))
            };
            match facts.tools[..known].iter_mut().find(is_same) {
                Some(old) => {
                    old.approval = old.approval.take().filter(|_| tool.approval.is_some());
                    old.reach.merge(tool.reach);
                }
                None => facts.tools.push(tool),
            }
        }
        facts.own.merge(other.own);
        facts.unresolved_tools.extend(other.unresolved_tools);
        facts.models.extend(other.models);
        facts.providers.extend(other.providers);
        let lines: BTreeSet<(String, u32)> =
            facts.evidence.iter().map(|evidence| (evidence.id.clone(), evidence.line)).collect();
        facts.evidence.extend(
            other.evidence.into_iter().filter(|evidence| !lines.contains(&(evidence.id.clone(), evidence.line))),
        );
        let locations: BTreeSet<Location> =
            self.exposure.wide_grants.iter().map(|grant| grant.location.clone()).collect();
        self.exposure
            .wide_grants
            .extend(variant.exposure.wide_grants.into_iter().filter(|grant| !locations.contains(&grant.location)));
        self.delegates.extend(variant.delegates);
    }
}

/// Gives one root's agents ids that no earlier root's has, and their delegates' ids.
fn identified(mut agents: Vec<DeployedAgent>, folder: &str, taken: &mut BTreeSet<String>) -> Vec<DeployedAgent> {
    let mut ids = BTreeMap::new();
    for DeployedAgent { facts, .. } in &mut agents {
        let address = facts.symbol.clone();
        if !taken.insert(facts.id()) {
            facts.symbol = format!("{folder}:{address}");
        }
        ids.insert(address, agent_id(&facts.location.path, &facts.symbol));
    }
    for agent in &mut agents {
        agent.facts.delegates.extend(agent.delegates.iter().filter_map(|address| ids.get(address)).cloned());
    }
    agents
}
