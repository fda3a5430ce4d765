//! Turns the events of a run into what that code can reach.

use rustc_hash::FxHashSet;

use super::candidate::key;
use super::explore::Explorer;
use super::fixed_calls::tool_records;
use super::logs::{is_incidental, is_question, storing_calls};
use crate::analysis::flow::{self, CallLink, Cap, Event, EventKind, FileSpan, Taint, is_money_name};
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Control};
use crate::model::facts::{AgentRun, Bound, BoundKind, Effect, Gap, Reach};

impl<'a> Explorer<'a> {
    /// `tool` names the tool whose approval counts. `from` is the model call where chains begin.
    pub(super) fn reach(&mut self, events: &[Event<'a>], tool: Option<&str>, from: Option<&Event<'a>>) -> Reach {
        let (mut reach, mut entered) = (Reach::default(), FxHashSet::default());
        let is_paced = events
            .iter()
            .any(|event| matches!(event.kind, EventKind::Delay | EventKind::Control(Control::RateLimit, _)));
        let (records, uses) = (storing_calls(events), tool_records(events));
        let asker = |event: &Event| if let EventKind::Awaits(function) = event.kind { Some(function) } else { None };
        let askers: Vec<FileSpan> = events.iter().filter_map(asker).collect();
        for event in events {
            let location = || self.interpreter.location(event.site);
            let approval = tool
                .map_or(event.path.full_approval(), |tool| event.path.approval_of(tool))
                .map(|site| self.interpreter.location(site));
            match event.kind {
                EventKind::Effect(effect)
                    if is_incidental(effect, event, &records) || is_question(effect, event, &askers) =>
                {
                    reach.incidental.push(Effect::new(effect.capability, self.chain(event, from)));
                }
                EventKind::Effect(effect) => {
                    if effect
                        .chosen_by
                        .iter()
                        .any(|flow| flow.source.provenance.is_model() && event.path.checked.contains(&flow.identity))
                    {
                        reach.controls.entry(Control::Validation).or_insert_with(location);
                    }
                    reach.kill_switch =
                        reach.kill_switch.or_else(|| Some(self.interpreter.location(event.path.switch?)));
                    reach.add_effect(Effect {
                        tags: effect.tags.iter().copied().collect(),
                        approval,
                        bounds: event
                            .path
                            .caps
                            .iter()
                            .filter(|cap| limits(cap, event.path.caps, effect))
                            .map(|cap| self.bound(cap))
                            .collect(),
                        retry: effect.retry.map(str::to_owned),
                        idempotency_key: effect.idempotency_key,
                        sandboxed: effect.sandboxed,
                        unpaced_loop: effect.in_loop
                            && from.is_none()
                            && tool.is_none()
                            && effect.retry.is_none()
                            && !is_paced,
                        sends_out: effect.sends_out,
                        runs_model_text: effect.runs_model_text(),
                        fixed: self.fixed_call(effect, event, &uses).map(|call| [call].into()),
                        append: self.append_of(effect, event, from.is_none() && tool.is_none()),
                        ..Effect::new(effect.capability, self.chain(event, from))
                    });
                }
                EventKind::Integration(integration) => {
                    _ = reach.integrations.entry(integration.to_owned()).or_default().insert(location())
                }
                EventKind::Control(control, _) => _ = reach.controls.entry(control).or_insert_with(location),
                EventKind::Gap(gap, _) => {
                    let package = gap.package.map(str::to_owned);
                    reach.gaps.insert(Gap { package, approval, ..Gap::new(gap.cause, gap.subject, location()) });
                }
                EventKind::Entered if !entered.insert(event.site) => {}
                EventKind::Entered => {
                    let (first, last) =
                        (location(), self.interpreter.project.file(event.site.file).location(event.site.span.end));
                    reach.functions.insert((first.path, first.line, last.line));
                }
                EventKind::Run(id) => {
                    let chain = self.chain(event, from);
                    reach.runs.extend(self.agents_run_by(id).into_iter().map(|agent| AgentRun {
                        agent: key(agent),
                        chain: chain.clone(),
                        approval: approval.clone(),
                    }));
                }
                // A loop inside a tool is an agent that the tool runs.
                EventKind::ModelCall(call) if !call.tools.is_empty() && from.is_none() => {
                    reach.runs.push(AgentRun {
                        agent: key(self.loop_identity(event.site, call)),
                        chain: self.chain(event, from),
                        approval,
                    });
                }
                // Beside a model call, a prompt that no tool call leads to reads the user's next message.
                EventKind::Asked if from.is_none() || event.path.selector.is_some() => {
                    reach.prompts.insert(self.chain(event, from));
                }
                EventKind::Asked
                | EventKind::Awaits(_)
                | EventKind::Answered(_)
                | EventKind::Delay
                | EventKind::ModelCall(_)
                | EventKind::Compared(_)
                | EventKind::Filtered
                | EventKind::Dispatch => {}
            }
        }
        reach
    }

    /// The calls from the start of the run, or from beside the model call, down to the event.
    fn chain(&self, event: &Event<'a>, from: Option<&Event<'a>>) -> Vec<Location> {
        let shared: Vec<*const CallLink> =
            CallLink::unwind(from.and_then(|from| from.chain)).map(std::ptr::from_ref).collect();
        let links = CallLink::unwind(event.chain).take_while(|link| !shared.contains(&std::ptr::from_ref(*link)));
        let mut chain: Vec<Location> = [event.site]
            .into_iter()
            .chain(links.map(|link| link.site))
            .map(|site| self.interpreter.location(site))
            .collect();
        chain.dedup_by(|outer, inner| outer.path == inner.path && outer.line == inner.line);
        chain.reverse();
        chain
    }

    fn bound(&self, cap: &Cap) -> Bound {
        let kind = cap
            .subject
            .map_or(BoundKind::RateLimit, |subject| BoundKind::Cap { subject: subject.to_owned(), limit: cap.limit });
        Bound { guard: cap.guard.to_owned(), location: self.interpreter.location(cap.site), kind }
    }
}

/// Whether a cap or a rate limit on the path bounds this effect. No number bounds a command.
fn limits(cap: &Cap, all: &[&Cap], effect: &flow::Effect) -> bool {
    let Some(subject) = cap.subject else { return true };
    let is_money =
        effect.capability == Capability::PaymentAccess || effect.tags.iter().any(|tag| tag.is_money_action());
    let covers = |cap: &Cap, flow: &Taint| {
        cap.flows
            .iter()
            .any(|capped| (capped.source.site, capped.source.label) == (flow.source.site, flow.source.label))
    };
    // Every number of the model's that goes into the amount must have a cap.
    let is_bounded = |amount: &&[Taint]| {
        let mut chosen = amount.iter().filter(|flow| flow.source.provenance.is_model());
        chosen.clone().any(|flow| covers(cap, flow)) && chosen.all(|flow| all.iter().any(|cap| covers(cap, flow)))
    };
    let is_used =
        cap.flows.iter().all(|flow| !flow.source.provenance.is_model()) || effect.amounts.iter().any(is_bounded);
    let is_about_paging = ["timeout", "page", "offset", "line", "retr", "attempt", "index"]
        .iter()
        .any(|word| subject.to_lowercase().contains(word));
    let runs_text = matches!(effect.capability, Capability::ShellExecution | Capability::CodeExecution);
    is_used
        && !runs_text
        && !is_about_paging
        && (is_money || (is_money_name(subject) && effect.capability.is_high_impact()))
}
