//! Agents as the registry records them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::autonomy::{autonomy, level_of, own_gaps, tool_gaps};
use crate::base::paths::is_test_path;
use crate::base::source::Redacted;
use crate::base::vocabulary::{Capability, Confidence, PermissionTag, ToolKind};
use crate::model::facts::{self, AgentFacts, BoundKind, McpServerFacts, Origin, ToolFacts, agent_id};
use crate::model::registry::{self, Agent, Extra, LineRef, McpServer, Tool};

const HIGH_CONFIDENCE_SCORE: u32 = 6;
const MEDIUM_CONFIDENCE_SCORE: u32 = 4;
/// Past so many, a tool leaves out the gaps that its agent lists already, or shared code would cost tools times gaps.
const MAX_UNRESOLVED_CALLS: usize = 20;

/// The records of linked agents, in the same order, without findings or git metadata.
pub fn records(agents: &[AgentFacts]) -> Vec<Agent> {
    let ids: Vec<String> = agents.iter().map(AgentFacts::id).collect();
    let positions: FxHashMap<&str, usize> = ids.iter().enumerate().map(|(index, id)| (id.as_str(), index)).collect();
    let own: Vec<BTreeSet<Capability>> =
        agents.iter().map(|agent| agent.effects().map(|effect| effect.capability).collect()).collect();
    let delegated = delegated_capabilities(agents, &own, &positions);
    let record = |(index, agent): (usize, &AgentFacts)| {
        // An alias must not take a declaration from the agent whose id it is.
        let aliases = agent
            .aliases
            .iter()
            .map(|(path, symbol)| agent_id(path, symbol))
            .filter(|alias| !positions.contains_key(alias.as_str()));
        Agent {
            id_aliases: aliases.collect::<BTreeSet<_>>().into_iter().collect(),
            delegated_capabilities: words(&delegated[index]),
            ..record(agent, &own[index])
        }
    };
    agents.iter().enumerate().map(record).collect()
}

/// What each agent reaches through its delegates, at any remove.
fn delegated_capabilities(
    agents: &[AgentFacts],
    own: &[BTreeSet<Capability>],
    positions: &FxHashMap<&str, usize>,
) -> Vec<BTreeSet<Capability>> {
    let mut delegators = vec![Vec::new(); agents.len()];
    for (index, agent) in agents.iter().enumerate() {
        agent
            .delegates
            .iter()
            .filter_map(|id| positions.get(id.as_str()))
            .for_each(|delegate| delegators[*delegate].push(index));
    }
    let mut delegated = vec![BTreeSet::new(); agents.len()];
    let mut pending: Vec<(usize, Capability)> = own
        .iter()
        .enumerate()
        .flat_map(|(index, own)| own.iter().map(move |capability| (index, *capability)))
        .collect();
    while let Some((holder, capability)) = pending.pop() {
        pending.extend(
            delegators[holder]
                .iter()
                .filter(|delegator| delegated[**delegator].insert(capability))
                .map(|delegator| (*delegator, capability)),
        );
    }
    delegated
}

