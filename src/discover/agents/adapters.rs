//! A provider class passes its caller's tools on to one vendor. The agent is the caller.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::candidate::{AgentCandidate, enclosing_name, file_stem};
use super::explore::Explorer;
use crate::analysis::flow::{CallContext, CallLink, Event, FileSpan, Program};
use crate::base::vocabulary::ToolKind;
use crate::syntax::ir::{Expr, ExprKind, ParamKind};

/// A call above a model call that hands tools to a method, which may be one provider's among several.
#[derive(Clone)]
pub struct ProviderCall {
    callee: FileSpan,
    method: String,
    /// The agent, if it is at this call.
    caller: AgentCandidate,
}

impl<'a> Explorer<'a> {
    pub(super) fn provider_calls(&self, event: &Event<'a>) -> Vec<ProviderCall> {
        let links = CallLink::unwind(event.chain).filter(|link| {
            link.site != link.callee
                && !self.only_forwards(link.site)
                && (self.takes_tools(link.callee) || self.takes_tools_in_options(link.callee))
        });
        links
            .filter_map(|link| {
                let method = self.interpreter.functions_at(link.callee).next()?.name.as_deref()?.to_owned();
                let mut caller = AgentCandidate::new(&self.interpreter, link.site, CallContext::default());
                caller.identity = self.function_around(link.site);
                caller.facts.symbol = enclosing_name(&self.interpreter, link.site);
                caller.callers = self.callers_in(&self.interpreter.call_context_through(link.caller), enclosing_name);
                Some(ProviderCall { callee: link.callee, method, caller })
            })
            .collect()
    }

    /// Whether a call is in a decorator's wrapper, which takes any arguments.
    fn only_forwards(&self, call: FileSpan) -> bool {
        self.interpreter.functions_at(call).next().is_some_and(|function| {
            function.receiver.is_none() && function.params.first().is_some_and(|param| param.kind == ParamKind::Rest)
        })
    }

    /// As in `options.tools`, where `options` is a parameter.
    fn takes_tools_in_options(&self, site: FileSpan) -> bool {
        let module = self.interpreter.module(site.file);
        self.interpreter.functions_at(site).next().is_some_and(|function| {
            let is_options = |base: &Expr| matches!(base.kind, ExprKind::Var(var) if function.params.iter().any(|param| param.name == module.var_name(var) && param.name != "self"));
            function.has_expr(|expr| matches!(expr, ExprKind::Attr(base, name) if name == "tools" && is_options(base)))
        })
    }
}

/// Moves the model calls that one call reaches through different providers to that call. Returns where each went.
pub fn unite(views: &mut BTreeMap<FileSpan, Vec<AgentCandidate>>) -> BTreeMap<FileSpan, FileSpan> {
    let mut reached: BTreeMap<(FileSpan, &str), [BTreeSet<FileSpan>; 2]> = BTreeMap::new();
    for view in views.values().flatten() {
        for call in &view.provider_calls {
            let [callees, model_calls] = reached.entry((call.caller.site, &call.method)).or_default();
            callees.insert(call.callee);
            model_calls.insert(view.identity);
        }
    }
    reached.retain(|_, [callees, model_calls]| callees.len() > 1 && model_calls.len() > 1);
    let forks: BTreeSet<FileSpan> = reached.into_keys().map(|(site, _)| site).collect();
    let mut moved = BTreeMap::new();
    for mut view in std::mem::take(views).into_values().flatten() {
        let mut calls = std::mem::take(&mut view.provider_calls).into_iter();
        if let Some(ProviderCall { method, mut caller, .. }) = calls.find(|call| forks.contains(&call.caller.site)) {
            moved.insert(view.identity, caller.identity);
            let path = view.facts.location.path.to_string();
            view.facts.aliases.insert((path.clone(), file_stem(&path).to_owned()));
            (view.identity, view.callers) = (caller.identity, std::mem::take(&mut caller.callers));
            view.takes_tools = !view.callers.is_empty();
            view.provider_methods.insert(method);
            view.move_to(caller);
        }
        views.entry(view.identity).or_default().push(view);
    }
    moved
}

