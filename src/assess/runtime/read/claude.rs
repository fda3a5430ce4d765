//! Claude Code's session transcripts, and the messages that it and its SDK stream as JSON.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::coding_agents::CODING_AGENTS;
use super::json::first_text;
use super::pattern::fits_any;
use super::transcript::{OpenCalls, call, message_event, texts};
use super::{LineError, Sink};
use crate::assess::runtime::event::{Approval, Detail, Event, Format, Kind, Outcome, Position};
use crate::assess::runtime::timestamp::Timestamp;

pub fn knows(record_type: &str) -> bool {
    fits_any(&CODING_AGENTS.claude_code.records, record_type)
}

#[derive(Default)]
pub struct Reader {
    calls: OpenCalls,
    session: Option<String>,
    /// A reply is written as one line for each of its blocks.
    last_reply: Option<String>,
    record_ids: FxHashSet<String>,
    follows_gap: bool,
    /// Calls known only from the note that they started, which may be written before their reply is. `None` once
    /// the reply was read.
    started: IndexMap<String, Option<Event<'static>>>,
    /// The calls that a notice says were denied.
    denied: FxHashSet<String>,
    /// Whether any record was of a known type.
    pub is_certain: bool,
}

impl Reader {
    pub fn read(&mut self, record: &Value, position: Position, sink: Sink) -> Result<(), LineError> {
        let record_type = record["type"].as_str().filter(|record_type| knows(record_type));
        let is_turn = matches!(record_type, Some("user" | "assistant"));
        let breaks_chain = self.breaks_chain(record);
        let session = first_text(record, &["sessionId", "session_id"]);
        // Each release adds types of record about the session itself.
        let is_bookkeeping = record["type"].is_string() && session.is_some() && !record["message"].is_object();
        if (record_type.is_none() && !is_bookkeeping) || (is_turn && !record["message"].is_object()) {
            return Err(LineError::Unknown);
        }
        self.is_certain |= record_type.is_some();
        self.session = session.or(self.session.take());
        if is_turn && breaks_chain {
            let note = "the record that this one follows is not in the file";
            sink(&Event::gap(Format::ClaudeCode, position, note.into()));
        }
        match record_type {
            Some("assistant") => self.read_reply(record, position, sink),
            Some("user") => self.read_user(record, position, sink),
            Some("call-started") => {
                if let (Some(id), Some(tool)) = (first_text(record, &["toolUseId"]), record["name"].as_str()) {
                    let call = call(&self.blank_event(record, position), Some(id.clone()), tool, &record["input"]);
                    self.started.entry(id).or_insert(Some(Event { outcome: Outcome::Unknown, ..call }));
                }
            }
            Some("system") if record["subtype"] == "permission_denied" => {
                self.denied.extend(first_text(record, &["tool_use_id"]));
            }
            Some("progress") => {
                let spawn = record["parentToolUseID"].as_str().and_then(|id| self.calls.get_mut(id));
                if let Some((spawn, child)) = spawn.zip(first_text(&record["data"], &["agentId"])) {
                    spawn.target = Some(child.into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The next record may follow one that could not be read, and that gap is already known.
    pub fn note_bad_line(&mut self) {
        self.follows_gap = true;
    }

    pub fn finish(self, sink: Sink) {
        self.started.values().flatten().for_each(&mut *sink);
        self.calls.finish(sink);
    }

    /// The first record of a resumed session follows one in another file.
    fn breaks_chain(&mut self, record: &Value) -> bool {
        let Some(id) = record["uuid"].as_str() else { return false };
        let is_excused = std::mem::take(&mut self.follows_gap) || self.record_ids.is_empty();
        let is_orphan = record["parentUuid"].as_str().is_some_and(|parent| !self.record_ids.contains(parent));
        self.record_ids.insert(id.to_owned());
        is_orphan && !is_excused
    }

    /// The sub-agent that wrote a record. One without an id is known by the call that started it.
    fn subagent(&mut self, record: &Value) -> Option<String> {
        if let Some(id) = first_text(record, &["agentId"]).filter(|_| record["isSidechain"] != false) {
            return Some(id);
        }
        let (spawn, unnamed) = match record["parent_tool_use_id"].as_str() {
            Some(id) => (self.calls.get_mut(id), id.to_owned()),
            None if record["isSidechain"] == true => {
                (self.calls.last_delegation(), format!("sidechain:{}", self.session.as_deref().unwrap_or("unknown")))
            }
            None => return None,
        };
        let stated = first_text(record, &["agent_id"]);
        let Some(spawn) = spawn else { return stated.or(Some(unnamed)) };
        spawn.target = spawn.target.take().or(stated.map(Into::into)).or(spawn.id.clone());
        spawn.target.as_deref().map(str::to_owned)
    }

    fn blank_event(&mut self, record: &Value, position: Position) -> Event<'static> {
        let subagent = self.subagent(record);
        let main = || format!("main:{}", self.session.as_deref().unwrap_or("unknown"));
        let detail = Detail {
            is_subagent: subagent.is_some(),
            actor: Some(subagent.clone().unwrap_or_else(main)),
            alias: first_text(record, &["agentName"]),
            version: first_text(record, &["version"]),
            ..Detail::default()
        };
        Event {
            format: Format::ClaudeCode,
            position,
            trace: self.session.clone().map(Into::into),
            id: first_text(record, &["uuid"]).map(Into::into),
            parent: subagent.map(Into::into),
            start: record["timestamp"].as_str().and_then(Timestamp::parse),
            holds_content: true,
            detail: Some(Box::new(detail)),
            ..Event::default()
        }
    }

    fn read_reply(&mut self, record: &Value, position: Position, sink: Sink) {
        let message = &record["message"];
        // The program writes its own notices as replies of the model `<synthetic>`.
        let model = first_text(message, &["model"]).filter(|model| !model.starts_with('<')).map(Into::into);
        let line = Event { model, ..self.blank_event(record, position) };
        let said = texts(&message["content"]);
        let reply_id = first_text(message, &["id"]);
        if reply_id.is_none() || reply_id != self.last_reply || !said.is_empty() {
            let mut reply = message_event(&line, Kind::LlmCall, &said);
            reply.provider = Some("anthropic".into());
            if record["isApiErrorMessage"] == true {
                reply.outcome = Outcome::Error;
            }
            sink(&reply);
        }
        self.last_reply = reply_id;
        for block in blocks(message, "tool_use") {
            let input = &block["input"];
            let mut call = call(&line, first_text(block, &["id"]), block["name"].as_str().unwrap_or("unknown"), input);
            if call.kind == Kind::Delegation {
                call.detail_mut().alias = first_text(input, &["name"]);
                call.arguments = first_text(input, &["subagent_type"]).map(Into::into);
            }
            self.started.extend(call.id.as_deref().map(|id| (id.to_owned(), None)));
            self.calls.open(call, sink);
        }
    }

    fn read_user(&mut self, record: &Value, position: Position, sink: Sink) {
        let line = self.blank_event(record, position);
        let message = &record["message"];
        for block in blocks(message, "tool_result") {
            let id = block["tool_use_id"].as_str().unwrap_or("");
            let output = texts(&block["content"]);
            let notes = record["tool_result_meta"].as_array().into_iter().flatten().find(|notes| notes["id"] == id);
            let ending = Ending::of(record, notes.unwrap_or(&Value::Null));
            let outcome = match block["is_error"].as_bool() {
                Some(true) if self.denied.remove(id) || ending.is_before_run(&output) => Outcome::NotRun,
                Some(true) => Outcome::Error,
                _ => Outcome::Ok,
            };
            if let Some(call) = self.calls.get_mut(id) {
                if ending.is_approved() {
                    call.approval = Approval::Granted;
                }
                if call.kind == Kind::Delegation {
                    name_child(call, record, &output, sink);
                }
            }
            self.calls.close(id, outcome, &line, sink);
        }
        let said = texts(&message["content"]);
        let is_spoken = said.first().is_some_and(|text| !fits_any(&CODING_AGENTS.claude_code.injected, text));
        if is_spoken && record["isMeta"] != true && record["isCompactSummary"] != true {
            let mut prompt = message_event(&line, Kind::Prompt, &said);
            if let Some(sender) = sender(said[0]) {
                prompt.kind = Kind::Message;
                prompt.detail_mut().sender = Some(sender.to_owned());
            }
            sink(&prompt);
        }
    }
}

/// What Claude Code notes beside a call's result. A transcript and a stream spell it differently.
struct Ending<'v> {
    permission: &'v Value,
    stopped: &'v Value,
    denial: &'v Value,
}

impl<'v> Ending<'v> {
    fn of(record: &'v Value, notes: &'v Value) -> Self {
        let either = |in_transcript: &str, in_stream: &str| record.get(in_transcript).unwrap_or(&notes[in_stream]);
        Self {
            permission: either("permissionDecision", "permission_decision"),
            stopped: either("toolCallEnded", "call_ended"),
            denial: either("toolDenialKind", "non_execution_kind"),
        }
    }

    /// A call that a person interrupts while it runs gets the same words and the same denial as one that was refused.
    fn is_before_run(&self, output: &[&str]) -> bool {
        let reads_as_refusal =
            || output.first().is_some_and(|text| fits_any(&CODING_AGENTS.claude_code.refusals, text));
        match (self.stopped.as_str(), self.permission["decision"].as_str()) {
            (Some(stopped), _) => stopped == "stopped_before_run",
            (_, Some(decision)) => decision == "reject",
            _ => self.denial.is_string() || reads_as_refusal(),
        }
    }

    /// A rule or an earlier "always" is no answer about this call.
    fn is_approved(&self) -> bool {
        self.permission["decision"] == "accept" && self.permission["source"] == "user_temporary"
    }
}

fn blocks<'v>(message: &'v Value, block_type: &'v str) -> impl Iterator<Item = &'v Value> {
    message["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == block_type)
}

/// A spawn's result gives the child's id. The child's events then bind through it to the sub-agent's type.
fn name_child(spawn: &mut Event<'static>, record: &Value, output: &[&str], sink: Sink) {
    let results = [&record["toolUseResult"], &record["tool_use_result"]];
    let stated = results.into_iter().find_map(|result| first_text(result, &["agentId", "agent_id"]));
    let in_text = || {
        let rest = output.last()?.lines().rev().find_map(|line| line.strip_prefix("agentId: "))?;
        rest.split_whitespace().next().map(str::to_owned)
    };
    spawn.target = spawn.target.take().or_else(|| stated.or_else(in_text).map(Into::into));
    if spawn.target.is_some() {
        let (trace, id, parent) = (spawn.trace.clone(), spawn.target.clone(), spawn.parent.clone());
        let mut link = Event { format: Format::ClaudeCode, trace, id, parent, ..Event::default() };
        (link.agent.name, link.agent.is_guess) = (spawn.arguments.take(), true);
        sink(&link);
    }
}

/// The author named in the tag around a message from another agent.
fn sender(text: &str) -> Option<&str> {
    let tags = [("<teammate-message", " teammate_id=\""), ("<agent-message", " from=\"")];
    let (opening, _) = text.trim_start().split_once('>')?;
    let (_, attribute) = tags.iter().find(|(tag, _)| opening.starts_with(tag))?;
    Some(opening.split_once(attribute)?.1.split_once('"')?.0)
}
