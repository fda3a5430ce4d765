//! Joins agents of every origin to the servers and the agents whose reach they borrow.

mod local;

use rustc_hash::FxHashMap;

use super::autonomy::level_of;
use super::spec::ReadyMade;
use crate::analysis::libraries::{McpServerModel, wildcard_match};
use crate::analysis::resolve::Project;
use crate::base::source::Location;
use crate::base::url::split_url;
use crate::base::vocabulary::{Capability, Control, GapCause, ToolKind};
use crate::model::facts::{AgentFacts, Gap, McpServerFacts, PartialApproval, Reach, ToolFacts};
use local::LocalServers;

/// Lends each agent the reach of its MCP servers and of the agents that its tools run, credits the
/// controls that follow, and sorts the agents by path and symbol.
pub fn link(project: &Project, agents: &mut [AgentFacts]) {
    agents.sort_by(|one, other| (&one.location.path, &one.symbol).cmp(&(&other.location.path, &other.symbol)));
    agents.iter_mut().for_each(super::logs::set_aside);
    let servers = LocalServers::among(agents);
    for index in 0..agents.len() {
        let mut is_linked = !agents[index].mcp_servers.is_empty();
        for server in agents[index].mcp_servers.clone() {
            let lent = match servers.launched_by(&server, index).map(|local| &agents[local]) {
                Some(local) => Some((
                    local
                        .tools
                        .iter()
                        .filter(|tool| server.only.is_empty() || server.only.contains(&tool.name))
                        .cloned()
                        .collect(),
                    local.unresolved_tools.clone(),
                )),
                None => well_known(project, &server)
                    .map(|spec| (vec![known_server_tool(spec, &server)], Default::default())),
            };
            is_linked &= lent.is_some();
            lend(&mut agents[index], &server, lent);
        }
        if is_linked {
            close_session_gaps(&mut agents[index]);
        }
    }
    let positions: FxHashMap<String, usize> =
        agents.iter().enumerate().map(|(index, agent)| (agent.id(), index)).collect();
    // A tool may run an agent that has delegates, whose tools run agents in turn.
    lend_runs(agents, &positions);
    while super::delegation::propagate(agents, &positions) && lend_runs(agents, &positions) {}
    agents.iter_mut().for_each(credit_controls);
}

fn lend(
    agent: &mut AgentFacts,
    server: &McpServerFacts,
    lent: Option<(Vec<ToolFacts>, std::collections::BTreeSet<String>)>,
) {
    let Some((mut tools, unresolved)) = lent else {
        let name = server.name.as_ref().or(server.url.as_ref()).or(server.command.last());
        let reason = format!("the tools of the MCP server `{}` are not known", name.map_or("", String::as_str));
        match approval_of(server, None).filter(|_| !agent.unresolved_tools.contains(&reason)) {
            Some(approval) => _ = agent.unresolved_approvals.insert(reason.clone(), approval.clone()),
            None => _ = agent.unresolved_approvals.remove(&reason),
        }
        agent.unresolved_tools.insert(reason);
        return;
    };
    for tool in &mut tools {
        // A well-known server's tools stand as one, at the place where it is attached.
        let name = Some(&*tool.name).filter(|_| tool.location != server.location);
        if let Some(approval) = approval_of(server, name) {
            tool.approve(approval);
        }
    }
    // `mcp__server__tool` names one of the tools that are now known.
    let prefix = format!("mcp__{}", server.name.as_deref().unwrap_or(""));
    for allowed in agent.tools.iter_mut().filter(|tool| server.name.is_some() && tool.name.starts_with(&prefix)) {
        allowed.resolved = true;
    }
    agent.tools.retain(|allowed| !tools.iter().any(|tool| allowed.name == format!("{prefix}__{}", tool.name)));
    agent.tools.extend(tools);
    agent.unresolved_tools.extend(unresolved);
}

/// Where a person confirms one of a server's tools, or with no name, all that the agent may use.
fn approval_of<'a>(server: &'a McpServerFacts, tool: Option<&str>) -> Option<&'a Location> {
    let covers = |partial: &PartialApproval, name: &str| {
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| wildcard_match(pattern, name));
        is_in(&partial.asked) && !is_in(&partial.unasked)
    };
    let partial = server.partial_approvals.iter().find(|partial| match tool {
        Some(name) => covers(partial, name),
        None => !server.only.is_empty() && server.only.iter().all(|name| covers(partial, name)),
    });
    server.approval.as_ref().or(partial.map(|partial| &partial.location))
}

/// A call to a session is no gap where the tools of all the agent's servers are known.
fn close_session_gaps(agent: &mut AgentFacts) {
    for reach in agent.tools.iter_mut().map(|tool| &mut tool.reach).chain([&mut agent.own]) {
        let calls = || reach.effects.iter().filter(|effect| effect.capability == Capability::McpTools);
        reach
            .gaps
            .retain(|gap| gap.cause != GapCause::UnlistedCall || calls().all(|call| *call.site() != gap.location));
    }
}

fn well_known<'a>(project: &Project<'a>, server: &McpServerFacts) -> Option<&'a McpServerModel> {
    let unversioned = |word: &'_ str| {
        word.split("==")
            .next()
            .unwrap_or(word)
            .len()
            .min(word.rfind(['@', ':']).filter(|at| *at > 0).unwrap_or(word.len()))
    };
    // A path into an installed package begins with the package's name.
    let packages = server.command.iter().map(|word| word.rsplit("node_modules/").next().unwrap_or(word));
    let packages =
        packages.filter_map(|path| Some(&path[..path.match_indices('/').nth(usize::from(path.starts_with('@')))?.0]));
    let words = server
        .command
        .iter()
        .flat_map(|word| split_url(word).0.into_iter().chain([&word[..unversioned(word)]]))
        .chain(packages);
    let names: Vec<&str> = words.chain(server.url.as_deref().and_then(|url| split_url(url).0)).collect();
    project.libraries.mcp_servers().find(|spec| names.iter().any(|name| spec.launched_as.matches(name)))
}

