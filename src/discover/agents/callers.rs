//! A wrapper round a model call that its callers, or its class's subclasses, give different tools is one agent for each.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{AgentCandidate, enclosing_name, file_stem};
use super::explore::Explorer;
use crate::analysis::flow::{CallContext, CallLink, Event, FileSpan, Interpreter};
use crate::base::source::Span;

impl<'a> Explorer<'a> {
    /// The agent as it would be at the subclass which inherits the method that leads to a model call.
    pub(super) fn subclass_above(&self, event: &Event<'a>) -> Option<AgentCandidate> {
        let class = CallLink::unwind(event.chain).find_map(|link| {
            let class = self.interpreter.object(self.interpreter.class_of(link.receiver?)?).site;
            let method = link.callee;
            let is_own = class.file == method.file && class.span.range().contains(&(method.span.start as usize));
            (!is_own).then_some(class)
        })?;
        let mut subclass = AgentCandidate::new(&self.interpreter, class, CallContext::default());
        subclass.facts.symbol = enclosing_name(&self.interpreter, class);
        Some(subclass)
    }

    /// The agent as it would be at each call that handed it tools.
    pub(super) fn callers_in(
        &self,
        call_context: &CallContext,
        name: fn(&Interpreter, FileSpan) -> String,
    ) -> Vec<AgentCandidate> {
        let at = |site: &FileSpan| {
            let mut caller = AgentCandidate::new(&self.interpreter, *site, CallContext::default());
            caller.facts.symbol = name(&self.interpreter, *site);
            caller
        };
        call_context.givers.iter().map(at).collect()
    }

    /// Whether the innermost function at a place has a parameter for tools.
    pub(super) fn takes_tools(&self, site: FileSpan) -> bool {
        let function = self.interpreter.functions_at(site).next();
        function.into_iter().flat_map(|function| &function.params).any(|param| {
            self.interpreter.source_text(FileSpan { span: param.span, ..site }).to_lowercase().contains("tool")
        })
    }
}

fn tool_names(view: &AgentCandidate) -> BTreeSet<&str> {
    view.facts.tools.iter().map(|tool| &*tool.name).collect()
}

/// The nearest level of callers at which each call has one list of tools, if the lists differ at all. Failing that, the
/// nearest that tells any apart.
fn telling_depth(views: &[&AgentCandidate]) -> Option<usize> {
    let lists: BTreeSet<_> = views.iter().map(|view| tool_names(view)).filter(|names| !names.is_empty()).collect();
    let depths = views.iter().map(|view| view.callers.len()).min().filter(|_| lists.len() > 1)?;
    let has_one_list_each = |depth: &usize| {
        let mut by_call = BTreeMap::new();
        views.iter().filter(|view| !view.facts.tools.is_empty()).all(|view| {
            *by_call.entry(view.callers[*depth].site).or_insert_with(|| tool_names(view)) == tool_names(view)
        })
    };
    let has_several_calls =
        |depth: &usize| views.iter().any(|view| view.callers[*depth].site != views[0].callers[*depth].site);
    (0..depths).find(has_one_list_each).or_else(|| (0..depths).find(has_several_calls))
}

/// The views of each agent that a model call stands for. `is_alone` says that its file has no other.
pub fn split(identity: FileSpan, views: Vec<AgentCandidate>, is_alone: bool) -> Vec<(FileSpan, Vec<AgentCandidate>)> {
    if views.len() >= identity.span.range().len() {
        return vec![(identity, views)];
    }
    let by_subclass = |mut views: Vec<AgentCandidate>| {
        views.iter_mut().for_each(|view| view.callers = Vec::from_iter(view.subclass.take().map(|subclass| *subclass)));
        by_caller(views, is_alone)
    };
    let agents: Vec<_> = by_caller(views, is_alone).into_iter().flat_map(by_subclass).collect();
    // Each identity lies within the wrapper's, so that whatever refers to the wrapper refers to them all.
    let within = (identity.span.start + 1..).map(|start| FileSpan { span: Span { start, end: start }, ..identity });
    if agents.len() == 1 { [identity].into_iter().zip(agents).collect() } else { within.zip(agents).collect() }
}

fn by_caller(views: Vec<AgentCandidate>, is_alone: bool) -> Vec<Vec<AgentCandidate>> {
    let given: Vec<&AgentCandidate> = views.iter().filter(|view| !view.callers.is_empty()).collect();
    let Some(depth) = telling_depth(&given) else { return vec![views] };
    let mut by_call: BTreeMap<FileSpan, Vec<AgentCandidate>> = BTreeMap::new();
    let of_tools = views.iter().flat_map(|view| &view.facts.tools).flat_map(|tool| &tool.reach.effects);
    let of_tools: BTreeSet<_> = of_tools.map(|effect| effect.site().clone()).collect();
    // With no tools from a caller, the wrapper is an agent only if it has some of its own.
    for mut view in views.into_iter().filter(|view| !view.callers.is_empty() || !view.facts.tools.is_empty()) {
        // The wrapper's branch for a tool that only another caller offers is not this agent's.
        if view.facts.unresolved_tools.is_empty() && !view.facts.tools.is_empty() {
            view.facts.own.effects.retain(|effect| !of_tools.contains(effect.site()));
        }
        if depth < view.callers.len() {
            let (caller, path) = (view.callers.swap_remove(depth), view.facts.location.path.to_string());
            view.facts.aliases.extend(is_alone.then(|| (path.clone(), file_stem(&path).to_owned())));
            view.move_to(caller);
        }
        by_call.entry(view.site).or_default().push(view);
    }
    by_call.into_values().collect()
}
