//! What the `runtime` commands print.

use std::collections::BTreeMap;

use super::style::{BOLD, DIM, ERROR, GOOD, WARNING, counted, printable};
use crate::assess::runtime::analysis::Analysis;
use crate::assess::runtime::drift::{Class, Drift};
use crate::assess::runtime::forensic::Record;
use crate::assess::runtime::forensic::record::{Event, EventType, State};
use crate::model::registry::Registry;
use crate::model::registry::runtime::RuntimeEvidence;
use crate::rules::runtime::CATEGORY;

/// How many unmatched groups an analysis lists; `map` lists them all.
const LISTED: usize = 10;

/// Gives the words for an agent's id.
fn namer(registry: Option<&Registry>) -> impl Fn(&str) -> String {
    let agents = registry.map(Registry::agents_by_id).unwrap_or_default();
    move |id| {
        printable(&agents.get(id).map_or(id.to_owned(), |agent| format!("{} ({})", agent.title(), agent.path)))
            .into_owned()
    }
}

fn spans(count: u64) -> String {
    counted(count as usize, "span")
}

pub fn analysis(analysis: &Analysis, registry: Option<&Registry>) -> String {
    let (header, window, agent_name) = (&analysis.header, &analysis.window, namer(registry));
    let mut text = format!("Read {} from {}", spans(window.span_count), counted(header.files_read, "file"));
    if window.window.start.is_some() {
        text += &format!(", {}", window.window);
    }
    text += "\n";
    for (count, why) in [
        (header.duplicate_spans, "delivered twice"),
        (header.other_spans, "not about an agent, or a second span of one call"),
    ] {
        if count > 0 {
            text += &format!("{DIM}Left out: {} {why}{DIM:#}\n", spans(count));
        }
    }
    for (id, summary) in &analysis.agents {
        text += &format!("\n{BOLD}{}{BOLD:#}\n{}", agent_name(id), evidence(&summary.evidence));
    }
    if !analysis.no_runtime_evidence.is_empty() {
        let idle = analysis.no_runtime_evidence.iter().take(LISTED).map(|id| agent_name(id));
        let more = if analysis.no_runtime_evidence.len() > LISTED { ", …" } else { "" };
        text += &format!("\nNo span observed for: {}{more}\n", idle.collect::<Vec<_>>().join(", "));
    }
    if let Some(warning) = analysis.unmatched_warning() {
        text += &format!("\n{WARNING}{warning}{WARNING:#}\n");
        for group in analysis.unmatched_agents.iter().take(LISTED) {
            text += &format!("  {}: {}\n", printable(&group.key), spans(group.summary.evidence.span_count));
        }
    }
    text
}

fn evidence(evidence: &RuntimeEvidence) -> String {
    let counts = |counts: &BTreeMap<String, u64>| {
        counts.iter().map(|(name, count)| format!("{name} ×{count}")).collect::<Vec<_>>().join(", ")
    };
    let totals = evidence.window_total_amounts.iter().map(|(currency, total)| format!("{total} {currency}"));
    let approvals = evidence
        .approval_rate_high_impact
        .map(|_| format!("{} of {} high-impact actions", evidence.high_impact_approved, evidence.high_impact_actions));
    let rows = [
        ("spans", format!("{}, {:.1}% errors", evidence.span_count, evidence.error_rate * 100.0)),
        ("models", evidence.observed_models.iter().map(|model| &**model).collect::<Vec<_>>().join(", ")),
        ("tools", counts(&evidence.tool_counts)),
        ("reach", counts(&evidence.capability_counts)),
        ("approved", approvals.unwrap_or_default()),
        ("amounts", totals.collect::<Vec<_>>().join(", ")),
    ];
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty());
    rows.map(|(name, value)| format!("  {DIM}{name:<10}{DIM:#}{}\n", printable(&value))).collect()
}

pub fn unmatched(analysis: &Analysis) -> String {
    if analysis.unmatched_agents.is_empty() {
        return format!("No unmatched spans, of {} read.\n", analysis.window.span_count);
    }
    let mut text = String::new();
    for group in &analysis.unmatched_agents {
        let count = spans(group.summary.evidence.span_count);
        text += &format!("{BOLD}{}{BOLD:#}: {count}; {}\n", printable(&group.key), group.reason);
        for agent in &group.suggested_matches {
            text +=
                &format!("  may be {}\n", printable(&format!("{} {} ({})", agent.agent_id, agent.label, agent.path)));
        }
    }
    text + "\nTo bind spans, give them the agent's id: `agent_id`, or the attribute `stoa.agent_id` in OpenTelemetry.\n"
}

