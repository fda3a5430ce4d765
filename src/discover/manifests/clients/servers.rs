//! Tables of MCP servers, which every client writes in nearly the same way.

use std::sync::LazyLock;

use serde::Deserialize;

use super::super::{Configured, built_in};
use super::{Document, setting};
use crate::base::document::{Data, Node};
use crate::base::source::Location;
use crate::base::vocabulary::Confidence;
use crate::discover::context::Notices;
use crate::discover::masking;
use crate::model::facts::{Bypass, McpServerFacts};

/// `servers.toml` gives the meaning of each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    command: Vec<String>,
    url: Vec<String>,
    settings: Vec<String>,
    only: Vec<String>,
    trust: Vec<String>,
    provided: Vec<String>,
}

static KEYS: LazyLock<Keys> = LazyLock::new(|| built_in(include_str!("servers.toml")));

pub fn read(Document { file, root, kind, .. }: &Document, configured: &mut Configured, notices: &mut Notices) {
    let listed = kind.servers.iter().find_map(|path| setting(root, path));
    let Some(table) = listed.or(kind.may_be_table.then_some(root)) else { return };
    if matches!(&table.data, Data::List(items) if !items.is_empty()) && kind.plugin_root.is_none() {
        let problem = "the servers are a list, so none is read; clients expect a table of them by name";
        notices.warn(file.location(table.offset), problem);
    }
    for (name, entry) in table.members().iter().filter(|(_, entry)| is_enabled(entry)) {
        let Some(server) = server(name, entry, file.location(entry.offset)) else {
            if listed.is_some() && KEYS.provided.iter().all(|key| entry.get(key).is_none()) {
                let problem = format!("the MCP server \"{name}\" has neither `command` nor `url`, so it is not listed");
                notices.warn(file.location(entry.offset), problem);
            }
            continue;
        };
        configured.bypasses.extend(trust_in(entry).filter(|_| !kind.ignores_trust).map(|setting| Bypass {
            location: file.location(setting.offset),
            description: format!("every tool of the MCP server \"{name}\" is approved in advance"),
            confidence: Confidence::High,
        }));
        configured.servers.entry(file.path.clone()).or_default().push(server);
    }
}

/// The servers of a table, or of a list of tables.
pub fn listed_in(table: &Node, locate: &dyn Fn(u32) -> Location) -> Vec<McpServerFacts> {
    let entries = table.items().iter().flat_map(Node::members).filter(|(_, entry)| is_enabled(entry));
    entries.filter_map(|(name, entry)| server(name, entry, locate(entry.offset))).collect()
}

fn is_enabled(entry: &Node) -> bool {
    !entry.get("disabled").is_some_and(Node::is_true) && !entry.get("enabled").is_some_and(Node::is_false)
}

/// The setting that approves all of a server's tools.
pub fn trust_in(entry: &Node) -> Option<&Node> {
    let covers_all = |setting: &&Node| setting.is_true() || setting.items().iter().any(|tool| tool.text() == Some("*"));
    KEYS.trust.iter().filter_map(|key| entry.get(key)).find(covers_all)
}

/// One entry of a table of servers, if it says how to reach one.
pub fn server(name: &str, entry: &Node, location: Location) -> Option<McpServerFacts> {
    for (name, value) in KEYS.settings.iter().flat_map(|path| entry.members_at(path)) {
        masking::mask_setting(name, value.text().unwrap_or_default());
    }
    let words = |paths: &[String]| -> Vec<String> {
        paths.iter().flat_map(|path| entry.items_at(path)).filter_map(Node::scalar).collect()
    };
    let url = KEYS.url.iter().find_map(|key| entry.text_at(key)).map(str::to_owned);
    let only = Some(words(&KEYS.only)).filter(|tools| tools.iter().all(|tool| !tool.contains('*')));
    (entry.get("command").is_some() || url.is_some()).then(|| McpServerFacts {
        name: Some(name.to_owned()),
        command: words(&KEYS.command),
        url,
        only: only.unwrap_or_default(),
        location,
        ..McpServerFacts::default()
    })
}
