//! One agent's facts, as a platform's reader gathers them.

use std::collections::BTreeSet;

use super::{AgentType, PlatformContext};
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Control, ToolKind};
use crate::discover::context::{Code, Notices};
use crate::discover::terraform::DeployedAgent;
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::discover::terraform::value::{Position, Value};
use crate::model::facts::{AgentFacts, Effect, Evidence, Gap, McpServerFacts, Origin, Reach, Text, ToolFacts};
use crate::model::facts::{Exposure, WideGrant};

/// A deployed resource is an agent beyond doubt, so its own evidence makes the confidence high.
const AGENT_WEIGHT: u32 = 8;
/// How many actions, resources or privileges one piece of evidence spells out.
pub const MAX_LISTED: usize = 6;

pub struct Record<'a> {
    pub resource: &'a Resource,
    pub deployment: &'a Deployment,
    pub(super) context: &'a PlatformContext<'a>,
    pub code: &'a mut dyn Code,
    pub facts: AgentFacts,
    notices: &'a mut Notices,
    exposure: Exposure,
    /// The id, line and description of each piece of evidence so far.
    recorded: BTreeSet<(String, u32, String)>,
    delegates: BTreeSet<String>,
}

impl<'a> Record<'a> {
    pub(super) fn new(
        resource: &'a Resource,
        agent_type: &AgentType,
        context: &'a PlatformContext<'a>,
        code: &'a mut dyn Code,
        notices: &'a mut Notices,
    ) -> Self {
        let name = resource.at(agent_type.name);
        let shown = name.text().unwrap_or(&resource.name).to_owned();
        let facts = AgentFacts {
            symbol: resource.address.to_string(),
            display_name: (!name.is_null() && !name.is_unknown()).then(|| name.shown()),
            location: resource.location(),
            language: "terraform",
            origin: Origin::Iac,
            platform: Some(agent_type.platform),
            recognized_only: true,
            evidence: vec![Evidence {
                id: agent_type.evidence.to_owned(),
                line: resource.location().line,
                description: format!("{} \"{shown}\"", agent_type.title),
                weight: AGENT_WEIGHT,
            }],
            name: Some(shown),
            ..AgentFacts::default()
        };
        let deployment = context.deployment;
        let mut record = Self {
            resource,
            deployment,
            context,
            code,
            facts,
            notices,
            exposure: Exposure::default(),
            recorded: BTreeSet::new(),
            delegates: BTreeSet::new(),
        };
        if let Some(cause) = &resource.uncounted {
            record.unresolved(
                &resource.location(),
                &format!("the number of instances depends on {cause}, so the agent is listed once"),
            );
        }
        record
    }

    pub(super) fn finish(self) -> DeployedAgent {
        DeployedAgent { facts: self.facts, exposure: self.exposure, delegates: self.delegates }
    }

