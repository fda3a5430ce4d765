//! Claude Code's permission rules, and which calls they leave a person to approve.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::document;
use crate::base::files::Files;
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, ToolKind};
use crate::model::facts::{AgentFacts, Bound, BoundKind};

/// How many `__` of a tool's name are tried as the end of its server's name.
const MOST_SEPARATORS: usize = 16;

/// `Bash` for `Bash(git diff:*)`.
pub fn tool_of(rule: &str) -> &str {
    rule.split('(').next().unwrap_or(rule)
}

/// `docs` for `mcp__docs__search`.
pub fn server_of(rule: &str) -> Option<&str> {
    rule.strip_prefix("mcp__")?.split("__").next()
}

#[derive(Default)]
pub struct Denials {
    rules: FxHashSet<String>,
    /// The same without a closing `__*`.
    stems: FxHashSet<String>,
}

impl Extend<String> for Denials {
    fn extend<I: IntoIterator<Item = String>>(&mut self, rules: I) {
        for rule in rules {
            self.stems.insert(rule.trim_end_matches("__*").to_owned());
            self.rules.insert(rule);
        }
    }
}

impl Denials {
    pub fn cover_tool(&self, name: &str) -> bool {
        let separators = name.match_indices('_').map(|(at, _)| at).filter(|at| name[*at..].starts_with("__"));
        self.rules.contains(name)
            || self.rules.contains(tool_of(name))
            || separators.take(MOST_SEPARATORS).any(|at| self.stems.contains(&name[..at]))
    }

    pub fn cover_server(&self, name: &str) -> bool {
        self.stems.contains(&format!("mcp__{name}"))
    }
}

/// The rules that allow one tool, or tools of one server.
struct Allowance {
    first: String,
    location: Location,
    /// Of the first, among all the rules.
    order: usize,
    count: usize,
    /// One of them has no condition.
    is_whole: bool,
}

/// A project's `permissions`, from `.claude/settings.json` and `settings.local.json`.
#[derive(Default)]
pub struct Permissions {
    pub mode: Option<String>,
    pub denials: Denials,
    allows_everything: bool,
    /// `sandbox.enabled` and `sandbox.autoAllowBashIfSandboxed`, where they are set.
    sandbox: [Option<bool>; 2],
    by_tool: FxHashMap<String, Allowance>,
    by_server: FxHashMap<String, Allowance>,
}

impl Permissions {
    pub fn read(files: Files, project: &str) -> Self {
        let (mut permissions, mut order) = (Self::default(), 0..);
        for name in ["settings.json", "settings.local.json"] {
            let Some(file) = files.get(&format!("{project}.claude/{name}")) else { continue };
            // The reader of client files reports a syntax error.
            let Ok(settings) = document::json(file.code()) else { continue };
            permissions.mode = settings.text_at("permissions.defaultMode").map(str::to_owned).or(permissions.mode);
            let keys = ["enabled", "autoAllowBashIfSandboxed"];
            for (known, key) in permissions.sandbox.iter_mut().zip(keys) {
                *known = settings
                    .get("sandbox")
                    .and_then(|sandbox| sandbox.get(key))
                    .map(document::Node::is_true)
                    .or(*known);
            }
            let rules = |path| settings.items_at(path).iter().filter_map(|rule| Some((rule.text()?, rule.offset)));
            permissions.denials.extend(rules("permissions.deny").map(|(rule, _)| rule.to_owned()));
            for ((rule, offset), order) in rules("permissions.allow").zip(&mut order) {
                permissions.allow(rule, &file.location(offset), order);
            }
        }
        permissions
    }

    fn allow(&mut self, rule: &str, location: &Location, order: usize) {
        self.allows_everything |= rule == "*";
        for (index, key) in [(&mut self.by_tool, Some(tool_of(rule))), (&mut self.by_server, server_of(rule))] {
            let Some(key) = key else { continue };
            let first =
                || Allowance { first: rule.to_owned(), location: location.clone(), order, count: 0, is_whole: false };
            let allowance = index.entry(key.to_owned()).or_insert_with(first);
            allowance.count += 1;
            allowance.is_whole |= matches!(&rule[tool_of(rule).len()..], "" | "(*)" | "(**)" | "(:*)");
        }
    }

    /// Records where a person is asked, when the agent runs in this mode.
    pub fn approve(&self, agent: &mut AgentFacts, mode: &str) {
        // The other modes ask nobody: they allow everything, deny what no rule allows, or let a model decide.
        if !matches!(mode, "default" | "plan" | "acceptEdits") || self.allows_everything {
            return;
        }
        for tool in &mut agent.tools {
            let has = |capability| tool.reach.effects.iter().any(|effect| effect.capability == capability);
            let edits = has(Capability::FilesystemWrite);
            let allowances = [
                self.by_tool.get(&tool.name),
                self.by_tool.get("Edit").filter(|_| edits && tool.name != "Edit"),
                server_of(&tool.name).and_then(|server| self.by_server.get(server)),
            ];
            let allowances = || allowances.into_iter().flatten();
            let never_asks =
                has(Capability::FilesystemRead) || (tool.reach.effects.is_empty() && tool.kind != ToolKind::McpTool);
            // In the sandbox commands run unasked unless that is turned off.
            let is_sandboxed = tool.name == "Bash" && matches!(self.sandbox, [Some(true), None | Some(true)]);
            if never_asks
                || is_sandboxed
                || (edits && mode == "acceptEdits")
                || allowances().any(|allowance| allowance.is_whole)
            {
                continue;
            }
            let Some(Allowance { first, location, .. }) = allowances().min_by_key(|allowance| allowance.order) else {
                tool.approve(&agent.location);
                continue;
            };
            let guard = match allowances().map(|allowance| allowance.count).sum::<usize>() - 1 {
                0 => format!("asks outside {first}"),
                more => format!("asks outside {first} and {more} more rules"),
            };
            for effect in &mut tool.reach.effects {
                let kind = BoundKind::Cap { subject: tool.name.clone(), limit: None };
                effect.bounds.push(Bound { guard: guard.clone(), location: location.clone(), kind });
            }
        }
        for server in &mut agent.mcp_servers {
            if !server.name.as_ref().is_some_and(|name| self.by_server.contains_key(name)) {
                server.approval = Some(agent.location.clone());
            }
        }
    }
}
