//! The stage that adds the agents of Terraform and of configuration files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Input, Notes};
use crate::analysis::libraries::Libraries;
use crate::base::error::{Error, Result};
use crate::base::files::Files;
use crate::base::source::Redacted;
use crate::base::vocabulary::Starter;
use crate::discover::agents::{Handlers, Inventory, Project};
use crate::discover::context::{Code, Notices};
use crate::discover::manifests;
use crate::discover::masking;
use crate::discover::terraform::{self, Plan};
use crate::model::facts::{AgentFacts, Launch, Reach, ToolFacts, TriggerFacts};
use crate::model::registry::{Agent, Hook, McpServer, Registry, Route, Skill};
use crate::rules::deployment::{self, Configuration};
use crate::rules::{Context, Diagnostic};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Read Terraform's agents from the output of `terraform show -json`, in place of the .tf files
    #[arg(long, value_name = "PATH")]
    pub tf_plan: Option<PathBuf>,
}

pub struct Deployed {
    configuration: Configuration,
    /// By the agent's id.
    launches: BTreeMap<String, Launch>,
    hooks: Vec<Hook>,
    skills: Vec<Skill>,
}

/// Runs after the agents in code are found, and before all agents are linked.
pub fn discover(
    args: &Args,
    input: &Input,
    project: &Project,
    inventory: &mut Inventory,
    notes: &mut Notes,
) -> Result<Deployed> {
    let (files, mut notices) = (Files(project.files), Notices::default());
    manifests::complete(files, &mut inventory.agents, &mut notices);
    let mut code = Analysis {
        libraries: project.libraries,
        agents: &inventory.agents,
        handlers: Handlers::new(project, &mut inventory.observations),
        reaches: BTreeMap::new(),
    };
    let deployed = match (&args.tf_plan, input.config.iac.enabled) {
        (Some(_), false) => {
            return Err(Error::Usage(
                "--tf-plan cannot be used while `[iac] enabled` is false; remove one of them".to_owned(),
            ));
        }
        (Some(path), true) => {
            terraform::discover_in_plan(&read_plan(path, input.tree.root())?, files, &mut code, &mut notices)
        }
        (None, true) => terraform::discover(files, &mut code, &mut notices),
        (None, false) => Vec::new(),
    };
    let root = input.tree.root().canonicalize().unwrap_or_default();
    let configured = manifests::discover(project, &root, &mut code, &mut notices);
    configured.govern(project, &mut inventory.agents);
    inventory.observations.flows.extend(configured.flows);

    let launched = configured.agents.iter().filter(|agent| !agent.launch.triggers.is_empty());
    let launches = launched.map(|agent| (agent.id(), agent.launch.clone())).collect();
    let mut configuration = Configuration {
        exposures: BTreeMap::new(),
        servers: configured.servers.into_values().flatten().collect(),
        bypasses: configured.bypasses,
        downloads: configured.downloads,
        texts: configured.texts,
    };
    for agent in deployed {
        configuration.exposures.insert(agent.facts.id(), agent.exposure);
        inventory.agents.push(agent.facts);
    }
    inventory.agents.extend(configured.agents);
    configuration.servers.iter_mut().for_each(masking::mask);
    for server in inventory.agents.iter_mut().flat_map(|agent| &mut agent.mcp_servers) {
        masking::mask(server);
        configuration.servers.push(server.clone());
    }
    configuration
        .servers
        .sort_by(|a, b| (&a.location, &a.name, &a.command, &a.url).cmp(&(&b.location, &b.name, &b.command, &b.url)));
    configuration
        .servers
        .dedup_by(|a, b| (&a.location, &a.name, &a.command, &a.url) == (&b.location, &b.name, &b.command, &b.url));

    for (location, message) in notices.warnings {
        notes.warn(format!("{}:{}: {message}", location.path, location.line));
    }
    for (path, reason) in notices.degraded {
        notes.degrade(&path, reason);
    }
    Ok(Deployed { configuration, launches, hooks: configured.hooks, skills: configured.skills })
}

/// A plan is named by its path below the scanned folder, else by its file name, so that ids do not
/// depend on the working directory.
fn read_plan(path: &Path, root: &Path) -> Result<Plan> {
    let text = crate::base::disk::read_text(path)?;
    let below = path
        .canonicalize()
        .ok()
        .zip(root.canonicalize().ok())
        .and_then(|(path, root)| Some(path.strip_prefix(root).ok()?.to_owned()));
    let name = below
        .filter(|below| below.file_name().is_some())
        .or_else(|| path.file_name().map(PathBuf::from))
        .unwrap_or_default();
    Plan::parse(&name.to_string_lossy().replace('\\', "/"), &text)
}

impl Deployed {
    /// Runs on the linked agents.
    pub fn check(&self, context: &Context) -> Vec<Diagnostic> {
        deployment::check(context, &self.configuration)
    }

    /// Adds the top-level `mcp_servers`, `hooks` and `skills`, and what starts each configured agent.
    pub fn annotate(self, registry: &mut Registry) {
        registry.mcp_servers = self.configuration.servers.iter().map(McpServer::from).collect();
        (registry.hooks, registry.skills) = (self.hooks, self.skills);
        for agent in &mut registry.agents {
            self.launches.get(&agent.id).into_iter().for_each(|launch| record_launch(launch, agent));
        }
    }
}

fn record_launch(Launch { triggers, credentials, .. }: &Launch, agent: &mut Agent) {
    agent.assessment.triggers = triggers.iter().map(Into::into).collect();
    agent.assessment.token = credentials.token.as_ref().map(Into::into);
    agent.assessment.secrets = credentials.secrets.iter().map(|name| Redacted::new(name)).collect();
    let route = |TriggerFacts { route, who, location, .. }: &TriggerFacts| {
        let authentication = (*who != Starter::Anyone).then(|| location.into());
        Some(Route {
            name: Redacted::new(route.as_ref()?),
            authentication,
            location: location.into(),
            ..Route::default()
        })
    };
    agent.routes = triggers.iter().filter_map(route).collect();
}

struct Analysis<'a> {
    libraries: &'a Libraries,
    agents: &'a [AgentFacts],
    handlers: Handlers<'a>,
    /// By the file, the function and the tools, since many agents may share one function.
    reaches: BTreeMap<Vec<String>, Option<Vec<Reach>>>,
}

impl Code for Analysis<'_> {
    fn agents(&self) -> &[AgentFacts] {
        self.agents
    }

    fn reach(&mut self, path: &str, function: &str, tools: &[&str]) -> Option<Vec<Reach>> {
        let key = [path, function].iter().chain(tools).map(|part| (*part).to_owned()).collect();
        self.reaches.entry(key).or_insert_with(|| self.handlers.reach(path, function, tools)).clone()
    }

    fn tools(&mut self, path: &str, name: &str) -> Option<Vec<ToolFacts>> {
        self.handlers.tools_at(path, name)
    }

    fn libraries(&self) -> &Libraries {
        self.libraries
    }
}
