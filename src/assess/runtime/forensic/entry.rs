//! An event of the record, with what is needed to relate it to the others.

use rustc_hash::FxHashMap;

use super::record::{self, ActorType, EventType, SCHEMA_VERSION, State, evidence_ref};
use super::witness::WitnessRecord;
use crate::assess::runtime::binder::{Binder, Owner};
use crate::assess::runtime::event::{Detail, Event, Format, Kind, Outcome, Position, label, mcp_parts, one_line};
use crate::assess::runtime::read::ReadSummary;
use crate::assess::runtime::read::coding_agents::CODING_AGENTS;
use crate::assess::runtime::read::transcript::describe;
use crate::assess::runtime::span_refs::SpanRef;
use crate::assess::runtime::timestamp::Timestamp;
use crate::base::source::Redacted;
use crate::base::url::Url;
use crate::model::facts::short_digest;

const LONGEST_COMMAND: usize = 1000;

pub struct Entry {
    pub event: record::Event,
    pub kind: Kind,
    pub format: Format,
    pub outcome: Outcome,
    pub position: Position,
    pub span_ref: SpanRef,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    /// Its `command` is not redacted, so that a witness can match it. It is never written.
    pub detail: Detail,
    /// The agent that is spawned, resumed or written to.
    pub target: Option<String>,
    /// The scanned agent that the event binds to.
    pub scanned: Option<usize>,
    /// The agent inside whose span this run began.
    pub caller: Option<String>,
    pub states_shell: bool,
    /// The witnessed processes that match the command, or the records around its time that lack it.
    pub witness_records: Vec<WitnessRecord>,
}

impl Entry {
    pub fn new(source: &Event) -> Self {
        let mut detail = source.detail.as_deref().cloned().unwrap_or_default();
        let tool = source.tool.as_deref();
        if let Some(input) = source.arguments.as_deref().and_then(|json| serde_json::from_str(json).ok())
            && source.format == Format::Otlp
        {
            describe(&mut detail, tool.unwrap_or(""), &input);
        }
        let (event_type, actor_type, corroboration_state) = classify(source, &detail);
        let is_act = matches!(source.kind, Kind::ToolCall | Kind::Action);
        let has_result = source.kind.is_span() || source.kind == Kind::ToolResult;
        let mcp = tool.and_then(mcp_parts);
        let own = |text: &Option<String>| text.as_deref().map(label);
        let event = record::Event {
            schema_version: SCHEMA_VERSION,
            event_type,
            actor_type,
            corroboration_state,
            source_offset: source.position.offset,
            source_line: source.position.line,
            timestamp: source.start.map(|timestamp| timestamp.to_string()),
            timestamp_source: source
                .start
                .map(|_| if source.format.is_transcript() { "transcript" } else { "span" }.into()),
            host: own(&detail.host),
            vendor: match source.format {
                Format::ClaudeCode => Some("anthropic".into()),
                Format::Codex => Some("openai".into()),
                Format::Stoa | Format::Otlp => None,
            },
            product: (source.kind != Kind::Gap).then(|| source.format.product().into()),
            product_version: own(&detail.version),
            session_id: own(&detail.session).or(source.trace.as_deref().map(label)),
            agent_id: own(&detail.actor),
            task_id: source
                .trace
                .as_deref()
                .filter(|_| detail.session.is_some() && source.format == Format::Otlp)
                .map(label),
            model: source.model.as_deref().map(label),
            tool: tool.map(label),
            tool_call_id: own(&detail.call_id).or(source.id.as_deref().filter(|_| is_act).map(label)),
            mcp_server: mcp.map(|(server, _)| label(server)),
            mcp_tool: mcp.map(|(_, tool)| label(tool)),
            command: detail.command.as_deref().map(shown_command),
            file: detail.files.first().map(|file| label(file)),
            network_destination: detail.url.as_deref().and_then(host).map(label),
            action: match source.kind {
                Kind::AgentRun | Kind::Approval | Kind::Retrieval | Kind::Resume => {
                    Some(<&str>::from(source.kind).into())
                }
                _ => source.capability.as_deref().map(label),
            },
            result: has_result.then(|| <&str>::from(source.outcome).into()),
            summary: detail.note.take().or_else(|| {
                let amount = source.amount.as_ref()?;
                Some(label(format!("{} {}", amount.value, amount.currency.as_deref().unwrap_or("")).trim_end()))
            }),
            ..record::Event::default()
        };
        let is_built_in_shell = tool.and_then(|tool| CODING_AGENTS.capability(tool)) == Some("shell_execution");
        Self {
            event,
            kind: source.kind,
            format: source.format,
            outcome: source.outcome,
            position: source.position,
            span_ref: SpanRef::default(),
            start: source.start,
            end: source.end,
            detail,
            target: source.target.as_deref().map(label),
            scanned: None,
            caller: None,
            states_shell: is_built_in_shell || source.capability.as_deref() == Some("shell_execution"),
            witness_records: Vec::new(),
        }
    }

    /// Takes what other spans showed of this one. `None` if another stands for it.
    pub fn settled(mut self, span_ref: SpanRef) -> Option<Self> {
        if span_ref.outcome != self.outcome {
            self.event.result = Some(<&str>::from(span_ref.outcome).into());
        }
        if span_ref.outcome == Outcome::NotRun && self.event.actor_type == ActorType::Agent {
            self.event.corroboration_state = State::Requested;
        }
        (self.span_ref, self.outcome) = (span_ref, span_ref.outcome);
        (!span_ref.is_repeat && !span_ref.is_folded).then_some(self)
    }

