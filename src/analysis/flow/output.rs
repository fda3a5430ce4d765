//! What evaluating one file has yielded so far.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;

use super::domain::{CallContext, Closure, Event, FileSpan, LibraryUse, ObjectId, PathCondition, Value};
use crate::analysis::resolve::FileId;
use crate::base::source::Location;
use crate::model::facts::{ObservedFlow, Remark};
use crate::syntax::ir::Stmt;

/// Code of the root file that has been defined and may not have been run.
#[derive(Clone, Copy)]
pub enum Pending<'a> {
    Function(&'a Closure<'a>),
    Class(ObjectId),
}

/// What a result rests on, which tells whether another version of the project would give it too.
#[derive(Clone, Default)]
pub struct Dependencies {
    /// The files whose code or state was read.
    pub read: FxHashSet<FileId>,
    /// The files whose state was changed.
    pub written: FxHashSet<FileId>,
    /// Some question about the whole project has another answer in another version.
    pub met_difference: bool,
}

impl Dependencies {
    pub fn extend(&mut self, other: &Self) {
        self.read.extend(&other.read);
        self.met_difference |= other.met_difference;
    }

    pub fn avoid(&self, differing: &FxHashSet<FileId>) -> bool {
        !self.met_difference && self.read.is_disjoint(differing)
    }
}

/// A file's dealings with shared state outside its top level. Digests of places name the cells, so that versions agree.
#[derive(Clone, Default)]
pub struct StartUp {
    pub reads: FxHashSet<u64>,
    /// Each cell that was given code or a client outside a tool, with a digest of what it was given.
    pub writes: BTreeSet<(u64, u64)>,
}

#[derive(Clone, Default)]
pub struct Output<'a> {
    /// Those of the run in progress.
    pub events: Vec<Event<'a>>,
    /// What the outermost call of the last run returned, each value with the path on which it did.
    pub last_returns: Vec<(Value<'a>, PathCondition<'a>)>,
    /// While a graph's node or router runs: the words that it compares a model's output with.
    pub routed_words: Option<Vec<&'a str>>,
    pub observed: Vec<(ObservedFlow, CallContext)>,
    pub remarks: BTreeSet<(Location, Remark)>,
    /// The agents, wrappers and graphs that the root file's code made or changed.
    pub agents: Vec<(ObjectId, CallContext)>,
    pub noted_agents: FxHashSet<ObjectId>,
    /// The tools that it made.
    pub tools: Vec<Value<'a>>,
    /// The request handlers that it registered, each with the call that did so.
    pub routes: Vec<(&'a Closure<'a>, LibraryUse<'a>)>,
    /// The project's own functions and classes that only their decorator's or base's name marks as tools.
    pub presumed_tools: Vec<Value<'a>>,
    /// Other files' instances and functions that it made with tools, each with the call that did.
    pub equipped: Vec<(Value<'a>, FileSpan)>,
    pub pending: VecDeque<Pending<'a>>,
    pub queued: FxHashSet<FileSpan>,
    /// The functions that were given to a job queue or an unknown library, which may call them with anything.
    pub handed_out: FxHashSet<FileSpan>,
    /// What runs only when the file is the program, and so is left out of the shared heap.
    pub main_blocks: Vec<&'a Stmt>,
    /// The root file's functions that have been run with no branch passed over.
    pub covered: FxHashSet<FileSpan>,
    /// The entry of the first run that passed a limit.
    pub cut_short: Option<FileSpan>,
    /// How many thorough runs have given older objects or variables a new kind of value.
    pub state_changes: u32,
    /// How many searches have given them code.
    pub code_changes: u32,
    pub dependencies: Dependencies,
    pub start_up: StartUp,
}
