//! A base against a head: two registries in, `stoa-diff/1.0` out.
//!
//! Invariant: it runs no scan, and ignores what traces added to either side.

pub mod approvals;
mod change;
mod change_list;
mod checks;
mod clients;
pub mod compare;
mod consequence;
mod document;
mod drift;
pub mod evidence;
mod index;
mod launch;
mod matcher;
mod protection;
mod reach;
mod review;
mod routes;
mod sight;

use approvals::Approvals;
pub use change::{Change, ChangeKind, Direction};
pub use document::*;
pub use index::AgentIndex;
use matcher::ApprovalMatcher;
use reach::{has_side_effect, tools_by_name};
pub use review::{ReviewItem, ReviewKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::error::{Error, Result};
use crate::base::paths::is_test_path;
use crate::base::source::Redacted;
use crate::base::vocabulary::{SENSITIVE_INTEGRATIONS, Severity, is_high_impact};
use crate::diff::compare::{FileChanges, Side, pair_agents, pair_findings};
use crate::model::registry::assessment::{Assessability, Exposure};
use crate::model::registry::{Agent, Finding, Registry, Version};

/// Compares two registries that were read from files.
pub fn of_registries(base: &Registry, head: &Registry, approvals: &Approvals) -> Result<Diff> {
    compare(base.into(), head.into(), &FileChanges::default(), approvals)
        .map(|(diff, suppressed)| Diff { review: [suppressed, diff.review].concat(), ..diff })
}

/// The diff, and the suppressions that its findings show to be new.
pub fn compare(base: Side, head: Side, files: &FileChanges, approvals: &Approvals) -> Result<(Diff, Vec<ReviewItem>)> {
    check_taxonomies(base.registry, head.registry)?;
    let pairing = pair_agents(base.registry, head.registry, files);
    let delta = pair_findings(base, head, &pairing, files);
    let introduced: Vec<&Finding> = delta.introduced.iter().copied().filter(|finding| !finding.suppressed).collect();
    let (new, resolved) = (by_fingerprint(&introduced), by_fingerprint(&delta.resolved));
    let index = AgentIndex::of(head.registry);
    let successors = pairing.pairs.iter().map(|(old, agent)| (&*old.id, &*agent.id)).collect();
    let version = base.registry.version().min(head.registry.version());
    let context = drift::Context { files, head: &index, successors, version };
    let mut matcher = ApprovalMatcher::new(&index, approvals);

    let (mut agents, mut out_of_sight) = (Agents::default(), FxHashSet::default());
    for agent in &pairing.removed {
        match sight::of_unread(agent, base.registry, head.registry, files) {
            Some(change) => {
                out_of_sight.extend(agent.findings.iter().map(|finding| &finding.fingerprint));
                agents.unread.push(Unlisted { agent: agent_ref(agent), changes: vec![change] });
            }
            None => agents.removed.push(RemovedAgent { agent: agent_ref(agent), drift_severity: Severity::Info }),
        }
    }
    agents.added.extend(pairing.added.iter().map(|agent| added(agent, drift::of_new(agent, &context), &mut matcher)));
    for (old, agent) in &pairing.pairs {
        let among = |agent: &Agent, wanted: &FxHashMap<&str, &Finding>| -> Vec<FindingRef> {
            agent.findings.iter().filter_map(|finding| Some((*wanted.get(&*finding.fingerprint)?).into())).collect()
        };
        let (changes, has_lost_sight) = drift::between(old, agent, &context);
        let mut findings = FindingsDelta { new: among(agent, &new), resolved: among(old, &resolved) };
        if has_lost_sight {
            out_of_sight.extend(old.findings.iter().map(|finding| &finding.fingerprint));
            findings.resolved.clear();
        }
        agents.changed.extend(changed(old, agent, (changes, has_lost_sight), findings, &mut matcher));
    }
    let mut clients =
        if version >= Version::GAPS { clients::compare(base.registry, head.registry) } else { Vec::new() };
    agents.unread.iter_mut().chain(&mut clients).for_each(|unlisted| matcher.approve_unlisted(unlisted));

    let carried: FxHashSet<&String> =
        head.registry.agents.iter().flat_map(|agent| &agent.findings).map(|it| &it.fingerprint).collect();
    let new_ref = |finding: &&Finding| {
        let is_lint = matches!(&*finding.category, "secret" | "injection" | "reliability" | "network");
        FindingRef { is_general: is_lint && !carried.contains(&finding.fingerprint), ..(*finding).into() }
    };
    let is_gone = |it: &&&Finding| {
        !out_of_sight.contains(&it.fingerprint) && head.registry.why_unread(files.head_path(&it.path)).is_none()
    };
    let findings = FindingsDelta {
        new: introduced.iter().map(new_ref).collect(),
        resolved: delta.resolved.iter().filter(is_gone).map(|finding| (*finding).into()).collect(),
    };
    let approvals = matcher.report();
    let diff = Diff {
        schema: SCHEMA,
        scanner_version: env!("CARGO_PKG_VERSION"),
        base: endpoint(base.registry),
        head: endpoint(head.registry),
        summary: summarise(head.registry, (&agents, &clients), &findings, &approvals),
        gaps: gaps(head.registry, &agents, files),
        agents,
        clients,
        findings,
        review: review::new_claims(base.registry, head.registry, files),
        approvals,
    };
    Ok((diff, delta.newly_suppressed.into_iter().map(suppression_item).collect()))
}

fn gaps(head: &Registry, agents: &Agents, files: &FileChanges) -> Vec<GapRef> {
    let listed = agents.added.iter().map(|it| &it.agent).chain(agents.changed.iter().map(|it| &it.agent));
    let listed: FxHashSet<&String> = listed.map(|agent| &agent.agent_id).collect();
    let mut gaps = Vec::new();
    for agent in head.agents.iter().filter(|agent| !is_test_path(&agent.path)) {
        let is_edited = |path: &str| files.is_read(path) && !files.is_unchanged(path);
        let mut seen = FxHashSet::default();
        for (_, gap) in agent.gaps().filter(|(_, gap)| listed.contains(&agent.id) || is_edited(&gap.location.path)) {
            gaps.extend(seen.insert(gap.to_string()).then(|| GapRef {
                agent_id: agent.id.clone(),
                label: agent.title().into(),
                callee: gap.callee.clone(),
                why: gap.why(),
                location: gap.location.clone(),
            }));
        }
    }
    gaps.sort_by_key(|GapRef { location, .. }| {
        (!files.is_added(&location.path, location.line), files.is_unchanged(&location.path))
    });
    gaps
}

fn by_fingerprint<'a>(findings: &[&'a Finding]) -> FxHashMap<&'a str, &'a Finding> {
    findings.iter().map(|finding| (&*finding.fingerprint, *finding)).collect()
}

