//! Joins infrastructure to code: handlers to tools, runtimes to the agents in their source, and
//! what a role allows to the tools that use it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::record::Record;
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::Capability;
use crate::discover::terraform::package::Package;
use crate::model::facts::{AgentFacts, Reach, ToolFacts};

impl Record<'_> {
    /// What a handler does for each of the named tools, with its chains starting at `deployed_at`.
    pub fn handler(
        &mut self,
        file: &SourceFile,
        function: &str,
        tools: &[&str],
        deployed_at: &Location,
    ) -> Option<Vec<Reach>> {
        let mut reaches = self.code.reach(&file.path, function, tools)?;
        self.facts.recognized_only = false;
        self.evidence("IAC_CODE_JOIN", deployed_at, format!("runs {function} of {}", file.path));
        for reach in &mut reaches {
            start_at(reach, deployed_at);
        }
        Some(reaches)
    }

    pub fn presumed(&mut self, file: &SourceFile, deployed_at: &Location) {
        let description =
            format!("the package is built outside Terraform, and {} is the one file that fits it", file.path);
        self.evidence("IAC_CODE_PRESUMED", deployed_at, description);
    }

    /// Takes the tools of the agents in a runtime's source; failing those, what its entry point does.
    pub fn adopt_source(&mut self, package: &Package, entry: Option<&Arc<SourceFile>>) {
        let in_entry: BTreeSet<usize> =
            entry.into_iter().flat_map(|entry| self.context.sources.agents_in(&entry.path)).collect();
        let packaged = if in_entry.is_empty() { package.agents() } else { in_entry };
        let packaged: Vec<&AgentFacts> = packaged.into_iter().map(|index| &self.code.agents()[index]).collect();
        let subordinate: BTreeSet<&String> = packaged
            .iter()
            .flat_map(|agent| {
                agent.delegates.iter().chain(agent.reaches().flat_map(|reach| &reach.runs).map(|run| &run.agent))
            })
            .collect();
        let mut adopted: Vec<AgentFacts> =
            packaged.iter().filter(|agent| !subordinate.contains(&agent.id())).map(|agent| (*agent).clone()).collect();
        if adopted.is_empty() {
            adopted.extend(packaged.first().map(|agent| (*agent).clone()));
        }
        let location = self.resource.location();
        if adopted.is_empty() {
            let entry_point =
                entry.into_iter().chain(package.code()).find_map(|file| Some((file, entry_function(file.code())?)));
            let reach = entry_point.and_then(|(file, function)| self.handler(file, function, &[function], &location));
            self.facts.own.merge(reach.into_iter().flatten().next().unwrap_or_default());
            self.facts
                .unresolved_tools
                .insert("no agent was found in the runtime's code, which holds its tools".to_owned());
        }
        let identity = |tool: &ToolFacts| (tool.name.clone(), tool.location.clone());
        let mut known: BTreeSet<_> = self.facts.tools.iter().map(identity).collect();
        for mut agent in adopted {
            self.evidence(
                "IAC_CODE_JOIN",
                &location,
                format!("runs the agent {} of {}", agent.symbol, agent.location.path),
            );
            let facts = &mut self.facts;
            facts.recognized_only = false;
            agent.tools.retain(|tool| !known.contains(&identity(tool)));
            known.extend(agent.tools.iter().map(identity));
            facts.tools.extend(agent.tools);
            facts.own.merge(agent.own);
            facts.unresolved_tools.extend(agent.unresolved_tools);
            facts.delegates.extend(agent.delegates);
            facts.mcp_servers.extend(agent.mcp_servers);
            facts.providers.extend(agent.providers);
            facts.models.extend(agent.models);
            facts.controls.extend(agent.controls);
            facts.temperature = agent.temperature;
            facts.kill_switch = agent.kill_switch;
        }
    }

    /// Adds what the agent's own identity allows, where its code does not already show it.
    pub fn grant_to_agent(&mut self, granted: Reach) {
        let shown: BTreeSet<Capability> = self.facts.effects().map(|effect| effect.capability).collect();
        self.facts.own.merge(without(granted, &shown));
    }
}

/// Shares what a function's identity allows among its tools. Where the code shows which tools use
/// a capability, the code speaks for it, with its caps and approvals; every other goes to them all.
pub fn grant_to_tools(tools: &mut [ToolFacts], granted: &Reach) {
    let shown: BTreeSet<Capability> =
        tools.iter().flat_map(|tool| &tool.reach.effects).map(|effect| effect.capability).collect();
    for tool in tools {
        let mut share = without(granted.clone(), &shown);
        start_at(&mut share, &tool.location);
        tool.reach.merge(share);
    }
}

fn without(mut reach: Reach, shown: &BTreeSet<Capability>) -> Reach {
    reach.effects.retain(|effect| !shown.contains(&effect.capability));
    reach
}

fn start_at(reach: &mut Reach, location: &Location) {
    for effect in reach.effects.iter_mut().filter(|effect| effect.chain[0] != *location) {
        effect.chain.insert(0, location.clone());
    }
}

/// The function that a line such as `@app.entrypoint` decorates.
fn entry_function(code: &str) -> Option<&str> {
    let mut lines =
        code.lines().skip_while(|line| !(line.starts_with('@') && line.trim_end().ends_with(".entrypoint")));
    let definition = lines.find_map(|line| line.strip_prefix("def ").or(line.strip_prefix("async def ")))?;
    definition.split('(').next().map(str::trim)
}
