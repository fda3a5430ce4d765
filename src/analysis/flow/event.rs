//! The log of a run: what the code did, by which calls, and under which guards.

use super::heap::ObjectId;
use super::interpreter::{Entry, Interpreter};
use super::model::ModelSettings;
use super::path::PathCondition;
use super::taint::{Source, Taint};
use super::value::{FileSpan, Value};
use crate::base::vocabulary::{Capability, Control, PermissionTag};

/// A call in progress, linked to the one that made it.
pub struct CallLink<'a> {
    pub site: FileSpan,
    pub callee: FileSpan,
    pub caller: Option<&'a CallLink<'a>>,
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
    Unresolved {
        callee: &'a str,
        may_change_state: bool,
    },
    /// The name of a tool call is compared with these.
    Compared(&'a [&'a str]),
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
    pub retry: Option<&'a str>,
    pub idempotency_key: bool,
    pub sandboxed: bool,
    /// The loop round the call that repeats it of its own accord.
    pub in_loop: bool,
    pub sends_out: bool,
}

pub struct ModelCall<'a> {
    pub source: &'a Source<'a>,
    pub tools: &'a [Value<'a>],
    pub settings: ModelSettings<'a>,
    pub framework: Option<&'static str>,
    pub library: Option<&'a crate::analysis::libraries::LibraryFile>,
    /// The call is made again and again.
    pub in_loop: bool,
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
}

impl<'a> Interpreter<'a> {
    pub(super) fn log(&mut self, kind: EventKind<'a>, site: FileSpan) {
        if !self.is_muted() && self.path.is_live() {
            self.events.push(Event { kind, site, chain: self.chain, path: self.path });
        }
    }

    pub fn call_context(&self) -> CallContext {
        self.call_context_through(self.chain)
    }

    pub fn call_context_through(&self, chain: Option<&'a CallLink<'a>>) -> CallContext {
        let through = CallLink::unwind(chain).map(|link| link.callee).filter(|callee| *callee != self.entry.function);
        CallContext { entry: self.entry, through: through.take(64).collect() }
    }

    pub(super) fn remark(&mut self, remark: crate::model::facts::Remark, site: FileSpan) {
        // A test may give the program arguments that nothing else does.
        if !self.is_muted() && (!self.entry.in_test || site.file == self.root) {
            self.remarks.insert((self.location(site), remark));
        }
    }
}
