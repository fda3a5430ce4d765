//! Codex's rollout files, and the events of `codex exec --json`.

use serde_json::Value;

use super::json::first_text;
use super::transcript::{OpenCalls, call, message_event, texts};
use super::{LineError, Sink};
use crate::assess::runtime::event::{Detail, Event, Format, Kind, Outcome, Position};
use crate::assess::runtime::timestamp::Timestamp;

#[rustfmt::skip]
const RECORDS: &[&str] = &[
    "session_meta", "turn_context", "response_item", "event_msg", "compacted", "world_state", "inter_agent_communication",
    "thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.updated", "item.completed",
];

/// How the messages begin that Codex itself adds in the user's role.
const INJECTED_PREFIXES: &[&str] =
    &["<environment_context>", "<user_instructions>", "<permissions instructions>", "# AGENTS.md instructions"];

pub fn knows(record_type: &str) -> bool {
    RECORDS.contains(&record_type)
}

#[derive(Default)]
pub struct Reader {
    calls: OpenCalls,
    thread: Detail,
    provider: Option<String>,
    model: Option<String>,
    /// A fork opens with a copy of its parent's records.
    first_own_ordinal: u64,
    /// A prompt is recorded twice: for the model, and for the display.
    last_prompt: Option<String>,
}

impl Reader {
    pub fn read(&mut self, record: &Value, position: Position, sink: Sink) -> Result<(), LineError> {
        let record_type = record["type"].as_str().filter(|record_type| knows(record_type)).ok_or(LineError::Unknown)?;
        if record["ordinal"].as_u64().is_some_and(|ordinal| ordinal < self.first_own_ordinal) {
            return Ok(());
        }
        let payload = record.get("payload").unwrap_or(record);
        let opens_thread = matches!(record_type, "session_meta" | "thread.started");
        // The second header in a sub-agent's file is the copy of its parent's.
        if opens_thread && self.thread.is_subagent {
            return Ok(());
        } else if opens_thread {
            self.open_thread(payload);
        }
        let line = Event {
            format: Format::Codex,
            position,
            trace: self.thread.session.clone().map(Into::into),
            start: record["timestamp"].as_str().and_then(Timestamp::parse),
            holds_content: true,
            detail: Some(Box::new(self.thread.clone())),
            ..Event::default()
        };
        match record_type {
            _ if opens_thread => {
                sink(&Event { kind: Kind::Session, id: self.thread.actor.clone().map(Into::into), ..line });
            }
            "turn_context" => self.model = first_text(payload, &["model"]),
            "response_item" => self.read_item(payload, &line, sink),
            "event_msg" => self.read_notice(payload, &line, sink),
            "item.completed" => self.read_streamed(&record["item"], &line, sink),
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self, sink: Sink) {
        self.calls.finish(sink);
    }

    fn open_thread(&mut self, header: &Value) {
        let spawn = &header["source"]["subagent"]["thread_spawn"];
        let either = |key| first_text(header, &[key]).or_else(|| first_text(spawn, &[key]));
        self.thread = Detail {
            session: first_text(header, &["session_id", "id", "thread_id"]),
            actor: first_text(header, &["id", "thread_id"]),
            alias: either("agent_path"),
            is_subagent: either("parent_thread_id").is_some(),
            version: first_text(header, &["cli_version"]),
            ..Detail::default()
        };
        self.provider = first_text(header, &["model_provider"]);
        self.first_own_ordinal = header["subagent_history_start_ordinal"].as_u64().unwrap_or(0);
    }

    fn read_item(&mut self, item: &Value, line: &Event<'static>, sink: Sink) {
        let id = first_text(item, &["call_id", "id"]);
        let name = item["name"].as_str().unwrap_or("unknown");
        match item["type"].as_str().unwrap_or("") {
            "message" if item["role"] == "assistant" => self.reply(&texts(&item["content"]), line, sink),
            "message" if item["role"] == "user" => self.prompt(&texts(&item["content"]), line, sink),
            "function_call" => {
                let name = match item["namespace"].as_str().filter(|namespace| namespace.starts_with("mcp__")) {
                    Some(server) => format!("{}__{name}", server.trim_end_matches('_')),
                    None => name.to_owned(),
                };
                self.calls.open(call(line, id, &name, &decoded(&item["arguments"])), sink);
            }
            "custom_tool_call" => self.calls.open(call(line, id, name, &item["input"]), sink),
            "local_shell_call" => self.calls.open(call(line, id, "local_shell", &item["action"]), sink),
            "web_search_call" => sink(&call(line, id, "web_search", &item["action"])),
            "function_call_output" | "custom_tool_call_output" => {
                let (id, output) = (id.unwrap_or_default(), decoded(&item["output"]));
                let mut outcome = outcome(&output);
                if let Some(call) = self.calls.get_mut(&id) {
                    if call.kind == Kind::Delegation && call.target.is_none() {
                        call.target = first_text(&output, &["agent_id", "thread_id", "task_name"]).map(Into::into);
                    }
                    if call.outcome != Outcome::Unknown {
                        outcome = call.outcome;
                    }
                }
                self.calls.close(&id, outcome, line, sink);
            }
            _ => {}
        }
    }

    fn read_notice(&mut self, notice: &Value, line: &Event<'static>, sink: Sink) {
        let call = notice["call_id"].as_str().and_then(|id| self.calls.get_mut(id));
        match (notice["type"].as_str().unwrap_or(""), call) {
            ("user_message", _) => self.prompt(&texts(&notice["message"]), line, sink),
            ("exec_command_end", Some(call)) => call.outcome = outcome(notice),
            ("collab_agent_spawn_end", Some(call)) => {
                call.target = first_text(notice, &["new_thread_id"]).map(Into::into);
            }
            _ => {}
        }
    }

    fn read_streamed(&mut self, item: &Value, line: &Event<'static>, sink: Sink) {
        // Items are numbered anew in each run of a thread, and have no time.
        let id = first_text(item, &["id"])
            .map(|id| format!("{}/{id}@{}", self.thread.actor.as_deref().unwrap_or("unknown"), line.position.line));
        let mut call = match item["type"].as_str().unwrap_or("") {
            "agent_message" => return self.reply(&texts(&item["text"]), line, sink),
            "command_execution" => call(line, id, "shell", item),
            "web_search" => call(line, id, "web_search", &Value::Null),
            "file_change" => call(line, id, "apply_patch", &Value::Null),
            "mcp_tool_call" => {
                let [server, tool] = ["server", "tool"].map(|key| item[key].as_str().unwrap_or("unknown"));
                call(line, id, &format!("mcp__{server}__{tool}"), &item["arguments"])
            }
            _ => return,
        };
        let changes = item["changes"].as_array().into_iter().flatten();
        call.detail_mut().files.extend(changes.filter_map(|change| first_text(change, &["path"])));
        call.outcome = outcome(item);
        sink(&call);
    }

    fn prompt(&mut self, said: &[&str], line: &Event<'static>, sink: Sink) {
        let text = said.concat();
        let is_injected = INJECTED_PREFIXES.iter().any(|opening| text.trim_start().starts_with(opening));
        if !is_injected && self.last_prompt.take().is_none_or(|last| last != text) {
            sink(&message_event(line, Kind::Prompt, said));
            self.last_prompt = Some(text);
        }
    }

    fn reply(&mut self, said: &[&str], line: &Event<'static>, sink: Sink) {
        self.last_prompt = None;
        let (model, provider) = (self.model.clone().map(Into::into), self.provider.clone().map(Into::into));
        sink(&Event { model, provider, ..message_event(line, Kind::LlmCall, said) });
    }
}

/// Arguments and output are often JSON inside a string.
fn decoded(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

fn outcome(result: &Value) -> Outcome {
    let text = texts(result.get("output").unwrap_or(result)).first().copied().unwrap_or("");
    let stated = [&result["exit_code"], &result["metadata"]["exit_code"]].into_iter().find_map(Value::as_i64);
    let in_text = || {
        let code = |line: &str| {
            line.strip_prefix("Exit code: ").or(line.strip_prefix("Process exited with code "))?.parse().ok()
        };
        text.lines().take(4).find_map(code)
    };
    let status = result["status"].as_str().map_or(Outcome::Ok, Outcome::of_status);
    match stated.or_else(in_text) {
        _ if status != Outcome::Ok => status,
        None if text.lines().next().is_some_and(|first| first.contains("rejected by user")) => Outcome::NotRun,
        Some(0) | None => Outcome::Ok,
        Some(_) => Outcome::Error,
    }
}
