//! Agents and MCP servers that configuration files define, and what manifests add to agents in code.

mod adk;
mod claude;
mod clients;
mod crewai;
mod langgraph;

use crate::base::files::Files;
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, ToolKind};
use crate::discover::context::{Code, Notices};
use crate::model::facts::{AgentFacts, Bypass, Effect, Evidence, McpServerFacts, Origin, ToolFacts};
use crate::model::registry::{Hook, Skill};

/// A manifest is an agent beyond doubt, so its own evidence makes the confidence high.
const MANIFEST_WEIGHT: u32 = 8;

#[derive(Default)]
pub struct Configured {
    pub agents: Vec<AgentFacts>,
    /// The servers of editors and other MCP clients.
    pub servers: Vec<McpServerFacts>,
    pub bypasses: Vec<Bypass>,
    pub hooks: Vec<Hook>,
    pub skills: Vec<Skill>,
}

pub fn discover(files: Files, code: &mut dyn Code, notices: &mut Notices) -> Configured {
    let mut configured = Configured::default();
    clients::read(files, &mut configured, notices);
    configured.agents = claude::agents(files, &configured.servers, code, notices);
    configured.agents.extend(adk::agents(files, code, notices));
    (configured.hooks, configured.skills) = claude::extensions::read(files, code.libraries(), notices);
    configured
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
