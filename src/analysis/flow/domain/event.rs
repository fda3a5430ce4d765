//! The log of a run: what the code did, by which calls, and under which guards.

use super::gap::Gap;
use super::path::PathCondition;
use super::span::{FileSpan, ObjectId};
use super::taint::{Source, Taint, sanitized};
use super::value::{Args, LibraryUse, Value};
use crate::base::vocabulary::{Capability, Control, PermissionTag};

/// A call in progress, linked to the one that made it.
pub struct CallLink<'a> {
    pub site: FileSpan,
    pub callee: FileSpan,
    pub caller: Option<&'a CallLink<'a>>,
    /// The call's arguments hold a list of tools.
    pub gives_tools: bool,
    /// It gives a model's address and a finished request to a helper that sends any.
    pub sends_request: bool,
    pub receiver: Option<ObjectId>,
    /// What held when the call was made.
    pub path: PathCondition<'a>,
}

impl<'a> CallLink<'a> {
    /// The innermost first.
    pub fn unwind(chain: Option<&'a Self>) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(chain, |link| link.caller)
    }
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub kind: EventKind<'a>,
    pub site: FileSpan,
    pub chain: Option<&'a CallLink<'a>>,
    pub path: PathCondition<'a>,
}

#[derive(Clone, Copy)]
pub enum EventKind<'a> {
    Effect(&'a Effect<'a>),
    Integration(&'static str),
    /// A control, and the last name of its call.
    Control(Control, &'a str),
    /// A back-off or a sleep.
    Delay,
    /// An agent, or a wrapper of agents, is run.
    Run(ObjectId),
    ModelCall(&'a ModelCall<'a>),
    /// A person is prompted.
    Asked,
    /// This function waits for a person's answer, so what it sends is the question.
    Awaits(FileSpan),
    /// The program answers a request for approval: yes, no, or either.
    Answered(Option<bool>),
    /// Sight is lost at a call, which is given this taint.
    Gap(&'a Gap<'a>, &'a [Taint<'a>]),
    /// The name of a tool call is compared with these.
    Compared(&'a [&'a str]),
    /// Some tool calls are picked from a list by name. The event's path is for those.
    Filtered,
    /// A tool call's arguments are given to something.
    Dispatch,
    /// A function's body is run. The event's site is the whole function.
    Entered,
}

#[derive(Clone, Copy)]
pub struct Effect<'a> {
    pub capability: Capability,
    pub tags: &'a [PermissionTag],
    /// What decides the command, query, path, recipient or amount.
    pub chosen_by: &'a [Taint<'a>],
    /// What any of the arguments carries.
    pub taint: &'a [Taint<'a>],
    /// What each argument carries, or each field of one.
    pub amounts: &'a [&'a [Taint<'a>]],
    /// It only adds to a log or a table.
    pub appends: bool,
    pub record: Option<ToolRecord>,
    /// What the call was given, if it is a library's.
    pub given: Option<Args<'a>>,
    /// For an append: the file's path, or the statement's text.
    pub target: &'a str,
    pub retry: Option<&'a str>,
    pub idempotency_key: bool,
    pub sandboxed: bool,
    /// The loop round the call that repeats it of its own accord.
    pub in_loop: bool,
    pub sends_out: bool,
}

/// A new row that says which tool was called.
#[derive(Clone, Copy, PartialEq)]
pub enum ToolRecord {
    Row,
    /// A transcript's message, which the function in progress was handed whole.
    HandedMessage,
}

impl Effect<'_> {
    /// Whether a model writes some of the command or the code that it runs.
    pub fn runs_model_text(&self) -> bool {
        let stopped_by = match self.capability {
            Capability::ShellExecution => sanitized::SHELL,
            Capability::CodeExecution => sanitized::CODE,
            _ => return false,
        };
        self.chosen_by.iter().any(|flow| flow.source.provenance.is_model() && flow.sanitized & stopped_by == 0)
    }
}

pub struct ModelCall<'a> {
    pub made: Option<LibraryUse<'a>>,
    pub source: &'a Source<'a>,
    pub tools: &'a [Value<'a>],
    pub settings: ModelSettings<'a>,
    pub framework: Option<&'static str>,
    pub library: Option<&'a crate::analysis::libraries::LibraryFile>,
    /// The call is made again and again.
    pub in_loop: bool,
    /// It is made turn by turn, and not once for each of some items.
    pub in_turns: bool,
    /// The model is told which tool to call, as for structured output.
    pub is_forced: bool,
}

/// The events of one run.
pub type Trace<'a> = Vec<Event<'a>>;

/// How a thing was come upon. What a function does for a known caller overrides what it seemed to
/// do when it was run with unknown arguments.
#[derive(Clone, Debug, Default)]
pub struct CallContext {
    pub entry: Entry,
    /// The functions that were in progress below the entry.
    pub through: Vec<FileSpan>,
    /// The calls that handed tools on, the innermost first.
    pub givers: Vec<FileSpan>,
}

/// Where a run started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub function: FileSpan,
    pub in_test: bool,
    /// A server or a platform calls the function, with whatever it is sent.
    pub is_external: bool,
}

#[derive(Clone, Copy, Default)]
pub struct ModelSettings<'a> {
    pub providers: &'a [&'static str],
    pub models: &'a [&'a str],
    /// The text of a call's own instructions.
    pub instructions: &'a [&'a str],
    pub temperature: Option<f64>,
    /// The model runs on this machine or its network.
    pub is_local: bool,
}
