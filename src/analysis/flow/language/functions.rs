//! Runs the repository's own functions, and decides which calls need no run of their own.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::passes_tools;
use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{
    Args, CallLink, Closure, EventKind, FileSpan, FrameId, Gap, Kind, PathCondition, Pointer, Value,
};
use crate::analysis::flow::frame::{Activation, Frame};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::resolve::FileId;
use crate::base::vocabulary::GapCause;
use crate::model::facts::Provenance;
use crate::syntax::ir::{FunctionId, Stmt};

/// How many calls of one function may be in progress before its constants are no longer told apart.
const CONCRETE_RECURSION: usize = 4;
/// A search has less to learn from running a function again than a tool has.
const SEARCH_REPEATS: usize = 4_000;

impl<'a> Interpreter<'a> {
    pub fn new_frame(&mut self, file: FileId, function: FunctionId, parent: Option<FrameId>) -> FrameId {
        let slots = self.module(file).function(function).locals.len();
        self.budget.steps += 1 + slots as u64 / 8;
        self.heap.add_frame(
            Frame { file, function, parent, first_slot: 0, owner: self.root, class: None, receiver: None },
            slots,
        )
    }

    /// Runs code in a frame, and returns how it ended.
    pub fn in_frame(&mut self, frame: FrameId, code: impl FnOnce(&mut Self)) -> Activation<'a> {
        let file = self.heap.frame(frame).file;
        let outer = std::mem::replace(&mut self.active, Activation { frame, file, ..Activation::default() });
        let trail_start = self.stack.trail.len();
        code(self);
        // A function that was returned from a branch still sees that branch's variables.
        for (slot, value) in std::mem::take(&mut self.active.captured) {
            let joined = self.join(self.heap.slot(frame, slot), value);
            self.heap.set_slot(frame, slot, joined);
        }
        self.stack.trail.truncate(trail_start);
        std::mem::replace(&mut self.active, outer)
    }

    pub fn call_closure(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let args = self.with_given(closure.given, args);
        if let Some(watch) = &mut self.caches.watch {
            let is_exact =
                closure.receiver.into_iter().flat_map(Value::objects).all(|id| !self.heap.object(id).is_assumed);
            watch.note_call(closure.site(), args, site, is_exact);
        }
        let ctx = self.ctx;
        self.apply_decorators(closure, args);
        if self.module(closure.file).has_lost(closure.function.span) {
            let subject = closure.function.name.as_deref().unwrap_or("a function with a syntax error");
            self.log_gap(Gap { cause: GapCause::UnreadCode, subject, site: closure.site(), package: None }, args, site);
        }
        let result = if closure.function.has_claims {
            self.call_claimed(closure, args, site)
        } else {
            self.call_function(closure, args, site)
        };
        self.ctx = ctx;
        self.memo.called_async = closure.function.is_async;
        match &closure.function.returns {
            // What a wrapper makes of a function or of tools is only found by running it.
            Some(_)
                if matches!(result.kind, Kind::Gap(_, Some(Pointer::Call(_))))
                    && self.is_wrapper_call(closure, args) =>
            {
                result
            }
            Some(annotation) => self.declared(result, annotation, closure.frame),
            None => result,
        }
    }

    /// Calls a function that nothing is seen to call.
    pub fn call_with_any(&mut self, closure: &'a Closure<'a>) {
        let site = closure.original().site();
        let given = self.result_before(closure).unwrap_or_else(|| self.unknown_value(site));
        self.call_closure(closure, self.any_args(given), site);
    }

    pub(super) fn call_function(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let key = self.call_digest(closure, args);
        if let Some(result) = self.recall(key) {
            return result;
        }
        let taint = self.taint_of_all(args.values());
        if closure.function.is_abstract {
            return self.blended(self.uncertain(Value { flows: taint, ..self.unknown_value(site) }));
        }
        if self.sharing.is_none() {
            self.budget.charge_memory(self.arena.allocated_bytes());
        }
        if !self.allows(Limit::CallDepth, self.ctx.depth as usize) || self.is_exhausted() {
            return self.blended(
                self.uncertain(Value { kind: Kind::Gap(self.limit_gap(Limit::Steps, site), None), flows: taint }),
            );
        }
        let function = FxBuildHasher.hash_one((
            closure.site(),
            closure.frame,
            closure.receiver.map(|receiver| self.shape(receiver.kind)),
        ));
        let in_progress = self.memo.running.iter().filter(|(running, _)| *running == function).count();
        let is_followed = taint.iter().any(|flow| {
            !flow.source.provenance.is_private()
                && !matches!(flow.source.provenance, Provenance::Environment | Provenance::Caller)
        }) || args.values().any(|value| matches!(value.kind, Kind::Function(_)));
        let account = FxBuildHasher.hash_one((
            closure.site(),
            closure.frame,
            self.path.approval_digest(),
            is_followed,
            self.is_muted(),
        ));
        let (spent, contexts) = self.memo.spent.get(&account).copied().unwrap_or_default();
        // The program that a test drives is explored from its own files.
        let is_distant =
            closure.file != self.root && (self.entry.in_test || !self.program.concerns_agents(closure.file));
        let is_thorough = self.is_thorough();
        if !is_thorough {
            let repeats = if is_followed { 3 * SEARCH_REPEATS } else { SEARCH_REPEATS };
            let is_too_far = (is_distant
                && !is_followed
                && !self.is_starting_up()
                && self.ctx.distant_depth as usize >= Limit::SearchDepth.value())
                || self.is_over_budget(closure, Value::tainted(taint).is_from_model());
            let is_repeated = in_progress
                > usize::from(is_followed || (in_progress == 1 && self.gives_tools(closure, args)))
                || (spent >= repeats && self.ctx.depth > 2)
                || self.is_searched_out(closure, args);
            let holds_server = |given| !self.servers_among(given).is_empty();
            let may_add_tools = || {
                in_progress == 0
                    && (holds_server(args) || (spent == 0 && holds_server(self.args(closure.receiver.as_slice()))))
            };
            let is_given_agent =
                || args.values().flat_map(Value::objects).any(|id| self.is_agent(id)) && !self.entry.in_test;
            if (is_repeated || (is_too_far && !is_given_agent() && !self.leads_to_model(closure, args)))
                && !may_add_tools()
                && !(in_progress == 0
                    && (self.makes_tool(closure) || self.is_given_tool(args) || self.is_given_model_address(args)))
            {
                return self.pass_over_call(closure, args, taint, !is_repeated, site);
            }
            if let Some(result) = self.copied_request(closure, args).or_else(|| self.summarised(closure, args, taint)) {
                return result;
            }
        }
        let (args, outline) = if is_thorough { self.outlined(closure, args) } else { (args, None) };
        if let Some(result) = outline.and_then(|outline| self.recall_outline(outline, taint)) {
            return result;
        }
        if is_thorough && let Some(last) = self.last_result(closure, args) {
            return self.with_taint(last, self.blended(self.uncertain(Value::tainted(taint))).flows);
        }
        let is_repeated = in_progress >= CONCRETE_RECURSION || spent >= Limit::RepeatedSteps.value();
        if is_thorough && (is_repeated || self.memo.running.contains(&(function, key))) {
            return self.studying(closure, outline, |interpreter| {
                interpreter.call_in_general(closure, args, (function, account, contexts), site)
            });
        }
        self.ctx.distant_depth += u32::from(is_distant);
        let start = self.budget.steps;
        let run = |interpreter: &mut Self| interpreter.run_remembered(closure, args, (function, key), site);
        let result = if is_thorough {
            self.studying(closure, outline, run)
        } else {
            self.within_share(closure, args, site, |interpreter| {
                interpreter.unless_idle(closure, args, taint, site, run)
            })
        };
        let steps = (self.budget.steps - start) as usize;
        if !is_thorough && steps > Limit::SearchSteps.value() {
            *self.caches.searched.entry(closure.site()).or_default() += steps;
        }
        // The first evaluation is free, however long it is.
        self.memo.spent.entry(account).and_modify(|(spent, _)| *spent += steps).or_default();
        result
    }

    /// Many handlers may each lead to one costly function, which shows the last of them nothing new.
    fn is_searched_out(&self, closure: &Closure<'a>, args: Args<'a>) -> bool {
        self.ctx.depth > 0
            && self.caches.searched.get(&closure.site()).is_some_and(|steps| *steps > Limit::Steps.value())
            && !self.gives_tools(closure, args)
    }

    /// Whether a search has spent so much that it leaves this call to the search of the callee's own file.
    fn is_over_budget(&self, callee: &Closure, has_model_taint: bool) -> bool {
        let (steps, spent, depth) = (Limit::SearchSteps.value(), self.budget.spent(), self.ctx.depth);
        if callee.file == self.root {
            return depth > 2 && spent > if has_model_taint { 10 * steps } else { steps };
        }
        if self.entry.in_test {
            let allowance = if self.budget.steps as usize > 2 * steps { 0 } else { steps / 10 };
            let is_spared =
                self.project.is_test(callee.file) || (self.ctx.distant_depth == 0 && callee.function.is_constructor());
            return self.ctx.distant_depth as usize >= Limit::SearchDepth.value() || (spent > allowance && !is_spared);
        }
        // In a framework's own repository, the data serves for what its code does.
        match (self.project.library_path(callee.file).is_some(), has_model_taint) {
            (true, false) => depth > 0 && spent > steps / 20,
            (true, true) => depth > 2 && spent > 2 * steps,
            (false, false) => depth > 2 && spent > steps,
            (false, true) => depth > 2 && spent > 10 * steps,
        }
    }

    pub(super) fn run_body(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.note_file(closure.file);
        let frame = self.new_frame(closure.file, closure.id, Some(closure.frame));
        let (start, outer_chain, region) = (self.path, self.stack.chain, self.enter_region());
        let (gives_tools, receiver) = (self.gives_tools(closure, args), closure.receiver.and_then(Value::object));
        self.ctx.carries_tools |= gives_tools;
        self.stack.chain = Some(self.arena.alloc(CallLink {
            site,
            callee: closure.site(),
            caller: outer_chain,
            gives_tools,
            sends_request: self.is_given_model_address(args) && !passes_tools(closure.function),
            receiver,
            path: start,
        }));
        self.ctx.depth += 1;
        self.ctx.is_tested = false;
        (self.ctx.loop_depth, self.ctx.unrolled) = (self.ctx.loop_depth.min(1), 1);
        if self.is_thorough() {
            self.log(EventKind::Entered, closure.site());
        }
        let mut ended = self.in_frame(frame, |interpreter| {
            interpreter.active.call = Some((closure, args));
            interpreter.bind(closure, args, site);
            interpreter.block(&closure.function.body);
        });
        (self.stack.chain, self.stack.region) = (outer_chain, region);
        if closure.file == self.root && !ended.has_pruned && !self.is_muted() && !self.is_exhausted() {
            self.output.covered.insert(closure.site());
        }
        let at_end =
            if self.is_exhausted() { Kind::Gap(self.limit_gap(Limit::Steps, site), None).into() } else { Value::NONE };
        ended.returns.push((at_end, self.path));
        let end = ended.returns.iter().fold(PathCondition::DEAD, |end, (_, path)| end.or(*path, self.arena));
        // A wrong guess that a call never returns would hide everything after it.
        let only_raises = !ended.has_pruned && matches!(closure.function.body.last(), Some(Stmt::Raise(_)));
        self.path = if end.is_live() {
            end.after_call(start, self.arena)
        } else if only_raises {
            end
        } else {
            start
        };
        if !ended.yields.is_empty() {
            self.path = start;
            let call = (Kind::Function(self.arena.alloc(Closure { given: Args::default(), ..*closure })).into(), args);
            let items = self.loose_list(ended.yields, site);
            let returned = self.join_by_path(&ended.returns);
            for id in items.objects() {
                self.object_mut(id).generator = Some(self.arena.alloc(call));
                if !returned.is_unset() && !matches!(returned.kind, Kind::None) {
                    self.put(id, " returned", returned);
                }
            }
            return items;
        }
        if outer_chain.is_none() {
            self.output.last_returns = ended.returns.iter().copied().filter(|(_, path)| path.is_live()).collect();
        }
        let result = self.join_by_path(&ended.returns);
        self.note_equipped(closure, args, result, site);
        self.without_search_folder(result, &ended.returns)
    }

    /// A program's top level sets up what its tools use, so it is followed further than a function is.
    fn is_starting_up(&self) -> bool {
        self.entry.function == FileSpan::start_of(self.root)
            && !self.entry.in_test
            && self.budget.spent() < Limit::SearchSteps.value()
    }
}