/// Words in alphabetical order.
fn words<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn record(agent: &AgentFacts, reached: &BTreeSet<Capability>) -> Agent {
    let mut capabilities = reached.clone();
    capabilities
        .extend((!agent.tools.is_empty() || !agent.unresolved_tools.is_empty()).then_some(Capability::ToolCalling));
    capabilities.extend(
        agent.tools.iter().any(|tool| tool.kind == ToolKind::JsonSchema).then_some(Capability::FunctionCalling),
    );
    capabilities.extend((agent.is_mcp_server() || !agent.mcp_servers.is_empty()).then_some(Capability::McpTools));
    let communicates = reached.contains(&Capability::EmailSend) || reached.contains(&Capability::Messaging);
    let tags = agent
        .effects()
        .flat_map(|effect| effect.tags.iter().copied())
        .chain(communicates.then_some(PermissionTag::Communicate));
    let mut sites: BTreeMap<&String, BTreeSet<_>> = BTreeMap::new();
    for (integration, locations) in agent.reaches().flat_map(|reach| &reach.integrations) {
        sites.entry(integration).or_default().extend(locations);
    }
    let detection_score = agent.evidence.iter().map(|evidence| evidence.weight).sum();
    let evidence = |evidence: &facts::Evidence| registry::Evidence {
        rule_id: evidence.id.clone(),
        line: evidence.line,
        description: Redacted::new(&evidence.description),
        extra: Extra::new(),
    };
    let mut tools: Vec<Tool> = agent.tools.iter().map(tool).collect();
    tools.sort_by(|one, other| (&one.name, &one.path, one.line).cmp(&(&other.name, &other.path, other.line)));
    drop_repeated_gaps(&mut tools);
    Agent {
        id: agent.id(),
        id_aliases: Vec::new(),
        name: Redacted::new(agent.name.as_ref().unwrap_or(&agent.symbol)).to_string(),
        display_name: agent.display_name.as_deref().map(Redacted::new),
        label: Some(Redacted::new(&agent.label)),
        symbol: Redacted::new(&agent.symbol).to_string(),
        path: agent.location.path.to_string(),
        line: Some(agent.location.line),
        cell: agent.location.cell,
        language: agent.language.to_owned(),
        source: match agent.origin {
            Origin::Code => None,
            Origin::Iac => Some("iac".to_owned()),
            Origin::Config => Some("config".to_owned()),
        },
        discovery_tier: agent.recognized_only.then(|| "recognized".to_owned()),
        platform: agent.platform.map(str::to_owned),
        confidence: match detection_score {
            _ if is_test_path(&agent.location.path) => Confidence::Low,
            HIGH_CONFIDENCE_SCORE.. => Confidence::High,
            MEDIUM_CONFIDENCE_SCORE.. => Confidence::Medium,
            _ => Confidence::Low,
        },
        detection_score,
        evidence: agent.evidence.iter().map(evidence).collect(),
        providers: words(&agent.providers),
        models: agent.models.iter().map(|model| Redacted::new(model)).collect(),
        frameworks: words(&agent.frameworks),
        integrations: words(sites.keys()),
        capabilities: words(capabilities),
        permission_tags: words(tags),
        call_sites: sites.iter().map(|(integration, locations)| ((*integration).clone(), locations.len())).collect(),
        tools,
        tools_complete: Some(agent.unresolved_tools.is_empty()),
        unresolved_calls: unresolved_calls(own_gaps(agent)),
        effects: effects(&agent.own.effects),
        mcp_servers: agent.mcp_servers.iter().map(McpServer::from).collect(),
        delegates_to: words(&agent.delegates),
        delegated_capabilities: Vec::new(),
        controls: agent.controls.iter().map(|(control, location)| (control.to_string(), location.into())).collect(),
        stated: Vec::new(),
        guardrail: None,
        code_digest: None,
        checks: Vec::new(),
        routes: Vec::new(),
        instructions_digest: None,
        autonomy_level: Some(autonomy(agent)),
        last_touched_by: None,
        last_commit: None,
        codeowners: Vec::new(),
        findings: Vec::new(),
        highest_severity: None,
        assessment: Default::default(),
        runtime: Default::default(),
        extra: Extra::new(),
    }
}

fn tool(tool: &ToolFacts) -> Tool {
    let side_effects: Vec<&facts::Effect> =
        tool.reach.effects.iter().filter(|effect| effect.is_side_effect()).collect();
    let money: Vec<&&facts::Effect> = side_effects.iter().filter(|effect| effect.is_money_action()).collect();
    let approvals: Option<Vec<_>> = side_effects.iter().map(|effect| effect.approval.as_ref()).collect();
    let guards: BTreeSet<&str> =
        tool.reach.effects.iter().flat_map(|effect| &effect.bounds).map(|bound| bound.guard.as_str()).collect();

    let param = |(name, type_name): &(String, Option<String>)| registry::Param {
        name: Redacted::new(name),
        type_name: type_name.as_deref().map(Redacted::new),
        extra: Extra::new(),
    };
    Tool {
        name: Redacted::new(&tool.name),
        symbol: tool.symbol.as_deref().map(Redacted::new),
        path: tool.location.path.to_string(),
        line: tool.location.line,
        cell: tool.location.cell,
        kind: tool.kind.to_string(),
        params: tool.params.iter().map(param).collect(),
        capabilities: words(tool.reach.effects.iter().map(|effect| effect.capability)),
        integrations: words(tool.reach.integrations.keys()),
        high_impact: side_effects.iter().any(|effect| effect.capability.is_high_impact()),
        money_action: !money.is_empty(),
        guards: guards.into_iter().map(Redacted::new).collect(),
        retry: side_effects
            .iter()
            .copied()
            .chain(&tool.reach.effects)
            .find_map(|effect| effect.retry.as_deref())
            .map(Redacted::new),
        idempotency_key: if money.is_empty() {
            side_effects.iter().any(|effect| effect.idempotency_key)
        } else {
            money.iter().all(|effect| effect.idempotency_key)
        },
        resolved: tool.resolved,
        approval: approvals
            .and_then(|approvals| tool.approval.as_ref().or(approvals.first().copied()))
            .map(LineRef::from),
        effects: effects(&tool.reach.effects),
        stated: Vec::new(),
        incidental_effects: effects(&tool.reach.incidental),
        code_digest: None,
        checks: Vec::new(),
        unresolved_calls: unresolved_calls(tool_gaps(tool)),
        extra: Extra::new(),
    }
}

