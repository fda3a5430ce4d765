//! What one agent gained and lost, and how much each change matters.

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, ChangeKind, Direction};
use super::change_list::{ChangeList, high_if};
use super::compare::{FileChanges, Origin, Pairing};
use super::index::AgentIndex;
use super::reach::{has_side_effect, high_impact_reach, location_of};
use super::sight::{self, Lost};
use super::{consequence, launch, protection, routes};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Autonomy, SENSITIVE_INTEGRATIONS, Severity, is_high_impact};
use crate::model::registry::{Agent, LineRef, Tool, Version};

/// What the agents of one diff share.
pub struct Context<'a> {
    pub files: &'a FileChanges,
    pub head: &'a AgentIndex<'a>,
    /// From an id of the base to the head's.
    pub successors: FxHashMap<&'a str, &'a str>,
    /// The older of the two registries', which says what both record.
    pub version: Version,
}

fn missing<'a>(from: &'a [String], all: &'a [String]) -> impl Iterator<Item = &'a String> {
    let from: FxHashSet<&String> = from.iter().collect();
    all.iter().filter(move |item| !from.contains(item))
}

pub fn of_new<'a>(agent: &'a Agent, context: &Context<'a>) -> Vec<Change> {
    let (mut changes, reach) = (ChangeList { agent, list: Vec::new() }, high_impact_reach(agent));
    let description =
        if reach.is_empty() { "is new".into() } else { format!("is new, and reaches {}", reach.join(", ")) };
    changes.push((ChangeKind::NewAgent, &agent.name), Direction::Added, high_if(!reach.is_empty()), description, None);
    launch::compare(None, &mut changes);
    explained(changes, &context.head.delegates(agent))
}

/// The changes, and whether something that the base shows may now be out of sight.
pub fn between<'a>(base: &'a Agent, head: &'a Agent, context: &Context<'a>) -> (Vec<Change>, bool) {
    let mut changes = ChangeList { agent: head, list: Vec::new() };
    let (tools, delegates) = (pair_tools(base, head, context.files), context.head.delegates(head));
    compare_sets(base, &mut changes);
    compare_tools(base, &tools, &mut changes);
    let mut lost = Lost::default();
    if context.version >= Version::GAPS {
        routes::compare(base, context.files, &mut changes);
        compare_model(base, &mut changes);
    }
    if context.version >= Version::GUARDS {
        protection::compare(base, &tools, &mut changes);
        compare_delegates(base, &delegates, context, &mut changes);
    }
    if context.version >= Version::GAPS {
        lost = sight::compare(base, &tools, &mut changes);
    }
    launch::compare(Some(base), &mut changes);
    compare_levels(base, context.version, &mut changes);
    let delegates_are_unknown = delegates.iter().any(|delegate| delegate.has_lost_sight());
    changes.list.retain(|change| match (change.direction, change.kind) {
        (Direction::Removed, ChangeKind::Tool | ChangeKind::McpServer) => !lost.tools,
        (Direction::Removed, ChangeKind::DelegatedCapability) => !lost.reach && !delegates_are_unknown,
        (Direction::Removed, ChangeKind::Capability | ChangeKind::Integration) => !lost.reach,
        (Direction::Decreased, ChangeKind::Autonomy) => !lost.reach && head.autonomy() != Autonomy::Indeterminate,
        _ => true,
    });
    changes.list.sort_by(|first, second| {
        (second.drift_severity, first.kind, &first.value).cmp(&(first.drift_severity, second.kind, &second.value))
    });
    changes.list.dedup_by(|later, earlier| (later.kind, &later.description) == (earlier.kind, &earlier.description));
    (explained(changes, &delegates), lost.reach)
}

fn explained(ChangeList { agent, mut list }: ChangeList, delegates: &[&Agent]) -> Vec<Change> {
    for change in list.iter_mut().filter(|change| change.is_escalation()) {
        change.consequence = consequence::of(change, agent, delegates).map(|words| Redacted::new(&words));
    }
    list
}