fn check_taxonomies(base: &Registry, head: &Registry) -> Result<()> {
    let named = |registry: &Registry| {
        let taxonomy = &registry.assessment.dimension_summary.as_ref()?.taxonomy;
        Some(format!("{} {}", taxonomy.id, taxonomy.version))
    };
    match named(base).zip(named(head)) {
        Some((old, new)) if old != new => Err(Error::Usage(format!(
            "the base was scored with the taxonomy {old} and the head with {new}; scan both with the same one"
        ))),
        _ => Ok(()),
    }
}

fn endpoint(registry: &Registry) -> Endpoint {
    Endpoint {
        registry_schema: registry.schema_version.clone(),
        commit: registry.repository.git_ref.clone(),
        reference: None,
    }
}

fn agent_ref(agent: &Agent) -> AgentRef {
    AgentRef {
        agent_id: agent.id.clone(),
        name: agent.name.clone(),
        label: agent.title().into(),
        path: agent.path.clone(),
    }
}

fn suppression_item(finding: &Finding) -> ReviewItem {
    let description = format!(
        "suppresses {}: {}",
        finding.rule_id,
        finding.suppression_reason.as_deref().unwrap_or("no reason given")
    );
    ReviewItem {
        kind: ReviewKind::Suppression,
        path: finding.path.clone(),
        line: Some(finding.line),
        description: Redacted::new(&description),
    }
}

fn highest<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Severity {
    changes.into_iter().map(|change| change.drift_severity).max().unwrap_or(Severity::Info)
}

fn added(agent: &Agent, mut changes: Vec<Change>, matcher: &mut ApprovalMatcher) -> AddedAgent {
    let mut dimension_delta = dimension_delta(None, agent);
    matcher.approve(agent, &mut changes, &mut dimension_delta);
    AddedAgent {
        agent: agent_ref(agent),
        confidence: agent.confidence,
        autonomy: agent.autonomy(),
        tools: agent.tools.iter().map(|tool| tool.name.clone()).collect(),
        capabilities: agent.capabilities.clone(),
        delegated_capabilities: agent.delegated_capabilities.clone(),
        integrations: agent.integrations.clone(),
        providers: agent.providers.clone(),
        dimension_delta,
        drift_severity: highest(&changes),
        drift_reasons: changes
            .iter()
            .map(|change| Redacted::new(&format!("{} {}", agent.title(), change.description)))
            .collect(),
        approved: changes.iter().all(|change| change.approved),
        changes,
    }
}

