//! Follows items from node to node, into the workflows that are called, with what a model chose and who approved.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::export::{Items, Role, Step};
use super::values::{Chosen, Sources};
use super::vocabulary::NODES;
use super::{Exports, NodeId};
use crate::base::source::Location;
use crate::base::vocabulary::GapCause;
use crate::model::facts::{AgentRun, Effect, Gap, ObservedFlow, Provenance, Reach};

/// Past this many effects and gaps, only a new kind is recorded.
const MAX_RECORDED: usize = 100;

/// Where a person stands on the way to a node.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
enum Consent {
    #[default]
    None,
    /// Asked at this node, but the answer is not yet tested.
    Asked(Location),
    Given(Location),
}

/// One walk, from a tool or from an agent's reply.
pub struct Walk<'a> {
    exports: &'a Exports<'a>,
    /// The tool or the agent.
    origin: &'a Step,
    /// Outside tools, a node counts only where the model chooses what it does.
    is_tool: bool,
    pending: VecDeque<(NodeId, Consent)>,
    /// What enters each node, and what leaves it.
    entering: FxHashMap<(NodeId, Consent), Chosen>,
    leaving: FxHashMap<(usize, &'a str), Chosen>,
    pub reach: Reach,
    pub flows: Vec<ObservedFlow>,
}

impl<'a> Walk<'a> {
    fn new(exports: &'a Exports<'a>, origin: NodeId, is_tool: bool) -> Self {
        let (pending, entering, leaving, reach, flows) = Default::default();
        Self { exports, origin: exports.node(origin), is_tool, pending, entering, leaving, reach, flows }
    }

    pub fn of_tool(exports: &'a Exports<'a>, tool: NodeId) -> Self {
        let mut walk = Self::new(exports, tool, true);
        walk.enter(tool, &Consent::None, &Chosen::default());
        walk.run()
    }

    pub fn of_reply(exports: &'a Exports<'a>, agent: NodeId) -> Self {
        let mut walk = Self::new(exports, agent, false);
        walk.leave(
            agent,
            &Consent::None,
            Chosen { fields: NODES.replies.iter().cloned().collect(), may_be_any: false },
        );
        walk.run()
    }

    fn enter(&mut self, node: NodeId, consent: &Consent, chosen: &Chosen) {
        let key = (node, consent.clone());
        let is_new = !self.entering.contains_key(&key);
        if self.entering.entry(key.clone()).or_default().add(chosen) || is_new {
            self.pending.push_back(key);
        }
    }

    fn leave(&mut self, id @ (workflow, _): NodeId, consent: &Consent, chosen: Chosen) {
        let node = self.exports.node(id);
        for (output, targets) in node.next.iter().enumerate() {
            let consent = match (consent, &node.role) {
                _ if node.is_disabled => consent.clone(),
                (Consent::None, Role::Question) => Consent::Asked(node.location.clone()),
                (Consent::Asked(at), Role::Answer(yes)) if *yes == output => Consent::Given(at.clone()),
                _ => consent.clone(),
            };
            targets.iter().for_each(|target| self.enter((workflow, *target), &consent, &chosen));
        }
        self.leaving.entry((workflow, &node.name)).or_default().add(&chosen);
    }

    fn run(mut self) -> Self {
        while let Some(key) = self.pending.pop_front() {
            let ((id, consent), chosen) = (&key, self.entering[&key].clone());
            let node = self.exports.node(*id);
            // A node that is switched off passes its items on.
            let passed = if node.is_disabled { chosen } else { self.visit(*id, consent, chosen) };
            self.leave(*id, consent, passed);
        }
        self
    }

    /// Whether the model chooses a value, and under which name: surely, or perhaps.
    fn choice(&self, workflow: usize, sources: &Sources, entering: &Chosen) -> Option<(String, bool)> {
        let read = sources.references.iter().filter_map(|reference| {
            let items = reference.node.as_deref().map_or(Some(entering), |name| self.leaving.get(&(workflow, name)))?;
            Some((reference.field.clone().unwrap_or_default(), items.is_read_by(reference)?))
        });
        sources.model_text().map(|name| (name.to_owned(), true)).or(read.max_by_key(|(_, is_sure)| *is_sure))
    }