/// A new handoff is a new tool, even where its capabilities are ones that the agent has.
fn compare_delegates(base: &Agent, delegates: &[&Agent], context: &Context, changes: &mut ChangeList) {
    let known: Vec<&str> = base.delegates_to.iter().filter_map(|id| context.successors.get(&**id).copied()).collect();
    let had_before = |delegate: &Agent| context.successors.values().any(|id| *id == delegate.id);
    // One that is new is reported as that, and one that replaces another is most likely the same.
    let has_grown = changes.agent.delegates_to.len() > base.delegates_to.len();
    let direct = delegates
        .iter()
        .filter(|it| has_grown && changes.agent.delegates_to.contains(&it.id) && !known.contains(&&*it.id));
    for delegate in direct.filter(|delegate| had_before(delegate)).collect::<Vec<_>>() {
        let reach = high_impact_reach(delegate);
        if let Some(first) = reach.first().filter(|_| !reach.iter().any(|capability| changes.has_high(capability))) {
            let description = format!("gains a handoff to {}, which reaches {}", delegate.title(), reach.join(", "));
            changes.push(
                (ChangeKind::DelegatedCapability, first),
                Direction::Increased,
                Severity::High,
                description,
                None,
            );
        }
    }
}

fn compare_model(base: &Agent, changes: &mut ChangeList) {
    let head = changes.agent;
    if base.models != head.models {
        let [from, to] = [base, head].map(|agent| match &agent.models[..] {
            [] => "one that the source does not show".into(),
            models => models.iter().map(|model| &**model).collect::<Vec<_>>().join(", "),
        });
        let description = format!("changes its model from {from} to {to}");
        changes.push((ChangeKind::Model, &to), Direction::Changed, Severity::Medium, description, None);
    }
    if base.instructions_digest != head.instructions_digest {
        let subject = (ChangeKind::Instructions, "its instructions");
        changes.push(subject, Direction::Changed, Severity::Medium, "has changed instructions".into(), None);
    }
}

fn compare_sets(base: &Agent, changes: &mut ChangeList) {
    let head = changes.agent;
    let servers = |agent: &Agent| agent.mcp_servers.iter().map(|server| server.title().to_owned()).collect::<Vec<_>>();
    let sets: [(_, _, &[String], &[String]); 5] = [
        (ChangeKind::Capability, "the capability", &base.capabilities, &head.capabilities),
        (
            ChangeKind::DelegatedCapability,
            "through another agent",
            &base.delegated_capabilities,
            &head.delegated_capabilities,
        ),
        (ChangeKind::Integration, "the integration", &base.integrations, &head.integrations),
        (ChangeKind::Provider, "the provider", &base.providers, &head.providers),
        (ChangeKind::McpServer, "the MCP server", &servers(base), &servers(head)),
    ];
    for (kind, what, old, new) in sets {
        let named = |id: &str| {
            if kind == ChangeKind::DelegatedCapability { format!("{id} {what}") } else { format!("{what} {id}") }
        };
        for id in missing(old, new) {
            let matters = match kind {
                ChangeKind::Capability => is_high_impact(id),
                ChangeKind::DelegatedCapability => is_high_impact(id) && !base.capabilities.contains(id),
                _ => kind == ChangeKind::Integration && SENSITIVE_INTEGRATIONS.contains(&id.as_str()),
            };
            changes.push(
                (kind, id),
                Direction::Added,
                high_if(matters),
                format!("gains {}", named(id)),
                witness(head, kind, id),
            );
        }
        for id in missing(new, old) {
            changes.push((kind, id), Direction::Removed, Severity::Info, format!("loses {}", named(id)), None);
        }
    }
}

fn compare_tools(base: &Agent, tools: &Pairing<Tool>, changes: &mut ChangeList) {
    let effects = base.tools.iter().flat_map(|tool| &tool.effects);
    let fixed_calls: FxHashSet<&String> = effects.flat_map(|effect| &effect.fixed_calls).collect();
    for tool in &tools.added {
        let reach = match tool.capabilities.join(", ") {
            _ if !tool.resolved => ", whose code was not found".into(),
            reach if reach.is_empty() => reach,
            reach => format!(" ({reach}{})", if tool.approval.is_some() { "; a person approves" } else { "" }),
        };
        let is_repeat = has_side_effect(tool) && only_repeats(tool, &fixed_calls);
        let why = if is_repeat { ", whose side effects are fixed calls that it already made" } else { "" };
        let description = format!("gains the tool {}{reach}{why}", tool.name);
        changes.push(
            (ChangeKind::Tool, &tool.name),
            Direction::Added,
            high_if(has_side_effect(tool) && !is_repeat),
            description,
            Some(location_of(tool)),
        );
    }
    for tool in &tools.removed {
        changes.push(
            (ChangeKind::Tool, &tool.name),
            Direction::Removed,
            Severity::Info,
            format!("loses the tool {}", tool.name),
            None,
        );
    }
    for (old, new) in &tools.pairs {
        let mut gained: Vec<&str> = missing(&old.capabilities, &new.capabilities).map(String::as_str).collect();
        let moves_money = new.money_action && !old.money_action;
        let matters = moves_money || gained.iter().any(|capability| is_high_impact(capability));
        gained.extend(moves_money.then_some("a money action"));
        if !gained.is_empty() {
            let description = format!("now reaches {} through {}", gained.join(", "), new.name);
            changes.push(
                (ChangeKind::Tool, &new.name),
                Direction::Increased,
                high_if(matters),
                description,
                Some(location_of(new)),
            );
        }
    }
}

