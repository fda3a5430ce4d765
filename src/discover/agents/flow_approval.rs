//! Puts a flow behind the approval that an agent's middleware gives to the tool in which it lies.

use rustc_hash::FxHashMap;

use crate::base::paths::is_test_path;
use crate::base::source::Location;
use crate::model::facts::{AgentFacts, ObservedFlow, Provenance, ToolFacts};

/// A flow is approved if every agent that holds its tool asks first.
pub fn approve_flows(agents: &[AgentFacts], flows: &mut [ObservedFlow]) {
    let mut by_sink: FxHashMap<(&str, u32), Vec<_>> = FxHashMap::default();
    for agent in agents {
        let is_test = is_test_path(&agent.location.path);
        for tool in agent.tools.iter().filter(|tool| !is_test || is_test_path(&tool.location.path)) {
            for effect in &tool.reach.effects {
                let sink = (&*effect.site().path, effect.site().line);
                by_sink.entry(sink).or_default().push((tool, effect.approval.as_ref()));
            }
        }
    }
    for flow in flows.iter_mut().filter(|flow| flow.provenance == Provenance::ToolParameter && flow.approval.is_none())
    {
        let (source, sink) = (&flow.steps[0], flow.sink());
        let holds_source = |tool: &ToolFacts| {
            tool.reach
                .functions
                .iter()
                .any(|(path, first, last)| *path == source.path && (*first..=*last).contains(&source.line))
        };
        let holders =
            by_sink.get(&(&*sink.path, sink.line)).into_iter().flatten().filter(|(tool, _)| holds_source(tool));
        let approvals: Option<Vec<&Location>> = holders.map(|(_, approval)| *approval).collect();
        let approval = approvals.and_then(|approvals| approvals.first().copied().cloned());
        flow.approval = approval;
    }
}