pub fn findings(registry: &Registry) -> String {
    let mut text = String::new();
    let mut found = registry.findings();
    found.retain(|finding| finding.category == CATEGORY);
    found.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    for finding in found.iter().filter(|finding| !finding.suppressed) {
        let (rule, message) = (&finding.rule_id, finding.sentence());
        text += &format!("\n{BOLD}{rule} {}{BOLD:#}, {} confidence\n", finding.severity, finding.confidence);
        let trace = finding.trace_ref.as_ref().map_or(String::new(), |span| format!(", trace {span}"));
        let locations = format!("{}:{}{trace}", finding.path, finding.line);
        text += &format!("  {}\n  {DIM}{}{DIM:#}\n", printable(message), printable(&locations));
    }
    let suppressed = found.iter().filter(|finding| finding.suppressed).count();
    let also = if suppressed > 0 { format!(", and {suppressed} suppressed") } else { String::new() };
    text + &format!("\n{}{also}\n", counted(found.len() - suppressed, "runtime finding"))
}

pub fn drift(drift: &Drift, registry: Option<&Registry>, threshold: Option<Class>) -> String {
    let (mut text, agent_name) = (String::new(), namer(registry));
    for events in drift.events.chunk_by(|a, b| a.agent_id == b.agent_id) {
        text += &format!("{BOLD}{}{BOLD:#}\n", agent_name(&events[0].agent_id));
        for event in events {
            text += &format!("  {:<7}{}\n", event.class, printable(&event.change.to_string()));
        }
        text += "\n";
    }
    text += &format!("{} observed since the baseline\n", counted(drift.events.len(), "change"));
    match threshold {
        Some(class) if drift.reaches(class) => {
            text + &format!("{ERROR}Failed{ERROR:#}: drift of class {class} or above\n")
        }
        Some(class) => text + &format!("{GOOD}Passed{GOOD:#}: no drift of class {class} or above\n"),
        None => text,
    }
}

pub fn timeline(record: &Record) -> String {
    let agents = record.entities.iter().filter(|entity| entity.kind == "agent");
    let names: BTreeMap<&str, &str> = agents.map(|agent| (&agent.entity_id["agent:".len()..], &*agent.label)).collect();
    let shown = |id| names.get(id).copied().unwrap_or(id);
    let shown = |id| if shown(id).starts_with("main:") { "main" } else { shown(id) };
    let agent_width = names.keys().map(|id| shown(id).chars().count()).max().unwrap_or(0).min(20);
    let state_width = record.events.iter().map(|event| event.corroboration_state.to_string().len()).max().unwrap_or(0);
    let (mut text, mut heading) = (String::new(), None);
    for event in &record.events {
        let (date, time) = event.timestamp.as_deref().and_then(|time| time.split_once('T')).unzip();
        if let Some(session) = &event.session_id
            && heading.is_none_or(|(shown, day)| shown != session || (date.is_some() && day != date))
        {
            let day = date.map_or(String::new(), |date| format!(", {date} (UTC)"));
            text += &format!("{BOLD}Session {}{BOLD:#}{day}\n", printable(session));
            heading = Some((session, date));
        }
        let agent = event.agent_id.as_deref().map_or("", shown);
        let style = match event.corroboration_state {
            State::Contradicted => ERROR,
            State::Corroborated => GOOD,
            State::PartiallyCorroborated | State::Unknown => WARNING,
            _ => anstyle::Style::new(),
        };
        text += &format!(
            "  {:<12.12}  {:<agent_width$.agent_width$}  {:<14}  {style}{:<state_width$}{style:#}  {}  {DIM}{}:{}{DIM:#}\n",
            time.unwrap_or(""),
            printable(agent),
            event.event_type,
            event.corroboration_state,
            printable(&event_summary(event)),
            printable(&event.source_logical_path),
            event.source_line,
        );
    }
    for finding in &record.findings {
        text += &format!(
            "\n{BOLD}{} {}{BOLD:#}\n  {}\n",
            finding.severity,
            finding.rule_id,
            printable(&finding.description)
        );
        let locations = finding.evidence_refs.iter().map(|cited| cited.split(" (artifact ").next().unwrap_or(cited));
        text += &format!("  {DIM}{}{DIM:#}\n", printable(&locations.take(LISTED).collect::<Vec<_>>().join(", ")));
    }
    text + &format!("\n{}, {}\n", counted(record.events.len(), "event"), counted(record.findings.len(), "finding"))
}

fn event_summary(event: &Event) -> String {
    const MAX_WIDTH: usize = 100;
    let is_result = event.event_type == EventType::ToolResult;
    let subject = event.tool.as_ref().or(event.model.as_ref()).or(event.action.as_ref()).cloned();
    let object = [&event.command, &event.file, &event.network_destination, &event.summary].into_iter().flatten().next();
    let object = object.map(|text| match text.char_indices().nth(MAX_WIDTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.clone(),
    });
    let result =
        event.result.as_ref().filter(|result| is_result || *result != "ok").map(|result| format!("({result})"));
    [subject, object, result].into_iter().flatten().collect::<Vec<_>>().join(" ")
}