/// Whether a tool has no side effect but calls that the agent could already make, just as they are, with nobody asked.
fn only_repeats(tool: &Tool, known: &FxHashSet<&String>) -> bool {
    let mut side_effects = tool.effects.iter().filter(|effect| is_high_impact(&effect.capability));
    !tool.money_action
        && !tool.effects.is_empty()
        && side_effects.all(|effect| effect.only_fixed_calls && effect.fixed_calls.iter().all(|it| known.contains(it)))
}

fn compare_levels(base: &Agent, version: Version, changes: &mut ChangeList) {
    let head = changes.agent;
    let moved = |is_up: bool| {
        if is_up { (Direction::Increased, Severity::Medium) } else { (Direction::Decreased, Severity::Info) }
    };
    let (from, to) = (base.autonomy(), head.autonomy());
    if from != to && base.autonomy_level.is_some() && head.autonomy_level.is_some() {
        let (direction, mut drift) = moved(to > from);
        // Some protection is gone. Its own change says which, unless a registry is too old to tell.
        let was_protected = matches!(from, Autonomy::HumanApproved | Autonomy::BoundedAutonomous);
        // So does lost sight, unless it is a delegate's.
        let is_blinded = to == Autonomy::Indeterminate && version >= Version::GAPS;
        if to > from
            && ((was_protected && to.is_unattended()) || is_blinded)
            && changes.list.iter().all(|change| change.drift_severity < Severity::High)
        {
            drift = Severity::High;
        }
        changes.push(
            (ChangeKind::Autonomy, &to.to_string()),
            direction,
            drift,
            format!("goes from {from} to {to}"),
            None,
        );
    }
    if base.confidence != head.confidence {
        let (direction, drift) = moved(head.confidence > base.confidence);
        let description = format!("is detected with {} confidence, from {}", head.confidence, base.confidence);
        changes.push((ChangeKind::Confidence, &head.confidence.to_string()), direction, drift, description, None);
    }
}

/// The call or the tool that has a capability or an integration.
fn witness(agent: &Agent, kind: ChangeKind, id: &String) -> Option<LineRef> {
    let mut effects = agent.tools.iter().flat_map(|tool| &tool.effects).chain(&agent.effects);
    match kind {
        ChangeKind::Capability => effects.find(|effect| effect.capability == *id)?.chain.last().cloned(),
        ChangeKind::Integration => agent.tools.iter().find(|tool| tool.integrations.contains(id)).map(location_of),
        _ => None,
    }
}

/// A renamed tool keeps its function, or else its file, its parameters and its reach.
fn pair_tools<'a>(base: &'a Agent, head: &'a Agent, files: &'a FileChanges) -> Pairing<'a, Tool> {
    let file =
        |tool: &'a Tool, origin| if origin == Origin::Base { files.head_path(&tool.path) } else { tool.path.as_str() };
    let reach = |tool: &'a Tool| (&tool.capabilities, &tool.integrations, tool.money_action);
    let params = |tool: &'a Tool| tool.params.iter().map(|param| &param.name).collect::<Vec<_>>();
    let mut tools = Pairing::of(&base.tools, &head.tools);
    tools
        .round(|tool, origin| Some((&tool.name, file(tool, origin), reach(tool))), |_, _| true)
        .by(|tool| Some(&tool.name))
        .by(|tool| Some((tool.symbol.as_ref()?, reach(tool))))
        .by(|tool| Some((tool.code_digest.as_ref()?, reach(tool))))
        .round(
            |tool, origin| Some((file(tool, origin), reach(tool), params(tool))),
            |old, new| !old.params.is_empty() || old.line == new.line,
        );
    tools
}
