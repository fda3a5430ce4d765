//! Runs a function once for the same arguments and the same heap, or once for all arguments of a shape.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Args, Closure, Few, FileSpan, Kind, ObjectId, Value, sanitized};
use crate::analysis::flow::frame::EvalContext;
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::memo::{Read, Remembered};

const FEW_CONTEXTS: usize = 6;

impl<'a> Interpreter<'a> {
    /// Hashes all that decides a call's result but for the function and the values that it is given.
    pub(super) fn hash_context(&self, args: Args<'a>, hasher: &mut FxHasher) {
        let EvalContext { retry, is_muted, is_guessed, is_named_work, .. } = self.ctx;
        (self.path.digest(), retry, self.ctx.branch, is_muted, is_guessed, is_named_work, self.is_thorough())
            .hash(hasher);
        (self.stack.history.has_skipped_commit && self.stack.history.may_have_changed_rows).hash(hasher);
        (self.stack.epoch, self.stack.resumed, args.positional.len(), args.rest.is_some()).hash(hasher);
        args.keywords.iter().for_each(|(name, _)| name.hash(hasher));
    }

    pub(super) fn call_digest(&self, closure: &'a Closure<'a>, args: Args<'a>) -> u64 {
        let mut hasher = FxHasher::default();
        (closure.site(), closure.frame).hash(&mut hasher);
        closure.defaults.iter().for_each(|(_, value)| value.digest().hash(&mut hasher));
        self.hash_context(args, &mut hasher);
        for value in args.values().chain(closure.receiver).chain(self.ctx.sent.copied()) {
            value.kind.digest().hash(&mut hasher);
            value.flows.iter().for_each(|flow| {
                (flow.source.site, flow.identity, flow.sanitized, flow.form, flow.is_uncertain).hash(&mut hasher)
            });
        }
        hasher.finish()
    }

