//! A wrapper round a model call that its callers give different tools is one agent for each caller.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{AgentCandidate, file_stem};
use super::explore::Explorer;
use crate::analysis::flow::{CallContext, CallLink, Event, FileSpan};
use crate::base::source::Span;

/// How many functions may pass the tools on.
const MAX_WRAPPERS: usize = 3;

impl<'a> Explorer<'a> {
    /// The calls above a model call, as far as each goes to a function that takes tools.
    pub(super) fn callers_of(&self, event: &Event<'a>) -> Vec<AgentCandidate> {
        let takes_tools = |link: &&CallLink| {
            let function = self.interpreter.functions_at(link.callee).next();
            link.site != link.callee
                && function.into_iter().flat_map(|function| &function.params).any(|param| {
                    let text = self.interpreter.source_text(FileSpan { span: param.span, ..link.callee });
                    text.to_lowercase().contains("tool")
                })
        };
        let links = CallLink::unwind(event.chain).take(MAX_WRAPPERS).take_while(takes_tools);
        links.map(|link| AgentCandidate::new(&self.interpreter, link.site, CallContext::default())).collect()
    }
}

fn tool_names(view: &AgentCandidate) -> BTreeSet<&str> {
    view.facts.tools.iter().map(|tool| &*tool.name).collect()
}

/// The nearest level of callers at which each call has one list of tools, if the lists differ at all.
fn telling_depth(views: &[AgentCandidate]) -> Option<usize> {
    let lists: BTreeSet<_> = views.iter().map(tool_names).filter(|names| !names.is_empty()).collect();
    let depths = views.iter().map(|view| view.callers.len()).min().filter(|_| lists.len() > 1)?;
    (0..depths).find(|depth| {
        let mut by_call = BTreeMap::new();
        views.iter().all(|view| {
            *by_call.entry(view.callers[*depth].site).or_insert_with(|| tool_names(view)) == tool_names(view)
        })
    })
}

/// The views of each agent that a model call stands for. `is_alone` says that its file has no other.
pub fn split(identity: FileSpan, views: Vec<AgentCandidate>, is_alone: bool) -> Vec<(FileSpan, Vec<AgentCandidate>)> {
    let has_room = views.len() < identity.span.range().len();
    let Some(depth) = telling_depth(&views).filter(|_| has_room) else { return vec![(identity, views)] };
    let mut by_call: BTreeMap<FileSpan, Vec<AgentCandidate>> = BTreeMap::new();
    let of_tools = views.iter().flat_map(|view| &view.facts.tools).flat_map(|tool| &tool.reach.effects);
    let of_tools: BTreeSet<_> = of_tools.map(|effect| effect.site().clone()).collect();
    for mut view in views {
        // The wrapper's branch for a tool that only another caller offers is not this agent's.
        if view.facts.unresolved_tools.is_empty() && !view.facts.tools.is_empty() {
            view.facts.own.effects.retain(|effect| !of_tools.contains(effect.site()));
        }
        let (caller, facts) = (view.callers.swap_remove(depth), &mut view.facts);
        let path = facts.location.path.to_string();
        facts.aliases.extend(is_alone.then(|| (path.clone(), file_stem(&path).to_owned())));
        facts.aliases.insert((path, std::mem::replace(&mut facts.symbol, caller.facts.symbol)));
        facts.evidence.iter_mut().for_each(|evidence| evidence.line = caller.facts.location.line);
        (facts.location, facts.scopes, facts.language) =
            (caller.facts.location, caller.facts.scopes, caller.facts.language);
        (view.site, view.scope) = (caller.site, caller.scope);
        by_call.entry(caller.site).or_default().push(view);
    }
    // Each identity lies within the wrapper's, so that whatever refers to the wrapper refers to them all.
    let within = (identity.span.start + 1..).map(|start| FileSpan { span: Span { start, end: start }, ..identity });
    within.zip(by_call.into_values()).collect()
}