/// A well-known server's tools, as one.
fn known_server_tool(spec: &McpServerModel, server: &McpServerFacts) -> ToolFacts {
    let mut tool =
        ToolFacts::new(server.name.as_deref().unwrap_or(&spec.name), ToolKind::McpTool, server.location.clone());
    let integration = spec.integration.map(|integration| integration.0);
    ReadyMade { effects: &spec.effect, tags: &spec.tags, integration, sandboxed: false, variable_effects: None }
        .add_to(&mut tool.reach, &server.location);
    tool
}

/// Returns whether any tool gained something.
fn lend_runs(agents: &mut [AgentFacts], positions: &FxHashMap<String, usize>) -> bool {
    let runners: Vec<(usize, usize)> = agents
        .iter()
        .enumerate()
        .flat_map(|(index, agent)| {
            (0..agent.tools.len())
                .filter(|tool| !agent.tools[*tool].reach.runs.is_empty())
                .map(move |tool| (index, tool))
        })
        .collect();
    // Effects and gaps are kept once for each place, and an effect only loses guards, so this ends.
    let extent = |reach: &Reach| (reach.effects.iter().map(level_of).collect::<Vec<_>>(), reach.gaps.len());
    let mut has_gained = false;
    loop {
        let mut has_grown = false;
        for (index, tool) in runners.iter().copied() {
            let runs = agents[index].tools[tool].reach.runs.iter();
            let borrowed: Vec<Reach> =
                runs.filter_map(|run| Some(borrowed_reach(&agents[*positions.get(&run.agent)?], run))).collect();
            let reach = &mut agents[index].tools[tool].reach;
            let before = extent(reach);
            borrowed.into_iter().for_each(|borrowed| reach.merge(borrowed));
            has_grown |= before != extent(reach);
        }
        if !has_grown {
            return has_gained;
        }
        has_gained = true;
    }
}

fn borrowed_reach(inner: &AgentFacts, run: &crate::model::facts::AgentRun) -> Reach {
    let mut reach = Reach::default();
    for part in inner.reaches() {
        reach.merge(Reach { runs: Vec::new(), controls: Default::default(), ..part.clone() });
    }
    inner.delegated.effects.iter().for_each(|(_, effect)| reach.add_effect(effect.clone()));
    reach.gaps.extend(inner.delegated.gaps.iter().map(|(_, gap)| gap.clone()));
    for effect in &mut reach.effects {
        effect.chain.splice(0..0, run.chain.iter().cloned());
    }
    if !inner.unresolved_tools.is_empty() || inner.tools.iter().any(|tool| !tool.resolved && tool.approval.is_none()) {
        let callee = format!("tools of the agent `{}`", inner.symbol);
        reach.gaps.insert(Gap::new(GapCause::ToolList, callee, inner.location.clone()));
    }
    run.approval.iter().for_each(|approval| reach.approve(approval));
    reach
}

fn credit_controls(agent: &mut AgentFacts) {
    let mut controls = std::mem::take(&mut agent.controls);
    let side_effects: Vec<_> = agent.effects().filter(|effect| effect.is_side_effect()).collect();
    let approval = side_effects
        .iter()
        .filter_map(|effect| effect.approval.as_ref())
        .chain(agent.tools.iter().filter_map(|tool| tool.approval.as_ref()))
        .next();
    let mut credits =
        vec![(Control::Approval, approval.filter(|_| side_effects.iter().all(|effect| effect.approval.is_some())))];
    let is_capped =
        |bound: &&crate::model::facts::Bound| matches!(bound.kind, crate::model::facts::BoundKind::Cap { .. });
    credits.push((
        Control::Validation,
        agent.effects().flat_map(|effect| &effect.bounds).find(is_capped).map(|bound| &bound.location),
    ));
    // Authentication inside a tool is the tool's own, towards some service.
    credits.extend(
        agent
            .reaches()
            .flat_map(|reach| &reach.controls)
            .filter(|(control, _)| **control != Control::Authentication)
            .map(|(control, location)| (*control, Some(location))),
    );
    for control in [Control::Authentication, Control::RateLimit, Control::Validation] {
        let on_routes: Option<Vec<_>> = agent.routes.iter().map(|route| route.controls.get(&control)).collect();
        credits.push((control, on_routes.and_then(|locations| locations.first().copied())));
    }
    credits.push((
        Control::DeterministicSampling,
        agent.temperature.filter(|temperature| *temperature <= 0.3).map(|_| &agent.location),
    ));
    let is_pinned =
        !agent.models.is_empty() && agent.models.iter().all(|model| crate::base::vocabulary::is_pinned_model(model));
    credits.push((Control::PinnedModel, is_pinned.then_some(&agent.location)));
    for (control, location) in credits {
        location.into_iter().for_each(|location| _ = controls.entry(control).or_insert_with(|| location.clone()));
    }
    agent.kill_switch =
        agent.kill_switch.clone().or_else(|| agent.reaches().find_map(|reach| reach.kill_switch.clone()));
    agent.controls = controls;
    // Calling a server is a capability of its own, which the record adds once.
    agent.tools.iter_mut().for_each(|tool| {
        tool.reach.effects.retain(|effect| effect.capability != Capability::McpTools || tool.kind != ToolKind::McpTool)
    });
}
