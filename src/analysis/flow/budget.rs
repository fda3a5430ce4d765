//! Every limit of evaluation. They count steps and sizes, never time.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Of one run: an entry point, a tool, or a graph's node.
    Steps,
    /// Of a search for agents, after which deep calls are only summarised.
    SearchSteps,
    /// Of a search, in calls to files that have nothing to do with agents.
    SearchDepth,
    /// Spent on one function, after which its constant arguments are no longer told apart.
    RepeatedSteps,
    Contexts,
    /// Of a thorough run, after which it reads no costly function again.
    Rereading,
    CallDepth,
    ImportDepth,
    LoopTurns,
    Alternatives,
    Entries,
    /// The values in one collection or field that are alike as far as they are compared.
    Twins,
    Sources,
    /// The values inside one collection that are searched for code.
    Contents,
    Ancestors,
    Subclasses,
    /// Calls that each gave the receiver of the next.
    Receivers,
    /// Toolsets, wrappers or settings inside one another.
    Nesting,
    /// Of one file, in the code that is run to see what it gives a constructor or a setter. Past it, that stays unknown.
    CallerSteps,
    /// The agents or tools that one place makes inside tools.
    Remade,
}

impl Limit {
    pub const fn value(self) -> usize {
        match self {
            Self::Steps => 600_000,
            Self::SearchSteps => 10_000,
            Self::SearchDepth | Self::Twins => 3,
            Self::RepeatedSteps => 8_000,
            Self::Rereading | Self::CallerSteps => 60_000,
            Self::Contexts | Self::Ancestors | Self::Receivers => 64,
            Self::CallDepth | Self::ImportDepth => 1_500,
            Self::LoopTurns => 12,
            Self::Alternatives => 256,
            Self::Entries => 2_000,
            Self::Contents => 20_000,
            Self::Sources | Self::Subclasses => 40,
            Self::Nesting => 16,
            Self::Remade => 512,
        }
    }

    /// What was not followed, as the subject of a gap.
    pub const fn subject(self) -> &'static str {
        match self {
            Self::Steps | Self::CallerSteps => "code beyond the limit of evaluation",
            Self::SearchSteps | Self::SearchDepth => "the result of a call that the search for agents passed over",
            Self::RepeatedSteps | Self::Contexts | Self::Rereading => "a function that is called in too many ways",
            Self::CallDepth => "calls nested too deep",
            Self::ImportDepth => "imports nested too deep",
            Self::LoopTurns => "a loop that keeps producing new values",
            Self::Alternatives => "a value with too many alternatives",
            Self::Entries | Self::Contents | Self::Twins => "a collection with too many entries",
            Self::Sources => "a value with too many sources",
            Self::Ancestors => "a class with too many ancestors",
            Self::Subclasses => "a method with too many implementations",
            Self::Receivers => "a chain of too many calls",
            Self::Nesting => "settings nested too deep",
            Self::Remade => "tools that keep making agents or tools",
        }
    }

    /// Whether passing it, even outside a tool, can hide an agent.
    pub const fn degrades_file(self) -> bool {
        matches!(self, Self::Steps | Self::CallDepth | Self::ImportDepth | Self::Ancestors | Self::Remade)
    }
}

/// All the runs of one file. This and [`Limit::Steps`] grow with the file.
const FILE_STEPS: u64 = 16_000_000;
/// The last quarter is given out in small shares, so that a few costly tools do not leave the others unread.
const LAST_SHARES: u64 = 16;
const STEPS_PER_BYTE: u64 = 40;
/// The arena frees nothing before a file's last run, and a step on values with many sources takes much of it.
const FILE_BYTES: usize = 768 << 20;
/// After so many steps, a test or a described library's own file follows its tools only a short way.
const UNDEPLOYED_STEPS: u64 = 200_000;

#[derive(Clone, Default)]
pub struct Budget {
    pub steps: u64,
    pub run_start: u64,
    run_limit: u64,
    file_limit: u64,
    run_steps: u64,
    /// What the file's tools may take together, if they can be left for a later pass.
    pub allowance: Option<u64>,
    /// Values that were looked through and are not yet counted as steps.
    pub searched: Cell<u64>,
    /// A limit that the run in progress has passed. The run ends with a gap for it.
    pub passed: Cell<Option<Limit>>,
}

impl Budget {
    pub fn for_file(bytes: usize) -> Self {
        let more = STEPS_PER_BYTE * bytes as u64;
        let mut budget = Self {
            file_limit: FILE_STEPS + more,
            run_steps: Limit::Steps.value() as u64 + more / 4,
            ..Self::default()
        };
        budget.start_run();
        budget
    }

    pub fn start_run(&mut self) {
        let share = if self.steps > self.file_limit / 4 * 3 { self.run_steps / LAST_SHARES } else { self.run_steps };
        (self.run_start, self.run_limit) = (self.steps, (self.steps + share).min(self.file_limit));
    }

    /// For code that is not deployed as it stands.
    pub fn shorten_run(&mut self, is_thorough: bool) {
        let share = match is_thorough {
            true if self.steps > UNDEPLOYED_STEPS => 500,
            true => 20,
            false => 5,
        };
        self.run_limit = self.run_limit.min(self.steps + Limit::Steps.value() as u64 / share);
    }

    /// Returns the steps that the run cannot use until they are given back.
    pub fn set_aside_half(&mut self) -> u64 {
        let half = self.run_limit.saturating_sub(self.steps) / 2;
        self.run_limit -= half;
        half
    }

    pub fn give_back(&mut self, steps: u64) {
        // One large operation may have gone far past the limit.
        self.run_limit = (self.run_limit.max(self.steps) + steps).min(self.file_limit);
    }

    /// Makes the run that has just started one of a tool.
    pub fn start_tool(&mut self) {
        self.run_limit = self.allowance.map_or(self.run_limit, |left| self.run_limit.min(self.steps + left));
    }

    pub fn end_tool(&mut self) {
        self.allowance = self.allowance.map(|left| left.saturating_sub(self.spent() as u64));
    }

    /// Goes on with a run that work with a budget of its own interrupted.
    pub fn resume(&mut self, before: Self) {
        let spent = self.steps - before.steps;
        let run_limit = if self.allowance == Some(0) && before.allowance != Some(0) {
            self.steps
        } else {
            (before.run_limit + spent).min(self.file_limit)
        };
        let (steps, allowance) = (self.steps, self.allowance);
        *self = Self { steps, allowance, run_start: before.run_start + spent, run_limit, ..before };
    }

    /// Leaves the file no more steps, if its runs have taken too much memory.
    pub fn charge_memory(&mut self, arena_bytes: usize) {
        if arena_bytes > FILE_BYTES {
            (self.run_limit, self.file_limit) = (self.steps, self.steps);
        }
    }

    pub fn spent(&self) -> usize {
        (self.steps - self.run_start) as usize
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps >= self.run_limit
    }
}
