//! What is known of an agent besides its reach, in words.

use crate::base::vocabulary::Starter;
use crate::model::registry::{Agent, Route, Trigger};
use crate::report::style::counted;

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).filter(|text| !text.is_empty()).collect()
}

/// Each with its name, and none empty.
pub fn facts(agent: &Agent) -> Vec<(&'static str, Vec<String>)> {
    let declared = agent.assessment.declared.as_ref();
    let last_change = agent.last_commit.as_ref().map(|commit| {
        let author = agent.last_touched_by.as_ref().map_or(String::new(), |name| format!(" by {name}"));
        format!("{} on {}{author}", commit.hash, commit.date.split('T').next().unwrap_or(""))
    });
    let evidence = texts(agent.evidence.iter().take(3).map(|evidence| &evidence.description)).join(", ");
    let mut facts = vec![
        ("started by", texts(agent.assessment.triggers.iter().map(trigger).chain(agent.routes.iter().map(route)))),
        ("token", texts(agent.assessment.token.iter().map(|token| format!("{token} ({})", token.location)))),
        ("secrets", texts(&agent.assessment.secrets)),
        ("purpose", texts(declared.map(|declared| &declared.purpose))),
        ("status", texts(declared.and_then(|declared| declared.production_status.as_ref()))),
        ("declared", texts(declared.and_then(|declared| declared.autonomy_intent))),
        ("symbol", texts(Some(&agent.symbol).filter(|symbol| *symbol != agent.title()))),
        ("built on", texts(agent.frameworks.iter().chain(&agent.platform))),
        ("providers", texts(&agent.providers)),
        ("models", texts(&agent.models)),
        ("integrations", texts(&agent.integrations)),
        ("permissions", texts(&agent.permission_tags)),
        ("MCP servers", texts(agent.mcp_servers.iter().map(|server| server.title()))),
        ("controls", texts(agent.controls.iter().map(|(control, location)| format!("{control} ({location})")))),
        ("traces", traces(agent)),
        ("last change", texts(last_change)),
        ("confidence", vec![format!("{} ({evidence})", agent.confidence)]),
    ];
    facts.retain(|(_, values)| !values.is_empty());
    facts
}

fn trigger(trigger: &Trigger) -> String {
    let who = match trigger.who.parse() {
        Ok(Starter::Anyone) => "anyone",
        Ok(Starter::Authenticated) => "an authenticated caller",
        Ok(Starter::Service) => "an outside service",
        Ok(Starter::Writers) => "those with write access",
        Ok(Starter::Caller) => "another workflow",
        Ok(Starter::Schedule) => "a schedule",
        Err(_) => &trigger.who,
    };
    format!("{who}, through {} ({})", trigger.event, trigger.location)
}

fn route(route: &Route) -> String {
    let presumed = if route.presumed { "presumably " } else { "" };
    let guard = route.authentication.as_ref().map(|location| format!("authentication at {location}"));
    format!(
        "{presumed}{} ({}; {})",
        route.name,
        route.location,
        guard.as_deref().unwrap_or("no authentication observed")
    )
}

fn traces(agent: &Agent) -> Vec<String> {
    let mut parts = texts(&agent.runtime.liveness_state);
    if let Some(traces) = &agent.runtime.runtime_evidence {
        let (actions, approved) = (traces.high_impact_actions, traces.high_impact_approved);
        parts.push(counted(traces.span_count as usize, "span"));
        parts.extend((actions > 0).then(|| format!("{approved} of {actions} high-impact actions approved")));
        let unscanned = traces.observed_capabilities.iter().filter(|name| !agent.accounts_for(name));
        parts.extend(unscanned.map(|name| format!("{name} seen only in traces")));
    }
    parts
}
