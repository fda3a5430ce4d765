//! Keeps a long run near the size of the code that it reaches.
//!
//! Each call makes its arguments anew, so a memo by identity seldom holds. In a long run a call is remembered by
//! its outline instead.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Args, CallLink, Closure, Kind, Taint, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::memo::Oldest;

const LONG_RUN: u64 = 8_000;
/// A function that takes fewer steps is quicker to run than to outline.
const COSTLY: u64 = 100;
const QUIET_CALLS: u64 = 3;

impl<'a> Interpreter<'a> {
    /// The arguments to run a function with, and the call's outline if it is worth remembering by one.
    pub(super) fn outlined(&mut self, closure: &'a Closure<'a>, args: Args<'a>) -> (Args<'a>, Option<u64>) {
        if self.budget.steps - self.memo.first_step < LONG_RUN {
            return (args, None);
        }
        let habit = self.memo.habits.get(&closure.site()).copied();
        if habit.is_some_and(|habit| habit.most_steps < COSTLY) {
            return (args, None);
        }
        // A logger is given other words at each call, and does nothing with any of them.
        let is_quiet = habit.is_some_and(|habit| !habit.is_telling && habit.calls >= QUIET_CALLS);
        let args = if is_quiet { self.general_args(args) } else { args };
        let mut hasher = FxHasher::default();
        self.hash_context(args, &mut hasher);
        self.outline_of_call(closure, args).hash(&mut hasher);
        (args, Some(hasher.finish()))
    }

    /// A run that is nearly spent goes on only into functions that it has not met, so that it still sees each effect.
    pub(super) fn last_result(&mut self, closure: &'a Closure<'a>, args: Args<'a>) -> Option<Value<'a>> {
        if self.budget.spent() < Limit::Rereading.value() {
            return None;
        }
        let is_running = CallLink::unwind(self.stack.chain).filter(|link| link.callee == closure.site()).count() > 1;
        let habit = self.memo.habits.get(&closure.site()).filter(|habit| habit.last.0 >= self.budget.run_start);
        let last = habit.filter(|habit| habit.most_steps >= COSTLY).map(|habit| habit.last.1);
        let is_new =
            |each: Value| matches!(each.kind, Kind::Function(given) if !self.memo.habits.contains_key(&given.site()));
        let is_wrapper = args.values().any(is_new) || !self.heap.is_shared_frame(closure.frame) && !is_running;
        let last = last.or(is_running.then_some(Value::UNKNOWN)).filter(|_| !is_wrapper)?;
        self.memo.events += 1;
        (!self.allows(Limit::Rereading, usize::MAX)).then_some(last)
    }

    pub(super) fn recall_outline(&mut self, outline: u64, taint: &'a [Taint<'a>]) -> Option<Value<'a>> {
        if !self.memo.outlines.contains(&outline) {
            return self.recall_unless_grown(outline);
        }
        // The call in progress has all of this one's effects.
        self.memo.events += 1;
        Some(self.blended(self.uncertain(Value::tainted(taint))))
    }

    /// Runs a call, learns its function's habit, and remembers it by its outline if it left nothing behind.
    pub(super) fn studying(
        &mut self,
        closure: &'a Closure<'a>,
        outline: Option<u64>,
        run: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let (steps, events, first_read, path) = (self.budget.steps, self.memo.events, self.memo.reads.len(), self.path);
        let own = Oldest { object: self.heap.next_object(), slot: self.heap.next_slot() };
        let outer = std::mem::replace(&mut self.memo.oldest_grown, own);
        self.memo.outlines.extend(outline);
        let result = run(self);
        self.memo.outlines.truncate(self.memo.outlines.len().saturating_sub(outline.iter().len()));
        let (grown, has_events) = (self.memo.oldest_grown, self.memo.events > events);
        self.memo.oldest_grown = Oldest { object: grown.object.min(outer.object), slot: grown.slot.min(outer.slot) };
        let leaves_nothing = grown == own && self.path.is_like(path);
        if let Some(outline) = outline.filter(|_| leaves_nothing && !self.is_exhausted()) {
            self.remember(outline, result, first_read, has_events);
        }
        let is_plain = |each: Value| matches!(each.kind, Kind::None | Kind::Unknown | Kind::Numeric | Kind::Unset);
        let is_telling = has_events || self.is_muted() || !leaves_nothing || !result.alternatives().all(is_plain);
        let habit = self.memo.habits.entry(closure.site()).or_default();
        (habit.calls, habit.last) = (habit.calls + 1, (steps, result));
        habit.most_steps = habit.most_steps.max(self.budget.steps - steps);
        habit.is_telling |= is_telling;
        result
    }
}
