//! The forensic record: every event in order, each pointing at its evidence, and what follows from them.

mod actors;
mod auditd;
mod corroborate;
mod entry;
mod findings;
mod graph;
pub mod record;
mod shell;
mod witness;

use std::path::{Path, PathBuf};

use self::actors::Actors;
use self::entry::Entry;
use self::record::{Entity, Event, Finding, Relationship};
use self::witness::Witness;
use super::agent_index::AgentIndex;
use super::binder::Binder;
use super::event::Kind;
use super::read;
use crate::base::disk;
use crate::base::error::Result;
use crate::model::facts::short_digest;
use crate::model::registry::Registry;

pub struct Record {
    pub events: Vec<Event>,
    pub entities: Vec<Entity>,
    pub relationships: Vec<Relationship>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

pub fn reconstruct(traces: &[PathBuf], witnesses: &[PathBuf], registry: Option<&Registry>) -> Result<Record> {
    let witnesses = witnesses.iter().map(|path| Witness::read(path)).collect::<Result<Vec<_>>>()?;
    let mut binder = Binder::new(AgentIndex::new(registry.map_or(&[], |registry| &registry.agents)));
    let mut entries = Vec::new();
    let reading = read::read(traces, true, &mut |event| {
        if event.kind == Kind::Gap {
            entries.push((None, Entry::new(event)));
        } else {
            entries.extend(entry::is_recorded(event).then(|| (Some(binder.span_refs.len()), Entry::new(event))));
            binder.add(event);
        }
    })?;
    binder.finish();
    let settled = |(number, entry): (Option<usize>, Entry)| match number {
        Some(number) => entry.settled(binder.span_refs[number]),
        None => Some(entry),
    };
    let mut entries: Vec<Entry> = entries.into_iter().filter_map(settled).collect();
    entries.iter_mut().for_each(|entry| entry.attribute(&binder));

    let mut digests: Vec<&str> = reading.files.iter().filter_map(|file| file.sha256.as_deref()).collect();
    digests.sort_unstable();
    let case_id = format!("case-{}", short_digest(&digests.concat(), 12));
    entry::put_in_order(&mut entries);
    entry::cite(&mut entries, &reading, &case_id);

    let actors = Actors::of(&mut entries);
    corroborate::apply(&mut entries, &witnesses);
    let (entities, relationships) = graph::build(&entries, &actors, &binder.agent_index);
    let findings = findings::detect(&entries, &actors, &binder);
    let mut warnings = reading.warnings();
    warnings.extend(witnesses.iter().flat_map(Witness::warnings));
    let events = entries.into_iter().map(|entry| entry.event).collect();
    Ok(Record { events, entities, relationships, findings, warnings })
}

impl Record {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let files = [
            (folder.join("events.jsonl"), disk::to_json_lines(&self.events)),
            (folder.join("entities.jsonl"), disk::to_json_lines(&self.entities)),
            (folder.join("relationships.jsonl"), disk::to_json_lines(&self.relationships)),
            (folder.join("findings.json"), disk::to_json(&self.findings)),
        ];
        files.iter().try_for_each(|(path, _)| disk::check_output(path))?;
        files.iter().try_for_each(|(path, text)| disk::write(path, text))
    }
}