    fn chosen_of(&self, workflow: usize, fields: &[(String, Sources)], entering: &Chosen) -> Chosen {
        let mut chosen = Chosen::default();
        for (name, sources) in fields {
            match self.choice(workflow, sources, entering) {
                Some((_, true)) => _ = chosen.fields.insert(name.clone()),
                Some((_, false)) => chosen.may_be_any = true,
                None => {}
            }
        }
        chosen
    }

    /// Records what a node does, and returns what the model chose of the items that leave it.
    fn visit(&mut self, id @ (workflow, _): NodeId, consent: &Consent, entering: Chosen) -> Chosen {
        let node = self.exports.node(id);
        let is_origin = std::ptr::eq(node, self.origin);
        let approval = match (consent, &node.role) {
            (Consent::Given(at), _) => Some(at.clone()),
            // To ask is part of the approval.
            (_, Role::Question) if !is_origin => Some(node.location.clone()),
            _ => None,
        };
        let chain = |site: &Location| {
            if is_origin { vec![site.clone()] } else { vec![self.origin.location.clone(), site.clone()] }
        };
        let mut is_steered = false;
        for sink in &node.behaviour.sinks {
            let Some((label, is_sure)) = self.choice(workflow, &sink.sources, &entering) else { continue };
            is_steered |= is_sure || sink.destination.is_some();
            self.flows.extend(sink.destination.clone().map(|destination| ObservedFlow {
                provenance: if self.is_tool { Provenance::ToolParameter } else { Provenance::Model },
                label: if self.is_tool { label } else { self.origin.name.clone() },
                source_function: self.origin.name.clone(),
                destination,
                callee: format!("the node \"{}\"", node.name),
                steps: vec![self.origin.location.clone(), sink.location.clone()],
                is_uncertain: !is_sure,
                approval: approval.clone(),
            }));
        }
        let mut reach = if self.is_tool || is_steered { node.behaviour.reach.clone() } else { Reach::default() };
        reach.effects.iter_mut().for_each(|effect| effect.chain = chain(effect.site()));
        let lost = |cause, subject| Gap::new(cause, subject, node.location.clone());
        match &node.role {
            Role::Agent(_) if self.is_tool => {
                reach.runs.push(AgentRun {
                    agent: self.exports.agent_ids[&id].clone(),
                    chain: chain(&node.location),
                    approval: None,
                });
            }
            Role::Client(_) if self.is_tool => _ = reach.gaps.insert(lost(GapCause::UnknownTool, node.name.clone())),
            Role::Call(call) => {
                let mut chosen = self.chosen_of(workflow, &call.inputs, &entering);
                if call.inputs.is_empty() {
                    // With no inputs mapped, a tool passes the model's text as `query`.
                    chosen = Chosen {
                        fields: entering.fields.iter().cloned().chain(is_origin.then(|| "query".to_owned())).collect(),
                        ..entering
                    };
                }
                let entries = self.exports.entries_of(workflow, call);
                if entries.is_empty() && (self.is_tool || !chosen.is_empty()) {
                    let name = call.name.as_deref().unwrap_or(&node.name);
                    reach.gaps.insert(lost(GapCause::UnreadCode, format!("the workflow \"{name}\"")));
                }
                entries.into_iter().for_each(|entry| self.enter(entry, consent, &chosen));
            }
            _ => {}
        }
        approval.iter().for_each(|approval| reach.approve(approval));
        self.record(reach);
        match (&node.items, &node.role) {
            (Items::Kept, _) | (_, Role::Entry | Role::Guardrail) => entering,
            (Items::Set { fields, keeps_others }, _) => {
                let mut chosen = self.chosen_of(workflow, fields, &entering);
                chosen.add(&if *keeps_others { entering } else { Chosen::default() });
                chosen
            }
            (Items::Computed(code), _) => {
                let may_be_any = entering.may_be_any || entering.fields.iter().any(|field| code.contains(field));
                Chosen { may_be_any, ..Chosen::default() }
            }
            (Items::Replaced, _) => Chosen::default(),
        }
    }

    fn record(&mut self, mut reach: Reach) {
        if self.reach.effects.len() + self.reach.gaps.len() > MAX_RECORDED {
            let kind = |effect: &Effect| (effect.capability, effect.approval.is_some(), effect.is_money_action());
            reach.effects.retain(|effect| self.reach.effects.iter().all(|known| kind(known) != kind(effect)));
            reach
                .gaps
                .retain(|gap| self.reach.gaps.iter().all(|known| known.approval.is_some() != gap.approval.is_some()));
        }
        self.reach.merge(reach);
    }
}
