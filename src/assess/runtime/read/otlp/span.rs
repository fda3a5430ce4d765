//! A span as an event: what its framework's conventions say, unless `stoa.*` attributes say otherwise.

use std::borrow::Cow;

use super::conventions::{CONVENTIONS, Fact, Facts};
use super::wire::{Attributes, Span, text};
use crate::assess::runtime::event::{AgentRef, Amount, Approval, Event, Format, Hold, Kind, Outcome, Position};
use crate::assess::runtime::read::approval::{self, Statement};
use crate::assess::runtime::read::json::Member;
use crate::assess::runtime::timestamp::Timestamp;
use crate::model::facts::is_agent_id;

pub fn event<'s>(span: &'s Span, scope: Option<&'s str>, resource: &'s Attributes, position: Position) -> Event<'s> {
    let facts = Facts::of(span, scope);
    // Most spans have none of Stoa's attributes, and are spared the search for each.
    let has_own = span.attributes.iter().any(|(key, _)| key.starts_with("stoa."));
    let own = if has_own { &span.attributes } else { Attributes::NONE };
    let statement = statement(own);
    let kind = kind(&facts, own, &statement);
    let field = |scalar| text(scalar).map(Cow::Borrowed);
    let mut event = Event {
        kind,
        format: Format::Otlp,
        position,
        trace: field(&span.trace_id),
        id: field(&span.span_id),
        parent: field(&span.parent_span_id).filter(|id| id.bytes().any(|digit| digit != b'0')),
        start: text(&span.start_time_unix_nano).and_then(Timestamp::from_nanoseconds),
        end: text(&span.end_time_unix_nano).and_then(Timestamp::from_nanoseconds),
        agent: agent_ref(&facts, own, resource, kind),
        service: resource.field(&["service.name"]).filter(|name| !name.starts_with("unknown_service")),
        parent_outcome: facts.get(Fact::ParentOutcome).and_then(|word| word.parse().ok()),
        ..Event::default()
    };
    (event.outcome, event.hold) = match facts.get(Fact::Outcome).as_deref() {
        Some("held") => (Outcome::NotRun, Hold::Held),
        Some("held_if_gated") => (Outcome::Ok, Hold::IfGated),
        word => (word.and_then(|word| word.parse().ok()).unwrap_or_default(), Hold::None),
    };
    let status = own.first(&["stoa.status"]);
    if let Some(status) = status.filter(|_| event.outcome != Outcome::NotRun) {
        (event.outcome, event.hold) = (Outcome::of_status(status), Hold::None);
    }
    // An action may name a span of no known kind as its approval.
    if matches!(kind, Kind::Approval | Kind::Other) {
        event.outcome = approval::outcome(event.outcome, status, &statement);
    }
    if kind != Kind::Other {
        add_stated(&mut event, own, &statement);
        add_conventional(&mut event, &facts);
        event.detail_mut().host = resource.first(&["host.name"]).map(str::to_owned);
    }
    if kind == Kind::ToolCall && event.tool.is_none() {
        event.tool = field(&span.name).filter(|name| name != "execute_tool");
    }
    event
}

fn kind(facts: &Facts, own: &Attributes, statement: &Statement) -> Kind {
    if let Some(kind) = own.first(&["stoa.kind"]).and_then(Kind::of_span) {
        return kind;
    }
    let has = |keys: &[&str]| own.first(keys).is_some();
    let conventional = facts.get(Fact::Kind);
    let likely = || Kind::of_span(&facts.get(Fact::LikelyKind).filter(|_| conventional.is_none())?);
    match conventional.as_deref().and_then(Kind::of_span) {
        Some(kind) => kind,
        None if has(&["stoa.tool"]) => Kind::ToolCall,
        None if has(&["stoa.capability", "stoa.amount", "stoa.amount.amount"]) => Kind::Action,
        None if has(&["stoa.to_agent_id"]) => Kind::Delegation,
        None if statement.is_made() => Kind::Approval,
        None if has(&["stoa.model"]) => Kind::LlmCall,
        None => likely().unwrap_or(if has(&["stoa.agent_id"]) { Kind::AgentRun } else { Kind::Other }),
    }
}

