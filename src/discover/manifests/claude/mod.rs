//! Claude Code's subagents: Markdown files under `.claude/agents`, with their settings in a YAML
//! header. Claude Code asks before a tool changes anything, unless a mode or a rule says otherwise.

pub mod extensions;
mod permissions;

use std::rc::Rc;

use permissions::{Denials, Permissions, server_of, tool_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{clients, library_tool, new_agent};
use crate::base::document::{self, Data, Node};
use crate::base::files::Files;
use crate::base::paths::parent;
use crate::base::paths::{is_under, stem};
use crate::base::source::SourceFile;
use crate::base::vocabulary::ToolKind;
use crate::discover::context::{Code, Notices};
use crate::model::facts::{AgentFacts, McpServerFacts, Text, ToolFacts};

const FRAMEWORK: &str = "claude_agent_sdk";
const FOLDER: &str = ".claude/agents/";
/// The built-in tools with an effect, which a subagent inherits when it lists none.
const INHERITED: [&str; 9] = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "WebFetch", "WebSearch"];

/// What the subagents of one `.claude` folder share.
struct Project<'a> {
    permissions: Permissions,
    servers: Vec<&'a McpServerFacts>,
    /// Under the SDK, the code decides what is asked, and there may be nobody to ask.
    is_run_by_sdk: bool,
}

impl<'a> Project<'a> {
    /// `prefix` is empty, or a folder and a slash.
    fn at(prefix: &str, files: Files, servers: &'a [McpServerFacts], code: &dyn Code) -> Self {
        let folder = prefix.trim_end_matches('/');
        let scope = if parent(folder).is_empty() { folder } else { parent(folder) };
        let is_host =
            |agent: &AgentFacts| agent.frameworks.contains(FRAMEWORK) && is_under(&agent.location.path, scope);
        Self {
            permissions: Permissions::read(files, prefix),
            servers: servers
                .iter()
                .filter(|server| server.location.path.strip_prefix(prefix) == Some(".mcp.json"))
                .collect(),
            is_run_by_sdk: code.agents().iter().any(is_host),
        }
    }
}

pub fn agents(files: Files, servers: &[McpServerFacts], code: &dyn Code, notices: &mut Notices) -> Vec<AgentFacts> {
    let (mut agents, mut projects) = (Vec::new(), FxHashMap::default());
    for file in files.0.iter().filter(|file| file.path.ends_with(".md")) {
        let Some((prefix, _)) =
            file.path.split_once(FOLDER).filter(|(prefix, _)| prefix.is_empty() || prefix.ends_with('/'))
        else {
            continue;
        };
        let Some((header, body)) = split(file.code()) else {
            if file.code().trim_start().starts_with("---") {
                notices.degrade(&file.location(0), "the header must start the file and end with a line of `---`; the agent is not listed until this is fixed");
            }
            continue;
        };
        let header = document::yaml(header).unwrap_or_else(|_| by_lines(header));
        let project = projects.entry(prefix).or_insert_with(|| Project::at(prefix, files, servers, code));
        let mut agent = agent(file, &header, body);
        bind(&mut agent, file, &header, project, code);
        if !project.is_run_by_sdk {
            let of_project = project.permissions.mode.as_deref();
            let own = header.get("permissionMode").filter(|_| of_project != Some("bypassPermissions"));
            project.permissions.approve(&mut agent, own.map_or(of_project, Node::text).unwrap_or("default"));
        }
        agents.push(agent);
    }
    agents
}

/// The header with its opening line, so that its offsets are the file's, and where the body starts.
fn split(text: &str) -> Option<(&str, usize)> {
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|first| first.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[..end], end + line.len()));
        }
        end += line.len();
    }
    None
}

/// Claude Code accepts headers that are not YAML, such as a description with a colon in it.
fn by_lines(header: &str) -> Node {
    let (mut members, mut offset): (Vec<(Rc<str>, u32, String)>, u32) = (Vec::new(), 0);
    for line in header.split_inclusive('\n') {
        let unquoted = |value: &str| value.trim().trim_matches(['"', '\'']).to_owned();
        match (line.trim_start().strip_prefix("- "), line.split_once(':'), members.last_mut()) {
            (Some(item), _, Some((_, _, list))) => *list += &format!(",{}", unquoted(item)),
            (_, Some((key, value)), _) if key.chars().all(|letter| letter.is_alphabetic() || letter == '-') => {
                members.push((key.into(), offset, unquoted(value)))
            }
            _ => {}
        }
        offset += line.len() as u32;
    }
    let members = members.into_iter().map(|(key, offset, value)| (key, Node::new(offset, Data::Text(value.into()))));
    Node::new(0, Data::Table(members.collect()))
}

