//! Google ADK's agent YAML: each `root_agent.yaml`, and the files that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{clients, library_tool, new_agent, set_model};
use crate::analysis::libraries::{Language, Libraries};
use crate::base::document::{self, Node};
use crate::base::files::Files;
use crate::base::paths::join_inside;
use crate::base::paths::{ancestors, file_name, parent};
use crate::base::source::SourceFile;
use crate::base::vocabulary::Capability;
use crate::discover::context::{Code, Notices};
use crate::model::facts::{AgentFacts, McpServerFacts, Text, agent_id};

const FRAMEWORK: &str = "google_adk";
const CLASSES: [&str; 4] = ["LlmAgent", "LoopAgent", "ParallelAgent", "SequentialAgent"];
const CONNECTIONS: [&str; 4] = [
    "stdio_server_params",
    "stdio_connection_params.server_params",
    "sse_connection_params",
    "streamable_http_connection_params",
];

/// Whether a file is ADK's without another naming it.
fn declares_itself(file: &SourceFile) -> bool {
    let names_class = |line: &str| {
        line.strip_prefix("agent_class:").is_some_and(|class| CLASSES.iter().any(|known| class.contains(known)))
    };
    (file.path.ends_with(".yaml") || file.path.ends_with(".yml"))
        && (file_name(&file.path).starts_with("root_agent.y")
            || file.code().contains("config_schemas/AgentConfig.json")
            || file.code().lines().any(names_class))
}

pub fn agents(files: Files, code: &mut dyn Code, notices: &mut Notices) -> Vec<AgentFacts> {
    let mut manifests: BTreeMap<&str, Option<Node>> = BTreeMap::new();
    let mut pending: Vec<&Arc<SourceFile>> = files.0.iter().filter(|file| declares_itself(file)).collect();
    while let Some(file) = pending.pop() {
        if manifests.contains_key(&*file.path) {
            continue;
        }
        let parsed = document::yaml(file.code())
            .inspect_err(|error| notices.syntax_error(file, error, "the agent is not listed"))
            .ok();
        if parsed.as_ref().is_some_and(|manifest| manifest.text_at("name").is_none()) {
            notices.warn(file.location(0), "an ADK agent needs a `name`, so none is listed for this file");
        }
        pending
            .extend(parsed.iter().flat_map(references).filter_map(|reference| manifest_file(files, file, reference)));
        manifests.insert(&file.path, parsed);
    }
    let mut agents = Vec::new();
    let mut ids_in_code: Option<BTreeSet<String>> = None;
    for (path, manifest) in &manifests {
        let (Some(file), Some(manifest)) = (files.get(path), manifest) else { continue };
        let Some(mut agent) = agent(file, manifest) else { continue };
        for reference in references(manifest) {
            let in_manifest = manifest_file(files, file, reference)
                .and_then(|file| Some(agent_id(&file.path, manifests.get(&*file.path)?.as_ref()?.text_at("name")?)));
            let in_code = || {
                let (module, symbol) = python_name(files, file, reference.text_at("code")?)?;
                let ids = ids_in_code.get_or_insert_with(|| code.agents().iter().map(AgentFacts::id).collect());
                ids.get(&agent_id(&module.path, symbol)).cloned()
            };
            match in_manifest.or_else(in_code) {
                Some(id) => drop(agent.delegates.insert(id)),
                None => notices.warn(
                    file.location(reference.offset),
                    "this sub-agent was not found in the scanned files, so its reach is missing",
                ),
            }
        }
        for entry in manifest.items_at("tools") {
            tool(&mut agent, files, file, entry, code);
        }
        agents.push(agent);
    }
    agents
}

/// The sub-agents, and the agents that are offered as tools.
fn references(manifest: &Node) -> impl Iterator<Item = &Node> {
    manifest
        .items_at("sub_agents")
        .iter()
        .chain(manifest.items_at("tools").iter().filter_map(|tool| tool.at("args.agent")))
}

