//! What in a record deserves an investigator's attention.

use std::collections::{BTreeMap, BTreeSet};

use super::actors::Actors;
use super::entry::Entry;
use super::record::{Finding, State};
use crate::assess::runtime::binder::Binder;
use crate::assess::runtime::event::{Kind, Outcome};
use crate::assess::runtime::read::CONVENTIONS;

/// How many events one finding cites.
const CITED: usize = 20;

pub fn detect(entries: &[Entry], actors: &Actors, binder: &Binder) -> Vec<Finding> {
    let mut findings = contradicted_commands(entries);
    findings.extend(orphans(entries, actors, binder));
    findings.extend(unlisted_tools(entries, binder));
    findings.extend(cross_session_messages(entries, actors));
    findings.extend(gaps(entries, binder));
    findings
}

/// The entries that have a key, in groups.
fn grouped<'e, K: Ord>(entries: &'e [Entry], key: impl Fn(&'e Entry) -> Option<K>) -> BTreeMap<K, Vec<&'e Entry>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for entry in entries {
        if let Some(key) = key(entry) {
            groups.entry(key).or_default().push(entry);
        }
    }
    groups
}

/// The part of a finding that its events give.
fn finding_from(entries: &[&Entry]) -> Finding {
    let first = &entries[0].event;
    let status = entries.iter().map(|entry| entry.event.corroboration_state).max().unwrap_or_default();
    let cited = entries.iter().take(CITED);
    let mut seen = BTreeSet::new();
    Finding {
        session_id: first.session_id.clone(),
        agent_id: first.agent_id.clone(),
        parent_agent_id: first.parent_agent_id.clone(),
        related: cited.clone().map(|entry| entry.event.event_id.clone()).collect(),
        evidence_refs: cited.map(|entry| entry.evidence()).filter(|evidence| seen.insert(evidence.clone())).collect(),
        status,
        endpoint_corroboration: if status > State::Observed { status } else { State::Unknown },
        ..Finding::default()
    }
}

fn contradicted_commands(entries: &[Entry]) -> Vec<Finding> {
    let report = |entry: &Entry| {
        let command = entry.event.command.as_deref().unwrap_or_default();
        let mut finding = Finding {
            rule_id: "CONTRADICTED_COMMAND",
            severity: "HIGH",
            title: "Command contradicted by a witness",
            description: format!(
                "The trace records `{command}`. A witness covers that time and shows no such process."
            ),
            false_positive_notes: "The command may have run in a container, on another host or as a user that the witness \
                does not audit, or the two clocks may differ. The kernel counts the records that it lost: see `auditctl -s`.",
            ..finding_from(&[entry])
        };
        finding
            .evidence_refs
            .extend(entry.witness_records.iter().map(|witness_record| witness_record.evidence.clone()));
        finding
    };
    entries.iter().filter(|entry| entry.event.corroboration_state == State::Contradicted).map(report).collect()
}

fn lacks_parent_span(entry: &Entry, binder: &Binder) -> bool {
    !entry.format.is_transcript() && entry.span_ref.parent != 0 && binder.span_refs.get(entry.span_ref.parent).is_none()
}

fn orphans(entries: &[Entry], actors: &Actors, binder: &Binder) -> Vec<Finding> {
    let delegated: BTreeSet<_> =
        entries.iter().filter_map(|entry| entry.target.as_ref().filter(|_| entry.kind == Kind::Delegation)).collect();
    let orphans = grouped(entries, |entry| {
        let agent = entry.event.agent_id.as_ref()?;
        let is_unexplained_run =
            entry.kind == Kind::AgentRun && lacks_parent_span(entry, binder) && !delegated.contains(agent);
        (is_unexplained_run || (entry.detail.is_subagent && actors.parent(agent).is_none())).then_some(agent)
    });
    let report = |(agent, entries): (&String, Vec<&Entry>)| Finding {
        rule_id: "ORPHAN_AGENT",
        // A span's parent is often in another service's traces.
        severity: if entries[0].format.is_transcript() { "HIGH" } else { "LOW" },
        title: "Agent with no spawn evidence",
        description: format!("Agent {agent} acted on behalf of another, and no event records who started it."),
        parent_agent_id: Some("UNKNOWN".into()),
        false_positive_notes: "The parent's trace may be missing from the input, or may end before the spawn's result.",
        ..finding_from(&entries)
    };
    orphans.into_iter().map(report).collect()
}

