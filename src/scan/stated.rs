//! Lists the owner's comments in the registry, and marks what rests on each.

use std::collections::BTreeSet;

use super::Notes;
use crate::analysis::resolve::Project;
use crate::base::source::{Location, Redacted};
use crate::model::facts::{AgentFacts, Reach};
use crate::model::registry::{Agent, Effect, LineRef, Registry, Stated};
use crate::syntax::ir::ClaimKind;

struct Comment<'a> {
    kind: &'a ClaimKind,
    /// Where its function begins, which is the place of a stated effect or approval.
    function: Location,
    record: Stated,
}

pub fn attach(project: &Project, agents: &[AgentFacts], registry: &mut Registry, notes: &mut Notes) {
    let comments = read(project, notes);
    if comments.is_empty() {
        return;
    }
    let records = |used: &BTreeSet<usize>| used.iter().map(|index| comments[*index].record.clone()).collect();
    let mut used_by_agent = Vec::new();
    for (facts, agent) in agents.iter().zip(&mut registry.agents) {
        let mut used = entered(&comments, &facts.own);
        let is_own = |index: &usize| comments[*index].function == facts.location;
        used.extend((0..comments.len()).filter(is_own));
        mark_agent(&comments, agent, &mut used);
        for tool in &mut agent.tools {
            let namesakes = facts.tools.iter().filter(|known| Redacted::new(&known.name) == tool.name);
            let mut own = namesakes.flat_map(|known| entered(&comments, &known.reach)).collect();
            mark_effects(&comments, &mut tool.effects, &mut own);
            let of_gaps = tool.unresolved_calls.iter_mut().flat_map(|gap| &mut gap.approval);
            tool.approval.iter_mut().chain(of_gaps).for_each(|at| own.extend(mark(&comments, at, is_approval)));
            tool.stated = records(&own);
            used.extend(own);
        }
        used_by_agent.push(used);
    }
    let position = |id: &String| registry.agents.iter().position(|agent| agent.id == *id);
    let delegates: Vec<Vec<usize>> =
        registry.agents.iter().map(|agent| agent.delegates_to.iter().filter_map(position).collect()).collect();
    for (index, agent) in registry.agents.iter_mut().enumerate() {
        let (mut pending, mut seen) = (vec![index], BTreeSet::from([index]));
        while let Some(next) = pending.pop() {
            pending.extend(delegates[next].iter().filter(|delegate| seen.insert(**delegate)));
        }
        agent.stated = records(&seen.into_iter().flat_map(|each| used_by_agent[each].iter().copied()).collect());
    }
    registry.stated = comments.into_iter().map(|comment| comment.record).collect();
}

fn read<'a>(project: &Project<'a>, notes: &mut Notes) -> Vec<Comment<'a>> {
    let mut comments = Vec::new();
    for (file, module) in project.modules().map(|(file, module)| (project.file(file), module)) {
        for (offset, problem) in &module.faulty_claims {
            notes.warn(format!("{}:{}: this comment has no effect: {problem}", file.path, file.location(*offset).line));
        }
        for claim in &module.claims {
            let function = module.function(claim.function);
            let names =
                [&function.class_name, if function.name.is_some() { &function.name } else { &function.given_to }];
            let name = names.into_iter().flatten().map(|name| &**name).collect::<Vec<_>>().join(".");
            let record = Stated {
                claim: Redacted::new(&spelled(&claim.kind)),
                function: Redacted::new(if name.is_empty() { "a function" } else { &name }),
                reason: (!claim.reason.is_empty()).then(|| Redacted::new(&claim.reason)),
                location: (&file.location(claim.offset)).into(),
            };
            comments.push(Comment { kind: &claim.kind, function: file.location(function.span.start), record });
        }
    }
    comments.sort_by(|one, other| one.function.cmp(&other.function));
    comments
}

fn spelled(kind: &ClaimKind) -> String {
    match kind {
        ClaimKind::Effects(list) if list.is_empty() => "effect[none]".to_owned(),
        ClaimKind::Effects(list) => {
            format!("effect[{}]", list.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
        }
        ClaimKind::Approval => "approval".to_owned(),
        ClaimKind::Agent(name) => format!("agent[{name}]"),
    }
}

/// The comments on the functions that some code runs.
fn entered(comments: &[Comment], reach: &Reach) -> BTreeSet<usize> {
    let is_run = |index: &usize| {
        let Location { path, line, .. } = &comments[*index].function;
        reach.functions.range((path.clone(), *line, 0)..=(path.clone(), *line, u32::MAX)).next().is_some()
    };
    (0..comments.len()).filter(is_run).collect()
}

fn is_approval(kind: &ClaimKind) -> bool {
    *kind == ClaimKind::Approval
}

/// Marks a place if a fitting comment is about the function there, and returns that comment.
fn mark(comments: &[Comment], at: &mut LineRef, fits: impl Fn(&ClaimKind) -> bool) -> Option<usize> {
    let is_there = |comment: &Comment| comment.function.line == at.line && *comment.function.path == *at.path;
    let found = comments.iter().position(|comment| is_there(comment) && fits(comment.kind));
    at.stated |= found.is_some();
    found
}

fn mark_effects(comments: &[Comment], effects: &mut [Effect], used: &mut BTreeSet<usize>) {
    for Effect { capability, chain, approval, .. } in effects {
        let lists = |kind: &ClaimKind| matches!(kind, ClaimKind::Effects(list) if list.iter().any(|stated| <&str>::from(*stated) == capability));
        used.extend(chain.last_mut().and_then(|at| mark(comments, at, lists)));
        used.extend(approval.as_mut().and_then(|at| mark(comments, at, is_approval)));
    }
}

fn mark_agent(comments: &[Comment], agent: &mut Agent, used: &mut BTreeSet<usize>) {
    mark_effects(comments, &mut agent.effects, used);
    let of_gaps = agent.unresolved_calls.iter_mut().flat_map(|gap| &mut gap.approval);
    let of_servers = agent.mcp_servers.iter_mut().flat_map(|server| &mut server.approval);
    for at in of_gaps.chain(of_servers).chain(agent.controls.get_mut("approval")) {
        used.extend(mark(comments, at, is_approval));
    }
    for signal in agent.autonomy_level.iter_mut().flat_map(|level| &mut level.signals) {
        used.extend(mark(comments, &mut signal.location, |kind| !matches!(kind, ClaimKind::Agent(_))));
    }
}
