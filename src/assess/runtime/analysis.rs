//! `runtime-analysis/1.0`: what the traces show of each agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::activity::{Activity, Summary, window};
use super::agent_index::AgentIndex;
use super::binder::{Binder, Identity, Owner};
use super::read::{self, ReadSummary};
use super::tally::Tally;
use super::timestamp::Period;
use crate::base::error::Result;
use crate::base::vocabulary::{Capability, nearest};
use crate::base::wording::some_of;
use crate::model::registry::runtime::Window;
use crate::model::registry::{Agent, Registry};
use crate::rules::runtime::Behaviour;

pub const SCHEMA: &str = "runtime-analysis/1.0";

/// What some traces show of each agent.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Analysis {
    schema: &'static str,
    pub header: Header,
    pub window: CountedWindow,
    /// By the agent's id. Without a registry, by the id or the name that the spans carry.
    pub agents: BTreeMap<String, Summary>,
    pub unmatched_agents: Vec<Unmatched>,
    /// The ids of scanned agents to which no span bound.
    pub no_runtime_evidence: Vec<String>,
    #[serde(skip)]
    pub(super) behaviour: BTreeMap<String, Behaviour>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Header {
    stoa_version: &'static str,
    pub registry: Option<String>,
    pub files_read: usize,
    files_skipped: usize,
    /// Those of the skipped files that may hold spans.
    #[serde(skip)]
    unread_files: Vec<String>,
    bad_lines: u64,
    /// The first hundred.
    bad_line_locations: Vec<BadLine>,
    headers_missing: u64,
    dropped_spans_reported: u64,
    /// Spans that were delivered again, and counted once.
    pub duplicate_spans: u64,
    /// OpenTelemetry spans that are not about an agent, a model or a tool, or that describe the same call as another.
    pub other_spans: u64,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct BadLine {
    file: String,
    line: u32,
    reason: &'static str,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CountedWindow {
    pub span_count: u64,
    #[serde(flatten)]
    pub window: Window,
}

/// Spans that say the same of themselves, and bound to no agent.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Unmatched {
    pub key: String,
    pub reason: &'static str,
    #[serde(flatten)]
    pub summary: Summary,
    pub suggested_matches: Vec<Suggestion>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Suggestion {
    pub agent_id: String,
    pub name: String,
    pub label: String,
    pub path: String,
}

impl Analysis {
    /// Why a gate cannot pass on these traces, with the remedy. With no bound span it never can.
    pub fn unjudged(&self, allows_incomplete: bool) -> Option<String> {
        let Header { unread_files, bad_lines, .. } = &self.header;
        if self.agents.is_empty() {
            return self.unmatched_warning().or(Some("the traces hold no span of an agent".into()));
        }
        let files = some_of(unread_files, 3);
        let problem = match () {
            () if !files.is_empty() => {
                Some(format!("{files} could not be read; see the warnings, and unpack or move such files"))
            }
            () if *bad_lines > 0 => Some(format!("lines that could not be read: {bad_lines}; repair or remove them")),
            () => self.unmatched_warning(),
        };
        problem.filter(|_| !allows_incomplete).map(|problem| format!("{problem}, or give --allow-incomplete"))
    }

    pub fn unmatched_warning(&self) -> Option<String> {
        let unbound: u64 = self.unmatched_agents.iter().map(|group| group.summary.evidence.span_count).sum();
        let all = self.window.span_count;
        (unbound > 0).then(|| format!("{unbound} of {all} spans bound to no agent; `stoa runtime map` says why"))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    Agent(String),
    Unmatched { key: String, reason: &'static str },
}

pub fn analyze(traces: &[PathBuf], registry: Option<&Registry>) -> Result<Analysis> {
    let scanned = registry.map_or(&[][..], |registry| &registry.agents);
    let mut tally = Tally::new(Binder::new(AgentIndex::new(scanned)));
    let reading = read::read(traces, false, &mut |event| tally.add(event))?;
    tally.finish();

    let binder = &tally.binder;
    let group_of = |owner| match owner {
        Owner::Agent(agent) => GroupKey::Agent(scanned[agent as usize].id.clone()),
        Owner::Unbound(identity) => group_key(binder.identity(identity), registry.is_some()),
    };
    let mut buckets: Vec<_> = tally.buckets.iter().collect();
    buckets.sort_unstable_by_key(|(bucket_key, _)| **bucket_key);
    let mut groups = BTreeMap::<GroupKey, (Owner, Activity)>::new();
    let (mut period, mut span_count) = (Period::default(), 0);
    for (bucket_key, bucket) in buckets {
        let (_, activity) =
            groups.entry(group_of(bucket_key.owner)).or_insert_with(|| (bucket_key.owner, Activity::default()));
        activity.add(*bucket_key, &tally.shapes[bucket_key.shape as usize], bucket, binder);
        period.extend(bucket.period);
        span_count += bucket.count;
    }
    for (caller, callee) in &tally.nested_runs {
        let (caller, callee) = (group_of(*caller), group_of(*callee));
        if let (Some((_, activity)), GroupKey::Agent(id)) = (groups.get_mut(&caller), &callee)
            && caller != callee
        {
            activity.delegations.insert(id.clone());
        }
    }

    let (mut agents, mut behaviour, mut unmatched_agents) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (group_key, (owner, activity)) in groups {
        let summary = activity.summary(&reading);
        match (group_key, owner) {
            (GroupKey::Agent(id), _) => {
                behaviour.insert(id.clone(), activity.behaviour(&reading));
                agents.insert(id, summary);
            }
            (GroupKey::Unmatched { key, reason }, owner) => {
                let suggested_matches = suggestions(owner, &summary, binder);
                unmatched_agents.push(Unmatched { key, reason, summary, suggested_matches });
            }
        }
    }
    let mut no_runtime_evidence: Vec<String> = scanned.iter().map(|agent| agent.id.clone()).collect();
    no_runtime_evidence.retain(|id| !agents.contains_key(id));
    no_runtime_evidence.sort();
    Ok(Analysis {
        schema: SCHEMA,
        header: header(&reading, &tally),
        window: CountedWindow { window: window(period), span_count },
        agents,
        unmatched_agents,
        no_runtime_evidence,
        behaviour,
    })
}

fn group_key(identity: &Identity, has_registry: bool) -> GroupKey {
    let unmatched = |key: String, reason| GroupKey::Unmatched { key, reason };
    match (&identity.id, &identity.name, &identity.module) {
        (Some(id), ..) if !has_registry => GroupKey::Agent(id.clone()),
        (None, Some(name), _) if !has_registry && !identity.is_guess => GroupKey::Agent(name.clone()),
        (Some(id), ..) => unmatched(format!("unknown-id:{id}"), "no scanned agent has this id"),
        (None, Some(name), module) => {
            let reason = match identity.candidates.len() {
                _ if !has_registry => "the spans carry no agent id, and no registry was given",
                0 => "no scanned agent has this name, and the tools do not point to one",
                _ => "several scanned agents fit, and the tools do not tell them apart",
            };
            unmatched(format!("{}:{name}", module.as_deref().unwrap_or("name")), reason)
        }
        (None, None, _) => unmatched("unnamed".into(), "the spans name no agent, and the tools do not point to one"),
    }
}

/// The agents that the name fits, else those in the hinted module, else those with the called tools, else a near name.
fn suggestions(owner: Owner, summary: &Summary, binder: &Binder) -> Vec<Suggestion> {
    const MOST: usize = 5;
    let Owner::Unbound(identity) = owner else { return Vec::new() };
    let (identity, agent_index) = (binder.identity(identity), &binder.agent_index);

    let first = |lists: &mut dyn Iterator<Item = &[usize]>| -> BTreeSet<usize> {
        lists.flat_map(|agents| agents.iter().take(MOST)).copied().collect()
    };
    let mut chosen = first(&mut std::iter::once(&*identity.candidates));
    if chosen.is_empty() {
        chosen = first(&mut identity.module.iter().flat_map(|module| agent_index.in_module(module)));
    }
    if chosen.is_empty() {
        chosen = first(&mut summary.evidence.tool_counts.keys().map(|tool| agent_index.agents_with_tool(tool)));
    }
    if let Some(name) = identity.name.as_ref().filter(|_| chosen.is_empty()) {
        chosen.extend(agent_index.nearly_named(name).iter().take(MOST));
    }
    let suggest = |agent: &Agent| Suggestion {
        agent_id: agent.id.clone(),
        name: agent.name.clone(),
        label: agent.title().into(),
        path: agent.path.clone(),
    };
    chosen.into_iter().take(MOST).map(|agent| suggest(&agent_index.agents[agent])).collect()
}

fn header(reading: &ReadSummary, tally: &Tally) -> Header {
    let mut warnings = reading.warnings();
    if let Some((count, first)) = tally.bad_amounts {
        let location = format!("{}:{}", reading.name(first.file), first.line);
        warnings
            .push(format!("{location}: the amount is left out; write a plain number such as 1200.5 ({count} in all)"));
    }
    if tally.undated_spans > 0 {
        let count = tally.undated_spans;
        warnings.push(format!("spans with no readable time: {count}; they count, but not towards a day's total"));
    }
    if tally.dangling_approvals > 0 {
        let count = tally.dangling_approvals;
        warnings.push(format!("actions whose approval span is not in their trace: {count}; they count as approved"));
    }
    let stated = tally.shapes.iter().filter_map(|shape| shape.capability.as_deref());
    let unknown: BTreeSet<_> = stated.filter(|word| word.parse::<Capability>().is_err()).collect();
    for word in unknown.into_iter().take(5) {
        let meant = nearest(word, Capability::VARIANTS.iter().copied());
        let help = meant.map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
        warnings.push(format!("spans state the unknown capability `{word}`, which no rule checks{help}"));
    }
    let bad_lines = reading.first_bad_lines.iter();
    Header {
        stoa_version: env!("CARGO_PKG_VERSION"),
        registry: None,
        files_read: reading.files.len(),
        files_skipped: reading.skipped.len(),
        unread_files: reading
            .skipped
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !reading.spanless.contains(*name))
            .cloned()
            .collect(),
        bad_lines: reading.bad_lines,
        bad_line_locations: bad_lines
            .map(|(at, reason)| BadLine { file: reading.name(at.file).to_owned(), line: at.line, reason })
            .collect(),
        headers_missing: reading.headers_missing,
        dropped_spans_reported: reading.dropped_spans,
        duplicate_spans: tally.duplicates,
        other_spans: tally.other_spans,
        warnings,
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Analysis>("runtime-analysis.schema.json");
}
