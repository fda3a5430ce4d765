//! Calls: finding what is called, and running the repository's own functions.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::event::{CallLink, EventKind};
use super::heap::{Frame, FrameId, ObjectKind};
use super::interpreter::{Activation, Interpreter};
use super::path::PathCondition;
use super::taint::Role;
use super::value::{Args, Closure, Few, FileSpan, Keyed, Kind, Value};
use crate::analysis::resolve::FileId;
use crate::syntax::ir::{Call, ExprKind, FunctionId};

const MAX_DEPTH: u32 = 1_500;
/// How many calls deep to go into code that has nothing to do with agents, with nothing to follow.
const MAX_DISTANT_DEPTH: u32 = 3;
/// The steps that one run spends on evaluating a function again on one path, without and with anything to follow.
const PLAIN_STEPS: u64 = 4_000;
const FOLLOWED_STEPS: u64 = 12_000;
/// Past this many steps, a search for agents no longer follows deep calls.
const SEARCH_STEPS: u64 = 10_000;

/// What one run remembers of its calls.
#[derive(Default)]
pub struct Memory<'a> {
    results: FxHashMap<u64, (Value<'a>, PathCondition<'a>)>,
    spent: FxHashMap<(FileSpan, u64), u64>,
    in_progress: FxHashMap<FileSpan, u32>,
    nesting: u32,
}

impl Memory<'_> {
    pub fn forget(&mut self) {
        // Clearing costs the capacity, which one large run would make every later one pay.
        if self.results.capacity() > 512 {
            *self = Self::default();
        }
        self.results.clear();
        self.spent.clear();
    }
}

