//! Agents, MCP servers, hooks and skills that configuration files define, and what manifests add to agents in code.

mod actions;
mod adk;
mod clients;
mod crewai;
mod extensions;
mod langgraph;
mod markdown;
mod n8n;
mod products;
mod shell;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use n8n::begins_like_export;
use products::Answer;
use rustc_hash::FxHashMap;

use crate::analysis::resolve::Project;
use crate::base::document::{self, Node, SyntaxError};
use crate::base::files::Files;
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::{Capability, ToolKind};
use crate::discover::context::{Code, Notices};
use crate::model::facts::{
    AgentFacts, Bypass, Download, Effect, Evidence, Extension, McpServerFacts, ObservedFlow, Origin, Text, ToolFacts,
};
use crate::model::registry::{Hook, Skill, Token, Trigger};

/// A manifest is an agent beyond doubt, so its own evidence makes the confidence high.
const MANIFEST_WEIGHT: u32 = 8;

#[derive(Default)]
pub struct Configured {
    pub agents: Vec<AgentFacts>,
    /// Where what a configured agent's model chooses goes.
    pub flows: Vec<ObservedFlow>,
    /// The servers of editors and other MCP clients, by the file that lists them.
    pub servers: BTreeMap<Arc<str>, Vec<McpServerFacts>>,
    pub bypasses: Vec<Bypass>,
    pub hooks: Vec<Hook>,
    pub skills: Vec<Skill>,
    pub downloads: Vec<(Extension, Download)>,
    /// What a model reads of skills, where that is not plain ASCII.
    pub texts: Vec<(Extension, Text)>,
    /// The hooks that may answer for a person, by their file.
    answers: BTreeMap<Arc<str>, Vec<Answer>>,
}

impl Configured {
    fn servers_in(&self, path: &str) -> impl Iterator<Item = &McpServerFacts> + use<'_> {
        self.servers.get(path).into_iter().flatten()
    }

    fn answers_in(&self, path: &str) -> impl Iterator<Item = &Answer> + use<'_> {
        self.answers.get(path).into_iter().flatten()
    }

    /// Applies a project's settings to the agents in code that load them.
    pub fn govern(&self, project: &Project, agents: &mut [AgentFacts]) {
        clients::sdk::apply(project, self, agents);
    }
}

/// `root` is the scanned folder on disk.
pub fn discover(project: &Project, root: &Path, code: &mut dyn Code, notices: &mut Notices) -> Configured {
    let (files, mut configured) = (Files(project.files), Configured::default());
    let documents = clients::read(files, &mut configured, notices);
    let plugins = clients::plugins::of(&documents, files);
    extensions::read(project, &documents, &plugins, &mut configured, notices);
    let mut agents = clients::subagents::read(files, &plugins, code, &mut configured, notices);
    agents.extend(adk::agents(files, code, notices));
    agents.extend(actions::agents(files, root, &configured, notices));
    agents.extend(n8n::agents(files, project.libraries, &mut configured.flows, notices));
    Configured { agents, ..configured }
}

/// Adds the names and settings that CrewAI and LangGraph keep beside the code.
pub fn complete(files: Files, agents: &mut [AgentFacts], notices: &mut Notices) {
    crewai::complete(files, agents, notices);
    langgraph::complete(files, agents, notices);
}

fn new_agent(
    name: &str,
    location: Location,
    language: &'static str,
    framework: &str,
    [id, title]: [&str; 2],
) -> AgentFacts {
    AgentFacts {
        symbol: name.to_owned(),
        display_name: Some(name.to_owned()),
        language,
        origin: Origin::Config,
        frameworks: [framework.to_owned()].into(),
        evidence: vec![Evidence {
            id: id.to_owned(),
            line: location.line,
            description: format!("{title} \"{name}\""),
            weight: MANIFEST_WEIGHT,
        }],
        location,
        ..AgentFacts::default()
    }
}

/// A framework's own tool, which is unresolved if the library data does not give its capabilities.
fn library_tool(name: &str, capabilities: Option<&[Capability]>, location: &Location) -> ToolFacts {
    let mut tool =
        ToolFacts { resolved: capabilities.is_some(), ..ToolFacts::new(name, ToolKind::LibraryTool, location.clone()) };
    for capability in capabilities.unwrap_or_default() {
        tool.reach.add_effect(Effect::new(*capability, vec![location.clone()]));
    }
    tool
}

/// Records a model, and the provider that a name such as `anthropic/claude-sonnet-4-5` starts with.
fn set_model(agent: &mut AgentFacts, model: &str) {
    let provider = model.split_once('/').map(|(provider, _)| match provider {
        "gemini" | "vertex_ai" => "google",
        "azure" => "azure_openai",
        other => other,
    });
    if let Some(provider) = provider.filter(|provider| crate::base::vocabulary::PROVIDERS.contains(provider)) {
        agent.providers = [provider.to_owned()].into();
    }
    agent.models.insert(model.to_owned());
}

/// Adds what starts an agent, and its token, to its evidence.
fn describe_launch(agent: &mut AgentFacts) {
    let triggers: BTreeSet<String> = agent.launch.triggers.iter().map(|it| Trigger::from(it).to_string()).collect();
    let started = Some(Vec::from_iter(triggers).join(", ")).filter(|all| !all.is_empty());
    let started = started.map(|all| ("CONFIG_TRIGGERS", format!("started by {all}")));
    let held =
        agent.launch.credentials.token.iter().map(|token| ("CONFIG_TOKEN", format!("holds {}", Token::from(token))));
    for (id, description) in started.into_iter().chain(held) {
        agent.evidence.push(Evidence { id: id.to_owned(), line: agent.location.line, description, weight: 0 });
    }
}

/// A test holds that each data file parses.
fn built_in<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the built-in data is valid")
}

/// A settings file, in TOML or in JSON.
fn parse(file: &SourceFile) -> Result<Node, SyntaxError> {
    if file.path.ends_with(".toml") { document::toml(file.code()) } else { document::json(file.code()) }
}

/// Gives out one file's symbols. A name that repeats is numbered.
#[derive(Default)]
struct Symbols(FxHashMap<String, usize>);

impl Symbols {
    fn next(&mut self, name: &str) -> String {
        let count = self.0.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name.to_owned() } else { format!("{name}#{count}") }
    }
}
