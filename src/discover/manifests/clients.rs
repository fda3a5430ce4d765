//! The files in which editors and other MCP clients list their servers.

use super::{Bypass, Configured};
use crate::base::document::{self, Node};
use crate::base::files::Files;
use crate::base::paths::file_name;
use crate::base::source::{Location, SourceFile};
use crate::discover::context::Notices;
use crate::discover::masking;
use crate::input::tree::{is_client_settings, lists_servers};
use crate::model::facts::McpServerFacts;

fn is_client_file(file: &SourceFile) -> bool {
    let concerns_us = || ["mcp", "Mcp", "autoApprove", "permissions"].iter().any(|word| file.code().contains(word));
    lists_servers(&file.path) || (is_client_settings(&file.path) && concerns_us())
}

pub fn read(files: Files, configured: &mut Configured, notices: &mut Notices) {
    for file in files.0.iter().filter(|file| is_client_file(file)) {
        match document::json(file.code()) {
            Ok(root) => {
                servers(file, &root, configured, notices);
                configured.bypasses.extend(settings_bypasses(file, &root));
            }
            Err(error) => notices.syntax_error(file, &error, "its MCP servers and approval settings are not read"),
        }
    }
}

fn servers(file: &SourceFile, root: &Node, configured: &mut Configured, notices: &mut Notices) {
    let listed = ["mcpServers", "servers", "mcp.servers"].into_iter().find_map(|path| root.at(path));
    // A plugin's `.mcp.json` is the table of servers itself.
    let table = listed.or((file_name(&file.path) == ".mcp.json").then_some(root));
    if let Some(table) = listed
        .filter(|table| table.members().is_empty() && table.items().iter().any(|item| !std::ptr::eq(item, *table)))
    {
        notices.warn(
            file.location(table.offset),
            "the servers are a list, so none is read; clients expect a table of them by name",
        );
    }
    for (name, entry) in table.map_or(&[][..], Node::members) {
        if entry.get("disabled").is_some_and(Node::is_true) {
            continue;
        }
        let Some(server) = server(name, entry, file.location(entry.offset)) else {
            if listed.is_some() {
                notices.warn(
                    file.location(entry.offset),
                    format!("the MCP server \"{name}\" has neither `command` nor `url`, so it is not listed"),
                );
            }
            continue;
        };
        let covers_all =
            |setting: &&Node| setting.is_true() || setting.items().iter().any(|tool| tool.text() == Some("*"));
        if let Some(setting) =
            ["autoApprove", "alwaysAllow", "trust"].into_iter().filter_map(|key| entry.get(key)).find(covers_all)
        {
            let description = format!("every tool of the MCP server \"{name}\" is approved in advance");
            configured.bypasses.push(Bypass { location: file.location(setting.offset), description });
        }
        configured.servers.push(server);
    }
}

/// One entry of a table of servers, if it says how to reach one.
pub fn server(name: &str, entry: &Node, location: Location) -> Option<McpServerFacts> {
    for (name, value) in entry.members_at("env").iter().chain(entry.members_at("headers")) {
        masking::mask_setting(name, value.text().unwrap_or_default());
    }
    let words = entry.items_at("command").iter().chain(entry.items_at("args"));
    let command: Vec<String> =
        words.filter_map(|word| word.text().map(str::to_owned).or_else(|| Some(word.number()?.to_string()))).collect();
    let url = ["url", "serverUrl", "httpUrl"].into_iter().find_map(|key| entry.text_at(key)).map(str::to_owned);
    (entry.get("command").is_some() || url.is_some()).then(|| McpServerFacts {
        partial_approvals: Vec::new(),
        only: Vec::new(),
        name: Some(name.to_owned()),
        command,
        url,
        location,
        approval: None,
    })
}

fn settings_bypasses(file: &SourceFile, root: &Node) -> Vec<Bypass> {
    let mode = root.at("permissions.defaultMode").filter(|mode| mode.text() == Some("bypassPermissions"));
    let everything = root.items_at("permissions.allow").iter().find(|rule| rule.text() == Some("*"));
    let switched_on = |key| root.get(key).filter(|setting| setting.is_true());
    let found = [
        (mode, "Claude Code runs every tool without asking"),
        (everything, "every tool is allowed in advance"),
        (
            switched_on("enableAllProjectMcpServers"),
            "every MCP server that is added to the project starts without being approved",
        ),
        (
            switched_on("chat.tools.autoApprove").or(switched_on("chat.tools.global.autoApprove")),
            "VS Code runs every tool without asking",
        ),
    ];
    let bypass = |(setting, description): (Option<&Node>, &str)| {
        Some(Bypass { location: file.location(setting?.offset), description: description.to_owned() })
    };
    found.into_iter().filter_map(bypass).collect()
}
