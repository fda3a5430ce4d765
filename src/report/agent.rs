//! One agent in full: tool by tool, each effect with its call chain and approval.

use std::borrow::Cow;

use super::answers::{self, AgentRow};
use super::style::{
    BOLD, DIM, ERROR, GOOD, PLAIN, Table, WARNING, autonomy_words, guard_style, printable, severity_style,
};
use crate::assess::itemise;
use crate::base::vocabulary::is_high_impact;
use crate::model::registry::{Agent, Effect, Registry, Stated, Tool, UnresolvedCall};

pub fn render(registry: &Registry, row: &AgentRow) -> String {
    let agent = row.agent;
    let location = agent.location();
    let heading = format!(
        "{BOLD}{}{BOLD:#}  {}  {DIM}{}{DIM:#}\n",
        printable(agent.title()),
        printable(&location),
        printable(&agent.id)
    );
    let tools = match (agent.tools.len(), agent.tools_complete) {
        (count, Some(false)) => format!("Tools ({count}; the source does not show the whole list)"),
        (count, _) => format!("Tools ({count})"),
    };
    let sections = [
        (tools, agent.tools.iter().map(tool).collect()),
        ("Outside its tools".into(), agent.effects.iter().map(effect).chain(agent.own_gaps().map(gap)).collect()),
        ("Through handoffs".into(), handoffs(row)),
        ("Stated in comments, and not observed".into(), agent.stated.iter().map(stated).collect()),
        ("Findings".into(), findings(agent)),
        ("Exposure".into(), scores(registry, agent)),
    ];
    let sections = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(name, body)| format!("\n{BOLD}{name}{BOLD:#}\n{body}"));
    heading + &facts(registry, row) + &sections.collect::<String>()
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn facts(registry: &Registry, row: &AgentRow) -> String {
    let agent = row.agent;
    let mut table = Table::default();
    table.row([("autonomy", DIM), autonomy_words(agent.autonomy())]);
    let agents = registry.agents_by_id();
    let name_of = |id: &String| agents.get(&**id).map_or(&**id, |other| other.title()).to_owned();
    let rows = [
        ("because", joined(agent.autonomy_level.as_ref().and_then(|level| level.reason.as_ref()))),
        ("capabilities", joined(&agent.capabilities)),
        ("hands off to", joined(agent.delegates_to.iter().map(name_of))),
        ("and so reaches", joined(&agent.delegated_capabilities)),
        ("owners", joined(agent.owner().into_iter().chain(agent.codeowners.iter().map(String::as_str)))),
    ];
    let others = answers::facts(agent).into_iter().map(|(name, values)| (name, joined(values)));
    for (name, value) in rows.into_iter().filter(|(_, value)| !value.is_empty()).chain(others) {
        table.row([(name, DIM), (&value, PLAIN)]);
    }
    table.render("  ")
}

/// The side effects whose least guarded path is a handoff, and the handoffs that lead to gaps.
fn handoffs(row: &AgentRow) -> String {
    let mut table = Table::default();
    for (path, handoff) in
        row.reach.iter().filter_map(|path| Some((path, path.handoff.filter(|_| path.is_high_impact)?)))
    {
        let place = path.approval.map_or(String::new(), |place| format!(" at {place}"));
        let words = format!("through {}: {}{place}", handoff.holder.title(), path.guard.words());
        table.row([(path.capability, guard_style(path.guard)), (&words, PLAIN)]);
    }
    for delegate in &row.unseen_handoffs {
        table.row([("not followed", WARNING), (&format!("{} leads to gaps", delegate.title()), PLAIN)]);
    }
    table.render("  ")
}

fn tool(tool: &Tool) -> String {
    let params = joined(tool.params.iter().map(|param| &param.name));
    let rest = format!("({params})  {}:{}", tool.path, tool.line);
    let mut text = format!("  {BOLD}{}{BOLD:#}{}\n", printable(&tool.name), printable(&rest));
    text.extend(tool.effects.iter().map(effect));
    let key = if tool.idempotency_key { "with" } else { "without" };
    let notes = [
        (tool.gaps().next().is_none() && tool.capabilities.is_empty()).then(|| "no capability observed".to_owned()),
        (tool.effects.is_empty() && !tool.capabilities.is_empty()).then(|| joined(&tool.capabilities)),
        tool.approval
            .as_ref()
            .filter(|_| tool.effects.is_empty())
            .map(|location| format!("a person approves at {location}")),
        tool.retry.as_ref().map(|retry| format!("retried by {retry}, {key} an idempotency key")),
    ];
    let incidental = tool.incidental_effects.iter().filter_map(|effect| {
        Some(format!("appends to a log at {}, which is not counted as {}", effect.chain.last()?, effect.capability))
    });
    let stated = tool.stated.iter().map(|stated| format!("stated {} at {}", stated.claim, stated.location));
    let notes = notes.into_iter().flatten().chain(incidental).chain(stated);
    text.extend(notes.map(|note| format!("    {DIM}{}{DIM:#}\n", printable(&note))));
    text.extend(tool.gaps().map(gap));
    text
}

fn stated(stated: &Stated) -> String {
    format!("  {}\n", printable(&format!("{}  {stated}", stated.location)))
}

fn gap(gap: Cow<UnresolvedCall>) -> String {
    let approval = gap.approval.as_ref().map_or(String::new(), |location| {
        format!("  {GOOD}a person approves at {}{GOOD:#}", printable(&location.to_string()))
    });
    format!(
        "    {WARNING}not followed{WARNING:#} at {}{approval}\n      {}\n      {DIM}remedy: {}{DIM:#}\n",
        printable(&gap.to_string()),
        gap.why(),
        gap.remedy(),
    )
}

fn effect(effect: &Effect) -> String {
    let approval = match &effect.approval {
        Some(location) => format!("  {GOOD}a person approves at {}{GOOD:#}", printable(&location.to_string())),
        None if is_high_impact(&effect.capability) => {
            let style = if effect.bounds.is_empty() { ERROR } else { WARNING };
            format!("  {style}no approval observed{style:#}")
        }
        None => String::new(),
    };
    let chain = effect.chain.iter().map(ToString::to_string).collect::<Vec<_>>().join(" -> ");
    let bounds = effect.bounds.iter().map(|bound| format!("stops when {} at {}", bound.guard, bound.location));
    let lines: String =
        std::iter::once(chain).chain(bounds).map(|line| format!("      {}\n", printable(&line))).collect();
    format!("    {}{approval}\n{lines}", printable(&effect.capability))
}

fn findings(agent: &Agent) -> String {
    let mut findings: Vec<_> = agent.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.suppressed, std::cmp::Reverse(finding.severity)));
    let mut table = Table::default();
    for finding in findings {
        let severity = if finding.suppressed {
            ("suppressed".into(), DIM)
        } else {
            (finding.severity.to_string(), severity_style(finding.severity))
        };
        let location = finding.location();
        let message = finding.sentence();
        table.row([(&severity.0, severity.1), (&finding.rule_id, BOLD), (&location, PLAIN), (message, PLAIN)]);
    }
    table.render("  ")
}

fn scores(registry: &Registry, agent: &Agent) -> String {
    let mut table = Table::default();
    for score in itemise(registry, agent) {
        let terms =
            joined(score.items.iter().map(|item| format!("{:+} {}", (item.points * 10.0).round() / 10.0, item.label)));
        let (points, exposure) = (score.dimension.score.to_string(), score.dimension.exposure.to_string());
        table.row([(score.name, PLAIN), (&points, BOLD), (&exposure, PLAIN), (&terms, DIM)]);
    }
    table.render("  ")
}
