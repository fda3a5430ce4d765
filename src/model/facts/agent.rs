//! Agents and their tools.

use std::collections::{BTreeMap, BTreeSet};

use super::{Effect, Gap, Launch, Reach, agent_id};
use crate::base::source::Location;
use crate::base::vocabulary::{Control, ToolKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Code,
    Iac,
    Config,
}

#[derive(Clone, Debug, Default)]
pub struct AgentFacts {
    /// Unique within the file. With the path it gives the id.
    pub symbol: String,
    /// Replaces the symbol as the record's `name`.
    pub name: Option<String>,
    pub display_name: Option<String>,
    /// The functions and classes around it, the innermost first.
    pub scopes: Vec<String>,
    /// What the outputs call it. Empty until every agent is known.
    pub label: String,
    pub location: Location,
    pub language: &'static str,
    pub origin: Origin,
    pub platform: Option<&'static str>,
    /// A deployed agent whose code is not in the repository.
    pub recognized_only: bool,
    pub evidence: Vec<Evidence>,
    /// The symbols of wrappers folded into this agent, each with its file.
    pub aliases: BTreeSet<(String, String)>,
    pub frameworks: BTreeSet<String>,
    pub providers: BTreeSet<String>,
    pub models: BTreeSet<String>,
    pub temperature: Option<f64>,
    pub instructions: Vec<Text>,
    pub tools: Vec<ToolFacts>,
    /// Why the list of tools may be incomplete.
    pub unresolved_tools: BTreeSet<String>,
    /// Those of these reasons whose tools a person confirms, whatever they are.
    pub unresolved_approvals: BTreeMap<String, Location>,
    /// What the agent does outside any tool.
    pub own: Reach,
    /// The ids of sub-agents and handoffs.
    pub delegates: BTreeSet<String>,
    /// Those of them that a person confirms before they are run.
    pub delegate_approvals: BTreeMap<String, Location>,
    pub delegated: Delegated,
    pub mcp_servers: Vec<McpServerFacts>,
    pub controls: BTreeMap<Control, Location>,
    /// The request handlers that run this agent.
    pub routes: Vec<Route>,
    /// Where a flag or setting can stop the agent or its effects.
    pub kill_switch: Option<Location>,
    /// Where approval is switched off wholesale.
    pub bypass: Option<Location>,
    pub launch: Launch,
}

impl AgentFacts {
    pub fn id(&self) -> String {
        agent_id(&self.location.path, &self.symbol)
    }

    pub fn is_mcp_server(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.id == "AGENT_MCP_SERVER")
    }

    /// The agent's own reach, then each tool's.
    pub fn reaches(&self) -> impl Iterator<Item = &Reach> {
        std::iter::once(&self.own).chain(self.tools.iter().map(|tool| &tool.reach))
    }

    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.reaches().flat_map(|reach| &reach.effects)
    }

    /// Takes back the approvals that are given at some places.
    pub fn withdraw(&mut self, is_void: &dyn Fn(&Location) -> bool) {
        self.own.withdraw(is_void);
        self.delegate_approvals.retain(|_, approval| !is_void(approval));
        for tool in &mut self.tools {
            tool.approval.take_if(|approval| is_void(approval));
            tool.reach.withdraw(is_void);
        }
        for server in &mut self.mcp_servers {
            server.approval.take_if(|approval| is_void(approval));
            server.partial_approvals.retain(|partial| !is_void(&partial.location));
        }
    }
}

/// One witness of each kind of side effect and gap that an agent's delegates have, with the delegate's symbol.
#[derive(Clone, Debug, Default)]
pub struct Delegated {
    pub effects: Vec<(String, Effect)>,
    pub gaps: Vec<(String, Gap)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub id: String,
    pub line: u32,
    pub description: String,
    /// Adds to the agent's `detection_score`.
    pub weight: u32,
}

/// Prose that a model reads: instructions, or a tool's description.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub location: Location,
    pub controls: BTreeMap<Control, Location>,
}

#[derive(Clone, Debug)]
pub struct ToolFacts {
    /// As the model sees it.
    pub name: String,
    /// As the source names it.
    pub symbol: Option<String>,
    /// The definition, or where a library's tool is bound.
    pub location: Location,
    pub kind: ToolKind,
    pub description: Option<String>,
    /// Names, with types where they are written.
    pub params: Vec<(String, Option<String>)>,
    /// The texts in parameters' declarations that are not plain ASCII, each with its parameter.
    pub param_texts: Vec<(String, String)>,
    /// Whether the implementation was found.
    pub resolved: bool,
    /// Where a person confirms the whole tool. Each effect records its own approval too.
    pub approval: Option<Location>,
    pub reach: Reach,
}

impl ToolFacts {
    pub fn new(name: &str, kind: ToolKind, location: Location) -> Self {
        Self {
            name: name.to_owned(),
            symbol: None,
            location,
            kind,
            description: None,
            params: Vec::new(),
            param_texts: Vec::new(),
            resolved: true,
            approval: None,
            reach: Reach::default(),
        }
    }

    /// Puts the tool, and so every effect that it has so far, behind an approval.
    pub fn approve(&mut self, at: &Location) {
        self.approval.get_or_insert_with(|| at.clone());
        self.reach.approve(at);
    }
}

/// An MCP server that an agent or an editor connects to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct McpServerFacts {
    pub name: Option<String>,
    pub command: Vec<String>,
    pub url: Option<String>,
    pub location: Location,
    /// The tools that the agent may use. With none listed, it may use all.
    pub only: Vec<String>,
    /// Where a person confirms each of the server's calls.
    pub approval: Option<Location>,
    pub partial_approvals: Vec<PartialApproval>,
}

/// A person confirms the calls of the tools that match a pattern in `asked`, and none in `unasked`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartialApproval {
    pub asked: Vec<String>,
    pub unasked: Vec<String>,
    pub location: Location,
}