fn changed(
    base: &Agent,
    head: &Agent,
    (mut changes, has_lost_sight): (Vec<Change>, bool),
    findings_delta: FindingsDelta,
    matcher: &mut ApprovalMatcher,
) -> Option<ChangedAgent> {
    let mut dimension_delta = dimension_delta(Some(base), head);
    dimension_delta.retain(|delta| !has_lost_sight || delta.direction == Direction::Increased);
    if changes.is_empty()
        && dimension_delta.is_empty()
        && findings_delta == FindingsDelta::default()
        && base.id == head.id
    {
        return None;
    }
    matcher.approve(head, &mut changes, &mut dimension_delta);
    let tools = [&head.tools, &base.tools].map(|tools| tools_by_name(tools));
    let member = |change: &Change| Member {
        id: change.value.clone(),
        high_impact: match change.kind {
            ChangeKind::Tool => tools.iter().find_map(|tools| tools.get(&*change.value).copied()).map(has_side_effect),
            ChangeKind::Capability | ChangeKind::DelegatedCapability => Some(is_high_impact(&change.value)),
            _ => None,
        },
        sensitive: (change.kind == ChangeKind::Integration).then(|| SENSITIVE_INTEGRATIONS.contains(&&*change.value)),
        drift_severity: change.drift_severity,
        approved: (change.direction == Direction::Added).then_some(change.approved),
    };
    let members = |kind, direction| {
        changes.iter().filter(|change| (change.kind, change.direction) == (kind, direction)).map(member).collect()
    };
    let set = |kind| SetDelta { added: members(kind, Direction::Added), removed: members(kind, Direction::Removed) };
    Some(ChangedAgent {
        agent: agent_ref(head),
        renamed_from: (base.id != head.id).then(|| agent_ref(base)),
        confidence: Both { base: base.confidence, head: head.confidence },
        autonomy: Both { base: base.autonomy(), head: head.autonomy() },
        capabilities: set(ChangeKind::Capability),
        delegated_capabilities: set(ChangeKind::DelegatedCapability),
        tools: set(ChangeKind::Tool),
        integrations: set(ChangeKind::Integration),
        providers: set(ChangeKind::Provider),
        findings_delta,
        dimension_delta,
        drift_severity: highest(&changes),
        changes,
    })
}

/// Traces move an exposure and leave its score, so a traced dimension is read from the score.
fn dimension_delta(base: Option<&Agent>, head: &Agent) -> Vec<DimensionDelta> {
    let exposure = |agent: &Agent, id: &str| {
        let dimension = agent.dimensions().iter().find(|dimension| dimension.id == id)?;
        let is_traced = dimension.assessability == Assessability::Runtime;
        Some(if is_traced {
            crate::assess::exposure(dimension.score, Assessability::Proxy)
        } else {
            dimension.exposure
        })
    };
    let delta = |id: &str| {
        let (from, to) = (base.map_or(Some(Exposure::NoneObserved), |base| exposure(base, id))?, exposure(head, id)?);
        let direction = if to > from { Direction::Increased } else { Direction::Decreased };
        // Neither losing sight nor regaining it to find nothing moves an exposure.
        let is_sight = to == Exposure::NotAssessable || (from, to) == (Exposure::NotAssessable, Exposure::NoneObserved);
        (from != to && !is_sight).then(|| DimensionDelta { id: id.into(), from, to, direction, approved: false })
    };
    head.dimensions().iter().filter_map(|dimension| delta(&dimension.id)).collect()
}

fn summarise(
    head: &Registry,
    (agents, clients): (&Agents, &[Unlisted]),
    findings: &FindingsDelta,
    approvals: &ApprovalReport,
) -> Summary {
    let changes = || {
        let of_agents =
            agents.added.iter().map(|agent| &agent.changes).chain(agents.changed.iter().map(|agent| &agent.changes));
        of_agents.chain(agents.unread.iter().chain(clients).map(|other| &other.changes)).flatten()
    };
    let drifting = |level| changes().filter(|change| change.drift_severity == level).count();
    let new = |severity| findings.new.iter().filter(|finding| finding.severity == severity).count();
    Summary {
        agents_added: agents.added.len(),
        agents_removed: agents.removed.len(),
        agents_changed: agents.changed.len(),
        agents_with_gaps: head
            .agents
            .iter()
            .filter(|agent| agent.has_lost_sight() && !is_test_path(&agent.path))
            .count(),
        escalations: Escalations {
            high: drifting(Severity::High),
            medium: drifting(Severity::Medium),
            low: drifting(Severity::Low),
        },
        reductions: drifting(Severity::Info),
        findings_delta: FindingCounts {
            new_critical: new(Severity::Critical),
            new_high: new(Severity::High),
            resolved: findings.resolved.len(),
        },
        max_drift_severity: highest(changes()),
        unapproved_max_drift_severity: highest(changes().filter(|change| !change.approved)),
        approvals_applied: approvals.applied.len(),
    }
}
