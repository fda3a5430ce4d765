//! The evaluator's state, its budgets, and the ways to start a run.

use std::cell::Cell;
use std::collections::{BTreeSet, VecDeque};

use bumpalo::Bump;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::event::{CallContext, CallLink, Event, EventKind, Trace};
use super::heap::{Frame, FrameId, Object, ObjectId};
use super::library_path::LibraryPath;
use super::path::PathCondition;
use super::scope::Scope;
use super::value::{Closure, FileSpan, Kind, Value};
use crate::analysis::libraries::Language;
use crate::analysis::resolve::{FileId, Project};
use crate::base::source::{Location, Span};
use crate::model::facts::{ObservedFlow, Remark};
use crate::syntax::ir::Module;

/// One run: an entry point, a tool, or a graph's node.
const RUN_STEPS: u64 = 600_000;
/// All the runs of one file. Both budgets grow with the file.
const FILE_STEPS: u64 = 6_000_000;
const STEPS_PER_BYTE: u64 = 40;
/// Room for most files' objects and frames, since growing these lists copies them.
const ROOM: usize = 2_048;
const BEYOND_LIMIT: &str = "code beyond the limit of evaluation";

/// Where a run started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub function: FileSpan,
    pub in_test: bool,
}

/// Code of the root file that has been defined and may not have been run.
#[derive(Clone, Copy)]
pub enum Pending<'a> {
    Function(&'a Closure<'a>),
    Class(ObjectId),
}

/// The state of one call.
#[derive(Default)]
pub(super) struct Activation<'a> {
    pub frame: FrameId,
    pub file: FileId,
    pub returns: Vec<(Value<'a>, PathCondition<'a>)>,
    pub yields: Vec<Value<'a>>,
    pub exits: Vec<super::statement::Exits<'a>>,
    /// A branch was passed over because its condition was constant.
    pub has_pruned: bool,
}

/// What lies round the code in progress, through every call.
#[derive(Clone, Copy, Default)]
pub(super) struct EvalContext<'a> {
    pub depth: u32,
    /// The calls in progress in files that have nothing to do with agents.
    pub distant_depth: u32,
    pub loop_depth: u32,
    /// How many turns the loops of this function that are in progress make together.
    pub unrolled: usize,
    /// Inside a loop that runs for as long as it likes, or over what a model chose.
    pub in_open_loop: bool,
    pub retry: Option<&'a str>,
    /// Every call is followed, as a tool's must be.
    pub is_thorough: bool,
    pub is_entry: bool,
    pub in_tool: bool,
    /// Inside one of several subclasses, of which the program may use another.
    pub is_guessed: bool,
    pub is_muted: bool,
}

