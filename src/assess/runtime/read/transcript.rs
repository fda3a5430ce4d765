//! What the transcripts of coding agents have in common.

use indexmap::IndexMap;
use serde_json::Value;

use super::Sink;
use super::json::first_text;
use crate::assess::runtime::event::{Detail, Event, Kind, Outcome};
use crate::base::vocabulary::Capability;

/// Calls that wait for their results, which say whether they ran.
#[derive(Default)]
pub(super) struct OpenCalls(IndexMap<String, Event<'static>>);

impl OpenCalls {
    pub fn open(&mut self, call: Event<'static>, sink: Sink) {
        let call = Event { outcome: Outcome::Unknown, ..call };
        match call.id.as_deref().map(str::to_owned) {
            Some(id) => self.0.insert(id, call).iter().for_each(sink),
            None => sink(&call),
        }
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Event<'static>> {
        self.0.get_mut(id)
    }

    pub fn last_delegation(&mut self) -> Option<&mut Event<'static>> {
        self.0.values_mut().rfind(|call| call.kind == Kind::Delegation)
    }

    /// Emits a call and its result. `line` is the blank event of the result's line.
    pub fn close(&mut self, id: &str, outcome: Outcome, line: &Event<'static>, sink: Sink) {
        let mut result = Event { kind: Kind::ToolResult, id: Some(id.to_owned().into()), outcome, ..line.clone() };
        result.detail_mut().call_id = Some(id.to_owned());
        if let Some(mut call) = self.0.swap_remove(id) {
            (call.end, call.outcome) = (line.start, outcome);
            sink(&call);
            result.tool = call.tool;
        }
        sink(&result);
    }

    pub fn finish(self, sink: Sink) {
        self.0.values().for_each(sink);
    }
}

/// The event of a call. `line` is the blank event of its line.
pub(super) fn call(line: &Event<'static>, id: Option<String>, tool: &str, input: &Value) -> Event<'static> {
    let kind = match tool {
        "Task" | "Agent" | "spawn_agent" => Kind::Delegation,
        "SendMessage" | "send_input" | "send_message" | "followup_task" => Kind::Message,
        "resume_agent" => Kind::Resume,
        _ => Kind::ToolCall,
    };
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
    detail.command = ["command", "cmd"].iter().find_map(|key| match &input[key] {
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => Some(command_of(&words.iter().filter_map(Value::as_str).collect::<Vec<_>>())),
        _ => None,
    });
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

/// What a tool that is built into Claude Code or Codex does.
pub fn built_in_capability(tool: &str) -> Option<Capability> {
    Some(match tool {
        "Bash" | "PowerShell" | "shell" | "shell_command" | "exec_command" | "local_shell" | "container.exec" => {
            Capability::ShellExecution
        }
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "apply_patch" => Capability::FilesystemWrite,
        "Read" | "Glob" | "Grep" | "LS" | "read_file" | "list_dir" | "grep_files" | "view_image" => {
            Capability::FilesystemRead
        }
        "WebFetch" => Capability::ExternalHttp,
        "WebSearch" | "web_search" => Capability::WebSearch,
        _ => return None,
    })
}
