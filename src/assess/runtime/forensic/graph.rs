//! Entities and relationships. A relationship can only be made from an event, so none lacks its proof.

use std::collections::BTreeMap;

use super::actors::Actors;
use super::entry::Entry;
use super::record::{Entity, EventType, Relationship, State};
use crate::assess::runtime::agent_index::AgentIndex;
use crate::assess::runtime::event::{Kind, Outcome, label};

#[derive(Default)]
struct Graph {
    entities: BTreeMap<String, Entity>,
    relationships: BTreeMap<(String, &'static str, String), (Vec<String>, State)>,
}

pub fn build(entries: &[Entry], actors: &Actors, agent_index: &AgentIndex) -> (Vec<Entity>, Vec<Relationship>) {
    let mut graph = Graph::default();
    for entry in entries.iter().filter(|entry| entry.kind != Kind::Gap) {
        graph.add(entry, actors, agent_index);
    }
    let relationships = graph.relationships.into_iter().map(|((from, relation, to), (derived_from, state))| {
        Relationship { from, to, relation, derived_from, corroboration_state: state }
    });
    (graph.entities.into_values().collect(), relationships.collect())
}

impl Graph {
    fn add(&mut self, entry: &Entry, actors: &Actors, agent_index: &AgentIndex) {
        let event = &entry.event;
        let session = event.session_id.as_ref().map(|session| self.entity("session", session, entry).entity_id.clone());
        let agent = event.agent_id.as_ref().map(|id| {
            let agent = self.entity("agent", id, entry);
            if let Some(scanned) = entry.scanned.map(|scanned| &agent_index.agents[scanned]) {
                if !entry.detail.is_subagent {
                    agent.label = scanned.title().into();
                }
                agent.attributes.extend([("registry_id", scanned.id.clone()), ("path", scanned.path.clone())]);
            }
            agent.attributes.extend(actors.parent(id).map(|parent| ("parent_agent_id", parent.to_owned())));
            agent.entity_id.clone()
        });
        // An agent's first event in a session proves that it belongs there.
        if let (Some(agent), Some(session), Some(name)) = (&agent, &session, &event.session_id)
            && !self.relationships.contains_key(&(agent.clone(), "belongs_to", session.clone()))
        {
            self.relate(agent, "belongs_to", ("session", name), entry);
        }
        let Some(actor) = agent.or(session) else { return };
        if let Some((caller, id)) = entry.caller.as_ref().zip(event.agent_id.as_ref()) {
            let caller = self.entity("agent", caller, entry).entity_id.clone();
            self.relate(&caller, "spawned", ("agent", id), entry);
        }
        if let Some((sender, id)) = entry.detail.sender.as_ref().zip(event.agent_id.as_ref()) {
            let sender = self.entity("agent", sender, entry).entity_id.clone();
            self.relate(&sender, "sent_message", ("agent", id), entry);
        }
        match (entry.kind, &entry.target) {
            (Kind::Delegation, Some(child)) if entry.outcome != Outcome::NotRun => {
                self.relate(&actor, "spawned", ("agent", child), entry);
            }
            (Kind::Message, Some(recipient)) => self.relate(&actor, "sent_message", ("agent", recipient), entry),
            (Kind::Resume, Some(child)) => self.relate(&actor, "resumed", ("agent", child), entry),
            _ if event.event_type == EventType::ToolCall => self.add_call(&actor, entry),
            _ => {}
        }
    }

    fn add_call(&mut self, actor: &str, entry: &Entry) {
        let event = &entry.event;
        if let Some(tool) = event.tool.as_ref().or(event.action.as_ref()) {
            self.relate(actor, "invoked", ("tool", tool), entry);
            if let Some(server) = &event.mcp_server {
                self.relate(&format!("tool:{tool}"), "belongs_to", ("mcp_server", server), entry);
            }
        }
        for file in &entry.detail.files {
            self.relate(actor, "invoked", ("file", &label(file)), entry);
        }
        if let Some(host) = &event.network_destination {
            self.relate(actor, "invoked", ("network", host), entry);
        }
        for witness_record in &entry.witness_records {
            let Some(program) = &witness_record.program else { continue };
            let name = format!("{}:{}", witness_record.file, witness_record.line);
            self.relate(actor, "invoked", ("process", &name), entry);
            let process = self.entity("process", &name, entry);
            (process.label, process.product) = (program.clone(), None);
            process.attributes.insert("evidence", witness_record.evidence.clone());
            process.attributes.extend(witness_record.pid.clone().map(|pid| ("pid", pid)));
        }
    }

    fn entity(&mut self, kind: &'static str, name: &str, entry: &Entry) -> &mut Entity {
        self.entities.entry(format!("{kind}:{name}")).or_insert_with_key(|id| Entity {
            entity_id: id.clone(),
            kind,
            label: name.to_owned(),
            product: entry.event.product.clone().filter(|_| matches!(kind, "session" | "agent")),
            ..Entity::default()
        })
    }

    fn relate(&mut self, from: &str, relation: &'static str, (kind, name): (&'static str, &str), proof: &Entry) {
        let to = self.entity(kind, name, proof).entity_id.clone();
        let (events, state) = self.relationships.entry((from.to_owned(), relation, to)).or_default();
        *state = proof.event.corroboration_state.max(*state);
        if events.last() != Some(&proof.event.event_id) {
            events.push(proof.event.event_id.clone());
        }
    }
}
