//! Agents that are offered no tools: the code reads actions from the model's reply, and carries them out.

use super::spec::ToolSpec;
use super::tool_set::ToolSet;
use crate::analysis::flow::{Event, EventKind, FileSpan, ModelCall, Role, Taint, sanitized};
use crate::base::vocabulary::{Capability, ToolKind};

/// Whether the code acts on a reply. What the reply picks by name is added as tools.
pub fn acts_on<'a>(call: &ModelCall<'a>, trace: &[Event<'a>], tool_set: &mut ToolSet<'a>) -> bool {
    let is_own = |flow: &Taint| flow.source.site == call.source.site;
    let offering = |event: &Event| match event.kind {
        EventKind::ModelCall(other) if !other.tools.is_empty() => Some(other.source.site),
        _ => None,
    };
    let offerings: Vec<FileSpan> = trace.iter().filter_map(offering).filter(|site| *site != call.source.site).collect();
    let is_chosen = |event: &&Event| event.path.selector.is_some_and(|selector| selector.site == call.source.site);
    // Where this reply is merged with one to an offer of tools, the calls are that one's.
    let is_others = |flow: &Taint| flow.role == Role::Arguments && offerings.contains(&flow.source.site);
    let effect_of = |event: &Event<'a>| match event.kind {
        EventKind::Effect(effect) if effect.capability.is_high_impact() && !effect.taint.iter().any(is_others) => {
            Some(effect)
        }
        _ => None,
    };
    for event in trace.iter().filter(is_chosen) {
        if let Some([name]) = event.path.names.only()
            && (matches!(event.kind, EventKind::Entered) || effect_of(event).is_some())
            && tool_set.tools.iter().all(|tool| tool.name != *name)
        {
            tool_set.tools.push(ToolSpec::new(name, ToolKind::Function, event.site));
        }
    }
    // A call by name with arguments needs no loop. Its tools are in the prompt, or kept with the provider.
    let is_sure = |flow: &Taint| is_own(flow) && !flow.is_uncertain;
    let is_argument = |flow: &Taint| is_sure(flow) && (flow.role == Role::Arguments || tool_set.tools.len() > 1);
    let mut picked =
        trace.iter().filter(is_chosen).filter(|event| event.path.names.only().is_some()).filter_map(effect_of);
    let takes_arguments =
        picked.any(|effect| effect.taint.iter().any(is_argument) || effect.chosen_by.iter().any(is_sure));
    // Text that only follows an address or a folder is still the model's.
    let is_free = |flow: &Taint| is_sure(flow) && flow.sanitized & !(sanitized::REQUEST | sanitized::PATH) == 0;
    let carries_out = trace.iter().filter_map(effect_of).any(|effect| {
        let runs_text = matches!(
            effect.capability,
            Capability::ShellExecution | Capability::CodeExecution | Capability::DatabaseWrite
        );
        // A request's body may hold a reply anywhere, which is only to store it.
        let is_action = call.in_turns && effect.capability != Capability::ServiceWrite;
        (runs_text || is_action) && effect.chosen_by.iter().any(is_free)
    });
    let runs_steps = trace.iter().filter(|event| effect_of(event).is_some()).flat_map(chosen_in_steps).any(is_free);
    takes_arguments || runs_steps || (call.in_loop && (tool_set.tools.len() > 1 || carries_out))
}

/// What chooses a command or a payment that is one of a plan's steps.
pub fn chosen_in_steps<'a>(event: &Event<'a>) -> &'a [Taint<'a>] {
    use Capability::{CodeExecution, PaymentAccess, ShellExecution};
    match event.kind {
        EventKind::Effect(effect)
            if effect.in_loop && matches!(effect.capability, ShellExecution | CodeExecution | PaymentAccess) =>
        {
            effect.chosen_by
        }
        _ => &[],
    }
}
