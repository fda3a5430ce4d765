//! Hand-written agents: a model call that is offered tools, or a loop that acts on the reply.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::actions::{acts_on, chosen_in_steps};
use super::candidate::{AgentCandidate, enclosing_name, symbol_at};
use super::dispatch::{Dispatch, chooser, is_cut_short, is_tainted_by_arguments, of_own_calls};
use super::explore::Explorer;
use super::inner_calls::under_outer_choice;
use super::tool_set::{KNOWN_AT_RUN_TIME, ToolBinding, ToolSet};
use crate::analysis::flow::{Event, EventKind, FileSpan, Interpreter, ModelCall, Trace};
use crate::base::vocabulary::ToolKind;

impl<'a> Explorer<'a> {
    /// The model calls of one function are one hand-written agent. A framework's call is an agent of its own.
    pub(super) fn loop_identity(&self, site: FileSpan, call: &ModelCall) -> FileSpan {
        let defines = call.made.is_some_and(|made| made.callee.calls().any(|(_, spec)| !spec.defines.is_empty()));
        if call.framework == Some("vercel_ai_sdk") || defines { site } else { self.function_around(site) }
    }

    /// The innermost function with a name, or else the file's top level.
    pub(super) fn function_around(&self, site: FileSpan) -> FileSpan {
        let mut functions = self.interpreter.functions_at(site);
        let function = functions.find(|function| function.name.is_some() || function.parent.is_none());
        function.map_or(site, |function| FileSpan { span: function.span, ..site })
    }