fn manifest_file<'a>(files: Files<'a>, from: &SourceFile, reference: &Node) -> Option<&'a Arc<SourceFile>> {
    files.get(&join_inside(parent(&from.path), reference.text_at("config_path").or(reference.text())?)?)
}

/// The file and the member that `package.module.member` names, from the nearest folder above that has it.
fn python_name<'a, 'n>(files: Files<'a>, from: &SourceFile, name: &'n str) -> Option<(&'a Arc<SourceFile>, &'n str)> {
    let (module, member) = name.rsplit_once('.')?;
    let module = module.trim_start_matches('.').replace('.', "/");
    // The scanned folder may be the package itself, whose name is then no part of any path.
    let inside = module.split_once('/').map(|(_, inside)| inside.to_owned());
    let modules = ancestors(&from.path).filter_map(|folder| join_inside(folder, &module)).chain(inside);
    let file = modules
        .flat_map(|module| [format!("{module}.py"), format!("{module}/__init__.py")])
        .find_map(|path| files.get(&path))?;
    Some((file, member))
}

fn agent(file: &SourceFile, manifest: &Node) -> Option<AgentFacts> {
    let name = manifest.get("name")?;
    let mut agent = new_agent(
        name.text()?,
        file.location(name.offset),
        "yaml",
        FRAMEWORK,
        ["AGENT_CONFIG_ADK", "Google ADK agent"],
    );
    if let Some(model) = manifest.text_at("model") {
        agent.providers.insert("google".to_owned());
        set_model(&mut agent, model);
    }
    for node in ["description", "instruction", "static_instruction"].into_iter().filter_map(|key| manifest.get(key)) {
        agent
            .instructions
            .extend(node.text().map(|text| Text { text: text.to_owned(), location: file.location(node.offset) }));
    }
    agent.temperature = manifest.at("generate_content_config.temperature").and_then(Node::number);
    Some(agent)
}

fn tool(agent: &mut AgentFacts, files: Files, file: &SourceFile, entry: &Node, code: &mut dyn Code) {
    let location = file.location(entry.offset);
    let Some(written) = entry.text_at("name").or(entry.text()).filter(|_| entry.at("args.agent").is_none()) else {
        return;
    };
    let last = |name: &'_ str| name.rsplit('.').next().unwrap_or_default().to_owned();
    if last(written).eq_ignore_ascii_case("McpToolset") {
        let only = entry.items_at("args.tool_filter").iter().filter_map(Node::text).map(str::to_owned).collect();
        let connection = CONNECTIONS.into_iter().find_map(|path| entry.get("args")?.at(path));
        match connection.and_then(|connection| clients::servers::server("", connection, location)) {
            Some(server) => agent.mcp_servers.push(McpServerFacts { name: None, only, ..server }),
            None => drop(agent.unresolved_tools.insert("an McpToolset names no server".to_owned())),
        }
        return;
    }
    // `LongRunningFunctionTool` wraps the function that its `func` names.
    let written = entry.text_at("args.func").unwrap_or(written);
    if let Some(tools) = python_name(files, file, written)
        .and_then(|(module, name)| code.tools(&module.path, name))
        .filter(|tools| !tools.is_empty())
    {
        return agent.tools.extend(tools);
    }
    let name = last(written);
    let is_built_in = !written.contains('.') || written.starts_with("google.adk.");
    agent.tools.push(library_tool(&name, built_in(code.libraries(), &name).filter(|_| is_built_in), &location));
}

/// What the tool of that name in `google.adk.tools` can do.
fn built_in<'a>(libraries: &'a Libraries, name: &str) -> Option<&'a [Capability]> {
    let mut states = libraries.start(Language::Python, "google");
    for step in ["adk", "tools", name] {
        for state in std::mem::take(&mut states) {
            state.step(step, &mut states);
        }
    }
    states.into_iter().flat_map(|state| state.tools()).find(|row| !row.opaque).map(|row| &row.effect[..])
}
