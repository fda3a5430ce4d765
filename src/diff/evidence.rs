//! What an approval is bound to. It is read from the head alone, and from nothing that a move or a
//! formatter changes.

use super::change::{ChangeKind, OWN_CODE};
use super::index::AgentIndex;
use super::reach::has_side_effect;
use crate::model::facts::short_digest;
use crate::model::registry::{Agent, Effect, Tool};

/// A digest of the code and the protections behind a change. `None` if the agent has no such thing.
pub fn digest(head: &AgentIndex, agent: &Agent, kind: ChangeKind, value: &str) -> Option<String> {
    let lists = |list: &[String]| list.iter().any(|item| item == value);
    let tools = |agent: &Agent, counts: &dyn Fn(&Tool) -> bool| {
        agent.tools.iter().filter(|tool| counts(tool)).map(describe_tool).collect::<Vec<_>>()
    };
    let own = |agent: &Agent| format!("{:?}{}", agent.code_digest.as_deref(), describe_effects(&agent.effects));
    let behind_capability = |agent: &Agent| {
        let own = agent.effects.iter().any(|effect| effect.capability == value).then(|| own(agent));
        [tools(agent, &|tool| lists(&tool.capabilities)), own.into_iter().collect()].concat()
    };
    let all_reach = || {
        [
            tools(agent, &has_side_effect),
            vec![own(agent), agent.capabilities.join(","), agent.delegated_capabilities.join(",")],
        ]
        .concat()
    };

    let launch = || {
        let server = agent.mcp_servers.iter().find(|server| server.title() == value)?;
        Some([&server.command, &server.url].into_iter().flatten().map(ToString::to_string).collect::<Vec<_>>())
    };

    let mut parts = match kind {
        ChangeKind::Capability => lists(&agent.capabilities).then(|| behind_capability(agent))?,
        ChangeKind::DelegatedCapability => lists(&agent.delegated_capabilities)
            .then(|| head.delegates(agent).into_iter().flat_map(behind_capability).collect())?,
        ChangeKind::Integration => {
            lists(&agent.integrations).then(|| tools(agent, &|tool| lists(&tool.integrations)))?
        }
        ChangeKind::Provider => lists(&agent.providers).then(Vec::new)?,
        ChangeKind::McpServer => launch()?,
        ChangeKind::Approval if launch().is_some() && head.tools_named(agent, value).is_none() => launch()?,
        ChangeKind::Approval | ChangeKind::Cap if value == OWN_CODE => vec![own(agent)],
        ChangeKind::Tool | ChangeKind::Approval | ChangeKind::Cap => {
            head.tools_named(agent, value)?.iter().copied().map(describe_tool).collect()
        }
        ChangeKind::Dimension => {
            vec![agent.dimensions().iter().find(|dimension| dimension.id == value)?.score.to_string()]
        }
        ChangeKind::Confidence => Vec::new(),
        ChangeKind::NewAgent | ChangeKind::Guardrail | ChangeKind::Control | ChangeKind::Autonomy => all_reach(),
    };
    parts.sort();
    Some(short_digest(&parts.join("\n"), 16))
}

fn describe_tool(tool: &Tool) -> String {
    let approval = if tool.approval.is_some() { "approved" } else { "" };
    let code = tool.code_digest.as_deref().unwrap_or("");
    format!("{}|{}|{code}|{approval}|{}", tool.name, tool.capabilities.join(","), describe_effects(&tool.effects))
}

fn describe_effects(effects: &[Effect]) -> String {
    let describe = |effect: &Effect| {
        let guards: String = effect.bounds.iter().flat_map(|bound| bound.guard.split_whitespace()).collect();
        format!("{},{},{guards};", effect.capability, effect.approval.is_some())
    };
    effects.iter().map(describe).collect()
}
