//! Hooks and skills, which other clients write as Claude Code does.

use std::collections::BTreeSet;

use super::{FRAMEWORK, by_lines, names, split};
use crate::analysis::libraries::Libraries;
use crate::base::document::{self, Node};
use crate::base::files::Files;
use crate::base::paths::{file_name, parent};
use crate::base::source::{Redacted, SourceFile};
use crate::base::vocabulary::Capability;
use crate::discover::context::Notices;
use crate::input::tree::lists_hooks;
use crate::model::facts::short_digest;
use crate::model::registry::{Hook, Skill};

const CLIENTS: [(&str, &str); 7] = [
    (".claude", "claude"),
    (".gemini", "gemini"),
    (".codex", "codex"),
    (".agents", "codex"),
    (".cursor", "cursor"),
    (".github", "copilot"),
    (".opencode", "opencode"),
];
/// The keys that say what a hook runs.
const COMMANDS: [&str; 3] = ["command", "bash", "powershell"];
const OTHER_ACTIONS: [&str; 2] = ["url", "prompt"];

/// A plugin's files lie in no client's folder.
fn client_of(path: &str) -> String {
    let known = path.rsplit('/').find_map(|folder| CLIENTS.iter().find(|(name, _)| *name == folder));
    known.map_or("claude", |(_, client)| client).into()
}

pub fn read(files: Files, libraries: &Libraries, notices: &mut Notices) -> (Vec<Hook>, Vec<Skill>) {
    let (mut hooks, mut skills) = (Vec::new(), Vec::new());
    for file in files.0 {
        if lists_hooks(&file.path) && file.code().contains("\"hooks\"") {
            match document::json(file.code()) {
                Ok(root) => add_hooks(file, &root, &mut hooks),
                Err(error) => notices.syntax_error(file, &error, "its hooks are not read"),
            }
        } else if file_name(&file.path) == "SKILL.md"
            && let Some((header, _)) = split(file.code())
        {
            let header = document::yaml(header).unwrap_or_else(|_| by_lines(header));
            add_hooks(file, &header, &mut hooks);
            skills.push(skill(file, &header, libraries));
        }
    }
    (hooks, skills)
}

fn add_hooks(file: &SourceFile, root: &Node, hooks: &mut Vec<Hook>) {
    for (event, groups) in root.members_at("hooks") {
        for group in groups.items() {
            let matcher = group.text_at("matcher").filter(|matcher| !matcher.is_empty());
            for action in group.get("hooks").map_or(std::slice::from_ref(group), Node::items) {
                let parts = COMMANDS.iter().chain(&OTHER_ACTIONS).chain(&["args"]).flat_map(|key| action.items_at(key));
                let words: Vec<&str> = parts.filter_map(Node::text).flat_map(str::split_whitespace).collect();
                let runs = COMMANDS.iter().any(|key| action.get(key).is_some()).then_some(Capability::ShellExecution);
                let posts = action.get("url").map(|_| Capability::ExternalHttp);
                hooks.extend((!words.is_empty()).then(|| Hook {
                    name: Redacted::new(&matcher.map_or(event.to_string(), |matcher| format!("{event} ({matcher})"))),
                    client: client_of(&file.path),
                    event: Redacted::new(event),
                    capabilities: posts.iter().chain(&runs).map(ToString::to_string).collect(),
                    code_digest: short_digest(&Redacted::new(&words.join(" ")), 16),
                    location: (&file.location(action.offset)).into(),
                }));
            }
        }
    }
}

fn skill(file: &SourceFile, header: &Node, libraries: &Libraries) -> Skill {
    let listed = header.get("allowed-tools");
    let allowed = names(listed);
    let effects = |rule: &String| libraries.named_tool(FRAMEWORK, rule).map_or(&[][..], |row| &row.effect[..]);
    let is_high_impact = |rule: &&String| *rule == "*" || effects(rule).iter().any(|effect| effect.is_high_impact());
    let capabilities: BTreeSet<String> = allowed.iter().flat_map(effects).map(ToString::to_string).collect();
    Skill {
        name: Redacted::new(header.text_at("name").unwrap_or(file_name(parent(&file.path)))),
        client: client_of(&file.path),
        allowed_tools: allowed.iter().map(|rule| Redacted::new(rule)).collect(),
        high_impact_tools: allowed.iter().filter(is_high_impact).map(|rule| Redacted::new(rule)).collect(),
        capabilities: capabilities.into_iter().collect(),
        location: (&file.location(listed.map_or(0, |listed| listed.offset))).into(),
    }
}
