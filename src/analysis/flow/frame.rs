//! The state of the calls in progress.

use super::domain::{Args, CallLink, Closure, FrameId, LibraryUse, Object, ObjectId, PathCondition, Taint, Value};
use super::library::named_work::Branch;
use crate::analysis::resolve::FileId;
use crate::base::source::Span;
use crate::syntax::ir::FunctionId;

/// The variables of one call, module or class body.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub file: FileId,
    pub function: FunctionId,
    pub parent: Option<FrameId>,
    /// Where its variables begin among the heap's.
    pub first_slot: u32,
    /// The file that was being evaluated when it was made.
    pub owner: FileId,
    /// The class whose body this frame ran.
    pub class: Option<ObjectId>,
    pub receiver: Option<Value<'a>>,
}

/// How one way through a branch ended.
pub struct Outcome<'a> {
    pub path: PathCondition<'a>,
    pub changes: Vec<(u32, Value<'a>)>,
}

impl<'a> Outcome<'a> {
    pub fn unchanged(path: PathCondition<'a>) -> Self {
        Self { path, changes: Vec::new() }
    }
}

/// The ways out of a loop or a `switch` that have been taken so far.
pub struct Exits<'a> {
    pub is_loop: bool,
    pub trail_start: usize,
    pub breaks: Vec<Outcome<'a>>,
    pub continues: Vec<Outcome<'a>>,
}

/// The turn in progress of a JavaScript loop.
#[derive(Clone, Copy)]
pub struct Turn {
    /// Where on the trail the function's outermost loop began, and that loop's turn.
    pub loop_start: usize,
    pub start: usize,
    /// What holds the turn's own variables, once it has made a function.
    pub frame: Option<FrameId>,
}

/// A function that a library will call once the code round it has ended.
pub struct Timer<'a> {
    pub function: Value<'a>,
    pub call: LibraryUse<'a>,
    pub args: Args<'a>,
    pub path: PathCondition<'a>,
    pub ctx: EvalContext<'a>,
}

/// The innermost call.
#[derive(Default)]
pub struct Activation<'a> {
    pub frame: FrameId,
    pub file: FileId,
    /// What is being called, so that it can be run again.
    pub call: Option<(&'a Closure<'a>, Args<'a>)>,
    pub returns: Vec<(Value<'a>, PathCondition<'a>)>,
    pub yields: Vec<Value<'a>>,
    pub exits: Vec<Exits<'a>>,
    /// How many functions it has made.
    pub closures: u32,
    /// What its variables held in the branches that made a function and then left.
    pub captured: Vec<(u32, Value<'a>)>,
    /// Where on the trail the innermost loop began.
    pub loop_start: usize,
    pub turn: Option<Turn>,
    /// The timers that wait for the end of their block.
    pub timers: Vec<Timer<'a>>,
    /// The argument in progress, of a call that only shows it.
    pub message: Option<Span>,
    /// A branch was passed over because its condition was constant.
    pub has_pruned: bool,
}

/// What lies round the code in progress, through every call.
#[derive(Clone, Copy, Default)]
pub struct EvalContext<'a> {
    pub depth: u32,
    /// The calls in progress in files that have nothing to do with agents.
    pub distant_depth: u32,
    pub loop_depth: u32,
    /// How many turns the loops of this function that are in progress make together.
    pub unrolled: usize,
    /// Inside a loop that runs for as long as it likes, or over what a model chose.
    pub in_open_loop: bool,
    /// Inside one that goes over no items: a `while`, or a count of turns.
    pub in_turns: bool,
    /// Where the innermost loop over a model's output begins. Its item is another call than any outside it.
    pub loop_over_reply: u32,
    /// Inside a tool that a model has chosen: how many model calls had been made by then.
    pub chosen_at: Option<u32>,
    pub retry: Option<&'a str>,
    /// What `yield` gives in a generator that is being resumed.
    pub sent: Option<&'a Value<'a>>,
    /// Inside the handler of work that a tool left by its name, and the branch that it is run for.
    pub is_named_work: bool,
    pub branch: Option<&'a Branch<'a>>,
    /// Inside a condition of this function's.
    pub is_tested: bool,
    /// Every call is followed, as a tool's must be.
    pub is_thorough: bool,
    pub is_entry: bool,
    pub in_tool: bool,
    /// The run is of a function that runs any tool by its name.
    pub is_dispatcher: bool,
    /// Inside a call that was given tools.
    pub carries_tools: bool,
    /// Inside one of several subclasses, of which the program may use another.
    pub is_guessed: bool,
    /// The first object of the innermost `if` that may go either way. What is added to an older one may be missing.
    pub first_optional: ObjectId,
    pub is_muted: bool,
    /// Whoever is asked agrees, which shows the paths on which nobody is.
    pub presumes_consent: bool,
}

/// What the calls in progress share.
#[derive(Default)]
pub struct Stack<'a> {
    /// Each assignment with what it replaced, so that a branch can be undone.
    pub trail: Vec<(u32, Value<'a>)>,
    /// What has been raised inside the `try` blocks in progress.
    pub raised: Vec<Value<'a>>,
    pub chain: Option<&'a CallLink<'a>>,
    /// The item of the innermost loop over tools.
    pub current_item: Option<&'a Value<'a>>,
    /// The innermost call that is in a loop.
    pub looping: Option<(&'a Closure<'a>, Args<'a>)>,
    /// A box whose reader is being run again, and how many events there were before.
    pub resumed: Option<(ObjectId, usize)>,
    /// The context manager that was last left may end an error.
    pub swallows_error: bool,
    /// How many model calls have been made.
    pub epoch: u32,
    /// The stretch of straight-line code in progress.
    pub region: u64,
    /// The first object and variable that the run in progress made.
    pub first_object: ObjectId,
    pub first_slot: u32,
    pub history: History<'a>,
}

/// What the run has done so far that changes the meaning of a later sink.
#[derive(Default)]
pub struct History<'a> {
    /// The lists from which it has taken items.
    pub drained: Vec<ObjectId>,
    /// The collections that tools have filled for their caller, as they were before.
    pub collected: Vec<(ObjectId, Object<'a>)>,
    /// It has changed an object that it did not make, or lost sight, so a commit may have something to save.
    pub may_have_changed_rows: bool,
    /// It has met a commit with nothing to save, which no remembered call may hide once there is.
    pub has_skipped_commit: bool,
    /// The call in which the program last got credentials.
    pub signed_in: Option<&'a CallLink<'a>>,
    /// The working directory is one that the code chose.
    pub has_entered_folder: bool,
    /// The origins of the hosts whose addresses were tested, each with the path on which that was.
    pub tested_hosts: Vec<(u16, PathCondition<'a>)>,
    /// The files in which a model's text was put, each by its spelling.
    pub written: Vec<(&'a str, &'a [Taint<'a>])>,
}
