//! Something that stands between a model and some of its tools, and for which of them it asks a person.

use bumpalo::Bump;

use super::spec::ToolSpec;
use crate::analysis::flow::{FileSpan, PathCondition};
use crate::analysis::libraries::wildcard_match;
use crate::base::source::Location;
use crate::base::vocabulary::ToolKind;
use crate::model::facts::{AgentFacts, McpServerFacts};

/// The name that stands for any tool that nothing names.
pub const ANY_TOOL: &str = "";

#[derive(Clone, Default)]
pub struct Gate<'a> {
    pub site: FileSpan,
    pub location: Location,
    /// The paths on which it asks, or else the names that it lists.
    pub asks_on: Vec<PathCondition<'a>>,
    pub listed: Vec<&'a str>,
    /// The paths on which it lets a call through unasked.
    pub passes_on: Vec<PathCondition<'a>>,
    /// Those of them on which it says so, which ends the matter for a permission callback.
    pub allows_on: Vec<PathCondition<'a>>,
    /// Rules for the tools that never reach it, and the names that reach it in spite of them.
    pub exempt: Vec<&'a str>,
    pub unexempt: Vec<&'a str>,
    /// The only tools that it is run for, if it is not run for all.
    pub matcher: Option<Vec<&'a str>>,
    /// It is a permission callback, which a mode or a rule can skip.
    pub is_permission: bool,
    /// It answers the framework's own requests for approval with yes.
    pub answers_itself: bool,
    /// The paths on which it refuses a call.
    pub refuses_on: Vec<PathCondition<'a>>,
    /// Where its function begins, if it is one.
    pub decider: Option<Location>,
    pub prompts: Vec<Location>,
}

/// Whether a permission rule lets some call of a tool through: `Bash(git:*)`, `mcp__docs`, `mcp__docs__*`.
fn admits(rule: &str, name: &str, is_served: bool) -> bool {
    match rule.strip_prefix("mcp__").map(|rest| rest.split_once("__").map_or("*", |(_, tool)| tool)) {
        Some(tool) if is_served => wildcard_match(tool, name) || wildcard_match(rule, name),
        _ => rule == name || wildcard_match(rule.split('(').next().unwrap_or(rule), name),
    }
}

impl<'a> Gate<'a> {
    fn is_run_for(&self, name: &str, is_served: bool) -> bool {
        let is_exempt = self.exempt.iter().any(|rule| admits(rule, name, is_served)) && !self.unexempt.contains(&name);
        !is_exempt && self.matcher.as_ref().is_none_or(|rules| rules.iter().any(|rule| admits(rule, name, is_served)))
    }

    pub fn asks(&self) -> bool {
        !self.asks_on.is_empty() || !self.listed.is_empty()
    }

    fn may_ask(&self, name: &str, is_served: bool) -> bool {
        self.is_run_for(name, is_served)
            && (self.listed.contains(&name) || self.asks_on.iter().any(|path| path.names.contains(name)))
    }

    fn unasked(&self, name: &str) -> impl Iterator<Item = PathCondition<'a>> {
        self.passes_on.iter().copied().filter(move |path| path.names.contains(name) && path.approval_of(name).is_none())
    }

    fn covers_tool(&self, name: &str, is_served: bool) -> bool {
        self.may_ask(name, is_served) && self.unasked(name).next().is_none()
    }

    pub fn covers(&self, name: &str) -> bool {
        self.covers_tool(name, false)
    }

    /// Whether it refuses every call of a tool.
    pub fn forbids(&self, name: &str) -> bool {
        self.is_run_for(name, false) && !self.may_ask(name, false) && self.unasked(name).next().is_none()
    }

    pub fn allows(&self, name: &str) -> bool {
        self.is_run_for(name, name.starts_with("mcp__")) && self.allows_on.iter().any(|path| path.names.contains(name))
    }

    /// Asking only above an amount caps what goes unasked.
    pub fn cap(&self, tool: &mut ToolSpec<'a>, arena: &'a Bump) {
        if self.may_ask(tool.name, tool.kind == ToolKind::McpTool) && tool.threshold.is_empty() {
            tool.threshold = self.unasked(tool.name).fold(PathCondition::DEAD, |all, path| all.or(path, arena)).caps;
        }
    }

    pub fn apply_to_server(&self, server: &mut McpServerFacts) {
        let prefix = format!("mcp__{}__", server.name.as_deref().unwrap_or("*"));
        let own = |rule: &&'a str| match rule.strip_prefix("mcp__") {
            Some(_) if server.name.is_none() => Some(rule.splitn(3, "__").nth(2).unwrap_or("*")),
            Some(_) if *rule == &prefix[..prefix.len() - 2] => Some("*"),
            Some(_) => rule.strip_prefix(&prefix),
            None => Some(*rule).filter(|_| !self.is_permission),
        };
        let asks_for_any = self.matcher.is_none()
            && self.asks_on.iter().any(|path| path.names.contains(ANY_TOOL))
            && self.unasked(ANY_TOOL).next().is_none();
        let named = self.asks_on.iter().chain(&self.passes_on).flat_map(|path| path.names.mentioned());
        let named = named.chain(&self.listed).chain(&self.exempt).chain(self.matcher.iter().flatten());
        let (mut asked, mut unasked) = (Vec::new(), Vec::new());
        for rule in named {
            let Some(name) =
                own(rule).or(Some(*rule).filter(|rule| !rule.starts_with("mcp__") && self.listed.contains(rule)))
            else {
                continue;
            };
            if self.covers_tool(rule, true) { &mut asked } else { &mut unasked }.push(name.to_owned());
        }
        if asks_for_any && unasked.is_empty() {
            server.approval.get_or_insert_with(|| self.location.clone());
        } else if asks_for_any || !asked.is_empty() {
            let asked = if asks_for_any { vec!["*".to_owned()] } else { asked };
            server.partial_approvals.push(crate::model::facts::PartialApproval {
                asked,
                unasked,
                location: self.location.clone(),
            });
        }
    }

    fn may_stop(&self, name: &str, is_served: bool) -> bool {
        self.may_ask(name, is_served)
            || (self.is_run_for(name, is_served) && self.refuses_on.iter().any(|path| path.names.contains(name)))
    }

    pub fn apply(&self, agent: &mut AgentFacts) {
        for tool in agent.tools.iter_mut().filter(|tool| self.may_stop(&tool.name, tool.kind == ToolKind::McpTool)) {
            tool.reach.deciders.extend(self.decider.clone());
            tool.reach.prompts.extend(self.prompts.iter().map(|prompt| vec![prompt.clone()]));
        }
        for tool in agent.tools.iter_mut().filter(|tool| self.covers_tool(&tool.name, tool.kind == ToolKind::McpTool)) {
            tool.approve(&self.location);
        }
        if self.covers(ANY_TOOL) {
            agent.own.approve(&self.location);
        }
        agent.mcp_servers.iter_mut().for_each(|server| self.apply_to_server(server));
    }
}