/// A wrapper with several backends is split at the same callers for each. The best informed stands for the others.
pub fn fold_backends(agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    let mut by_site: BTreeMap<FileSpan, Vec<FileSpan>> = BTreeMap::new();
    for (identity, agent) in agents.iter().filter(|(_, agent)| agent.is_hand_written) {
        by_site.entry(agent.site).or_default().push(*identity);
    }
    for mut same in by_site.into_values().filter(|same| same.len() > 1) {
        same.sort_by_key(|identity| !agents[identity].facts.unresolved_tools.is_empty());
        let names: BTreeSet<String> = agents[&same[0]].facts.tools.iter().map(|tool| tool.name.clone()).collect();
        for other in &same[1..] {
            let is_covered = agents[other]
                .facts
                .tools
                .iter()
                .all(|tool| names.contains(&tool.name) && tool.reach.effects.is_empty());
            if is_covered
                && let Some(backend) = agents.remove(other)
                && let Some(agent) = agents.get_mut(&same[0])
            {
                agent.facts.aliases.extend(backend.facts.aliases);
                agent.facts.providers.extend(backend.facts.providers);
            }
        }
    }
}

/// A client's method that nothing calls, beside one that is given tools, is only another way to the same model.
pub fn fold_uncalled(program: &Program, agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    let project = program.project;
    let is_called =
        |name: &str| project.modules().any(|(file, module)| !project.is_test(file) && module.called.contains(name));
    let mut equipped = BTreeMap::new();
    for (identity, _) in agents.iter().filter(|(_, agent)| agent.is_hand_written && !agent.facts.tools.is_empty()) {
        equipped.entry(identity.file).or_insert(*identity);
    }
    let is_idle = |identity: &FileSpan, agent: &mut AgentCandidate| {
        let facts = &agent.facts;
        agent.is_hand_written
            && agent.takes_tools
            && !agent.call_context.entry.is_external
            && facts.tools.is_empty()
            && facts.own.effects.is_empty()
            && equipped.contains_key(&identity.file)
            && agent.outer_function.as_deref().is_some_and(|name| !is_called(name))
    };
    for (identity, idle) in agents.extract_if(.., is_idle).collect::<Vec<_>>() {
        let alias = (idle.facts.location.path.to_string(), idle.facts.symbol);
        agents.entry(equipped[&identity.file]).and_modify(|agent| _ = agent.facts.aliases.insert(alias));
    }
}

/// Folds the model calls inside providers into the agents that call those providers by their interface.
pub fn fold(program: &Program, agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    let forwarders: Vec<_> = agents.iter().filter(|(_, agent)| agent.takes_tools).collect();
    let mut folded: BTreeMap<FileSpan, Vec<FileSpan>> = BTreeMap::new();
    for (caller, agent) in agents.iter().filter(|(_, agent)| !program.project.is_test(agent.site.file)) {
        let classes = agent.provider_methods.iter().flat_map(|method| program.index.classes_with(caller.file, method));
        let providers: FxHashSet<_> = classes.collect();
        let has_provider = |site: &FileSpan| {
            let mut bases = program.project.module(site.file).into_iter().flat_map(|module| &module.subclasses);
            providers.iter().any(|(file, _)| *file == site.file)
                || bases.any(|(_, base)| providers.iter().any(|(_, class)| base == class))
        };
        if agent.takes_tools && has_provider(caller) {
            continue;
        }
        for (site, adapter) in forwarders.iter().filter(|(site, _)| has_provider(site)) {
            let mut forwarded = adapter.facts.tools.iter().filter(|tool| tool.kind != ToolKind::LibraryTool).peekable();
            let is_given_some = forwarded.peek().is_some() || !adapter.facts.unresolved_tools.is_empty();
            if is_given_some && forwarded.all(|tool| agent.facts.tools.iter().any(|own| own.name == tool.name)) {
                folded.entry(**site).or_default().push(*caller);
            }
        }
    }
    for (adapter, callers) in folded {
        let Some(AgentCandidate { facts: adapter, .. }) = agents.remove(&adapter) else { continue };
        let path = adapter.location.path.to_string();
        for caller in callers {
            let Some(caller) = agents.get_mut(&caller).map(|caller| &mut caller.facts) else { continue };
            caller.aliases.extend([&adapter.symbol, file_stem(&path)].map(|name| (path.clone(), name.to_owned())));
            caller.providers.extend(adapter.providers.iter().cloned());
            // The run through this provider may have followed a tool further.
            let followed = adapter.tools.iter().filter(|tool| tool.resolved && tool.kind != ToolKind::LibraryTool);
            for tool in followed {
                let own = caller.tools.iter_mut().filter(|own| own.name == tool.name);
                own.for_each(|own| {
                    own.approval = own.approval.take().filter(|_| tool.approval.is_some());
                    own.reach.merge(tool.reach.clone());
                });
            }
        }
    }
}
