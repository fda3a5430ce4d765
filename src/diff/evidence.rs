//! What an approval is bound to. It is read from the head alone, and from nothing that a move or a
//! formatter changes.

use super::change::{ChangeKind, OWN_CODE, TOOL_LIST};
use super::clients::script_reach;
use super::index::AgentIndex;
use super::launch::{access, open_events};
use super::reach::has_side_effect;
use super::sight::is_of_list;
use crate::model::facts::{agent_id, short_digest};
use crate::model::registry::{Agent, Check, Effect, LineRef, Tool, UnresolvedCall};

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
        ChangeKind::Check if value == OWN_CODE => vec![own(agent), describe_checks(&agent.checks)],
        ChangeKind::Check => head
            .tools_named(agent, value)?
            .iter()
            .map(|tool| describe_tool(tool) + &describe_checks(&tool.checks))
            .collect(),
        ChangeKind::Sight if value == OWN_CODE || value == TOOL_LIST => {
            let gaps = agent.own_gaps().filter(|gap| is_of_list(gap) == (value == TOOL_LIST));
            Some(gaps.map(|gap| describe_gap(&gap)).collect::<Vec<_>>()).filter(|gaps| !gaps.is_empty())?
        }
        ChangeKind::Sight => {
            let gaps = |tool: &&Tool| {
                tool.gaps().map(|gap| describe_gap(&gap)).chain([describe_tool(tool)]).collect::<Vec<_>>()
            };
            head.tools_named(agent, value)?.iter().flat_map(gaps).collect()
        }
        ChangeKind::Route => agent.routes.iter().any(|route| *route.name == *value).then(all_reach)?,
        ChangeKind::Model => agent.models.iter().map(ToString::to_string).collect(),
        ChangeKind::Instructions => agent.instructions_digest.iter().cloned().collect(),
        ChangeKind::Hook | ChangeKind::Skill => return None,
        ChangeKind::Confidence => Vec::new(),
        ChangeKind::Trigger => [all_reach(), open_events(agent), access(agent)].concat(),
        ChangeKind::NewAgent | ChangeKind::Guardrail | ChangeKind::Control | ChangeKind::Autonomy => all_reach(),
    };
    parts.sort();
    Some(short_digest(&parts.join("\n"), 16))
}

/// As [`digest`], for what is no agent of the head: a file's hooks, a skill, or a file that is not read.
pub fn digest_of_unlisted(head: &AgentIndex, id: &str, kind: ChangeKind, value: &str) -> Option<String> {
    let is_it = |client: &str, name: &str, at: &LineRef| name == value && agent_id(&at.path, client) == id;
    let mut parts: Vec<&str> = match kind {
        ChangeKind::Hook => {
            let hooks = head.registry.hooks.iter().filter(|hook| is_it(&hook.client, &hook.name, &hook.location));
            hooks.map(|hook| &*hook.code_digest).collect()
        }
        ChangeKind::Skill => {
            let skills = head.registry.skills.iter().filter(|skill| is_it(&skill.client, &skill.name, &skill.location));
            skills
                .flat_map(|skill| skill.high_impact_tools.iter().map(|rule| &**rule).chain(script_reach(skill)))
                .collect()
        }
        ChangeKind::Sight => head.registry.why_unread(value).map(|_| value).into_iter().collect(),
        _ => Vec::new(),
    };
    parts.sort_unstable();
    (!parts.is_empty()).then(|| short_digest(&parts.join("\n"), 16))
}

fn describe_checks(checks: &[Check]) -> String {
    let checks: std::collections::BTreeSet<String> =
        checks.iter().map(|check| format!("{}{:?}", check.digest, check.limits)).collect();
    checks.into_iter().collect()
}

fn describe_gap(gap: &UnresolvedCall) -> String {
    format!("{},{}", gap.callee, gap.approval.is_some())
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