impl<'a> Interpreter<'a> {
    pub(super) fn eval_call(&mut self, call: &'a Call, site: FileSpan) -> Value<'a> {
        match &call.callee.kind {
            ExprKind::Super => {
                let args = self.eval_args(call);
                self.call_super("constructor", args, site)
            }
            ExprKind::Attr(base, name) if matches!(base.kind, ExprKind::Super) => {
                let args = self.eval_args(call);
                self.call_super(name, args, site)
            }
            ExprKind::Attr(base, name) => {
                let receiver = self.eval(base);
                let args = self.eval_args(call);
                self.call_method(receiver, name, args, site)
            }
            _ => {
                let callee = self.eval(&call.callee);
                let args = self.eval_args(call);
                self.call(callee, args, site)
            }
        }
    }

    pub fn call(&mut self, callee: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.nested(|interpreter| interpreter.call_value(callee, args, site))
    }

    /// Objects may wrap each other in a cycle that no function's body is part of.
    pub(super) fn nested(&mut self, call: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        self.steps += 1;
        if self.calls.nesting >= 4 * MAX_DEPTH || self.is_exhausted() {
            return Value::UNKNOWN;
        }
        self.calls.nesting += 1;
        let result = call(self);
        self.calls.nesting -= 1;
        result
    }

    fn call_value(&mut self, callee: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        match callee.kind {
            Kind::Function(closure) => self.call_closure(closure, args, site),
            Kind::Library(path, receiver) => self.call_library(path, receiver.copied(), args, site),
            Kind::Keyed(keyed) => {
                self.when_chosen(keyed, args, site, |interpreter, value| interpreter.call(value, args, site))
            }
            Kind::Either(_) => self.each_way(callee, |interpreter, each| interpreter.call(each, args, site)),
            Kind::Resolver(list) => {
                self.push(list, args.at(0).unwrap_or(Value::NONE));
                Value::NONE
            }
            Kind::Module(_) => match self.member(callee, "default", site) {
                Value { kind: Kind::Module(_), .. } => self.call_unknown(None, args, site),
                exported => self.call(exported, args, site),
            },
            Kind::Object(id) => match self.object(id).kind {
                ObjectKind::Class(..) => self.construct(id, args, site),
                ObjectKind::Instance(_) | ObjectKind::Foreign => self.call_object(callee, id, args, site),
                ObjectKind::List | ObjectKind::Table => Value::UNKNOWN,
            },
            Kind::None | Kind::Bool(_) | Kind::Number(_) | Kind::Str(_) | Kind::Test(_) => Value::UNKNOWN,
            Kind::Unknown | Kind::Unset | Kind::Declared(..) => self.call_unknown(None, args, site),
        }
    }

    /// Does something with each thing that a value may be, each from the same path.
    pub(super) fn each_way(
        &mut self,
        value: Value<'a>,
        mut apply: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let (start, mut end, mut results) = (self.path, PathCondition::DEAD, Few::new());
        let has_known = value.alternatives().any(|each| !each.is_unknown() && !each.is_scalar());
        // A placeholder beside a real value is what the variable held before it was set.
        let is_placeholder = |each: &Value| {
            matches!(each.kind, Kind::None) || (has_known && matches!(each.kind, Kind::Unknown | Kind::Bool(_)))
        };
        for each in value.alternatives().filter(|each| !is_placeholder(each)) {
            self.path = start;
            results.push(apply(self, each));
            end = end.or(self.path, self.arena);
        }
        self.path = if end.is_live() { end.with_choice_of(start, self.arena) } else { start };
        self.join_all(results)
    }

    /// Uses a table's entry on the path where the model chose it.
    pub(super) fn when_chosen(
        &mut self,
        keyed: &'a Keyed<'a>,
        args: Args<'a>,
        site: FileSpan,
        apply: impl FnOnce(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let start = self.path;
        self.path = start.and(keyed.when, self.arena);
        let mut result = Value::UNSET;
        if self.path.is_live() {
            self.note_dispatch(args, site);
            result = apply(self, keyed.value);
        }
        self.path = if self.path.is_live() { self.path.with_choice_of(start, self.arena) } else { start };
        result
    }

    fn note_dispatch(&mut self, args: Args<'a>, site: FileSpan) {
        if args.values().flat_map(|value| value.flows).any(|flow| flow.role == Role::Arguments) {
            self.log(EventKind::Dispatch, site);
        }
    }

    /// A call whose code cannot be read adds no capability, and passes on what it is given with less certainty.
    pub(super) fn call_unknown(
        &mut self,
        method: Option<(Value<'a>, &'a str)>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        let receiver = method.map(|(receiver, _)| receiver);
        let is_data = receiver.is_some_and(|receiver| !receiver.flows.is_empty());
        if !is_data {
            let text = self.source_text(site);
            let callee = method.map_or_else(|| text.split('(').next().unwrap_or(text), |(_, name)| name);
            let may_change_state = method.is_none_or(|(_, name)| super::effects::is_changing_verb(name));
            self.log(EventKind::Unresolved { callee, may_change_state }, site);
            self.note_dispatch(args, site);
        }
        let given = self.computed_from(receiver, args, site);
        let given = Value::tainted(self.filter_taint(given.flows, |flow| !flow.source.provenance.is_private()));
        let returned = self.call_back(args, &[], given, site);
        let result = self.with_taint(given, returned);
        if is_data && args.values().all(|value| value.flows.is_empty()) { result } else { self.uncertain(result) }
    }

    /// Runs the functions among the arguments of a call that is not read, and returns what their results carry.
    pub(super) fn call_back(
        &mut self,
        args: Args<'a>,
        typed: &[Value<'a>],
        each: Value<'a>,
        site: FileSpan,
    ) -> &'a [super::taint::Taint<'a>] {
        let (start, mut flows) = (self.path, &[][..]);
        for callback in args.values().filter(|value| matches!(value.kind, Kind::Function(_))) {
            let result = self.call(callback, self.pack(typed, &[], each), site);
            flows = self.merge_taint(flows, result.flows);
            self.path = start;
        }
        flows
    }

    pub(super) fn new_frame(&mut self, file: FileId, function: FunctionId, parent: Option<FrameId>) -> FrameId {
        let slots = self.arena.alloc_slice_fill_copy(self.module(file).function(function).locals.len(), Value::UNSET);
        self.steps += 1 + slots.len() as u64 / 8;
        self.frames.push(Frame { file, function, parent, slots, class: None, receiver: None });
        self.frames.len() as FrameId - 1
    }

    /// Runs code in a frame, and returns how it ended.
    pub(super) fn in_frame(&mut self, frame: FrameId, code: impl FnOnce(&mut Self)) -> Activation<'a> {
        let file = self.frames[frame as usize].file;
        let outer = std::mem::replace(&mut self.active, Activation { frame, file, ..Activation::default() });
        let trail_start = self.trail.len();
        code(self);
        self.trail.truncate(trail_start);
        std::mem::replace(&mut self.active, outer)
    }

    pub fn call_closure(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let args = self.with_given(closure.given, args);
        let ctx = self.ctx;
        self.apply_decorators(closure);
        let result = self.call_remembered(closure, args, site);
        self.ctx = ctx;
        match &closure.function.returns {
            Some(annotation) => self.declared(result, annotation, closure.frame),
            None => result,
        }
    }

    fn call_remembered(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let function = closure.site();
        let key = self.call_digest(closure, args);
        if let Some((result, path)) = self.calls.results.get(&key).copied() {
            self.path = path;
            return result;
        }
        let taint = self.taint_of_all(args.values());
        let is_followed = taint.iter().any(|flow| {
            !flow.source.provenance.is_private()
                && flow.source.provenance != crate::model::facts::Provenance::Environment
        }) || args.values().any(|value| matches!(value.kind, Kind::Function(_)));
        // The program that a test drives is explored from its own files.
        let is_distant = closure.file != self.root && (self.entry.in_test || !self.scope.concerns_agents(closure.file));
        let may_skip = !is_followed && !self.is_thorough();
        let is_too_far = (may_skip && is_distant && self.ctx.distant_depth >= MAX_DISTANT_DEPTH)
            || self.over_budget(closure, Value::tainted(taint).is_from_model());
        let is_recursive = self.calls.in_progress.get(&function).is_some_and(|count| *count > u32::from(is_followed));
        let drops_model_output =
            is_too_far && !self.entry.in_test && !self.is_muted() && Value::tainted(taint).is_from_model();
        if self.ctx.depth >= MAX_DEPTH || drops_model_output {
            self.note_limit();
        }
        if is_too_far
            || is_recursive
            || self.ctx.depth >= MAX_DEPTH
            || self.is_exhausted()
            || closure.function.is_abstract
        {
            return self.uncertain(Value::tainted(taint));
        }
        let count_key =
            (function, self.path.approval_digest() ^ u64::from(is_followed) ^ (u64::from(self.is_muted()) << 1));
        let (spent, start) = (self.calls.spent.get(&count_key).copied().unwrap_or_default(), self.steps);
        let limit = if is_followed || self.is_thorough() { FOLLOWED_STEPS } else { PLAIN_STEPS };
        if spent >= limit && self.ctx.depth > 2 {
            return self.uncertain(Value::tainted(taint));
        }
        self.ctx.distant_depth += u32::from(is_distant);
        *self.calls.in_progress.entry(function).or_default() += 1;
        let result = self.run_body(closure, args, site);
        self.calls.in_progress.entry(function).and_modify(|count| *count = count.saturating_sub(1));
        // The first evaluation is free, however long it is.
        self.calls.spent.entry(count_key).and_modify(|spent| *spent += self.steps - start).or_insert(0);
        // A function that builds something gives a new one each time.
        if !result.objects().any(|id| self.is_agent(id) || self.object(id).is_list() || self.object(id).is_table())
            || self.ctx.depth > 2
        {
            self.calls.results.insert(key, (result, self.path));
        }
        result
    }

    /// Whether a search has spent so much that it leaves this call to the search of the callee's own file.
    fn over_budget(&self, callee: &Closure, has_model_taint: bool) -> bool {
        if self.entry.in_test && callee.file != self.root && self.ctx.distant_depth >= MAX_DISTANT_DEPTH {
            return true;
        }
        let allowance = if has_model_taint {
            30 * SEARCH_STEPS
        } else if self.is_in_used_library(callee.file) {
            SEARCH_STEPS / 10
        } else {
            SEARCH_STEPS
        };
        !self.is_thorough() && self.ctx.depth > 2 && self.steps - self.run_start > allowance
    }

    /// Whether a program calls into the source of a described library, such as a sample in a framework's
    /// repository. Elsewhere the data alone would serve, so little depends on that source.
    fn is_in_used_library(&self, file: FileId) -> bool {
        !self.entry.in_test
            && self.project.library_path(file).is_some()
            && self.project.library_path(self.root).is_none()
    }

    fn call_digest(&self, closure: &'a Closure<'a>, args: Args<'a>) -> u64 {
        let mut hasher = FxHasher::default();
        (closure.site(), closure.frame, self.path.digest(), self.ctx.retry, self.is_muted(), self.ctx.is_guessed)
            .hash(&mut hasher);
        (self.epoch.min(8), args.positional.len()).hash(&mut hasher);
        args.keywords.iter().for_each(|(name, _)| name.hash(&mut hasher));
        for value in args.values().chain(closure.receiver) {
            (value.kind.digest(), value.object().map(|id| (self.object(id).len(), self.object(id).version)))
                .hash(&mut hasher);
            value.flows.iter().for_each(|flow| {
                (flow.source.site, flow.identity, flow.sanitized, flow.is_uncertain).hash(&mut hasher)
            });
        }
        hasher.finish()
    }

    fn run_body(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let frame = self.new_frame(closure.file, closure.id, Some(closure.frame));
        let (start, outer_chain, region) = (self.path, self.chain, self.enter_region());
        self.chain = Some(self.arena.alloc(CallLink { site, callee: closure.site(), caller: outer_chain }));
        self.ctx.depth += 1;
        (self.ctx.loop_depth, self.ctx.unrolled) = (self.ctx.loop_depth.min(1), 1);
        if self.is_thorough() {
            self.log(EventKind::Entered, closure.site());
        }
        let mut ended = self.in_frame(frame, |interpreter| {
            interpreter.bind(closure, args, site);
            interpreter.block(&closure.function.body);
        });
        (self.chain, self.region) = (outer_chain, region);
        if closure.file == self.root && !ended.has_pruned && !self.is_muted() && !self.is_exhausted() {
            self.covered.insert(closure.site());
        }
        ended.returns.push((if self.is_exhausted() { Value::UNKNOWN } else { Value::NONE }, self.path));
        let end = ended.returns.iter().fold(PathCondition::DEAD, |end, (_, path)| end.or(*path, self.arena));
        // A wrong guess that a call never returns would hide everything after it.
        let only_raises =
            !ended.has_pruned && matches!(closure.function.body.last(), Some(crate::syntax::ir::Stmt::Raise(_)));
        self.path = if end.is_live() {
            end.after_call(start, self.arena)
        } else if only_raises {
            end
        } else {
            start
        };
        if !ended.yields.is_empty() {
            self.path = start;
            return self.loose_list(ended.yields, site);
        }
        if outer_chain.is_none() {
            self.last_returns = ended.returns.iter().copied().filter(|(_, path)| path.is_live()).collect();
        }
        self.join_by_path(&ended.returns)
    }
}
