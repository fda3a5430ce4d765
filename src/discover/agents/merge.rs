//! Merges what the files saw into one record per agent, and names each.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{AgentCandidate, Report, file_stem, key, referred, site_of};
use crate::analysis::flow::Program;
use crate::analysis::flow::{CallContext, FileSpan};
use crate::analysis::resolve::FileId;
use crate::base::paths::is_test_path;
use crate::base::source::Location;
use crate::base::vocabulary::GapCause;
use crate::model::facts::{AgentFacts, Gap, Observations, ObservedFlow, agent_id};

#[derive(Default)]
pub struct Inventory {
    pub agents: Vec<AgentFacts>,
    pub observations: Observations,
    pub routes: Vec<crate::model::facts::Route>,
    /// The paths of files that were not evaluated in full, each with the reason.
    pub unfinished: Vec<(String, String)>,
}

struct Ids {
    by_identity: BTreeMap<FileSpan, String>,
    /// The agent that each provider's model call became part of.
    moved: BTreeMap<FileSpan, FileSpan>,
}

impl Ids {
    fn referred(&self, agent: &str) -> Vec<FileSpan> {
        let caller = site_of(agent).and_then(|site| self.moved.get(&site)).map(|caller| key(*caller));
        [agent].into_iter().chain(caller.as_deref()).flat_map(|key| referred(&self.by_identity, key)).collect()
    }
}

pub fn merge(program: &Program, reports: Vec<Report>) -> Inventory {
    let project = program.project;
    let registered: FxHashSet<&Location> = reports.iter().flat_map(|report| &report.registered).collect();
    let orphans = reports.iter().flat_map(|report| report.orphans.iter().map(|at| (report.root, at.clone())));
    let orphans: Vec<(FileId, Location)> = orphans.filter(|(_, at)| !registered.contains(at)).collect();
    let withdrawals = super::withdrawal::Withdrawals::of(&reports);
    let mut inventory = Inventory::default();
    let (mut views, mut uses, mut flows) = (BTreeMap::<FileSpan, Vec<AgentCandidate>>::new(), Vec::new(), Vec::new());
    let absorbed: FxHashSet<FileSpan> = reports
        .iter()
        .flat_map(|report| &report.candidates)
        .flat_map(|candidate| candidate.absorbs.iter().filter(|site| **site != candidate.site))
        .copied()
        .collect();
    let mut subclass_tools = Vec::new();
    for report in reports {
        subclass_tools.extend(report.subclass_tools);
        for candidate in report.candidates.into_iter().filter(|candidate| !absorbed.contains(&candidate.site)) {
            views.entry(candidate.identity).or_default().push(candidate);
        }
        uses.extend(report.uses);
        inventory.routes.extend(report.routes);
        flows.extend(report.flows);
        inventory.observations.remarks.extend(report.remarks);
        inventory.unfinished.extend(report.unfinished);
    }
    add_flows(&mut inventory.observations, flows);

    let mut agents: BTreeMap<FileSpan, AgentCandidate> = BTreeMap::new();
    let mut in_file: FxHashMap<FileId, usize> = FxHashMap::default();
    views.keys().for_each(|identity| *in_file.entry(identity.file).or_default() += 1);
    for (identity, views) in &mut views {
        let in_test = is_test_path(&project.file(identity.file).path);
        // The owner's word comes first, since the first view gives the name.
        let observed = views.extract_if(.., |view| !view.is_stated).collect();
        views.extend(best_informed(observed, in_test, |view| &view.call_context));
    }
    let moved = super::adapters::unite(&mut views);
    for (identity, views) in views {
        for (identity, views) in super::callers::split(identity, views, in_file.get(&identity.file) == Some(&1)) {
            agents.extend(views.into_iter().reduce(combine).map(|agent| (identity, agent)));
        }
    }
    drop_graphs_without_agents(&mut agents);
    super::completeness::check(program, &mut agents, &orphans);
    super::adapters::fold(program, &mut agents);
    super::pools::share_subclasses(program, &mut agents, subclass_tools);
    super::pools::share_offers(program, &mut agents);
    hand_off_by_name(&mut agents);

    withdrawals.apply(program, &mut agents);
    name_agents(&mut agents);
    let ids =
        Ids { by_identity: agents.iter().map(|(identity, agent)| (*identity, agent.facts.id())).collect(), moved };
    for used in uses {
        for identity in ids.referred(&used.agent) {
            let Some(agent) = agents.get_mut(&identity).map(|agent| &mut agent.facts) else { continue };
            agent.routes.extend(
                used.route.clone().filter(|route| !agent.routes.contains(route) && !is_test_path(&route.location.path)),
            );
            agent.kill_switch = agent.kill_switch.take().or(used.kill_switch.clone());
            if used
                .reach
                .effects
                .iter()
                .all(|effect| is_test_path(&agent.location.path) || !is_test_path(&effect.chain[0].path))
            {
                agent.own.merge(used.reach.clone());
            }
        }
    }
    inventory.agents = agents.into_values().map(|agent| with_ids(agent.facts, &ids)).collect();
    inventory
}

