//! What one agent gained and lost, and how much each change matters.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Change, ChangeKind, Direction};
use super::protection;
use crate::base::paths::is_test_path;
use crate::base::source::Redacted;
use crate::base::vocabulary::{Autonomy, SENSITIVE_INTEGRATIONS, Severity, is_high_impact};
use crate::diff::compare::{FileChanges, Origin, Pairing};
use crate::model::registry::{Agent, LineRef, Tool};

/// The changes of one agent of the head.
pub struct Changes<'a> {
    pub agent: &'a Agent,
    pub list: Vec<Change>,
}

pub fn location_of(tool: &Tool) -> LineRef {
    LineRef { path: tool.path.clone(), line: tool.line, cell: tool.cell, ..LineRef::default() }
}

/// Of namesakes, the first.
pub fn tools_by_name(tools: &[Tool]) -> FxHashMap<&str, &Tool> {
    tools.iter().rev().map(|tool| (&*tool.name, tool)).collect()
}

pub fn has_side_effect(tool: &Tool) -> bool {
    tool.high_impact || tool.money_action
}

/// The agent's own, and those that it reaches through others.
pub fn high_impact_reach(agent: &Agent) -> Vec<&str> {
    let all = agent.capabilities.iter().chain(&agent.delegated_capabilities).map(String::as_str);
    all.filter(|capability| is_high_impact(capability)).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn high_if(matters: bool) -> Severity {
    if matters { Severity::High } else { Severity::Medium }
}

fn missing<'a>(from: &'a [String], all: &'a [String]) -> impl Iterator<Item = &'a String> {
    let from: FxHashSet<&String> = from.iter().collect();
    all.iter().filter(move |item| !from.contains(item))
}

impl<'a> Changes<'a> {
    /// `at` defaults to the agent's own place. An agent under a test path never drifts high.
    pub fn push(
        &mut self,
        (kind, value): (ChangeKind, &str),
        direction: Direction,
        drift: Severity,
        description: String,
        at: Option<LineRef>,
    ) {
        let Agent { path, cell, .. } = self.agent;
        self.list.push(Change {
            kind,
            value: value.to_owned(),
            direction,
            drift_severity: if is_test_path(path) { drift.min(Severity::Low) } else { drift },
            description: Redacted::new(&description),
            location: at.unwrap_or_else(|| LineRef {
                path: path.clone(),
                line: self.agent.first_line(),
                cell: *cell,
                ..LineRef::default()
            }),
            approved: false,
        });
    }

    pub fn of_new(agent: &'a Agent) -> Vec<Change> {
        let (mut changes, reach) = (Self { agent, list: Vec::new() }, high_impact_reach(agent));
        let description =
            if reach.is_empty() { "is new".into() } else { format!("is new, and reaches {}", reach.join(", ")) };
        changes.push(
            (ChangeKind::NewAgent, &agent.name),
            Direction::Added,
            high_if(!reach.is_empty()),
            description,
            None,
        );
        changes.list
    }

    /// `knows_paths` is false when either registry is too old to record approvals and caps.
    pub fn between(base: &'a Agent, head: &'a Agent, files: &'a FileChanges, knows_paths: bool) -> Vec<Change> {
        let mut changes = Self { agent: head, list: Vec::new() };
        let tools = pair_tools(base, head, files);
        changes.sets(base);
        changes.tools(&tools);
        if knows_paths {
            protection::compare(base, &tools, &mut changes);
        }
        changes.levels(base);
        changes.list.sort_by(|first, second| {
            (second.drift_severity, first.kind, &first.value).cmp(&(first.drift_severity, second.kind, &second.value))
        });
        changes
            .list
            .dedup_by(|later, earlier| (later.kind, &later.description) == (earlier.kind, &earlier.description));
        changes.list
    }

    fn sets(&mut self, base: &Agent) {
        let head = self.agent;
        let servers =
            |agent: &Agent| agent.mcp_servers.iter().map(|server| server.title().to_owned()).collect::<Vec<_>>();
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
                self.push(
                    (kind, id),
                    Direction::Added,
                    high_if(matters),
                    format!("gains {}", named(id)),
                    witness(head, kind, id),
                );
            }
            for id in missing(new, old) {
                self.push((kind, id), Direction::Removed, Severity::Info, format!("loses {}", named(id)), None);
            }
        }
    }

    fn tools(&mut self, tools: &Pairing<Tool>) {
        for tool in &tools.added {
            let reach = match tool.capabilities.join(", ") {
                _ if !tool.resolved => ", whose code was not found".into(),
                reach if reach.is_empty() => reach,
                reach => format!(" ({reach}{})", if tool.approval.is_some() { "; a person approves" } else { "" }),
            };
            let description = format!("gains the tool {}{reach}", tool.name);
            self.push(
                (ChangeKind::Tool, &tool.name),
                Direction::Added,
                high_if(has_side_effect(tool)),
                description,
                Some(location_of(tool)),
            );
        }
        for tool in &tools.removed {
            self.push(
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
            let (drift, description) = match gained.join(", ") {
                _ if old.resolved && !new.resolved => {
                    (Severity::Medium, format!("has a tool, {}, whose code is no longer found", new.name))
                }
                gained if gained.is_empty() => continue,
                gained => (high_if(matters), format!("now reaches {gained} through {}", new.name)),
            };
            self.push((ChangeKind::Tool, &new.name), Direction::Increased, drift, description, Some(location_of(new)));
        }
    }

    fn levels(&mut self, base: &Agent) {
        let head = self.agent;
        let moved = |is_up: bool| {
            if is_up { (Direction::Increased, Severity::Medium) } else { (Direction::Decreased, Severity::Info) }
        };
        let (from, to) = (base.autonomy(), head.autonomy());
        if from != to && base.autonomy_level.is_some() && head.autonomy_level.is_some() {
            let (direction, mut drift) = moved(to > from);
            // Some protection is gone. Its own change says which, unless a registry is too old to tell.
            let was_protected = matches!(from, Autonomy::HumanApproved | Autonomy::BoundedAutonomous);
            if was_protected
                && to > from
                && to.is_unattended()
                && self.list.iter().all(|change| change.drift_severity < Severity::High)
            {
                drift = Severity::High;
            }
            self.push(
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
            self.push((ChangeKind::Confidence, &head.confidence.to_string()), direction, drift, description, None);
        }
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
