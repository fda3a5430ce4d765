//! What the interpreter remembers so as not to work it out again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{FileSpan, FrameId, Kind, ObjectId, PathCondition, Value};
use super::language::callers::{Calls, Watch};
use super::language::command_line::Switch;
use super::library::consumers::Consumer;
use crate::analysis::resolve::FileId;

/// An object or a variable that a call read, and what it then held.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    Object { id: ObjectId, version: u32, growth: u32 },
    Slot { index: u32, digest: u64, shape: u64 },
}

/// A call's result, which stands for as long as all that it read is unchanged.
#[derive(Clone, Copy)]
pub struct Remembered<'a> {
    pub result: Value<'a>,
    pub path: PathCondition<'a>,
    pub reads: &'a [Read],
    pub has_events: bool,
}

/// How a function has behaved in a thorough run.
#[derive(Clone, Copy, Default)]
pub struct Habit<'a> {
    /// The step at which the last call began, and its result.
    pub last: (u64, Value<'a>),
    pub calls: u64,
    pub most_steps: u64,
    /// Some call had an event, changed what its caller can see, or gave more than plain data.
    pub is_telling: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Oldest {
    pub object: ObjectId,
    pub slot: u32,
}

/// Calls of one function that made, ran and changed nothing that a search looks for.
#[derive(Clone, Copy, Default)]
pub struct Idle<'a> {
    pub steps: u64,
    /// The last one's arguments, as a digest, and its result.
    pub last: (u64, Value<'a>),
    /// Some such call did show something.
    pub is_refuted: bool,
}

/// The calls of one run.
#[derive(Default)]
pub struct Memo<'a> {
    pub results: FxHashMap<u64, Remembered<'a>>,
    /// The steps that each function has taken again, and the general contexts that it has been run in.
    pub spent: FxHashMap<u64, (usize, usize)>,
    /// The calls in progress: each function, and its key.
    pub running: Vec<(u64, u64)>,
    /// The outlines of those that have one.
    pub outlines: Vec<u64>,
    pub habits: FxHashMap<FileSpan, Habit<'a>>,
    /// The budget's count when the run began.
    pub first_step: u64,
    /// Counts the effects, gaps and flows that were met, or that a remembered call stood for.
    pub events: u64,
    /// The oldest object and variable to which the innermost call has given a new kind of value.
    pub oldest_grown: Oldest,
    pub reads: Vec<Read>,
    /// The digests of the flows that have been reported.
    pub observed: FxHashSet<u64>,
    /// The oldest object that the innermost call has put code in.
    pub oldest_given_code: ObjectId,
    pub nesting: u32,
    /// A call in progress stands for every further one of its shape.
    pub is_general: bool,
    /// How many gaps are being followed, each to the next.
    pub forcing: usize,
    /// The call that last ended gives a coroutine or a promise.
    pub called_async: bool,
}

impl Memo<'_> {
    pub fn start_run(&mut self, step: u64) {
        // Clearing costs the capacity, which one large run would make every later one pay.
        if self.results.capacity() > 512 {
            *self = Self::default();
        }
        self.results.clear();
        self.spent.clear();
        self.habits.clear();
        self.first_step = step;
        self.observed.clear();
        self.reads.clear();
    }
}

/// What lasts through all the runs of one file. None of it is shared, so that each file notes what it depends on.
#[derive(Default)]
pub struct Caches<'a> {
    pub imported: FxHashMap<(FileId, &'a str), Option<Value<'a>>>,
    /// Each class's method resolution order, once none of it can change.
    pub ancestries: FxHashMap<ObjectId, &'a [ObjectId]>,

    /// The steps that all of the file's searches have spent on each costly function.
    pub searched: FxHashMap<FileSpan, usize>,
    pub switches: FxHashMap<FileId, Vec<Switch>>,
    /// The functions that work off the collection which is made at a place.
    pub consumers: FxHashMap<FileSpan, &'a [Consumer]>,
    /// Whether the collection that is made at a place only remembers a person's answers.
    pub memories: FxHashMap<FileSpan, bool>,
    /// The instance that stands for every value of a class.
    pub assumed: FxHashMap<ObjectId, ObjectId>,
    /// The instance that each annotation stands for, by its address and frame.
    pub typed: FxHashMap<(usize, FrameId), Value<'a>>,
    pub implementations: FxHashMap<(ObjectId, &'a str), &'a [Value<'a>]>,
    /// What a search has learnt of the calls that showed it nothing.
    pub idle: FxHashMap<u64, Idle<'a>>,
    /// What stands for any library value of a shape.
    pub generic: FxHashMap<u64, Kind<'a>>,
    /// What each context manager that a library enters at start-up yields, by its digest.
    pub entered: FxHashMap<u64, Value<'a>>,
    /// The calls that are being looked for, while their callers are run.
    pub watch: Option<Watch<'a>>,
    /// The calls that the program makes of a function or a class.
    pub calls: FxHashMap<FileSpan, Calls<'a>>,
    pub caller_steps: u64,
    /// What those give a field or a variable, by the digest of its pointer.
    pub supplied: FxHashMap<u64, (Value<'a>, bool)>,
    /// The agent that was last run, by its place.
    pub agents_run: FxHashMap<FileSpan, ObjectId>,
    /// The digests of the pointers whose writers have been run.
    pub followed: FxHashSet<u64>,
    /// How often that was done for a field of the objects from one place, in a thorough run or not, and what it last gave.
    pub written: FxHashMap<(FileSpan, &'a str, bool), (usize, Value<'a>)>,
}
