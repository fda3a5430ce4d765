//! OTLP JSON, with the GenAI and OpenInference conventions and `stoa.*` attributes.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::json::{Member, Scalar};
use super::{Flaw, Sink};
use crate::facts::is_agent_id;
use crate::runtime::event::{Amount, Approval, Claim, Event, Field, Format, Kind, Outcome, Position};
use crate::runtime::moment::Moment;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch<'a> {
    #[serde(borrow, alias = "resource_spans")]
    resource_spans: Option<Vec<ResourceSpans<'a>>>,
    /// One exporter may write all three signals to one file.
    #[serde(alias = "resourceMetrics")]
    resource_logs: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ResourceSpans<'a> {
    resource: Named<'a>,
    #[serde(alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    scope_spans: Vec<ScopeSpans<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ScopeSpans<'a> {
    spans: Vec<Span<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Span<'a> {
    #[serde(alias = "trace_id")]
    trace_id: Option<Scalar<'a>>,
    #[serde(alias = "span_id")]
    span_id: Option<Scalar<'a>>,
    #[serde(alias = "parent_span_id")]
    parent_span_id: Option<Scalar<'a>>,
    name: Option<Scalar<'a>>,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Option<Scalar<'a>>,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Option<Scalar<'a>>,
    attributes: Attributes<'a>,
    events: Vec<Named<'a>>,
    status: Option<Status<'a>>,
}

/// A resource, or an event of a span.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Named<'a> {
    name: Option<Scalar<'a>>,
    #[serde(alias = "values")]
    attributes: Attributes<'a>,
}

#[derive(Deserialize)]
struct Status<'a> {
    #[serde(borrow)]
    code: Option<Scalar<'a>>,
}

#[derive(Default, Deserialize)]
struct Attributes<'a>(#[serde(borrow)] Option<Vec<Attribute<'a>>>);

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Attribute<'a> {
    key: Scalar<'a>,
    value: Option<AnyValue<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct AnyValue<'a> {
    #[serde(rename = "stringValue", alias = "intValue", alias = "doubleValue", alias = "boolValue")]
    #[serde(alias = "string_value", alias = "int_value", alias = "double_value", alias = "bool_value")]
    scalar: Option<Scalar<'a>>,
    #[serde(rename = "kvlistValue", alias = "kvlist_value")]
    map: Option<Named<'a>>,
}

fn text<'s>(scalar: &'s Option<Scalar>) -> Option<&'s str> {
    scalar.as_ref().map(|scalar| &*scalar.0).filter(|text| !text.is_empty())
}

impl<'a> Attributes<'a> {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(|attribute| &*attribute.key.0)
    }

    fn value(&self, key: &str) -> Option<&AnyValue<'a>> {
        self.0.as_ref()?.iter().find(|attribute| attribute.key.0 == key)?.value.as_ref()
    }

    fn first(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| text(&self.value(key)?.scalar))
    }

    fn field(&self, keys: &[&str]) -> Field<'_> {
        self.first(keys).map(Cow::Borrowed)
    }

    /// Two members of an attribute that is a map, or JSON in a string.
    fn pair(&self, key: &str, members: [&str; 2]) -> Option<[Field<'_>; 2]> {
        let value = self.value(key)?;
        match &value.map {
            Some(map) => Some(members.map(|member| map.attributes.field(&[member]))),
            None => Member::Raw(text(&value.scalar)?).pair(members),
        }
    }
}

pub fn read_line(line: &str, position: Position, sink: Sink) -> Result<(), Flaw> {
    let batch: Batch = serde_json::from_str(line).map_err(|_| Flaw::Torn)?;
    if batch.resource_spans.is_none() && batch.resource_logs.is_none() {
        return Err(Flaw::Unknown);
    }
    emit(&batch, |_| position, sink);
    Ok(())
}

/// Reads indented batches, and places each span at the line of its id. Returns where the file is torn.
pub fn read_document(document: &[u8], file: u32, sink: Sink) -> Option<Position> {
    let starts: Vec<usize> = std::iter::once(0).chain(memchr::memchr_iter(b'\n', document).map(|at| at + 1)).collect();
    let position_at = |offset: usize| {
        let line = starts.partition_point(|start| *start <= offset);
        Position { file, line: line as u32, offset: starts[line - 1] as u64 }
    };
    let position_of = |span: &Span| {
        let address = text(&span.span_id).map(str::as_ptr).filter(|id| document.as_ptr_range().contains(id));
        position_at(address.map_or(0, |id| id.addr() - document.as_ptr().addr()))
    };
    let body = document.strip_prefix("\u{feff}".as_bytes()).unwrap_or(document);
    for batch in serde_json::Deserializer::from_slice(body).into_iter() {
        match batch {
            Ok(batch) => emit(&batch, position_of, sink),
            Err(error) => return Some(position_at(starts[error.line().clamp(1, starts.len()) - 1])),
        }
    }
    None
}

fn emit(batch: &Batch, position_of: impl Fn(&Span) -> Position, sink: Sink) {
    for group in batch.resource_spans.iter().flatten() {
        for span in group.scope_spans.iter().flat_map(|scope| &scope.spans) {
            sink(&event(span, &group.resource.attributes, position_of(span)));
        }
    }
}