    /// Describes each model call of a run that is given tools, or that a loop acts on. Returns their identities by site.
    pub(super) fn describe_loops(&mut self, trace: &Trace<'a>) -> FxHashMap<FileSpan, FileSpan> {
        let (mut found, mut own_events) = (FxHashMap::default(), None);
        let (mut seen, mut offered) = (FxHashSet::default(), FxHashSet::default());
        // Inside a tool, all data is the outer model's. Such a loop, or one in a run that was cut short, is left to its own file.
        let in_tool = !self.tools_in_progress.is_empty();
        if in_tool && trace.last().is_some_and(is_cut_short) {
            return found;
        }
        let entry = self.interpreter.entry;
        let choosers: FxHashSet<FileSpan> = trace
            .iter()
            .filter_map(chooser)
            .chain(trace.iter().flat_map(chosen_in_steps).map(|flow| flow.source.site))
            .collect();
        for event in trace {
            let EventKind::ModelCall(call) = event.kind else { continue };
            // Describing an earlier call has run its tools.
            self.interpreter.entry = entry;
            if (call.tools.is_empty() && !call.in_loop && !choosers.contains(&call.source.site))
                || (self.interpreter.entry.in_test && !self.interpreter.project.is_test(event.site.file))
                || !seen.insert((event.site, call.tools.iter().map(|tools| tools.kind.digest()).collect::<Vec<_>>()))
            {
                continue;
            }
            let moved = under_outer_choice(trace, |chooser| chooser == call.source.site, self.interpreter.arena);
            let trace = &match moved {
                Cow::Borrowed(trace) => Cow::Borrowed(&*own_events.get_or_insert_with(|| of_own_calls(trace))),
                Cow::Owned(moved) => Cow::Owned(of_own_calls(&moved)),
            };
            let mut tool_set = ToolSet::new(event.site, call.library);
            call.tools.iter().for_each(|tools| {
                self.gather(*tools, ToolBinding { is_whole_list: true, ..ToolBinding::default() }, &mut tool_set)
            });
            call.made.into_iter().for_each(|made| self.gather_call_settings(made, &mut tool_set));

            // Where this call was offered tools before, what the run dispatches is of that time.
            let is_aside = in_tool || offered.contains(&event.site);
            offered.extend((!tool_set.tools.is_empty()).then_some(event.site));
            if self.loops_run.is_nothing_new(event.site, &tool_set) {
                continue;
            }
            // A registry that start-up fills is still empty here, though the reply's calls are looked up in it.
            let is_dispatched = || {
                trace.iter().any(|event| matches!(event.kind, EventKind::Dispatch) || is_tainted_by_arguments(event))
            };
            if tool_set.is_empty()
                && !is_aside
                && call.tools.iter().any(|tools| tools.objects().next().is_some())
                && is_dispatched()
            {
                tool_set.unresolved.insert(KNOWN_AT_RUN_TIME.to_owned());
            }
            let is_given_tools = !tool_set.is_empty();
            if !is_given_tools && (is_aside || !acts_on(call, trace, &mut tool_set)) {
                continue;
            }
            let mut candidate =
                AgentCandidate::new(&self.interpreter, event.site, self.interpreter.call_context_through(event.chain));
            candidate.identity = self.loop_identity(event.site, call);
            let name: fn(&Interpreter, FileSpan) -> String =
                if candidate.identity == event.site { symbol_at } else { enclosing_name };
            candidate.facts.symbol = name(&self.interpreter, event.site);
            (candidate.callers, candidate.provider_calls) =
                (self.callers_in(&candidate.call_context, name), self.provider_calls(event));

            candidate.is_hand_written = true;
            candidate.takes_tools = !candidate.callers.is_empty()
                || self.takes_tools(event.site)
                || self.takes_tools(self.interpreter.entry.function);
            candidate.provider_methods.extend(call.made.is_none().then(|| call.source.label.to_owned()));
            // Declarations may know a loop in a TypeScript class by the class's name.
            let class = self.interpreter.functions_at(event.site).find_map(|function| function.class_name.as_deref());
            let class = class.filter(|_| !self.interpreter.is_python(event.site.file));
            candidate
                .facts
                .aliases
                .extend(class.map(|class| (candidate.facts.location.path.to_string(), class.to_owned())));
            // Or by the helper that sends its request.
            if let Some(sender) = call.made.map(|made| made.site).filter(|site| *site != event.site) {
                let path = self.interpreter.project.file(sender.file).path.to_string();
                candidate.facts.aliases.insert((path, enclosing_name(&self.interpreter, sender)));
            }
            if let Some(name) = call.made.and_then(|made| self.defined_name(made)) {
                candidate.facts.display_name = name.constant().map(str::to_owned);
                candidate.hands_off_by_name = true;
                // Declarations may know it as the function or the file round it.
                let around = enclosing_name(&self.interpreter, event.site);
                candidate.facts.aliases.insert((candidate.facts.location.path.to_string(), around));
            }
            candidate.facts.frameworks.extend(call.framework.map(str::to_owned));
            candidate.note(
                "AGENT_PROVIDER_CALL",
                4,
                if is_given_tools {
                    "A model call that is offered tools"
                } else if call.in_loop {
                    "A model call in a loop that acts on the reply"
                } else {
                    "A model call whose reply picks an action"
                }
                .to_owned(),
            );
            candidate.uses_model(call.settings);
            // The SDK runs its own tools, so nothing after the call is dispatch.
            let runs_itself =
                tool_set.tools.iter().all(|tool| tool.kind == ToolKind::TsTool && tool.function.is_some())
                    && !tool_set.tools.is_empty();
            let is_from_call = |event: &&Event| {
                chooser(event) == Some(call.source.site)
                    || matches!(event.kind, EventKind::Effect(effect) if effect.chosen_by.iter().any(|flow| flow.source.site == call.source.site))
            };
            let dispatch =
                Dispatch { events: if runs_itself { &[] } else { trace }, from: Some(event), is_handler: false };
            let claimed = self.equip(&mut candidate, tool_set, dispatch);
            // A provider below the loop sees only declarations, and is no second agent of the subclass.
            if is_given_tools && candidate.facts.tools.iter().any(|tool| tool.resolved) {
                candidate.subclass = self.subclass_above(event).map(Box::new);
                // A view through the code that makes the instance overrides the class's own.
                let entry = candidate.call_context.entry.function;
                candidate
                    .call_context
                    .through
                    .extend(candidate.subclass.iter().map(|it| it.site).filter(|it| *it != entry));
            }
            let unclaimed = trace
                .iter()
                .enumerate()
                .filter(|(index, _)| claimed.get(*index) != Some(&true))
                .map(|(_, event)| event);
            candidate.facts.own =
                self.reach(&unclaimed.filter(is_from_call).copied().collect::<Vec<_>>(), None, Some(event));
            for other in trace.iter().filter(|other| other.site == event.site) {
                if let EventKind::Control(control, _) = other.kind {
                    candidate.facts.controls.insert(control, candidate.facts.location.clone());
                }
            }
            candidate.facts.own.merge(self.reach_of_callbacks(call.made.filter(|_| runs_itself)));
            found.insert(event.site, candidate.identity);
            self.report.candidates.push(candidate);
        }
        found
    }
}