/// Drops the views that tests had of other code, and those that a view through a real caller overrides.
fn best_informed<T>(mut views: Vec<T>, in_test: bool, call_context: impl Fn(&T) -> &CallContext) -> Vec<T> {
    if !in_test && views.iter().any(|view| !call_context(view).entry.in_test) {
        views.retain(|view| !call_context(view).entry.in_test);
    }
    let called: FxHashSet<FileSpan> =
        views.iter().flat_map(|view| call_context(view).through.iter().copied()).collect();
    // Functions that call each other override each other, and then all views stand.
    if views.iter().any(|view| !called.contains(&call_context(view).entry.function)) {
        views.retain(|view| !called.contains(&call_context(view).entry.function));
    }
    views
}

/// Keeps one flow per sink and source function: the one that can do most harm, by its shortest way.
pub fn add_flows(observations: &mut Observations, flows: Vec<(ObservedFlow, CallContext)>) {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (flow, call_context) in flows {
        let kind = (!flow.provenance.is_model()).then_some(flow.provenance);
        let group = (
            flow.sink().clone(),
            flow.destination.clone(),
            kind,
            flow.steps[0].path.clone(),
            flow.source_function.clone(),
        );
        groups.entry(group).or_default().push((flow, call_context));
    }
    for ((sink, ..), mut views) in groups {
        // A test may wire up what the program never does.
        views.retain(|(_, call_context)| !call_context.entry.in_test || is_test_path(&sink.path));
        let views = best_informed(views, true, |(_, call_context)| call_context).into_iter().map(|(flow, _)| flow);
        observations
            .flows
            .extend(views.min_by_key(|flow| (flow.is_uncertain, flow.approval.is_some(), flow.steps.len())));
    }
}

fn combine(mut whole: AgentCandidate, view: AgentCandidate) -> AgentCandidate {
    let (agent, other) = (&mut whole.facts, view.facts);
    agent.location = agent.location.clone().min(other.location);
    agent.display_name = agent.display_name.take().or(other.display_name);
    agent.temperature = agent.temperature.or(other.temperature);
    agent.bypass = agent.bypass.take().or(other.bypass);
    let evidence: Vec<_> = other
        .evidence
        .into_iter()
        .filter(|evidence| agent.evidence.iter().all(|known| known.id != evidence.id))
        .collect();
    agent.evidence.extend(evidence);
    agent.aliases.extend(other.aliases);
    agent.aliases.extend(whole.is_stated.then(|| (agent.location.path.to_string(), other.symbol)));
    agent.frameworks.extend(other.frameworks);
    agent.providers.extend(other.providers);
    agent.models.extend(other.models);
    agent.unresolved_tools.extend(other.unresolved_tools);
    agent
        .delegate_approvals
        .retain(|key, _| !other.delegates.contains(key) || other.delegate_approvals.contains_key(key));
    agent
        .delegate_approvals
        .extend(other.delegate_approvals.into_iter().filter(|(key, _)| !agent.delegates.contains(key)));
    agent.delegates.extend(other.delegates);
    agent.controls.extend(other.controls);
    agent.own.merge(other.own);
    let instructions: Vec<_> =
        other.instructions.into_iter().filter(|text| !agent.instructions.contains(text)).collect();
    agent.instructions.extend(instructions);
    let servers: Vec<_> = other
        .mcp_servers
        .into_iter()
        .filter(|server| agent.mcp_servers.iter().all(|known| known.location != server.location))
        .collect();
    agent.mcp_servers.extend(servers);
    agent.tools.extend(other.tools);
    whole.consents.extend(view.consents);
    whole.latent.extend(view.latent);
    whole.needs_delegate &= view.needs_delegate;
    whole.takes_tools |= view.takes_tools;
    whole.provider_methods.extend(view.provider_methods);
    whole
}

/// Turns the names of agents in a list of tools into handoffs. Any other name stays a tool that is not resolved.
fn hand_off_by_name(agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    let defined = agents.iter().filter(|(_, agent)| agent.hands_off_by_name);
    let named: FxHashMap<String, FileSpan> =
        defined.filter_map(|(identity, agent)| Some((agent.facts.display_name.clone()?, *identity))).collect();
    for AgentCandidate { facts, .. } in agents.values_mut().filter(|agent| agent.hands_off_by_name) {
        let handoffs = facts.tools.extract_if(.., |tool| !tool.resolved && named.contains_key(&tool.name));
        facts.delegates.extend(handoffs.map(|tool| key(named[&tool.name])));
    }
}

