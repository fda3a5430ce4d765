//! Chooses among the views that several runs had of one agent, and combines them.

use rustc_hash::FxHashSet;

use super::candidate::{AgentCandidate, file_stem};
use crate::analysis::flow::{CallContext, FileSpan, Program};
use crate::model::facts::ToolFacts;
use crate::syntax::ir::{Module, TOP_LEVEL};

/// Drops the views that tests had of other code, and those that a view through a real caller overrides.
pub fn best_informed<T>(views: Vec<T>, in_test: bool, call_context: impl Fn(&T) -> &CallContext) -> Vec<T> {
    not_overridden(views, in_test, call_context, |_| false)
}

/// Where a reply is only text, a caller's search may have seen one use of it and stopped short of another.
pub fn best_of_agent(views: Vec<AgentCandidate>, in_test: bool) -> Vec<AgentCandidate> {
    let reads_text = views.iter().any(|view| {
        let has_tools = !view.facts.tools.is_empty() || !view.facts.unresolved_tools.is_empty();
        view.is_hand_written && !has_tools && !view.call_context.entry.in_test
    });
    let acts = |view: &AgentCandidate| {
        let reaches = view.facts.tools.iter().map(|tool| &tool.reach).chain([&view.facts.own]);
        reaches.flat_map(|reach| &reach.effects).any(|effect| effect.capability.is_high_impact())
    };
    not_overridden(without_unfilled_servers(views), in_test, |view| &view.call_context, |view| reads_text && acts(view))
}

fn not_overridden<T>(
    mut views: Vec<T>,
    in_test: bool,
    call_context: impl Fn(&T) -> &CallContext,
    is_kept: impl Fn(&T) -> bool,
) -> Vec<T> {
    if !in_test && views.iter().any(|view| !call_context(view).entry.in_test) {
        views.retain(|view| !call_context(view).entry.in_test);
    }
    let called: FxHashSet<FileSpan> =
        views.iter().flat_map(|view| call_context(view).through.iter().copied()).collect();
    let stands =
        |view: &T| call_context(view).entry.is_external || !called.contains(&call_context(view).entry.function);
    // Functions that call each other override each other, and then all views stand.
    if views.iter().any(stands) {
        views.retain(|view| stands(view) || is_kept(view));
    }
    views
}

/// A caller that makes a server need not be what fills it, as when a lifespan does. Its view then overrides no other.
fn without_unfilled_servers(mut views: Vec<AgentCandidate>) -> Vec<AgentCandidate> {
    let is_filled = |view: &AgentCandidate| {
        view.facts.is_mcp_server() && !view.facts.tools.is_empty() && !view.call_context.entry.in_test
    };
    if views.iter().any(is_filled) {
        views.retain(|view| !view.facts.tools.is_empty() || !view.facts.unresolved_tools.is_empty());
    }
    views
}

/// Drops what a package's factory seems to make with unknown tools, if nothing calls it and the agent has real callers.
pub fn drop_unused(program: &Program, views: &mut Vec<AgentCandidate>) {
    let is_unused = |view: &AgentCandidate| {
        !view.facts.unresolved_tools.is_empty() && is_only_exported(program, view.call_context.entry.function)
    };
    if views.len() > 1 && views.iter().any(|view| !view.facts.tools.is_empty() && !is_unused(view)) {
        views.retain(|view| !is_unused(view));
    }
}

/// Whether a function is passed on by a package's index, and no file of the program calls or imports it otherwise.
fn is_only_exported(program: &Program, site: FileSpan) -> bool {
    let project = program.project;
    let function = project.module(site.file).and_then(|module| module.functions.iter().find(|it| it.span == site.span));
    let Some(name) = function.filter(|it| it.parent == Some(TOP_LEVEL)).and_then(|it| it.name.as_ref()) else {
        return false;
    };
    let imports = |module: &Module| module.imports.iter().any(|import| import.member.as_ref() == Some(name));
    let is_index = |file| matches!(file_stem(&project.file(file).path), "__init__" | "index");
    let modules = project.modules().filter(|(file, _)| !project.is_test(*file));
    let mut users = modules.filter(|(_, module)| imports(module) || module.called.contains(name)).peekable();
    users.peek().is_some() && users.all(|(file, module)| is_index(file) && !module.called.contains(name))
}

pub fn acting_tools(views: &[AgentCandidate]) -> Vec<ToolFacts> {
    let of_loops =
        views.iter().filter(|view| views.len() > 1 && view.is_hand_written && !view.call_context.entry.in_test);
    of_loops.flat_map(|view| &view.facts.tools).filter(|tool| !tool.reach.effects.is_empty()).cloned().collect()
}

/// A caller's search has less budget left for a loop than the loop's own. A tool that it saw do nothing keeps what the other saw.
pub fn restore_effects(views: &mut [AgentCandidate], followed: &[ToolFacts]) {
    let is_same = |one: &ToolFacts, other: &ToolFacts| one.name == other.name && one.location == other.location;
    let kept = acting_tools(views);
    let tools = views.iter_mut().flat_map(|view| &mut view.facts.tools);
    for tool in tools.filter(|tool| tool.reach.effects.is_empty() && !kept.iter().any(|other| is_same(other, tool))) {
        if let Some(other) = followed.iter().find(|other| is_same(other, tool)) {
            tool.reach.merge(other.reach.clone());
        }
    }
}

pub fn combine(mut whole: AgentCandidate, view: AgentCandidate) -> AgentCandidate {
    let (agent, other) = (&mut whole.facts, view.facts);
    agent.location = agent.location.clone().min(other.location);
    agent.display_name = agent.display_name.take().or(other.display_name);
    agent.temperature = agent.temperature.or(other.temperature);
    agent.bypass = agent.bypass.take().or(other.bypass);
    let evidence: Vec<_> = other
        .evidence
        .into_iter()
        .filter(|evidence| agent.evidence.iter().all(|known| known.id != evidence.id))
        .collect();
    agent.evidence.extend(evidence);
    agent.aliases.extend(other.aliases);
    agent.aliases.extend(whole.is_stated.then(|| (agent.location.path.to_string(), other.symbol)));
    agent.frameworks.extend(other.frameworks);
    agent.providers.extend(other.providers);
    agent.models.extend(other.models);
    agent.unresolved_tools.extend(other.unresolved_tools);
    agent
        .delegate_approvals
        .retain(|key, _| !other.delegates.contains(key) || other.delegate_approvals.contains_key(key));
    agent
        .delegate_approvals
        .extend(other.delegate_approvals.into_iter().filter(|(key, _)| !agent.delegates.contains(key)));
    agent.delegates.extend(other.delegates);
    agent.controls.extend(other.controls);
    agent.own.merge(other.own);
    let instructions: Vec<_> =
        other.instructions.into_iter().filter(|text| !agent.instructions.contains(text)).collect();
    agent.instructions.extend(instructions);
    let servers: Vec<_> = other
        .mcp_servers
        .into_iter()
        .filter(|server| agent.mcp_servers.iter().all(|known| known.location != server.location))
        .collect();
    agent.mcp_servers.extend(servers);
    agent.tools.extend(other.tools);
    whole.consents.extend(view.consents);
    whole.latent.extend(view.latent);
    whole.needs_delegate &= view.needs_delegate;
    whole.takes_tools |= view.takes_tools;
    whole.provider_methods.extend(view.provider_methods);
    whole
}
