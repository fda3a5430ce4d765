//! One agent in full: tool by tool, each effect with its call chain and approval.

use std::borrow::Cow;

use super::style::{BOLD, DIM, ERROR, GOOD, PLAIN, Table, WARNING, autonomy_words, printable, severity_style};
use crate::assess::itemise;
use crate::base::vocabulary::is_high_impact;
use crate::model::registry::{Agent, Effect, Registry, Stated, Tool, UnresolvedCall};

pub fn render(registry: &Registry, agent: &Agent) -> String {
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
        ("Stated in comments, and not observed".into(), agent.stated.iter().map(stated).collect()),
        ("Findings".into(), findings(agent)),
        ("Exposure".into(), scores(registry, agent)),
    ];
    let sections = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(name, body)| format!("\n{BOLD}{name}{BOLD:#}\n{body}"));
    heading + &facts(registry, agent) + &sections.collect::<String>()
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn facts(registry: &Registry, agent: &Agent) -> String {
    let mut table = Table::default();
    table.row([("autonomy", DIM), autonomy_words(agent.autonomy())]);
    let agents = registry.agents_by_id();
    let name_of = |id: &String| agents.get(&**id).map_or(&**id, |other| other.title()).to_owned();
    let last_change = agent.last_commit.as_ref().map(|commit| {
        let author = agent.last_touched_by.as_ref().map_or(String::new(), |name| format!(" by {name}"));
        format!("{} on {}{author}", commit.hash, commit.date.split('T').next().unwrap_or(""))
    });
    let rows = [
        ("because", joined(agent.autonomy_level.as_ref().and_then(|level| level.reason.as_ref()))),
        ("symbol", joined(Some(&agent.symbol).filter(|symbol| *symbol != agent.title()))),
        ("built on", joined(agent.frameworks.iter().chain(&agent.platform))),
        ("providers", joined(&agent.providers)),
        ("models", joined(&agent.models)),
        ("capabilities", joined(&agent.capabilities)),
        ("integrations", joined(&agent.integrations)),
        ("permissions", joined(&agent.permission_tags)),
        ("hands off to", joined(agent.delegates_to.iter().map(name_of))),
        ("and so reaches", joined(&agent.delegated_capabilities)),
        ("MCP servers", joined(agent.mcp_servers.iter().map(|server| server.title()))),
        ("controls", joined(agent.controls.iter().map(|(control, location)| format!("{control} ({location})")))),
        ("declared", joined(agent.assessment.declared.as_ref().and_then(|declared| declared.autonomy_intent))),
        ("owners", joined(agent.owner().into_iter().chain(agent.codeowners.iter().map(String::as_str)))),
        ("last change", joined(last_change)),
        (
            "confidence",
            format!(
                "{} ({})",
                agent.confidence,
                joined(agent.evidence.iter().take(3).map(|evidence| &evidence.description))
            ),
        ),
    ];
    rows.iter()
        .filter(|(_, value)| !value.is_empty())
        .for_each(|(name, value)| table.row([(name, DIM), (value, PLAIN)]));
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