/// Each gap once, those that nobody approves first.
fn unresolved_calls(gaps: impl Iterator<Item = facts::Gap>) -> Vec<registry::UnresolvedCall> {
    let mut gaps: Vec<facts::Gap> = gaps.collect();
    gaps.sort_unstable_by(|one, other| (one.approval.is_some(), one).cmp(&(other.approval.is_some(), other)));
    let mut listed = BTreeSet::new();
    gaps.retain(|gap| listed.insert((gap.cause, gap.subject.clone())));
    let record = |gap: facts::Gap| registry::UnresolvedCall {
        callee: Redacted::new(&gap.subject),
        cause: Some(gap.cause.to_string()),
        package: gap.package.as_deref().map(Redacted::new),
        approval: gap.approval.as_ref().map(LineRef::from),
        location: (&gap.location).into(),
    };
    gaps.into_iter().map(record).collect()
}

fn drop_repeated_gaps(tools: &mut [Tool]) {
    let mut listed = BTreeSet::new();
    for tool in tools {
        let mut position = 0;
        tool.unresolved_calls.retain(|gap| {
            position += 1;
            listed.insert((gap.cause.clone(), gap.callee.to_string())) || position <= MAX_UNRESOLVED_CALLS
        });
    }
}

/// Each capability by its least guarded path, and of those the shortest.
fn effects(effects: &[facts::Effect]) -> Vec<registry::Effect> {
    let mut ranked: Vec<&facts::Effect> = effects.iter().collect();
    ranked.sort_by_key(|effect| {
        (
            effect.capability,
            std::cmp::Reverse((level_of(effect), effect.is_money_action())),
            effect.chain.len(),
            effect.site(),
        )
    });
    ranked.dedup_by_key(|effect| effect.capability);
    let bound = |bound: &facts::Bound| {
        let (subject, limit) = match &bound.kind {
            BoundKind::Cap { subject, limit } => (Some(Redacted::new(subject)), *limit),
            BoundKind::RateLimit => (None, None),
        };
        registry::Bound { guard: Redacted::new(&bound.guard), subject, limit, location: (&bound.location).into() }
    };
    let alike = |capability: Capability| effects.iter().filter(move |other| other.capability == capability);
    let fixed =
        |effect: &facts::Effect| effect.fixed.clone().filter(|_| effect.approval.is_none() && effect.bounds.is_empty());
    let effect = |effect: &facts::Effect| registry::Effect {
        fixed_calls: alike(effect.capability)
            .filter_map(fixed)
            .flatten()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        only_fixed_calls: alike(effect.capability).all(|other| fixed(other).is_some()),
        capability: effect.capability.to_string(),
        chain: effect.chain.iter().map(LineRef::from).collect(),
        approval: effect.approval.as_ref().map(LineRef::from),
        bounds: effect.bounds.iter().map(bound).collect(),
        unguarded_calls: Vec::new(),
        snippet: None,
        extra: Extra::new(),
    };
    ranked.into_iter().map(effect).collect()
}

impl From<&McpServerFacts> for McpServer {
    fn from(server: &McpServerFacts) -> Self {
        Self {
            name: server.name.as_deref().map(Redacted::new),
            command: (!server.command.is_empty()).then(|| Redacted::new(&server.command.join(" "))),
            url: server.url.as_deref().map(Redacted::new),
            approval: server.approval.as_ref().map(LineRef::from),
            location: (&server.location).into(),
        }
    }
}
