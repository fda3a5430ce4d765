//! Makes one call of the spans that describe it: a client's and a server's, its approval, and its result.
//!
//! A span may come before or after those that bear on it, so they are noted as they are read and related at the end.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::binder::Binder;
use super::event::{Event, Hold, Kind, Outcome};
use super::span_refs::{Approved, Key, SpanRef, SpanRefs, id_digest, key_of_digest};
use crate::base::vocabulary::is_high_impact;

/// Spans are known by their numbers.
#[derive(Default)]
pub struct Calls {
    /// Each with the digest of the id that it names as its approval.
    naming_approval: Vec<(u32, u64)>,
    /// The digests of the ids of approvals that were no yes, in whatever trace.
    refusals: FxHashSet<u64>,
    parent_outcomes: Vec<(Key, Outcome)>,
    /// Actions that state a high-impact capability, and so may restate their parent.
    effects: Vec<u32>,
    /// By the digest of a call's id, tool and arguments: the spans in which it waited, and those in which it went on.
    held: FxHashMap<u64, Vec<u32>>,
    resumed: Vec<(u32, u64)>,
}

impl Calls {
    pub fn note(&mut self, number: u32, event: &Event, span_ref: &SpanRef) {
        self.naming_approval.extend(event.approval_span.as_deref().map(|id| (number, id_digest(id))));
        self.parent_outcomes.extend(event.parent_outcome.map(|outcome| (span_ref.parent, outcome)));
        if event.kind == Kind::Approval && event.outcome != Outcome::Ok {
            self.refusals.extend(event.id.as_deref().map(id_digest));
        }
        if event.kind == Kind::Action && span_ref.parent != 0 && event.capability.as_deref().is_some_and(is_high_impact)
        {
            self.effects.push(number);
        }
        if let (Some(id), Some(arguments)) = (&event.resumed_by, &event.arguments) {
            let call = FxBuildHasher.hash_one((id, &event.tool, arguments));
            match event.hold {
                Hold::Held => self.held.entry(call).or_default().push(number),
                _ => self.resumed.push((number, call)),
            }
        }
    }

    /// Gives each span its final outcome and approval, and folds away those that repeat another.
    pub fn settle(mut self, binder: &mut Binder) {
        for (parent, outcome) in &self.parent_outcomes {
            if let Some(parent) = binder.span_refs.number_of(*parent) {
                binder.span_refs[parent].outcome = *outcome;
            }
        }
        self.add_approvals(&mut binder.span_refs);
        for number in self.effects.iter().map(|number| *number as usize) {
            let spans = &mut binder.span_refs;
            if let Some(call) = parent_call(spans, number).filter(|call| spans[*call].kind == Kind::ToolCall) {
                spans[call].is_restated = true;
                spans[number].approved = spans[number].approved.max(spans[call].approved);
            }
        }
        fold(binder);
    }

    fn add_approvals(&mut self, spans: &mut SpanRefs) {
        for &(number, id) in &self.naming_approval {
            let span = spans[number as usize];
            let is_yes = |named: &SpanRef| {
                let is_approval = matches!(named.kind, Kind::Approval | Kind::Other) || named.states_approval;
                is_approval && named.outcome == Outcome::Ok && named.key != span.key
            };
            let approved = match spans.get(key_of_digest(span.trace, id)) {
                Some(named) if is_yes(named) => Approved::Yes,
                None if !self.refusals.contains(&id) => Approved::Unread,
                _ => Approved::No,
            };
            spans[number as usize].approved = approved.max(span.approved);
        }
        for number in 0..spans.len() {
            if spans[number].kind == Kind::Approval
                && spans[number].outcome == Outcome::Ok
                && let Some(call) = parent_call(spans, number)
            {
                spans[call].approved = Approved::Yes;
            }
        }
        // One confirmation answers one wait, and a refusal uses it up too.
        self.held.values_mut().for_each(|waits| waits.retain(|wait| !spans[*wait as usize].is_repeat));
        for &(number, call) in &self.resumed {
            let span = &mut spans[number as usize];
            if !span.is_repeat && self.held.get_mut(&call).and_then(Vec::pop).is_some() {
                span.approved = Approved::Yes;
            }
        }
    }
}

fn parent_call(spans: &SpanRefs, child: usize) -> Option<usize> {
    spans.number_of(spans[child].parent).filter(|parent| spans[*parent].is_call() && !spans[child].is_repeat)
}

/// Each layer of instrumentation opens a span of its own around one call or run. The most telling one is kept.
fn fold(binder: &mut Binder) {
    // A second child of one span is a second call, such as a retry.
    let mut inner_calls = FxHashMap::<usize, usize>::default();
    for number in 0..binder.span_refs.len() {
        let span = binder.span_refs[number];
        if !span.is_otlp || span.is_repeat || !matches!(span.kind, Kind::ToolCall | Kind::LlmCall | Kind::AgentRun) {
            continue;
        }
        if span.hold == Hold::IfGated && binder.scanned_tool(&span).is_some_and(|tool| tool.approval.is_some()) {
            binder.span_refs[number].outcome = Outcome::NotRun;
        }
        let enclosing = binder.span_refs.enclosing(&span);
        let Some(outer) = enclosing.filter(|outer| binder.span_refs[*outer].kind == span.kind) else { continue };
        let around = binder.span_refs[outer];
        match span.kind {
            Kind::ToolCall if binder.is_same_tool(&around, &span) => _ = inner_calls.entry(outer).or_insert(number),
            Kind::LlmCall if around.parent != span.key => binder.span_refs[outer].is_folded = true,
            // A workflow's span, which only holds the runs of agents.
            Kind::AgentRun if !binder.names_agent(&around) && binder.names_agent(&span) => {
                binder.span_refs[outer].is_folded = true;
            }
            _ => {}
        }
    }
    let inner: FxHashSet<usize> = inner_calls.values().copied().collect();
    let spans = &mut binder.span_refs;
    for outermost in inner_calls.keys().filter(|outer| !inner.contains(outer)) {
        let layers = || std::iter::successors(Some(*outermost), |outer| inner_calls.get(outer).copied());
        let kept = layers().find(|layer| spans[*layer].has_details).unwrap_or(*outermost);
        // The innermost layer is the nearest to the tool, and knows best whether it ran.
        let innermost = spans[layers().last().unwrap_or(kept)].outcome;
        if [innermost, spans[kept].outcome].contains(&Outcome::NotRun) {
            spans[kept].outcome = innermost;
        }
        for layer in layers().filter(|layer| *layer != kept) {
            spans[layer].is_folded = true;
            spans[kept].approved = spans[kept].approved.max(spans[layer].approved);
            spans[kept].is_restated |= spans[layer].is_restated;
        }
    }
}