    pub(super) fn recall(&mut self, key: u64) -> Option<Value<'a>> {
        let known = *self.memo.results.get(&key)?;
        self.budget.steps += known.reads.len() as u64 / 8;
        let still_holds = |read: &Read| match *read {
            Read::Object { id, version, .. } => self.object(id).version == version,
            Read::Slot { index, digest, .. } => self.heap.slot_at(index).digest() == digest,
        };
        known.reads.iter().all(still_holds).then(|| self.reuse(known))
    }

    /// What the call read may have changed, but has gained no new kind of value.
    pub(super) fn recall_unless_grown(&mut self, key: u64) -> Option<Value<'a>> {
        let known = *self.memo.results.get(&key)?;
        self.budget.steps += known.reads.len() as u64 / 8;
        let has_not_grown = |read: &Read| match *read {
            Read::Object { id, growth, .. } => self.object(id).growth == growth,
            Read::Slot { index, shape, .. } => self.shape(self.heap.slot_at(index).kind) == shape,
        };
        known.reads.iter().all(has_not_grown).then(|| self.reuse(known))
    }

    fn reuse(&mut self, known: Remembered<'a>) -> Value<'a> {
        self.memo.reads.extend(known.reads);
        self.memo.events += u64::from(known.has_events);
        self.path = known.path;
        known.result
    }

    /// Keeps a call's result, with the reads from `first_read` on.
    pub(super) fn remember(&mut self, key: u64, result: Value<'a>, first_read: usize, has_events: bool) {
        let reads = self.arena.alloc_slice_copy(self.memo.reads.get(first_read..).unwrap_or_default());
        self.memo.results.insert(key, Remembered { result, path: self.path, reads, has_events });
    }

    pub(super) fn run_remembered(
        &mut self,
        closure: &'a Closure<'a>,
        args: Args<'a>,
        (function, key): (u64, u64),
        site: FileSpan,
    ) -> Value<'a> {
        let (first_read, first_object, first_slot) =
            (self.memo.reads.len(), self.heap.next_object(), self.heap.next_slot());
        let events = self.memo.events;
        self.memo.running.push((function, key));
        let result = self.run_body(closure, args, site);
        self.memo.running.pop();
        // What the call made itself, it would make again.
        let is_older = |read: &Read| match *read {
            Read::Object { id, .. } => id < first_object,
            Read::Slot { index, .. } => index < first_slot,
        };
        let mut reads: Few<Read> = self.memo.reads.drain(first_read..).filter(is_older).collect();
        reads.sort_unstable();
        reads.dedup();
        self.memo.reads.extend(&reads);
        // A function that builds something gives a new one each time.
        let is_built = |id: ObjectId| id >= first_object && (self.is_agent(id) || !self.object(id).is_foreign());
        if self.memo.is_general || !result.objects().any(is_built) || (self.ctx.depth > 2 && !self.is_thorough()) {
            self.remember(key, result, first_read, self.memo.events > events);
        }
        result
    }

    /// Runs a function with its constant arguments made unknown, which covers every further call of the same shape.
    pub(super) fn call_in_general(
        &mut self,
        closure: &'a Closure<'a>,
        args: Args<'a>,
        (function, account, contexts): (u64, u64, usize),
        site: FileSpan,
    ) -> Value<'a> {
        let mut args = self.general_args(args);
        // Past a few shapes, every argument is given all that any carries.
        if contexts >= FEW_CONTEXTS {
            let all = self.taint_of_all(args.values());
            let all =
                self.filter_taint(all, |flow| flow.source.provenance.is_model() && flow.sanitized != sanitized::ALL);
            let widened = |value: &Value<'a>| Value { flows: if value.is_from_model() { all } else { &[] }, ..*value };
            let keywords: Vec<_> = args.keywords.iter().map(|(name, value)| (*name, widened(value))).collect();
            args = Args {
                rest: args.rest,
                ..self.pack(&args.positional.iter().map(widened).collect::<Few<_>>(), &keywords, Value::UNSET)
            };
        }
        let mut hasher = FxHasher::default();
        (function, self.path.digest(), self.is_muted(), self.ctx.is_guessed, self.ctx.is_named_work).hash(&mut hasher);
        args.keywords.iter().for_each(|(name, _)| name.hash(&mut hasher));
        for value in args.values() {
            self.shape(value.kind).hash(&mut hasher);
            if contexts < FEW_CONTEXTS {
                value
                    .flows
                    .iter()
                    .for_each(|flow| (flow.source.site, flow.sanitized, flow.form, flow.fields).hash(&mut hasher));
            }
            value.flows.is_empty().hash(&mut hasher);
        }
        let key = hasher.finish();
        let taint = Value::tainted(self.taint_of_all(args.values()));
        // That a call which is not run passes on what it is given is a guess.
        let taint = self.blended(self.uncertain(taint)).flows;
        if self.memo.running.contains(&(function, key)) {
            // The call in progress has all of this one's effects.
            self.memo.events += 1;
            return Value::tainted(taint);
        }
        if let Some(result) = self.recall(key) {
            return self.with_taint(result, if contexts < FEW_CONTEXTS { &[] } else { taint });
        }
        if let Some(result) = self.recall_unless_grown(key) {
            return self.with_taint(result, taint);
        }
        if !self.allows(Limit::Contexts, contexts) {
            return self.blended(
                self.uncertain(Value { kind: Kind::Gap(self.limit_gap(Limit::Contexts, site), None), flows: taint }),
            );
        }
        self.memo.spent.entry(account).or_default().1 += 1;
        let was_general = std::mem::replace(&mut self.memo.is_general, true);
        let result = self.run_remembered(closure, args, (function, key), site);
        self.memo.is_general = was_general;
        result
    }

    pub(super) fn general_args(&mut self, args: Args<'a>) -> Args<'a> {
        let positional: Few<Value> = args.positional.iter().map(|value| self.general(*value)).collect();
        let keywords: Vec<_> = args.keywords.iter().map(|(name, value)| (*name, self.general(*value))).collect();
        Args { rest: args.rest, ..self.pack(&positional, &keywords, Value::UNSET) }
    }

    fn general(&mut self, value: Value<'a>) -> Value<'a> {
        self.map_alternatives(value, |interpreter, each| match each.kind {
            Kind::Number(_) => Value { kind: Kind::Numeric, ..each },
            Kind::Str(_) | Kind::Bool(_) | Kind::Test(_) => Value::tainted(each.flows),
            Kind::Object(id)
                if (interpreter.object(id).is_list() || interpreter.object(id).is_table())
                    && !interpreter.holds_code(each) =>
            {
                Value::tainted(interpreter.taint_by_field(each))
            }
            _ => each,
        })
    }
}
