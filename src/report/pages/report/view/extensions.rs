//! MCP servers, hooks and skills.

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::registry::{Hook, McpServer, Script, Skill};
use crate::report::answers::Answers;

#[derive(Default, Serialize)]
pub struct Extension<'a> {
    repository: usize,
    kind: &'static str,
    name: &'a str,
    client: &'a str,
    place: String,
    /// A server's command or address, a skill's pre-approved tools, or a hook's event.
    detail: String,
    capabilities: &'a [String],
    scripts: &'a [Script],
    approver: Option<String>,
    agents: Vec<usize>,
}

impl<'a> Extension<'a> {
    fn server(repository: usize, server: &'a McpServer) -> Self {
        Self {
            repository,
            kind: "MCP server",
            name: server.title(),
            place: server.location.to_string(),
            detail: server.command.as_ref().or(server.url.as_ref()).map(ToString::to_string).unwrap_or_default(),
            approver: server.approval.as_ref().map(ToString::to_string),
            ..Self::default()
        }
    }

    fn hook(repository: usize, Hook { name, client, event, capabilities, scripts, location, .. }: &'a Hook) -> Self {
        let (place, detail) = (location.to_string(), event.to_string());
        Self { repository, kind: "hook", name, client, place, detail, capabilities, scripts, ..Self::default() }
    }

    fn skill(repository: usize, skill: &'a Skill) -> Self {
        let Skill { name, client, allowed_tools, capabilities, scripts, location, .. } = skill;
        let detail = allowed_tools.iter().map(|tool| &**tool).collect::<Vec<_>>().join(", ");
        let place = location.to_string();
        Self { repository, kind: "skill", name, client, place, detail, capabilities, scripts, ..Self::default() }
    }
}

/// A server is listed once, with the agents that use it. It is approved only if it is for each of them.
pub fn all<'a>(answers: &Answers<'a>) -> Vec<Extension<'a>> {
    let mut servers = IndexMap::new();
    let mut add_server = |repository, server: &'a McpServer, agent: Option<usize>| {
        let key = (repository, server.title(), &server.location.path, server.location.line);
        let known = servers.entry(key).or_insert_with(|| Extension::server(repository, server));
        known.approver.take_if(|_| server.approval.is_none());
        known.agents.extend(agent);
    };
    for (index, row) in answers.agents.iter().enumerate() {
        row.agent.mcp_servers.iter().for_each(|server| add_server(row.repository, server, Some(index)));
    }
    let mut others = Vec::new();
    for (repository, source) in answers.repositories.iter().enumerate() {
        source.registry.mcp_servers.iter().for_each(|server| add_server(repository, server, None));
        others.extend(source.registry.hooks.iter().map(|hook| Extension::hook(repository, hook)));
        others.extend(source.registry.skills.iter().map(|skill| Extension::skill(repository, skill)));
    }
    servers.into_values().chain(others).collect()
}