pub struct Interpreter<'a> {
    pub project: &'a Project<'a>,
    pub arena: &'a Bump,
    pub root: FileId,
    pub(super) scope: &'a Scope<'a>,
    pub(super) objects: Vec<Object<'a>>,
    pub(super) frames: Vec<Frame<'a>>,
    pub(super) modules: FxHashMap<FileId, super::imports::Loaded>,
    pub(super) imported: FxHashMap<(FileId, &'a str), Option<Value<'a>>>,
    /// The interpreter has used something that another version of the project has otherwise.
    pub met_difference: Cell<bool>,
    pub(super) roots: FxHashMap<(Language, &'a str), &'a LibraryPath<'a>>,
    pub(super) paths: FxHashMap<(u64, &'a str), &'a LibraryPath<'a>>,
    /// The paths of resolved imports, by the address of their steps.
    pub(super) resolved: FxHashMap<(usize, Language), &'a LibraryPath<'a>>,
    /// Each class's ancestry, once none of it can change.
    pub(super) ancestries: FxHashMap<ObjectId, &'a [ObjectId]>,
    pub(super) classes_in_progress: u32,
    pub(super) assumed: FxHashMap<ObjectId, ObjectId>,
    /// The instance that each annotation stands for, by its address and frame.
    pub(super) typed: FxHashMap<(usize, FrameId), Value<'a>>,
    pub(super) calls: super::call::Memory<'a>,

    pub(super) active: Activation<'a>,
    /// Each assignment of the calls in progress with what it replaced, so that a branch can be undone.
    pub(super) trail: Vec<(u32, Value<'a>)>,
    pub(super) ctx: EvalContext<'a>,
    pub(super) chain: Option<&'a CallLink<'a>>,
    pub(super) current_item: Option<&'a Value<'a>>,
    pub path: PathCondition<'a>,
    pub(super) entry: Entry,
    pub(super) epoch: u32,
    pub(super) region: u32,
    pub(super) regions: u32,
    pub(super) steps: u64,
    pub(super) run_start: u64,
    run_limit: u64,
    file_limit: u64,

    /// What the outermost call of the last run returned, each value with the path on which it did.
    pub last_returns: Vec<(Value<'a>, PathCondition<'a>)>,
    pub(super) events: Vec<Event<'a>>,
    pub observed: Vec<(ObservedFlow, CallContext)>,
    pub remarks: BTreeSet<(Location, Remark)>,
    /// The agents, wrappers and graphs that the root file's code made or changed.
    pub agents: Vec<(ObjectId, CallContext)>,
    pub(super) noted_agents: FxHashSet<ObjectId>,
    /// The tools that it made.
    pub tools: Vec<Value<'a>>,
    /// The request handlers that it registered, each with the call that did so.
    pub routes: Vec<(&'a Closure<'a>, super::heap::LibraryUse<'a>)>,
    /// The project's own functions and classes that only their decorator's or base's name marks as tools.
    pub presumed_tools: Vec<Value<'a>>,
    pub pending: VecDeque<Pending<'a>>,
    pub(super) queued: FxHashSet<FileSpan>,
    /// The root file's functions that have been run with no branch passed over.
    pub covered: FxHashSet<FileSpan>,
    /// The entry of the first run that passed a limit.
    pub cut_short: Option<FileSpan>,
    /// The run in progress has left something out for a limit.
    has_passed_limit: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(scope: &'a Scope<'a>, arena: &'a Bump, root: FileId) -> Self {
        let file = scope.project.file(root);
        Self {
            project: scope.project,
            arena,
            root,
            scope,
            objects: Vec::with_capacity(ROOM),
            frames: Vec::with_capacity(ROOM),
            modules: FxHashMap::default(),
            imported: FxHashMap::default(),
            met_difference: Cell::new(false),
            roots: FxHashMap::default(),
            paths: FxHashMap::with_capacity_and_hasher(256, FxBuildHasher),
            resolved: FxHashMap::default(),
            ancestries: FxHashMap::default(),
            classes_in_progress: 0,
            assumed: FxHashMap::default(),
            typed: FxHashMap::default(),
            calls: super::call::Memory::default(),
            active: Activation { file: root, ..Activation::default() },
            trail: Vec::new(),
            ctx: EvalContext::default(),
            chain: None,
            current_item: None,
            path: PathCondition::ANY,
            entry: Entry {
                function: FileSpan { file: root, span: Span::default() },
                in_test: scope.project.is_test(root),
            },
            epoch: 0,
            region: 1,
            regions: 1,
            steps: 0,
            run_start: 0,
            run_limit: 0,
            file_limit: FILE_STEPS + STEPS_PER_BYTE * file.code().len() as u64,
            last_returns: Vec::new(),
            events: Vec::new(),
            observed: Vec::new(),
            remarks: BTreeSet::new(),
            agents: Vec::new(),
            noted_agents: FxHashSet::default(),
            tools: Vec::new(),
            routes: Vec::new(),
            presumed_tools: Vec::new(),
            pending: VecDeque::new(),
            queued: FxHashSet::default(),
            covered: FxHashSet::default(),
            cut_short: None,
            has_passed_limit: false,
        }
    }

    /// Runs code from a fresh start, and returns its result and its events.
    fn run<T>(
        &mut self,
        function: FileSpan,
        ctx: EvalContext<'a>,
        code: impl FnOnce(&mut Self) -> T,
    ) -> (T, Trace<'a>) {
        let size = self.project.file(self.root).code().len() as u64;
        self.run_start = self.steps;
        self.run_limit = (self.steps + RUN_STEPS + size * STEPS_PER_BYTE / 4).min(self.file_limit);
        (self.entry.function, self.has_passed_limit) = (function, false);
        self.calls.forget();
        self.events.clear();
        self.last_returns.clear();
        (self.ctx, self.chain, self.path, self.current_item) = (ctx, None, PathCondition::ANY, None);
        let result = code(self);
        if self.is_exhausted() {
            self.note_limit();
        }
        if self.has_passed_limit && ctx.is_thorough {
            let kind = EventKind::Unresolved { callee: BEYOND_LIMIT, may_change_state: true };
            self.events.push(Event { kind, site: function, chain: None, path: PathCondition::ANY });
        }
        // What is read between runs has a budget of its own.
        self.run_limit = self.steps + RUN_STEPS;
        (self.ctx, self.path) = (EvalContext::default(), PathCondition::ANY);
        (result, std::mem::take(&mut self.events))
    }

    /// Runs code that is not known to be called by a model.
    pub fn run_entry(&mut self, function: FileSpan, code: impl FnOnce(&mut Self)) -> Trace<'a> {
        self.run(function, EvalContext { is_entry: true, ..EvalContext::default() }, code).1
    }

    /// Runs code that a model calls, following every call.
    pub fn run_tool<T>(&mut self, function: FileSpan, code: impl FnOnce(&mut Self) -> T) -> (T, Trace<'a>) {
        self.run(function, EvalContext { is_thorough: true, in_tool: true, ..EvalContext::default() }, code)
    }

    /// Runs code that calls a model, following every call.
    pub fn run_node<T>(&mut self, function: FileSpan, code: impl FnOnce(&mut Self) -> T) -> (T, Trace<'a>) {
        self.run(function, EvalContext { is_thorough: true, ..EvalContext::default() }, code)
    }

    /// Runs code for its values alone, as if nothing were in progress.
    pub fn muted<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let ctx = EvalContext { depth: self.ctx.depth + 1, is_muted: true, ..EvalContext::default() };
        let saved = (self.ctx, self.path, self.current_item, self.epoch);
        (self.ctx, self.path, self.current_item) = (ctx, PathCondition::ANY, None);
        let result = code(self);
        (self.ctx, self.path, self.current_item, self.epoch) = saved;
        result
    }

    /// Runs code whose result is kept for every later run, so that it must not depend on how much
    /// of this run's budget is left.
    pub(super) fn loading(&mut self, code: impl FnOnce(&mut Self)) {
        let (steps, start, limit, region) = (self.steps, self.run_start, self.run_limit, self.enter_region());
        (self.run_start, self.run_limit) = (steps, (steps + RUN_STEPS).min(self.file_limit));
        self.muted(code);
        let spent = self.steps - steps;
        (self.run_start, self.run_limit, self.region) = (start + spent, (limit + spent).min(self.file_limit), region);
    }

    /// Whether code is being run only to see what it holds.
    pub(super) fn is_searching(&self) -> bool {
        self.ctx.is_entry && self.active.file == self.root && !self.is_muted()
    }

    /// Whether this is a tool's code, where every call must be followed.
    pub(super) fn is_thorough(&self) -> bool {
        self.ctx.is_thorough || self.path.selector.is_some()
    }

    pub(super) fn is_muted(&self) -> bool {
        self.ctx.is_muted
    }

    /// Charges work that is done between runs, and returns whether there is budget for it.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps as u64 + 1;
        !self.is_exhausted()
    }

    /// Something was left out, so the file is not read in full.
    pub(super) fn note_limit(&mut self) {
        self.cut_short.get_or_insert(self.entry.function);
        self.has_passed_limit = true;
    }

    /// Stands for a value that there is no room for. Code becomes an unknown library, so that calling it is reported.
    pub(super) fn left_out(&mut self, kind: Kind<'a>) -> Option<Kind<'a>> {
        let is_code = match kind {
            Kind::Function(_) | Kind::Keyed(_) | Kind::Module(_) => true,
            Kind::Object(id) => {
                self.class_definition(self.class_of(id).unwrap_or(id)).is_some() && !self.object(id).is_record
            }
            Kind::Library(path, _) => path.text == BEYOND_LIMIT,
            _ => false,
        };
        is_code.then(|| Kind::Library(self.library_path(Language::Python, BEYOND_LIMIT), None))
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps >= self.run_limit
    }

    /// Starts a new stretch of straight-line code, and returns the one that it interrupts.
    pub(super) fn enter_region(&mut self) -> u32 {
        self.regions += 1;
        std::mem::replace(&mut self.region, self.regions)
    }

    pub fn module(&self, file: FileId) -> &'a Module {
        static EMPTY: std::sync::LazyLock<Module> = std::sync::LazyLock::new(Module::default);
        self.project.module(file).unwrap_or(&EMPTY)
    }

    pub fn is_python(&self, file: FileId) -> bool {
        self.project.file(file).kind.is_python()
    }
}
