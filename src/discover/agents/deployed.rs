//! Analyses the functions that infrastructure or configuration names as an agent's tools.

use std::cell::OnceCell;

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use super::candidate::AgentCandidate;
use super::dispatch::Dispatch;
use super::explore::Explorer;
use super::spec::ToolSpec;
use super::tool_set::{ToolBinding, ToolSet};
use crate::analysis::flow::{CallContext, FileSpan, Interpreter, Program, Value};
use crate::analysis::resolve::Project;
use crate::base::source::Location;
use crate::base::vocabulary::ToolKind;
use crate::model::facts::{Observations, ObservedFlow, Reach, ToolFacts};

/// Runs named functions, and adds the flows in them to what the scan has observed.
pub struct Handlers<'p> {
    project: &'p Project<'p>,
    observations: &'p mut Observations,
    /// Most projects name no function, and need neither of these.
    program: OnceCell<Program<'p>>,
    known_flows: Option<FxHashSet<(Location, String)>>,
}

impl<'p> Handlers<'p> {
    pub fn new(project: &'p Project<'p>, observations: &'p mut Observations) -> Self {
        Self { project, observations, program: OnceCell::new(), known_flows: None }
    }

    /// What a deployed function does when a model chooses its event, with the effects of each of the
    /// `tools` that it dispatches on by name. `None` if the file has no such function.
    pub fn reach(&mut self, path: &str, function: &str, tools: &[&str]) -> Option<Vec<Reach>> {
        let found = self.described(path, function, |explorer, handler, tool_set| {
            tool_set.dispatchers.push(handler);
            let (arena, site) = (explorer.interpreter.arena, tool_set.site);
            let spec = |name: &&str| ToolSpec::new(arena.alloc_str(name), ToolKind::BedrockActionGroup, site);
            tool_set.tools.extend(tools.iter().map(spec));
            tool_set.falls_back_to_all = true;
        })?;
        Some(found.into_iter().map(|tool| tool.reach).collect())
    }

    /// The tools that a name in a file stands for. `None` if the file has no such name.
    pub fn tools_at(&mut self, path: &str, name: &str) -> Option<Vec<ToolFacts>> {
        self.described(path, name, |explorer, tools, tool_set| explorer.gather(tools, ToolBinding::default(), tool_set))
    }

    /// Describes the tools that `hold` makes of a name in a file.
    fn described(
        &mut self,
        path: &str,
        name: &str,
        hold: impl for<'a> FnOnce(&mut Explorer<'a>, Value<'a>, &mut ToolSet<'a>),
    ) -> Option<Vec<ToolFacts>> {
        let (arena, root) = (Bump::new(), self.project.find(path)?);
        let program = self.program.get_or_init(|| Program::thorough(self.project));
        let mut explorer = Explorer::new(Interpreter::new(program, None, &arena, root));
        explorer.interpreter.run_top_level();
        let value = explorer.interpreter.top_level(root, arena.alloc_str(name));
        let value = value.filter(|value| !value.is_unknown() && !value.is_unset())?;
        let site = FileSpan { file: root, ..FileSpan::default() };
        let (mut tool_set, mut candidate) =
            (ToolSet::new(site, None), AgentCandidate::new(&explorer.interpreter, site, CallContext::default()));
        hold(&mut explorer, value, &mut tool_set);
        explorer.equip(&mut candidate, tool_set, Dispatch::default());
        let flows = explorer.finish().flows;
        self.add_unknown(flows);
        // The agents that these tools run are recorded by keys that only a whole scan resolves.
        candidate.facts.tools.iter_mut().for_each(|tool| tool.reach.runs.clear());
        Some(candidate.facts.tools)
    }

    fn add_unknown(&mut self, flows: Vec<(ObservedFlow, CallContext)>) {
        let ends = |flow: &ObservedFlow| (flow.sink().clone(), flow.source_function.clone());
        let known = self.known_flows.get_or_insert_with(|| self.observations.flows.iter().map(ends).collect());
        let mut found = Observations::default();
        super::merge::add_flows(&mut found, flows);
        found.flows.retain(|flow| !known.contains(&ends(flow)));
        known.extend(found.flows.iter().map(ends));
        self.observations.flows.extend(found.flows);
    }
}
