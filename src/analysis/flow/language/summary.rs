//! What stands in for a call that a search for agents does not run.

use std::sync::Arc;

use bumpalo::Bump;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{
    Args, Closure, Event, EventKind, FileSpan, Kind, Object, ObjectKind, Pointer, Taint, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::shared::Summary;
use crate::model::facts::Provenance;

/// A function with more text than this costs every caller too much, so that one summary serves them all.
const LARGE_FUNCTION: u32 = 16_000;

impl<'a> Interpreter<'a> {
    /// The result is a gap that remembers the call, which is run after all if a tool comes to use the result.
    pub fn pass_over_call(
        &mut self,
        closure: &'a Closure<'a>,
        args: Args<'a>,
        taint: &'a [Taint<'a>],
        is_unread: bool,
        site: FileSpan,
    ) -> Value<'a> {
        let matters = is_unread && !self.entry.in_test && !self.is_muted();
        if matters && Value::tainted(taint).is_from_model() {
            self.output.cut_short.get_or_insert(self.entry.function);
        }
        let gap = self.limit_gap(Limit::SearchSteps, site);
        if matters {
            self.escape(gap, args);
        }
        let callee = Kind::Function(self.arena.alloc(Closure { given: Args::default(), ..*closure })).into();
        let call = self.allocate(Object {
            generator: Some(self.arena.alloc((callee, args))),
            ..Object::new(ObjectKind::List, site)
        });
        self.uncertain(Value { kind: Kind::Gap(gap, Some(self.arena.alloc(Pointer::Call(call)))), flows: taint })
    }

    /// The result of a large function of another file that is given plain data, if that is plain data too.
    pub fn summarised(
        &mut self,
        closure: &'a Closure<'a>,
        args: Args<'a>,
        taint: &'a [Taint<'a>],
    ) -> Option<Value<'a>> {
        let span = closure.function.span;
        let is_large = span.end - span.start > LARGE_FUNCTION && closure.file != self.root;
        if !is_large || !taint.is_empty() || closure.receiver.is_some() || !self.heap.is_shared_frame(closure.frame) {
            return None;
        }
        if args.values().any(|value| self.holds_code(value)) {
            return None;
        }
        let summary = self.summary(closure)?;
        self.output.dependencies.extend(&summary.dependencies);
        summary.is_plain.then(|| {
            let sources = summary.sources.iter().map(|(provenance, site, label, agent, sanitized)| {
                let label = self.arena.alloc_str(label);
                let value = match provenance {
                    Provenance::Model => self.new_output(*agent, label, *site),
                    _ => self.source(*provenance, *site, label),
                };
                self.map_taint(value, |flow| Taint { sanitized: *sanitized, ..flow })
            });
            let sources: Vec<Value> = sources.chain([Value::UNKNOWN]).collect();
            self.join_all(sources)
        })
    }

    fn summary(&self, closure: &Closure<'a>) -> Option<Arc<Summary>> {
        let (shared, key) = (self.shared.filter(|_| self.may_summarise)?, (closure.site(), closure.frame));
        if let Some(known) = shared.summaries.lock().ok()?.get(&key) {
            return Some(known.clone());
        }
        let arena = Bump::new();
        let mut own = Interpreter::new(self.program, Some(shared), &arena, closure.file);
        own.may_summarise = false;
        let (general, mut result) =
            (arena.alloc(Closure::new(closure.file, closure.id, closure.function, closure.frame)), Value::UNSET);
        let (site, anything) = (closure.site(), own.any_args(own.unknown_value(closure.site())));
        let trace = own.run_entry(site, |own| result = own.call_closure(general, anything, site));
        let involves_agents = |event: &Event| match event.kind {
            EventKind::ModelCall(call) => !call.tools.is_empty(),
            kind => matches!(kind, EventKind::Run(_) | EventKind::Control(..) | EventKind::Asked),
        };
        let is_plain = !own.holds_code(result) && own.output.agents.is_empty() && !trace.iter().any(involves_agents);
        let source = |flow: &Taint| {
            (flow.source.provenance, flow.source.site, flow.source.label.to_owned(), flow.source.agent, flow.sanitized)
        };
        let sources = own.taint_of(result).iter().map(source).collect();
        let summary = Arc::new(Summary { sources, is_plain, dependencies: own.output.dependencies });
        Some(shared.summaries.lock().ok()?.entry(key).or_insert(summary).clone())
    }
}
