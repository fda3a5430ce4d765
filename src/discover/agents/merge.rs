//! Merges what the files saw into one record per agent.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{AgentCandidate, Report, key, referred};
use super::ids::{Ids, name_agents, with_ids};
use super::views::{acting_tools, best_informed, best_of_agent, combine, drop_unused, restore_effects};
use crate::analysis::flow::Program;
use crate::analysis::flow::{CallContext, FileSpan};
use crate::analysis::resolve::FileId;
use crate::base::paths::is_test_path;
use crate::base::source::Location;
use crate::model::facts::{AgentFacts, Observations, ObservedFlow};

#[derive(Default)]
pub struct Inventory {
    pub agents: Vec<AgentFacts>,
    pub observations: Observations,
    pub routes: Vec<crate::model::facts::Route>,
    /// The paths of files that were not evaluated in full, each with the reason.
    pub unfinished: Vec<(String, String)>,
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
        let observed: Vec<AgentCandidate> = views.extract_if(.., |view| !view.is_stated).collect();
        let followed = acting_tools(&observed);
        views.extend(best_of_agent(observed, in_test));
        drop_unused(program, views);
        restore_effects(views, &followed);
    }
    let moved = super::adapters::unite(&mut views);
    for (identity, views) in views {
        for (identity, views) in super::callers::split(identity, views, in_file.get(&identity.file) == Some(&1)) {
            agents.extend(views.into_iter().reduce(combine).map(|agent| (identity, agent)));
        }
    }
    super::adapters::fold_backends(&mut agents);
    drop_graphs_without_agents(&mut agents);
    super::completeness::check(program, &mut agents, &orphans);
    super::adapters::fold(program, &mut agents);
    super::pools::share_subclasses(program, &mut agents, subclass_tools);
    super::adapters::fold_uncalled(program, &mut agents);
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
