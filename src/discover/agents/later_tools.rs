//! A hand-written agent is described when its function has run. Another function may then add to the tools that it offers.

use rustc_hash::FxHashSet;

use super::explore::Explorer;
use super::tool_set::ToolSet;
use crate::analysis::flow::{Closure, FileSpan, Limit, Trace};
use crate::model::facts::Route;

#[derive(Default)]
pub struct LoopsRun<'a> {
    /// Each function that led to such an agent, whether it is called from outside, and the count of changes after its run.
    functions: Vec<(&'a Closure<'a>, bool, u32)>,
    /// Each model call with the place and name of each tool that it has been given.
    offered: FxHashSet<(FileSpan, FileSpan, &'a str)>,
    is_rerun: bool,
}

impl<'a> LoopsRun<'a> {
    /// Notes a call's tools. Returns whether this is a second run that brings none.
    pub fn is_nothing_new(&mut self, call: FileSpan, tool_set: &ToolSet<'a>) -> bool {
        let known = self.offered.len();
        self.offered.extend(tool_set.tools.iter().map(|tool| (call, tool.site, tool.name)));
        self.is_rerun && self.offered.len() == known
    }
}

impl<'a> Explorer<'a> {
    pub(super) fn read_function(&mut self, function: &'a Closure<'a>, trace: &Trace<'a>, route: Option<Route>) {
        let agents = self.report.candidates.len();
        // A large loop is not run twice, which would double the cost of scanning its product.
        let is_cheap = self.interpreter.steps_of_last_run() < 10 * Limit::SearchSteps.value();
        self.read_entry(trace, route);
        let is_external = std::mem::take(&mut self.interpreter.entry.is_external);
        if is_cheap && self.report.candidates.len() > agents && self.interpreter.is_deployed() {
            self.loops_run.functions.push((function, is_external, self.interpreter.output.code_changes));
        }
    }

    pub(super) fn rerun_loops(&mut self) {
        let latest = self.interpreter.output.code_changes;
        for (function, is_external, _) in
            std::mem::take(&mut self.loops_run.functions).into_iter().filter(|(.., changes)| *changes < latest)
        {
            (self.loops_run.is_rerun, self.interpreter.entry.is_external) = (true, is_external);
            // Whatever a framework makes on the way has been made already.
            let (agents, tools) = (self.interpreter.output.agents.len(), self.interpreter.output.tools.len());
            let trace = self.run_with_any(function);
            self.interpreter.output.agents.truncate(agents);
            self.interpreter.output.tools.truncate(tools);
            self.describe_loops(&trace);
            (self.loops_run.is_rerun, self.interpreter.entry.is_external) = (false, false);
        }
    }
}
