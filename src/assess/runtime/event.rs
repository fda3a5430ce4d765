//! The one model behind every trace format. It has no field for a prompt or a tool's output.

use std::borrow::Cow;

use strum::{EnumString, IntoStaticStr};

use super::timestamp::Timestamp;
use crate::base::source::Redacted;

pub type Field<'a> = Option<Cow<'a, str>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    #[default]
    Stoa,
    Otlp,
    ClaudeCode,
    Codex,
}

impl Format {
    pub fn is_transcript(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex)
    }

    pub fn of_coding_agent(product: &str) -> Option<Self> {
        [Self::ClaudeCode, Self::Codex].into_iter().find(|format| format.product() == product)
    }

    pub fn product(self) -> &'static str {
        match self {
            Self::Stoa => "stoa-trace",
            Self::Otlp => "opentelemetry",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }
}

/// The kinds up to `Delegation` are the spans of `stoa-trace/1.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    AgentRun,
    LlmCall,
    ToolCall,
    Action,
    Approval,
    Retrieval,
    Delegation,
    /// A span about something else, such as a web request. It may still link a tool to its agent.
    #[default]
    Other,
    Session,
    Prompt,
    ToolResult,
    Message,
    Resume,
    Gap,
}

impl Kind {
    pub fn of_span(word: &str) -> Option<Self> {
        word.parse().ok().filter(|kind: &Self| kind.is_span())
    }

    pub fn is_span(self) -> bool {
        self <= Self::Delegation
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    Error,
    /// A person, a policy or a check of the arguments stopped the call before it ran, or it waits for a person.
    NotRun,
    /// The record ends before the result.
    Unknown,
}

impl Outcome {
    pub fn of_status(status: &str) -> Self {
        let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(status));
        if is_any(&["error", "failed", "timeout"]) {
            Self::Error
        } else if is_any(&["denied", "refused", "rejected", "declined", "blocked"]) {
            Self::NotRun
        } else {
            Self::Ok
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approval {
    /// The format has no place for it, so its absence says little.
    #[default]
    Unrecordable,
    Absent,
    Granted,
}

/// Whether a span is that of a call which waits for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hold {
    #[default]
    None,
    Held,
    /// The span of a call that ran can look the same, so the tool's code decides.
    IfGated,
}

/// Which agent a span says it belongs to.
#[derive(Clone, Debug, Default)]
pub struct AgentRef<'a> {
    /// An id from the registry.
    pub id: Field<'a>,
    pub name: Field<'a>,
    /// The Python module of an `agent_hint`.
    pub module: Field<'a>,
    /// The name belongs to a function, a span or a service, and may be no agent's.
    pub is_guess: bool,
}

#[derive(Clone, Debug)]
pub struct Amount {
    pub value: f64,
    pub currency: Option<String>,
}

impl Amount {
    pub fn parse(value: &str, currency: Option<&str>) -> Option<Self> {
        let value = value.trim().parse().ok().filter(|value: &f64| value.abs() < 1e18)?;
        let currency = currency.map(str::trim).filter(|code| !code.is_empty());
        Some(Self { value, currency: currency.map(str::to_ascii_uppercase) })
    }
}

/// Where a line starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub offset: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Event<'a> {
    pub kind: Kind,
    pub format: Format,
    pub position: Position,
    /// The trace, or a transcript's session.
    pub trace: Field<'a>,
    pub id: Field<'a>,
    pub parent: Field<'a>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    /// What this span shows of its parent.
    pub parent_outcome: Option<Outcome>,
    pub hold: Hold,
    /// What a held call shares with the call that runs once it is confirmed.
    pub resumed_by: Field<'a>,
    /// The span is a server's side of a call.
    pub is_served: bool,
    /// The framework may have added the called tool by itself.
    pub is_framework_tool: bool,
    /// The product that wrote the span, where its built-in tools are known.
    pub coding_agent: Option<Format>,
    pub agent: AgentRef<'a>,
    pub service: Field<'a>,
    pub tool: Field<'a>,
    /// A call's arguments as JSON. Only an amount and a command are ever taken from them.
    pub arguments: Field<'a>,
    pub capability: Field<'a>,
    pub integration: Field<'a>,
    pub provider: Field<'a>,
    pub model: Field<'a>,
    pub amount: Option<Amount>,
    /// The span states an amount that is no number.
    pub has_bad_amount: bool,
    pub approval: Approval,
    pub approval_span: Field<'a>,
    /// The agent that is delegated to, or written to.
    pub target: Field<'a>,
    /// Whether the trace itself holds prompts or output.
    pub holds_content: bool,
    pub detail: Option<Box<Detail>>,
}

/// What only the forensic record needs.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// The conversation, where it outlives one trace.
    pub session: Option<String>,
    /// Who acts in a transcript: the main agent or one of its sub-agents.
    pub actor: Option<String>,
    /// A name by which other agents address the actor.
    pub alias: Option<String>,
    /// The actor says that another agent started it.
    pub is_subagent: bool,
    /// Who wrote a message that the actor received.
    pub sender: Option<String>,
    pub host: Option<String>,
    pub version: Option<String>,
    pub call_id: Option<String>,
    pub command: Option<String>,
    pub files: Vec<String>,
    pub url: Option<String>,
    /// Stoa's own words, never the trace's.
    pub note: Option<String>,
}

impl Event<'_> {
    pub fn gap(format: Format, position: Position, note: String) -> Self {
        let detail = Detail { note: Some(note), ..Detail::default() };
        Self { kind: Kind::Gap, format, position, detail: Some(Box::new(detail)), ..Self::default() }
    }

    /// The coding agent whose transcript or span this is.
    pub fn product(&self) -> Option<Format> {
        self.coding_agent.or(self.format.is_transcript().then_some(self.format))
    }

    pub fn detail_mut(&mut self) -> &mut Detail {
        self.detail.get_or_insert_default()
    }
}

/// The server and the tool in a name such as `mcp__github__create_issue`.
pub fn mcp_parts(tool: &str) -> Option<(&str, &str)> {
    tool.strip_prefix("mcp__")?.split_once("__")
}

/// Redacted text on one line, cut to `limit` characters.
pub fn one_line(redacted: &str, limit: usize) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut characters = redacted.chars();
    let mut line = String::new();
    for character in characters.by_ref().take(limit) {
        if is_hidden(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line.extend(characters.next().map(|_| '…'));
    line
}

/// A name or an id from a trace, fit for a document.
pub fn label(text: &str) -> String {
    one_line(&Redacted::new(text), 200)
}