fn drop_graphs_without_agents(agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    loop {
        let holds_agent = |graph: &AgentCandidate| {
            graph
                .facts
                .delegates
                .iter()
                .flat_map(|key| referred(agents, key))
                .any(|identity| !agents[&identity].needs_delegate)
        };
        let confirmed: Vec<FileSpan> = agents
            .iter()
            .filter(|(_, graph)| graph.needs_delegate && holds_agent(graph))
            .map(|(identity, _)| *identity)
            .collect();
        if confirmed.is_empty() {
            return agents.retain(|_, agent| !agent.needs_delegate);
        }
        for identity in confirmed {
            agents.entry(identity).and_modify(|graph| graph.needs_delegate = false);
        }
    }
}

/// Where a symbol repeats in a file, later ones are qualified by their scope, then numbered.
fn name_agents(agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
    let mut in_order: Vec<&mut AgentCandidate> = agents.values_mut().collect();
    in_order.sort_by(|one, other| one.facts.location.cmp(&other.facts.location));
    for file in in_order.chunk_by_mut(|one, other| one.site.file == other.site.file) {
        let mut counts: FxHashMap<String, (u32, Option<String>)> = FxHashMap::default();
        let is_alone = file.len() == 1;
        for agent in file {
            let first_scope = counts.get(&agent.facts.symbol).map(|(_, scope)| scope);
            if let Some(scope) = agent.scope.as_ref().filter(|_| first_scope.is_some_and(|first| *first != agent.scope))
            {
                agent.facts.symbol = format!("{scope}.{}", agent.facts.symbol);
            }
            let (count, _) = counts.entry(agent.facts.symbol.clone()).or_insert((0, agent.scope.clone()));
            *count += 1;
            if *count > 1 {
                agent.facts.symbol = format!("{}#{count}", agent.facts.symbol);
            }
            let path = agent.facts.location.path.to_string();
            agent.facts.aliases.extend(is_alone.then(|| (path.clone(), file_stem(&path).to_owned())));
        }
    }
}

/// Replaces keys with ids, and lists each tool once.
fn with_ids(mut agent: AgentFacts, ids: &Ids) -> AgentFacts {
    let own_id = agent.id();
    let resolve = |key: &str| {
        ids.referred(key).into_iter().map(|identity| ids.by_identity[&identity].clone()).collect::<Vec<_>>()
    };
    agent.delegates = agent.delegates.iter().flat_map(|key| resolve(key)).filter(|id| *id != own_id).collect();
    let approvals = agent.delegate_approvals.iter();
    agent.delegate_approvals =
        approvals.flat_map(|(key, approval)| resolve(key).into_iter().map(|id| (id, approval.clone()))).collect();
    agent.aliases.retain(|(path, symbol)| agent_id(path, symbol) != own_id);
    let mut positions: FxHashMap<(String, Option<crate::base::source::Location>), usize> = FxHashMap::default();
    for tool in std::mem::take(&mut agent.tools) {
        // Two declarations of one name are one tool to the model. Two functions are alternatives.
        let identity = (
            tool.name.clone(),
            Some(tool.location.clone()).filter(|_| {
                tool.kind != crate::base::vocabulary::ToolKind::JsonSchema || !tool.reach.functions.is_empty()
            }),
        );
        match positions.get(&identity).map(|position| &mut agent.tools[*position]) {
            Some(known) => {
                known.resolved &= tool.resolved;
                known.approval = known.approval.take().filter(|_| tool.approval.is_some());
                known.reach.merge(tool.reach);
            }
            None => {
                positions.insert(identity, agent.tools.len());
                agent.tools.push(tool);
            }
        }
    }
    // A declaration that was followed nowhere says nothing against its namesake that was.
    let is_idle = |tool: &crate::model::facts::ToolFacts| {
        tool.reach.effects.is_empty() && tool.reach.gaps.is_empty() && tool.reach.runs.is_empty()
    };
    let acting: FxHashSet<String> =
        agent.tools.iter().filter(|tool| !is_idle(tool)).map(|tool| tool.name.clone()).collect();
    agent.tools.retain(|tool| {
        tool.kind != crate::base::vocabulary::ToolKind::JsonSchema
            || !tool.resolved
            || !is_idle(tool)
            || !acting.contains(&tool.name)
    });
    for reach in agent.tools.iter_mut().map(|tool| &mut tool.reach).chain([&mut agent.own]) {
        let mut seen = BTreeSet::new();
        for run in std::mem::take(&mut reach.runs) {
            let targets = resolve(&run.agent);
            if let Some(location) = run.chain.last().filter(|_| targets.is_empty()) {
                let gap = Gap::new(GapCause::UnknownAgent, "an agent that is not known", location.clone());
                reach.gaps.insert(Gap { approval: run.approval.clone(), ..gap });
            }
            let fresh = targets
                .into_iter()
                .filter(|target| *target != own_id && seen.insert((target.clone(), run.approval.is_some())));
            reach.runs.extend(fresh.map(|agent| crate::model::facts::AgentRun { agent, ..run.clone() }));
        }
    }
    agent
}
