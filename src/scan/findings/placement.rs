//! Which agents carry a finding, and which of those it counts against.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::compare::Details;
use crate::model::facts::AgentFacts;
use crate::model::registry::{Finding, Registry};

/// In a file with more agents each carries only what it reaches, or the registry would hold agents times findings.
const MAX_SHARING_A_FILE: usize = 20;

/// Adds findings, sorted by path and line, to the registry, whose agents are the records of `agents`.
/// `scored` gains, for each agent, the fingerprints that count towards its score.
pub fn assign(
    findings: Vec<Finding>,
    details: &Details,
    agents: &[AgentFacts],
    registry: &mut Registry,
    scored: &mut [Vec<String>],
) {
    let by_id: FxHashMap<&str, usize> = registry.agents.iter().map(|agent| agent.id.as_str()).zip(0..).collect();
    let (mut own, mut shared) = (vec![Vec::new(); agents.len()], Vec::new());
    for finding in findings {
        match details[&finding.fingerprint].agent.as_deref().and_then(|id| by_id.get(id)) {
            Some(agent) => own[*agent].push(finding),
            None => shared.push(finding),
        }
    }

    let by_location = Index::of(shared.iter().map(|finding| (finding.path.as_str(), finding.line)).zip(0..));
    let reached = reached_by_each(agents, &shared);
    let mut claimed_in_file = vec![false; shared.len()];
    for (agent, reached) in agents.iter().zip(&reached) {
        reached
            .iter()
            .filter(|index| shared[**index].path == *agent.location.path)
            .for_each(|index| claimed_in_file[*index] = true);
    }

    let mut agents_in: FxHashMap<&str, usize> = FxHashMap::default();
    agents.iter().for_each(|agent| *agents_in.entry(&agent.location.path).or_default() += 1);
    let is_shared = |path: &str| agents_in.get(path).is_some_and(|count| *count <= MAX_SHARING_A_FILE);

    for (index, (record, own)) in registry.agents.iter_mut().zip(own).enumerate() {
        let mut carried = reached[index].clone();
        if is_shared(&record.path) {
            carried.extend(by_location.within((&record.path, 0, u32::MAX)));
        }
        let counts = |at: &&usize| reached[index].contains(at) || !claimed_in_file[**at];
        let counted = carried.iter().filter(counts).map(|at| &shared[*at]).chain(&own);
        scored[index].extend(counted.map(|finding| finding.fingerprint.clone()));
        record.findings.extend(carried.iter().map(|at| shared[*at].clone()).chain(own));
        sort(&mut record.findings);
    }
    let rest =
        shared.into_iter().zip(claimed_in_file).filter(|(finding, claimed)| !claimed && !is_shared(&finding.path));
    registry.repository_findings.extend(rest.map(|(finding, _)| finding));
    sort(&mut registry.repository_findings);
}

/// A path, with a first and a last line.
type LineRange<'a> = (&'a str, u32, u32);

/// Positions in a list of findings, sorted by a path and a line.
struct Index<'a>(Vec<((&'a str, u32), usize)>);

impl<'a> Index<'a> {
    fn of(entries: impl Iterator<Item = ((&'a str, u32), usize)>) -> Self {
        let mut entries: Vec<_> = entries.collect();
        entries.sort_unstable();
        Self(entries)
    }

    fn within(&self, (path, first, last): LineRange) -> impl Iterator<Item = usize> {
        let from_first = &self.0[self.0.partition_point(|(location, _)| *location < (path, first))..];
        let count = from_first.partition_point(|(location, _)| *location <= (path, last));
        from_first[..count].iter().map(|(_, position)| *position)
    }
}

/// The code that an agent's tools run, sorted and without overlaps.
fn code_of(agent: &AgentFacts) -> Vec<LineRange<'_>> {
    let functions =
        agent.reaches().flat_map(|reach| &reach.functions).map(|(path, first, last)| (&**path, *first, *last));
    let calls = agent.effects().flat_map(|effect| &effect.chain).map(|call| (&*call.path, call.line, call.line));
    let mut code: Vec<LineRange> = functions.chain(calls).collect();
    code.sort_unstable();
    code.dedup_by(|later, earlier| {
        let overlaps = later.0 == earlier.0 && later.1 <= earlier.2;
        earlier.2 = if overlaps { earlier.2.max(later.2) } else { earlier.2 };
        overlaps
    });
    code
}

fn contains(code: &[LineRange], finding: &Finding) -> bool {
    let before = &code[..code.partition_point(|(path, first, _)| (*path, *first) <= (&finding.path, finding.line))];
    before.last().is_some_and(|(path, _, last)| *path == finding.path && finding.line <= *last)
}

/// The findings in each agent's code. A flow that some agent runs from its source to its sink is not
/// charged to another that only shares the sink.
fn reached_by_each(agents: &[AgentFacts], findings: &[Finding]) -> Vec<BTreeSet<usize>> {
    let sources = findings.iter().zip(0..).filter_map(|(finding, position)| {
        let source = finding.flow.first()?;
        Some(((source.path.as_deref()?, source.line), position))
    });
    let by_source = Index::of(sources);
    let code: Vec<Vec<LineRange>> = agents.iter().map(code_of).collect();
    let whole_flows = |code: &Vec<LineRange>| -> BTreeSet<usize> {
        let started = code.iter().flat_map(|range| by_source.within(*range));
        started.filter(|position| contains(code, &findings[*position])).collect()
    };
    let mut reached: Vec<BTreeSet<usize>> = code.iter().map(whole_flows).collect();
    let claimed: FxHashSet<usize> = reached.iter().flatten().copied().collect();
    let locations = findings.iter().map(|finding| (finding.path.as_str(), finding.line)).zip(0..);
    let unclaimed = Index::of(locations.filter(|(_, position)| !claimed.contains(position)));
    for (reached, code) in reached.iter_mut().zip(&code) {
        reached.extend(code.iter().flat_map(|range| unclaimed.within(*range)));
    }
    reached
}

fn sort(findings: &mut [Finding]) {
    findings.sort_by(|first, second| {
        (&first.path, first.line, &first.rule_id).cmp(&(&second.path, second.line, &second.rule_id))
    });
}