    /// Gives a span the id of its scanned agent, or else the id or name that it carries.
    pub fn attribute(&mut self, binder: &Binder) {
        if self.kind == Kind::Gap {
            return;
        }
        let agents = binder.agent_index.agents;
        let name = |owner| match owner {
            Owner::Agent(agent) => Some(agents[agent as usize].id.clone()),
            Owner::Unbound(identity) => binder.identity(identity).id.clone().or(binder.identity(identity).name.clone()),
        };
        let owner = binder.owner_of(&self.span_ref);
        if let Owner::Agent(agent) = owner {
            self.scanned = Some(agent as usize);
            let tool = self.event.tool.as_ref().and_then(|tool| binder.agent_index.tool(agent as usize, tool));
            self.states_shell |=
                tool.is_some_and(|tool| tool.capabilities.iter().any(|name| name == "shell_execution"));
        }
        if self.format.is_transcript() {
            return;
        }
        self.event.agent_id = name(owner);
        if let Some(agent) = self.target.as_ref().and_then(|target| binder.target_agent(target)) {
            self.target = Some(agents[agent].id.clone());
        }
        if self.kind == Kind::AgentRun {
            self.caller =
                binder.caller(&self.span_ref).and_then(name).filter(|id| Some(id) != self.event.agent_id.as_ref());
        }
        if self.caller.is_some() {
            (self.event.event_type, self.event.actor_type) = (EventType::AgentSpawn, ActorType::Agent);
        }
    }

    pub fn evidence(&self) -> String {
        evidence_ref(&self.event.source_logical_path, self.event.source_line, &self.event.source_artifact)
    }
}

/// A transcript's reply that only calls tools claims nothing; its calls are events of their own.
pub fn is_recorded(event: &Event) -> bool {
    let has_no_text = event.format.is_transcript() && event.detail.as_ref().is_some_and(|detail| detail.note.is_none());
    event.kind != Kind::Other && !(event.kind == Kind::LlmCall && has_no_text)
}

fn classify(source: &Event, detail: &Detail) -> (EventType, ActorType, State) {
    match source.kind {
        // What a sub-agent is asked comes from its parent.
        Kind::Prompt if detail.is_subagent => (EventType::AgentMessage, ActorType::Agent, State::Requested),
        Kind::Prompt => (EventType::HumanPrompt, ActorType::Human, State::Requested),
        Kind::LlmCall => (EventType::ModelResponse, ActorType::Model, State::Reported),
        Kind::ToolCall | Kind::Action | Kind::Retrieval => (EventType::ToolCall, ActorType::Agent, State::Observed),
        Kind::ToolResult => (EventType::ToolResult, ActorType::System, State::Observed),
        Kind::Delegation => (EventType::AgentSpawn, ActorType::Agent, State::Observed),
        Kind::Message | Kind::Resume => (EventType::AgentMessage, ActorType::Agent, State::Observed),
        Kind::Approval => (EventType::SessionMeta, ActorType::Human, State::Observed),
        Kind::AgentRun | Kind::Session | Kind::Other => (EventType::SessionMeta, ActorType::System, State::Observed),
        Kind::Gap => (EventType::TraceGap, ActorType::System, State::Unknown),
    }
}

/// A command without its credentials, and without the body of a here-document, which is a file's content.
fn shown_command(command: &str) -> String {
    let body = command.find("<<").and_then(|at| Some(at + command[at..].find('\n')?));
    one_line(&Redacted::command(&command[..body.map_or(command.len(), |at| at + 1)]), LONGEST_COMMAND)
}

/// A URL's host and port: its user and its query may hold secrets.
fn host(url: &str) -> Option<&str> {
    Some(Url::parse(url)?.host_and_port).filter(|host| !host.is_empty())
}

/// Sorts by time. An undated event stays behind the line before it; a gap also takes that line's session.
pub fn put_in_order(entries: &mut Vec<Entry>) {
    entries.sort_by_key(|entry| entry.position);
    let mut timed = Vec::with_capacity(entries.len());
    for file in entries.chunk_by_mut(|a, b| a.position.file == b.position.file) {
        let mut time = file.iter().find_map(|entry| entry.start);
        let mut session = file.iter().find_map(|entry| entry.event.session_id.clone());
        for entry in file {
            time = entry.start.or(time);
            timed.push(time);
            if entry.kind != Kind::Gap {
                session.clone_from(&entry.event.session_id);
            } else if entry.format.is_transcript() {
                entry.event.session_id.clone_from(&session);
            }
        }
    }
    let mut timed: Vec<_> = timed.into_iter().zip(entries.drain(..)).collect();
    timed.sort_by_key(|(time, _)| (time.is_none(), *time));
    entries.extend(timed.into_iter().map(|(_, entry)| entry));
}

/// Numbers the events, and gives each an id that depends only on its evidence.
pub fn cite(entries: &mut [Entry], reading: &ReadSummary, case_id: &str) {
    let mut on_line = FxHashMap::<(&str, u64), u32>::default();
    for (index, Entry { event, position, .. }) in entries.iter_mut().enumerate() {
        let file = &reading.files[position.file as usize];
        let artifact = file.sha256.as_deref().unwrap_or_default();
        let ordinal = on_line.entry((artifact, position.offset)).or_default();
        *ordinal += 1;
        event.event_id = format!("evt-{}", short_digest(&format!("{artifact}:{}:{ordinal}", position.offset), 16));
        event.case_id = case_id.to_owned();
        event.sequence = index + 1;
        event.source_artifact = artifact.to_owned();
        event.source_logical_path.clone_from(&file.name);
    }
}