fn add_stated<'s>(event: &mut Event<'s>, own: &'s Attributes, statement: &Statement) {
    event.capability = own.field(&["stoa.capability"]);
    event.integration = own.field(&["stoa.integration"]);
    event.provider = own.field(&["stoa.provider"]);
    event.model = own.field(&["stoa.model"]);
    event.tool = own.field(&["stoa.tool"]);
    event.target = own.field(&["stoa.to_agent_id"]);
    event.approval_span = own.field(&["stoa.approval_span_id"]);
    event.holds_content = own.first(&["stoa.redaction"]) == Some("content");
    let [value, currency] = own.pair("stoa.amount", ["amount", "currency"]).unwrap_or_else(|| {
        let value = own.field(&["stoa.amount", "stoa.amount.amount", "stoa.amount.value"]);
        [value, own.field(&["stoa.amount.currency", "stoa.currency"])]
    });
    if let Some(value) = value {
        event.amount = Amount::parse(&value, currency.as_deref());
        event.has_bad_amount = event.amount.is_none();
    }
    event.approval = if statement.grants() {
        Approval::Granted
    } else if statement.is_made() || own.first(&["stoa.kind", "stoa.capability"]).is_some() {
        // Whoever wrote these attributes could have written an approval too.
        Approval::Absent
    } else {
        Approval::Unrecordable
    };
}

fn add_conventional<'s>(event: &mut Event<'s>, facts: &Facts<'s>) {
    event.holds_content |= facts.get(Fact::Content).is_some();
    event.coding_agent = facts.get(Fact::CodingAgent).and_then(|product| Format::of_coding_agent(&product));
    event.detail_mut().session = facts.get(Fact::Session).map(Cow::into_owned);
    match event.kind {
        Kind::LlmCall => {
            // A failed call names only the alias that was asked for, which would pass for a second model.
            let has_answered = event.outcome == Outcome::Ok;
            let asked = || facts.get(Fact::AskedModel).filter(|_| has_answered);
            event.model = event.model.take().or_else(|| facts.get(Fact::Model)).or_else(asked);
            event.provider = event.provider.take().or_else(|| CONVENTIONS.provider(&facts.get(Fact::Provider)?));
        }
        Kind::ToolCall | Kind::Action => {
            event.tool = event.tool.take().or_else(|| facts.get(Fact::Tool));
            event.arguments = facts.get(Fact::Arguments);
            event.resumed_by = facts.get(Fact::ResumedBy);
            event.is_framework_tool = facts.get(Fact::FrameworkTool).is_some();
            event.is_served = facts.get(Fact::Served).is_some();
            if facts.get(Fact::Approved).is_some() {
                event.approval = Approval::Granted;
            }
            let detail = event.detail_mut();
            detail.call_id = facts.get(Fact::CallId).map(Cow::into_owned);
            detail.command = facts.get(Fact::Command).map(Cow::into_owned);
        }
        Kind::Delegation => event.target = event.target.take().or_else(|| facts.get(Fact::Target)),
        _ => {}
    }
}

fn agent_ref<'s>(facts: &Facts<'s>, own: &'s Attributes, resource: &'s Attributes, kind: Kind) -> AgentRef<'s> {
    let id = own.field(&["stoa.agent_id", "stoa.from_agent_id"]).or_else(|| resource.field(&["stoa.agent_id"]));
    // A framework's id is usually its own, and new on each run; a registry's has its own form.
    let frameworks_id = facts.get(Fact::AgentId);
    let id = id.or_else(|| frameworks_id.clone().filter(|id| is_agent_id(id)));
    if let Some(name) = facts.get(Fact::Agent) {
        return AgentRef { id, name: Some(name), ..AgentRef::default() };
    }
    let guess = || {
        let name = own.field(&["stoa.agent_hint.qualname", "stoa.agent_hint"]).or_else(|| facts.get(Fact::AgentGuess));
        let name = name.or(frameworks_id).or_else(|| (kind == Kind::AgentRun).then(|| facts.get(Fact::RunName))?);
        [own.field(&["stoa.agent_hint.module"]), name]
    };
    let [module, name] = own.pair("stoa.agent_hint", ["module", "qualname"]).unwrap_or_else(guess);
    AgentRef { id, name, module, is_guess: true }
}

/// From `stoa.approval`, as one value or as an attribute for each member.
fn statement(own: &Attributes) -> Statement {
    let mut statement = Statement::default();
    for (key, value) in own.iter() {
        let member = key.strip_prefix("stoa.approval.").or((key == "stoa.approved_by").then_some("approved_by"));
        match member {
            Some(member) => statement.add(member, value.text().as_deref()),
            None if key == "stoa.approval" => {
                let text = value.text().unwrap_or_default();
                statement.read(if text.starts_with('{') { Member::Raw(&text) } else { Member::Plain(&text) });
            }
            None => {}
        }
    }
    statement
}