    /// The resources of these kinds whose setting at `path` points at the agent.
    pub fn children(&self, kinds: Kinds, path: &'static str) -> Vec<&'a Resource> {
        self.deployment.children(self.resource, kinds, path)
    }

    pub fn evidence(&mut self, id: &str, location: &Location, mut description: String) {
        if location.path != self.facts.location.path {
            description += &format!(" (in {})", location.path);
        }
        if self.recorded.insert((id.to_owned(), location.line, description.clone())) {
            self.facts.evidence.push(Evidence { id: id.to_owned(), line: location.line, description, weight: 0 });
        }
    }

    /// Says, in the record and in the terminal, what could not be known.
    pub fn unresolved(&mut self, location: &Location, problem: &str) {
        self.evidence("IAC_UNRESOLVED", location, problem.to_owned());
        self.notices.warn(location.clone(), problem);
    }

    /// As [`Self::unresolved`], where the gap may hide something that the agent can do.
    pub fn unresolved_reach(&mut self, location: &Location, problem: &str, reach: &mut Reach) {
        self.unresolved(location, &format!("{problem}, so reach may be missing"));
        reach.gaps.insert(Gap::new(crate::base::vocabulary::GapCause::Deployment, problem, location.clone()));
    }

    pub fn unresolved_tools(&mut self, location: &Location, cause: &Value) {
        let problem = format!("the list of tools depends on {}", cause.cause());
        self.unresolved(location, &problem);
        self.facts.unresolved_tools.insert(problem);
    }

    /// The blocks or objects of a list of tools. Whatever else it may hold is reported.
    pub fn tool_list(&mut self, list: &Value, location: &Location) -> Vec<Value> {
        let (unknown, known): (Vec<Value>, Vec<Value>) = list.items().into_iter().partition(Value::is_unknown);
        if let Some(cause) = unknown.first() {
            self.unresolved_tools(location, cause);
        }
        known
    }

    pub fn integration(&mut self, name: &str) {
        self.facts.own.integrations.entry(name.to_owned()).or_default().insert(self.resource.location());
    }

    pub fn provider(&mut self, name: &str) {
        self.facts.providers.insert(name.to_owned());
    }

    pub fn model(&mut self, name: &str, location: &Location) {
        self.facts.models.insert(name.to_owned());
        self.evidence("IAC_FOUNDATION_MODEL", location, format!("model {name}"));
    }

    pub fn instructions(&mut self, resource: &Resource, path: &str) {
        let texts = resource.at(path).items().into_iter().filter(|text| !text.is_unknown());
        self.facts
            .instructions
            .extend(texts.map(|text| Text { text: text.shown(), location: resource.location_of(path) }));
    }

    pub fn control(&mut self, control: Control, location: &Location, description: &str) {
        let id = match control {
            Control::Validation => "IAC_CONTROL_GUARDRAIL".to_owned(),
            other => format!("IAC_CONTROL_{}", other.to_string().to_uppercase()),
        };
        self.evidence(&id, location, description.to_owned());
        self.facts.controls.entry(control).or_insert_with(|| location.clone());
    }

    /// Credits the control if one of the settings is given.
    pub fn control_if_set(&mut self, control: Control, resource: &Resource, paths: &[&str]) {
        if let Some(path) = paths.iter().find(|path| resource.at(path).is_given() == Some(true)) {
            self.control(control, &resource.location_of(path), &format!("{path} is set"));
        }
    }

    /// Credits a guardrail from any of the settings; `setting` is the one to suggest.
    pub fn guardrail(&mut self, setting: &'static str, candidates: &[(&Resource, &str)]) {
        for (resource, path) in candidates {
            self.control_if_set(Control::Validation, resource, &[path]);
        }
        if !self.facts.controls.contains_key(&Control::Validation) {
            match candidates.iter().find(|(resource, path)| resource.at(path).is_given().is_none()) {
                Some((resource, path)) => {
                    let problem =
                        format!("the guardrail depends on {}, so it is not credited", resource.at(path).cause());
                    self.unresolved(&resource.location_of(path), &problem);
                }
                None => self.exposure.missing_guardrail = Some(setting),
            }
        }
    }

    pub fn knowledge(&mut self, location: &Location, description: String) {
        self.facts.own.add_effect(Effect::new(Capability::VectorSearch, vec![location.clone()]));
        self.evidence("IAC_KNOWLEDGE_BASE", location, description);
    }

    pub fn wide_grant(&mut self, grant: WideGrant) {
        if !self
            .exposure
            .wide_grants
            .iter()
            .any(|known| known.location == grant.location && known.description == grant.description)
        {
            self.exposure.wide_grants.push(grant);
        }
    }

    /// `pointer` is the setting that should have led to the agents.
    pub fn delegate(&mut self, agents: &[&Resource], pointer: &Value, location: &Location) {
        if agents.is_empty() {
            self.unresolved(
                location,
                &format!("the sub-agent {} is not defined in this configuration", pointer.shown()),
            );
        }
        self.delegates.extend(agents.iter().map(|agent| agent.address.to_string()));
    }

    pub fn mcp_server(&mut self, name: &Value, url: &Value, location: &Location) {
        self.facts.mcp_servers.push(McpServerFacts {
            name: name.text().map(str::to_owned),
            url: Some(url.shown()),
            location: location.clone(),
            ..McpServerFacts::default()
        });
    }

    /// Adds a tool; `binding` says what it is.
    pub fn tool(&mut self, tool: ToolFacts, binding: &str) {
        self.evidence("IAC_TOOL_BINDING", &tool.location, format!("{binding} \"{}\"", tool.name));
        self.facts.tools.push(tool);
    }
}

/// A tool whose implementation has not been found yet.
pub fn new_tool(name: &Value, kind: ToolKind, definition: &Value, fallback: &Location) -> ToolFacts {
    let location = definition.position().map_or_else(|| fallback.clone(), Position::location);
    let description = definition.at("description");
    let description = (!description.is_null()).then(|| description.shown());
    ToolFacts { resolved: false, description, ..ToolFacts::new(&name.shown(), kind, location) }
}

/// Gives a tool capabilities that the platform itself provides, which leaves nothing to resolve.
pub fn provide(tool: &mut ToolFacts, capabilities: &[Capability]) {
    tool.resolved = true;
    for capability in capabilities {
        let sandboxed = *capability == Capability::CodeExecution;
        tool.reach.add_effect(Effect { sandboxed, ..Effect::new(*capability, vec![tool.location.clone()]) });
    }
}

/// Parameters given as a map by name, or as blocks that each hold a name.
pub fn parameters(written: &Value) -> Vec<(String, Option<String>)> {
    let typed = |name: String, parameter: &Value| (name, parameter.at("type").text().map(str::to_owned));
    let of_item = |item: &Value| match item.at("map_block_key|name").text() {
        Some(name) => vec![typed(name.to_owned(), item)],
        None => item.entries().iter().map(|(name, parameter)| typed(name.to_string(), parameter)).collect(),
    };
    written.items().iter().flat_map(of_item).collect()
}