/// Names from a list or from one string, in which `Bash(git diff:*)` is one name.
fn names(list: Option<&Node>) -> Vec<String> {
    let mut depth = 0_i32;
    let mut is_separator = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && (character.is_whitespace() || ",[]\"'".contains(character))
    };
    let texts = list.map_or(&[][..], Node::items).iter().filter_map(Node::text);
    texts
        .flat_map(|text| {
            text.split(&mut is_separator).filter(|name| !name.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        })
        .collect()
}

fn agent(file: &SourceFile, header: &Node, body: usize) -> AgentFacts {
    let name = header.text_at("name").filter(|name| !name.is_empty()).unwrap_or(stem(&file.path));
    let location = file.location(header.get("name").map_or(0, |name| name.offset));
    let mut agent =
        new_agent(name, location, "markdown", FRAMEWORK, ["AGENT_CONFIG_CLAUDE_SUBAGENT", "Claude Code subagent"]);
    agent.providers.insert("anthropic".to_owned());
    agent.models.extend(header.text_at("model").filter(|model| *model != "inherit").map(str::to_owned));
    let description = header.get("description").and_then(|node| Some((node.text()?, node.offset)));
    for (text, offset) in description.into_iter().chain([(&file.code()[body..], body as u32)]) {
        agent.instructions.push(Text { text: text.to_owned(), location: file.location(offset) });
    }
    agent.bypass = header
        .get("permissionMode")
        .filter(|mode| mode.text() == Some("bypassPermissions"))
        .map(|mode| file.location(mode.offset));
    agent
}

fn bind(agent: &mut AgentFacts, file: &SourceFile, header: &Node, project: &Project, code: &dyn Code) {
    let listed = header.get("tools");
    let location = listed.map_or_else(|| agent.location.clone(), |tools| file.location(tools.offset));
    let mut wanted = names(listed);
    let inherits = listed.is_none() || wanted.iter().any(|name| name == "*");
    if inherits {
        wanted = INHERITED.map(str::to_owned).into();
    }
    let mut own_denials = Denials::default();
    own_denials.extend(names(header.get("disallowedTools")));
    let denials = [&project.permissions.denials, &own_denials];
    wanted.retain(|name| !denials.iter().any(|denials| denials.cover_tool(name)));
    let mut by_server: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (server, tool) in wanted.iter().filter_map(|tool| Some((server_of(tool)?, tool))) {
        by_server.entry(server).or_default().push(tool);
    }
    let named = header.items_at("mcpServers");
    for (name, entry) in named.iter().flat_map(Node::members) {
        agent.mcp_servers.extend(clients::server(name, entry, file.location(entry.offset)));
    }
    let asked_for: FxHashSet<&str> = named.iter().filter_map(Node::text).chain(by_server.keys().copied()).collect();
    let is_used = |name: &str| {
        (inherits || asked_for.contains(name)) && !denials.iter().any(|denials| denials.cover_server(name))
    };
    let used = project.servers.iter().filter(|server| server.name.as_deref().is_some_and(is_used));
    agent.mcp_servers.extend(used.map(|server| (*server).clone()));
    for server in &mut agent.mcp_servers {
        let tools = server.name.as_deref().and_then(|name| by_server.get(name)).into_iter().flatten();
        let own_name = |tool: &&str| Some(tool.splitn(3, "__").nth(2).filter(|name| !name.ends_with('*'))?.to_owned());
        server.only = tools.map(own_name).collect::<Option<_>>().unwrap_or_default();
    }

    let connected: FxHashSet<&str> = agent.mcp_servers.iter().filter_map(|server| server.name.as_deref()).collect();
    let missing = asked_for.difference(&connected);
    agent
        .unresolved_tools
        .extend(missing.map(|name| format!("the MCP server {name} is not in the project's .mcp.json")));
    let mut seen = FxHashSet::default();
    for name in &wanted {
        let tool = match server_of(name) {
            Some(_) if name.ends_with('*') || name.matches("__").count() < 2 => continue,
            // The server lends its reach to the agent, or says that it is unknown.
            Some(server) => ToolFacts {
                resolved: connected.contains(server),
                ..ToolFacts::new(name, ToolKind::McpTool, location.clone())
            },
            None => {
                let row = code.libraries().named_tool(FRAMEWORK, name);
                library_tool(tool_of(name), row.map(|row| &row.effect[..]), &location)
            }
        };
        if seen.insert(tool.name.clone()) {
            agent.tools.push(tool);
        }
    }
}