fn unlisted_tools(entries: &[Entry], binder: &Binder) -> Vec<Finding> {
    let agent_index = &binder.agent_index;
    let calls = grouped(entries, |entry| {
        let (agent, tool) = (entry.scanned?, entry.event.tool.as_ref()?);
        let is_implicit = entry.span_ref.is_framework_tool || CONVENTIONS.is_framework_tool(tool);
        let is_call = matches!(entry.kind, Kind::ToolCall | Kind::Action) && entry.outcome != Outcome::NotRun;
        (is_call && !is_implicit && agent_index.tool(agent, tool).is_none()).then_some((agent, tool))
    });
    let report = |((agent, tool), entries): ((usize, &String), Vec<&Entry>)| {
        let agent = &agent_index.agents[agent];
        let is_list_whole = agent.tools_complete != Some(false) && agent.mcp_servers.is_empty();
        let caveat = if is_list_whole { "" } else { " The scan could not see all of its tools." };
        Finding {
            rule_id: "TOOL_NOT_HELD",
            severity: if is_list_whole { "HIGH" } else { "LOW" },
            title: "Tool that the scanned agent does not hold",
            description: format!(
                "`{}` ({}) called {tool}, which is not among its scanned tools.{caveat}",
                agent.title(),
                agent.path
            ),
            // AI Agent Tool Invocation fits a tool that should not be there and runs commands.
            mitre_atlas: (is_list_whole && entries[0].states_shell).then(|| "AML.T0053".into()),
            false_positive_notes: "The registry may describe another version of the code than the one that ran.",
            ..finding_from(&entries)
        }
    };
    calls.into_iter().map(report).collect()
}

fn cross_session_messages(entries: &[Entry], actors: &Actors) -> Vec<Finding> {
    let messages = grouped(entries, |entry| {
        let (agent, session) = (entry.event.agent_id.as_ref()?, entry.event.session_id.as_ref()?);
        let other = entry.target.as_ref().or(entry.detail.sender.as_ref())?;
        let is_message = matches!(entry.kind, Kind::Message | Kind::Resume) && entry.outcome != Outcome::NotRun;
        let elsewhere =
            actors.session_other_than(other, session).filter(|_| is_message && !actors.share_a_root(agent, other))?;
        let (ours, theirs) = ((agent, session), (other, elsewhere));
        Some(if entry.target.is_some() { [ours, theirs] } else { [theirs, ours] })
    });
    let report = |([from, to], entries): ([(&String, &String); 2], Vec<&Entry>)| Finding {
        rule_id: "CROSS_SESSION_MESSAGE",
        severity: "MEDIUM",
        title: "Message across sessions",
        description: format!("Agent {} of session {} wrote to agent {} of session {}.", from.0, from.1, to.0, to.1),
        false_positive_notes: "Sessions may be meant to work together, or one may continue the other under a new id.",
        ..finding_from(&entries)
    };
    messages.into_iter().map(report).collect()
}

fn gaps(entries: &[Entry], binder: &Binder) -> Vec<Finding> {
    let by_file = grouped(entries, |entry| {
        let is_cut_off = entry.kind != Kind::AgentRun && lacks_parent_span(entry, binder);
        (entry.kind == Kind::Gap || is_cut_off).then_some((entry.position.file, is_cut_off))
    });
    let report = |((_, is_cut_off), entries): ((u32, bool), Vec<&Entry>)| {
        let first = &entries[0].event;
        let cause =
            if is_cut_off { "the span's parent is not in the traces" } else { first.summary.as_deref().unwrap_or("") };
        let more =
            if entries.len() > 1 { format!(" The file has {} such gaps.", entries.len()) } else { String::new() };
        Finding {
            rule_id: "TRACE_GAP",
            severity: if is_cut_off { "LOW" } else { "MEDIUM" },
            title: "Gap in the trace",
            description: format!("{}:{}: {cause}.{more}", first.source_logical_path, first.source_line),
            false_positive_notes: "A crash, sampling, a rotated file or one still being written leaves the same gap as an edit.",
            ..finding_from(&entries)
        }
    };
    by_file.into_iter().map(report).collect()
}
