//! What the transcripts of coding agents have in common.

use indexmap::IndexMap;
use serde_json::Value;

use super::Sink;
use super::coding_agents::CODING_AGENTS;
use super::json::first_text;
use crate::assess::runtime::event::{Detail, Event, Kind, Outcome};

/// Calls that wait for their results, which say whether they ran.
#[derive(Default)]
pub(super) struct OpenCalls {
    by_id: IndexMap<String, Event<'static>>,
    /// The ids of the delegations in order, of which some may be closed.
    delegations: Vec<String>,
}

impl OpenCalls {
    pub fn open(&mut self, call: Event<'static>, sink: Sink) {
        let call = Event { outcome: Outcome::Unknown, ..call };
        match call.id.as_deref().map(str::to_owned) {
            Some(id) => {
                self.delegations.extend((call.kind == Kind::Delegation).then(|| id.clone()));
                self.by_id.insert(id, call).iter().for_each(sink);
            }
            None => sink(&call),
        }
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Event<'static>> {
        self.by_id.get_mut(id)
    }

    pub fn last_delegation(&mut self) -> Option<&mut Event<'static>> {
        while self.delegations.pop_if(|id| !self.by_id.contains_key(id)).is_some() {}
        self.by_id.get_mut(self.delegations.last()?)
    }

    /// Emits a call and its result. `line` is the blank event of the result's line.
    pub fn close(&mut self, id: &str, outcome: Outcome, line: &Event<'static>, sink: Sink) {
        let mut result = Event { kind: Kind::ToolResult, id: Some(id.to_owned().into()), outcome, ..line.clone() };
        result.detail_mut().call_id = Some(id.to_owned());
        if let Some(mut call) = self.by_id.swap_remove(id) {
            (call.end, call.outcome) = (line.start, outcome);
            sink(&call);
            result.tool = call.tool;
        }
        sink(&result);
    }

    pub fn finish(self, sink: Sink) {
        self.by_id.values().for_each(sink);
    }
}

/// The event of a call. `line` is the blank event of its line.
pub(super) fn call(line: &Event<'static>, id: Option<String>, tool: &str, input: &Value) -> Event<'static> {
    let kind = CODING_AGENTS.kind_of_call(tool);
    let mut call = Event { kind, id: id.clone().map(Into::into), tool: Some(tool.to_owned().into()), ..line.clone() };
    call.detail_mut().call_id = id;
    match kind {
        Kind::ToolCall => {
            describe(call.detail_mut(), tool, input);
            call.arguments = input.get("amount").is_some().then(|| input.to_string().into());
        }
        Kind::Delegation if input["resume"].is_string() => {
            (call.kind, call.target) = (Kind::Resume, first_text(input, &["resume"]).map(Into::into));
        }
        Kind::Delegation => {}
        _ => {
            let keys = ["to", "recipient", "target", "agent_id", "agentId", "session_id", "id"];
            call.target = first_text(input, &keys).map(Into::into);
        }
    }
    call
}

/// Takes from a call's input the command, the files and the address, and nothing else.
pub fn describe(detail: &mut Detail, tool: &str, input: &Value) {
    if tool == "apply_patch" {
        let patch = input.as_str().or(input["input"].as_str()).unwrap_or("");
        let headings = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
        let file = |line: &str| headings.iter().find_map(|heading| line.strip_prefix(heading)).map(str::to_owned);
        detail.files = patch.lines().filter_map(file).collect();
        return;
    }
    detail.files.extend(first_text(input, &["file_path", "notebook_path", "path"]));
    detail.url = first_text(input, &["url"]);
    let command = ["command", "cmd"].iter().find_map(|key| match &input[key] {
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => Some(command_of(&words.iter().filter_map(Value::as_str).collect::<Vec<_>>())),
        _ => None,
    });
    detail.command = command.or(detail.command.take());
}

/// An argument list as one would type it. The shell around a script is left out.
fn command_of(words: &[&str]) -> String {
    if let [shell, "-c" | "-lc", script] = words
        && shell.ends_with("sh")
    {
        return (*script).to_owned();
    }
    let is_bare =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,+%".contains(c));
    let quote =
        |word: &&str| if is_bare(word) { (*word).to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The text of a message or a result: a string, or a list of blocks.
pub(super) fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::String(text) => vec![text],
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        _ => Vec::new(),
    }
}

/// A prompt or a reply, known by its length alone.
pub(super) fn message_event(line: &Event<'static>, kind: Kind, texts: &[&str]) -> Event<'static> {
    let mut event = Event { kind, ..line.clone() };
    let length: usize = texts.iter().map(|text| text.chars().count()).sum();
    event.detail_mut().note = (length > 0).then(|| format!("({length} characters)"));
    event
}
