//! What a span means, by the GenAI and OpenInference conventions and by `stoa.*` attributes.

use std::borrow::Cow;

use super::wire::{Attributes, Named, Span, text};
use crate::assess::runtime::event::{AgentRef, Amount, Approval, Event, Field, Format, Kind, Outcome, Position};
use crate::assess::runtime::timestamp::Timestamp;
use crate::model::facts::is_agent_id;

pub fn event<'s>(span: &'s Span, resource: &'s Attributes, position: Position) -> Event<'s> {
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
        start: text(&span.start_time_unix_nano).and_then(Timestamp::from_nanoseconds),
        end: text(&span.end_time_unix_nano).and_then(Timestamp::from_nanoseconds),
        outcome: outcome(span),
        agent: agent_ref(attributes, resource, kind, name),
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

fn agent_ref<'s>(attributes: &'s Attributes, resource: &'s Attributes, kind: Kind, span_name: &'s str) -> AgentRef<'s> {
    let id = attributes.field(&["stoa.agent_id", "stoa.from_agent_id"]).or_else(|| resource.field(&["stoa.agent_id"]));
    // `gen_ai.agent.id` is usually the framework's own, and new on each run; a registry's has its own form.
    let own_id = attributes.field(&["gen_ai.agent.id"]);

    let id = id.or_else(|| own_id.clone().filter(|id| is_agent_id(id)));
    let in_span_name = || span_name.strip_prefix("invoke_agent ").map(Cow::Borrowed);
    if let Some(name) = attributes.field(&["gen_ai.agent.name", "agent.name", "agent_name"]).or_else(in_span_name) {
        return AgentRef { id, name: Some(name), ..AgentRef::default() };
    }
    let guess = || {
        let of_run = || attributes.field(&["graph.node.id"]).or(Some(span_name.into()));
        let name = attributes.field(&["stoa.agent_hint.qualname", "stoa.agent_hint", "ai.telemetry.functionId"]);
        let name = name.or(own_id).or_else(|| of_run().filter(|name| kind == Kind::AgentRun && !name.is_empty()));
        [attributes.field(&["stoa.agent_hint.module"]), name]
    };
    let [module, name] = attributes.pair("stoa.agent_hint", ["module", "qualname"]).unwrap_or_else(guess);
    AgentRef { id, name, module, is_guess: true }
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