fn event<'s>(span: &'s Span, resource: &'s Attributes, position: Position) -> Event<'s> {
    let attributes = &span.attributes;
    let name = text(&span.name).unwrap_or("");
    let kind = kind(attributes, name);
    let field = |scalar| text(scalar).map(Cow::Borrowed);
    let service = resource.field(&["service.name"]).filter(|name| !name.starts_with("unknown_service"));
    let mut event = Event {
        kind,
        format: Format::Otlp,
        position,
        trace: field(&span.trace_id),
        id: field(&span.span_id),
        parent: field(&span.parent_span_id).filter(|id| id.bytes().any(|digit| digit != b'0')),
        start: text(&span.start_time_unix_nano).and_then(Moment::from_nanoseconds),
        end: text(&span.end_time_unix_nano).and_then(Moment::from_nanoseconds),
        outcome: outcome(span),
        agent: claim(attributes, resource, kind, name),
        service,
        ..Event::default()
    };
    if kind == Kind::Other {
        return event;
    }
    event.capability = attributes.field(&["stoa.capability"]);
    event.integration = attributes.field(&["stoa.integration"]);
    if let [Some(value), currency] = amount(attributes) {
        event.amount = Amount::parse(&value, currency.as_deref());
        event.has_bad_amount = event.amount.is_none();
    }
    event.approval = approval(span);
    event.approval_span = attributes.field(&["stoa.approval_span_id"]);
    event.provider = attributes.field(&["stoa.provider"]);
    event.model = attributes.field(&["stoa.model"]);
    event.tool = attributes.field(&["stoa.tool"]);
    event.holds_content = attributes.keys().any(is_content) || attributes.first(&["stoa.redaction"]) == Some("content");
    match kind {
        Kind::LlmCall => {
            let answered = attributes.field(&["gen_ai.response.model", "llm.model_name"]);
            // A failed call names only the alias that was asked for, which would pass for a second model.
            let asked = attributes.field(&["gen_ai.request.model"]).filter(|_| event.outcome == Outcome::Ok);
            event.model = event.model.or(answered).or(asked);
            let system = attributes.first(&["gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"]);
            event.provider = event.provider.or(system.map(provider));
        }
        Kind::ToolCall | Kind::Action => {
            let named = attributes.field(&["gen_ai.tool.name", "tool.name", "ai.toolCall.name"]);
            let from_span = name.trim_start_matches("execute_tool").trim();
            let from_span = (kind == Kind::ToolCall && !from_span.is_empty()).then_some(from_span.into());
            event.tool = event.tool.or(named).or(from_span);
            event.arguments =
                attributes.field(&["gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args", "input.value"]);
        }
        Kind::Delegation => {
            event.target = attributes.field(&["stoa.to_agent_id"]).or(name.strip_prefix(HANDOFF).map(Cow::Borrowed));
        }
        _ => {}
    }
    let detail = event.detail_mut();
    detail.session = attributes.first(&["gen_ai.conversation.id", "session.id"]).map(str::to_owned);
    detail.call_id = attributes.first(&["gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"]).map(str::to_owned);
    detail.host = resource.first(&["host.name"]).map(str::to_owned);
    event
}

/// How OpenInference names the span of a handoff, which it marks as a tool.
const HANDOFF: &str = "handoff to ";

fn kind(attributes: &Attributes, name: &str) -> Kind {
    if let Some(kind) = attributes.first(&["stoa.kind"]).and_then(Kind::of_span) {
        return kind;
    }
    let has = |keys: &[&str]| attributes.first(keys).is_some();
    let operation = attributes.first(&["gen_ai.operation.name"]).or_else(|| name.split_once(' ').map(|(verb, _)| verb));
    let is_gen_ai = || attributes.keys().any(|key| key.starts_with("gen_ai."));
    match (attributes.first(&["openinference.span.kind"]), operation) {
        (Some("TOOL"), _) if name.starts_with(HANDOFF) && !has(&["tool.name"]) => Kind::Delegation,
        (Some("TOOL"), _) | (_, Some("execute_tool")) => Kind::ToolCall,
        (Some("AGENT"), _) | (_, Some("invoke_agent")) => Kind::AgentRun,
        (Some("LLM"), _) => Kind::LlmCall,
        (_, Some("chat" | "text_completion" | "generate_content")) if is_gen_ai() => Kind::LlmCall,
        (Some("RETRIEVER" | "EMBEDDING" | "RERANKER"), _) => Kind::Retrieval,
        (_, Some("embeddings" | "retrieval")) if is_gen_ai() => Kind::Retrieval,
        (_, Some("create_agent")) => Kind::Other,
        _ if has(&["gen_ai.tool.name", "ai.toolCall.name", "stoa.tool"]) => Kind::ToolCall,
        _ if has(&["stoa.capability", "stoa.amount", "stoa.amount.amount"]) => Kind::Action,
        _ if has(&["stoa.to_agent_id"]) => Kind::Delegation,
        _ if is_stated_approval(attributes) => Kind::Approval,
        _ if has(&["gen_ai.request.model", "gen_ai.response.model", "stoa.model"]) => Kind::LlmCall,
        _ if has(&["stoa.agent_id", "gen_ai.agent.name", "agent_name"]) => Kind::AgentRun,
        _ => Kind::Other,
    }
}

