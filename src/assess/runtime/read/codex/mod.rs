//! Codex's rollout files, and the events of `codex exec --json`.

mod script;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::coding_agents::CODING_AGENTS;
use super::json::first_text;
use super::pattern::fits_any;
use super::transcript::{OpenCalls, call, message_event, texts};
use super::{LineError, Sink};
use crate::assess::runtime::event::{Detail, Event, Format, Kind, Outcome, Position};
use crate::assess::runtime::timestamp::Timestamp;

pub fn knows(record_type: &str) -> bool {
    fits_any(&CODING_AGENTS.codex.records, record_type)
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
    /// The ids of the calls that the model made itself.
    call_ids: FxHashSet<String>,
    /// The ids of the calls that began in a stream, by their items' ids.
    begun: FxHashMap<String, String>,
    /// Calls that scripts name and that no record has shown yet, by their tool and their command, if that is constant.
    scripted: IndexMap<(String, Option<String>), Vec<Event<'static>>>,
}

impl Reader {
    pub fn read(&mut self, record: &Value, position: Position, sink: Sink) -> Result<(), LineError> {
        let record_type = record["type"].as_str().ok_or(LineError::Unknown)?;
        // Each release adds types of record about the thread itself.
        let is_bookkeeping =
            record_type == "error" || (record["payload"].is_object() && record["timestamp"].is_string());
        if !is_bookkeeping && !knows(record_type) {
            return Err(LineError::Unknown);
        }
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
            "item.started" => self.begin_streamed(&record["item"], &line, sink),
            "item.completed" => self.end_streamed(&record["item"], &line, sink),
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self, sink: Sink) {
        self.scripted.values().flatten().for_each(&mut *sink);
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
        self.call_ids.extend(id.clone());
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
            "custom_tool_call" => {
                if let ("exec", Some(script)) = (name, item["input"].as_str()) {
                    self.read_script(script, id.as_deref().unwrap_or(""), line);
                }
                self.calls.open(call(line, id, name, &item["input"]), sink);
            }
            "local_shell_call" => self.calls.open(call(line, id, "local_shell", &item["action"]), sink),
            "web_search_call" => sink(&call(line, id, "web_search", &item["action"])),
            "function_call_output" | "custom_tool_call_output" => {
                let (id, output) = (id.unwrap_or_default(), decoded(&item["output"]));
                let mut outcome = outcome(&output);
                if let Some(call) = self.calls.get_mut(&id) {
                    if call.kind == Kind::Delegation && call.target.is_none() {
                        call.target = first_text(&output, &["agent_id", "thread_id", "task_name"]).map(Into::into);
                    }
                    if call.outcome != Outcome::Unknown && outcome != Outcome::NotRun {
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
            ("item_completed", _) => self.read_completed(notice, line, sink),
            ("exec_command_end", Some(call)) => call.outcome = outcome(notice),
            ("collab_agent_spawn_end", Some(call)) => {
                call.target = first_text(notice, &["new_thread_id"]).map(Into::into);
            }
            _ => {}
        }
    }

    /// A script may skip a call or repeat it, so what it names stands only until a record of the call takes its place.
    fn read_script(&mut self, script: &str, id: &str, line: &Event<'static>) {
        for (index, (tool, input)) in script::calls(script).into_iter().enumerate() {
            let mut call = call(line, Some(format!("{id}#{}", index + 1)), &tool, &input);
            call.outcome = Outcome::Unknown;
            let detail = call.detail_mut();
            detail.note = Some("named in a script".into());
            let command = detail.command.clone().filter(|command| !command.contains("${"));
            self.scripted.entry((tool, command)).or_default().push(call);
        }
    }

    /// A rollout's record of a finished item. For a call that a script made, it is the only one.
    fn read_completed(&mut self, notice: &Value, line: &Event<'static>, sink: Sink) {
        let (item, id) = (&notice["item"], first_text(&notice["item"], &["id"]));
        let Some(mut call) = item_call(item, id.clone(), "exec_command", line) else { return };
        call.outcome = outcome(item);
        if let Some(id) = id.filter(|id| self.call_ids.contains(id)) {
            if let Some(open) = self.calls.get_mut(&id) {
                (open.outcome, open.target) = (call.outcome, call.target.or(open.target.take()));
            }
            return;
        }
        let time = |key| first_text(notice, &[key]).and_then(|count| Timestamp::parse(&count));
        (call.start, call.end) = (time("started_at_ms").or(line.start), time("completed_at_ms").or(line.start));
        let tool = call.tool.as_deref().unwrap_or("").to_owned();
        let mut commands = [call.detail_mut().command.clone(), None].into_iter();
        commands.find_map(|command| self.scripted.get_mut(&(tool.clone(), command))?.pop());
        sink(&call);
    }

    /// Items are numbered anew in each run of a thread, and have no time.
    fn streamed_call(&self, item: &Value, line: &Event<'static>) -> Option<Event<'static>> {
        let thread = self.thread.actor.as_deref().unwrap_or("unknown");
        item_call(
            item,
            first_text(item, &["id"]).map(|id| format!("{thread}/{id}@{}", line.position.line)),
            "shell",
            line,
        )
    }

    fn begin_streamed(&mut self, item: &Value, line: &Event<'static>, sink: Sink) {
        let Some(call) = self.streamed_call(item, line) else { return };
        self.begun.extend(first_text(item, &["id"]).zip(call.id.as_deref().map(str::to_owned)));
        self.calls.open(call, sink);
    }

    fn end_streamed(&mut self, item: &Value, line: &Event<'static>, sink: Sink) {
        if item["type"] == "agent_message" {
            return self.reply(&texts(&item["text"]), line, sink);
        }
        let Some(call) = self.streamed_call(item, line) else { return };
        let Some(id) = item["id"].as_str().and_then(|id| self.begun.remove(id)) else {
            return sink(&Event { outcome: outcome(item), ..call });
        };
        if let Some(open) = self.calls.get_mut(&id) {
            open.target = call.target;
        }
        self.calls.close(&id, outcome(item), line, sink);
    }

    fn prompt(&mut self, said: &[&str], line: &Event<'static>, sink: Sink) {
        let text = said.concat();
        let is_injected = fits_any(&CODING_AGENTS.codex.injected, text.trim_start());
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

/// The call that an item stands for. A stream and a rollout spell its type differently, and name the shell differently.
fn item_call(item: &Value, id: Option<String>, shell: &str, line: &Event<'static>) -> Option<Event<'static>> {
    let word = |key: &str| item[key].as_str().unwrap_or("unknown");
    let mut call = match word("type") {
        "command_execution" | "CommandExecution" => call(line, id, shell, item),
        "web_search" => call(line, id, "web_search", &Value::Null),
        "file_change" | "FileChange" => call(line, id, "apply_patch", &Value::Null),
        "collab_tool_call" | "CollabAgentToolCall" => call(line, id, word("tool"), &Value::Null),
        "mcp_tool_call" | "McpToolCall" => {
            call(line, id, &format!("mcp__{}__{}", word("server"), word("tool")), &item["arguments"])
        }
        _ => return None,
    };
    if call.kind != Kind::ToolCall {
        call.target = item["receiver_thread_ids"][0].as_str().map(|thread| thread.to_owned().into());
    }
    let listed = item["changes"].as_array().into_iter().flatten().filter_map(|change| first_text(change, &["path"]));
    let keyed = item["changes"].as_object().into_iter().flat_map(|changes| changes.keys().cloned());
    call.detail_mut().files.extend(listed.chain(keyed));
    Some(call)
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
        None if text.lines().next().is_some_and(|first| fits_any(&CODING_AGENTS.codex.refusals, first)) => {
            Outcome::NotRun
        }
        Some(0) | None => Outcome::Ok,
        Some(_) => Outcome::Error,
    }
}