fn claim<'s>(attributes: &'s Attributes, resource: &'s Attributes, kind: Kind, span_name: &'s str) -> Claim<'s> {
    let id = attributes.field(&["stoa.agent_id", "stoa.from_agent_id"]).or_else(|| resource.field(&["stoa.agent_id"]));
    // `gen_ai.agent.id` is usually the framework's own, and new on each run; a registry's has its own form.
    let own_id = attributes.field(&["gen_ai.agent.id"]);

    let id = id.or_else(|| own_id.clone().filter(|id| is_agent_id(id)));
    let in_span_name = || span_name.strip_prefix("invoke_agent ").map(Cow::Borrowed);
    if let Some(name) = attributes.field(&["gen_ai.agent.name", "agent.name", "agent_name"]).or_else(in_span_name) {
        return Claim { id, name: Some(name), ..Claim::default() };
    }
    let guess = || {
        let of_run = || attributes.field(&["graph.node.id"]).or(Some(span_name.into()));
        let name = attributes.field(&["stoa.agent_hint.qualname", "stoa.agent_hint", "ai.telemetry.functionId"]);
        let name = name.or(own_id).or_else(|| of_run().filter(|name| kind == Kind::AgentRun && !name.is_empty()));
        [attributes.field(&["stoa.agent_hint.module"]), name]
    };
    let [module, name] = attributes.pair("stoa.agent_hint", ["module", "qualname"]).unwrap_or_else(guess);
    Claim { id, name, module, is_guess: true }
}

fn outcome(span: &Span) -> Outcome {
    let attributes = &span.attributes;
    let code = span.status.as_ref().and_then(|status| text(&status.code));
    // Pydantic AI opens a tool's span also for a call that it rejects, or holds for approval.
    if attributes.first(&["pydantic_ai.tool.deferral.name"]).is_some()
        || attributes.first(&["pydantic_ai.tool.failure_stage"]) == Some("validation")
    {
        Outcome::NotRun
    } else if let Some(status) = attributes.first(&["stoa.status"]) {
        Outcome::of_status(status)
    } else if matches!(code, Some("2" | "STATUS_CODE_ERROR" | "ERROR")) || attributes.first(&["error.type"]).is_some() {
        Outcome::Error
    } else {
        Outcome::Ok
    }
}

/// The number and the currency.
fn amount<'s>(attributes: &'s Attributes) -> [Field<'s>; 2] {
    attributes.pair("stoa.amount", ["amount", "currency"]).unwrap_or_else(|| {
        let value = attributes.field(&["stoa.amount", "stoa.amount.amount", "stoa.amount.value"]);
        [value, attributes.field(&["stoa.amount.currency", "stoa.currency"])]
    })
}

fn is_stated_approval(attributes: &Attributes) -> bool {
    attributes.first(&["stoa.approval.approved_by", "stoa.approval.method", "stoa.approved_by"]).is_some()
        || attributes.first(&["stoa.approval"]) == Some("true")
        || attributes.pair("stoa.approval", ["approved_by", "method"]).is_some_and(|pair| pair != [None, None])
}

fn approval(span: &Span) -> Approval {
    let is_granted = |event: &Named| {
        text(&event.name) == Some("pydantic_ai.approval.decision")
            && event.attributes.first(&["pydantic_ai.approval.approved"]) == Some("true")
    };
    if is_stated_approval(&span.attributes) || span.events.iter().any(is_granted) {
        Approval::Granted
    } else if span.attributes.first(&["stoa.kind", "stoa.capability", "stoa.approval"]).is_some() {
        // Whoever wrote these attributes could have written an approval too.
        Approval::Absent
    } else {
        Approval::Unrecordable
    }
}

fn is_content(key: &str) -> bool {
    matches!(key, "input.value" | "output.value" | "gen_ai.tool.call.result" | "gen_ai.prompt" | "gen_ai.completion")
        || matches!(key, "gen_ai.input.messages" | "gen_ai.output.messages" | "gen_ai.tool.call.arguments")
}

/// The conventions' names for providers, in Stoa's vocabulary.
fn provider(system: &str) -> Cow<'_, str> {
    Cow::Borrowed(match system {
        "azure.ai.openai" | "az.ai.openai" | "azure" => "azure_openai",
        "aws.bedrock" | "aws" | "amazon-bedrock" => "bedrock",
        "gcp.gemini" | "gcp.gen_ai" | "gcp.vertex_ai" | "gemini" | "vertex_ai" | "vertexai" => "google",
        "google-gla" | "google-vertex" => "google",
        "mistral_ai" | "mistralai" => "mistral",
        "x_ai" => "xai",
        other => other.split_once('.').map_or(other, |(vendor, _)| vendor),
    })
}
