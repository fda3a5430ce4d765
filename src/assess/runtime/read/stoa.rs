//! `stoa-trace/1.0`.

use super::approval::{self, Statement};
use super::json::{Member, members};
use super::{LineError, Sink};
use crate::assess::runtime::event::{Amount, Approval, Event, Format, Kind, Outcome, Position};
use crate::assess::runtime::timestamp::Clock;

#[derive(Default)]
pub struct Reader {
    clock: Clock,
    has_header: bool,
    has_spans: bool,
    pub dropped_spans: u64,
}

impl Reader {
    pub fn lacks_header(&self) -> bool {
        self.has_spans && !self.has_header
    }

    pub fn read(&mut self, line: &str, position: Position, sink: Sink) -> Result<(), LineError> {
        let mut span = Event { position, approval: Approval::Absent, ..Event::default() };
        let [mut kind, mut schema, mut dropped, mut delegator, mut amount, mut currency] = [Member::Null; 6];
        let (mut status, mut statement) = (None, Statement::default());
        members(line, |key, member| match key {
            "kind" => kind = member,
            "trace_id" => span.trace = member.text(),
            "span_id" => span.id = member.text(),
            "parent_span_id" => span.parent = member.text(),
            "agent_id" => span.agent.id = member.text(),
            "start_ts" => span.start = member.text().and_then(|text| self.clock.parse(&text)),
            "end_ts" => span.end = member.text().and_then(|text| self.clock.parse(&text)),
            "status" => status = member.text(),
            "redaction" => span.holds_content = member.text().is_some_and(|mode| mode == "content"),
            "capability" => span.capability = member.text(),
            "integration" => span.integration = member.text(),
            "provider" => span.provider = member.text(),
            "model" => span.model = member.text(),
            "tool" => span.tool = member.text(),
            "amount" => amount = member,
            "currency" => currency = member,
            "approval_span_id" => span.approval_span = member.text(),
            "from_agent_id" => delegator = member,
            "to_agent_id" => span.target = member.text(),
            "approval" => statement.read(member),
            "agent_hint" => {
                let hint = member.pair(["module", "qualname"]).unwrap_or_else(|| [None, member.text()]);
                [span.agent.module, span.agent.name] = hint;
                span.agent.is_guess = true;
            }
            "attrs" => {
                if let Some([Some(command), _]) = member.pair(["command", ""]) {
                    span.detail_mut().command = Some(command.into_owned());
                }
            }
            "schema" => schema = member,
            "dropped_spans" => dropped = member,
            _ => {}
        })
        .ok_or(LineError::Malformed)?;

        let kind = kind.text().ok_or(LineError::Unknown)?;
        if kind == "header" {
            return self.read_header(schema, dropped, position, sink);
        }
        span.kind = Kind::of_span(&kind).ok_or(LineError::Unknown)?;
        span.outcome = status.as_deref().map_or(Outcome::Ok, Outcome::of_status);
        if span.kind == Kind::Approval {
            span.outcome = approval::outcome(span.outcome, status.as_deref(), &statement);
        }
        if statement.grants() {
            span.approval = Approval::Granted;
        }
        span.agent.id = span.agent.id.or_else(|| delegator.text());
        if let [Some(value), currency] = amount.pair(["amount", "currency"]).unwrap_or([amount.text(), currency.text()])
        {
            span.amount = Amount::parse(&value, currency.as_deref());
            span.has_bad_amount = span.amount.is_none();
        }
        self.has_spans = true;
        sink(&span);
        Ok(())
    }

    fn read_header(
        &mut self,
        schema: Member,
        dropped: Member,
        position: Position,
        sink: Sink,
    ) -> Result<(), LineError> {
        if !schema.text().is_some_and(|schema| schema.starts_with("stoa-trace/1.")) {
            return Err(LineError::Unknown);
        }
        self.has_header = true;
        let dropped = dropped.text().and_then(|count| count.parse::<f64>().ok()).unwrap_or(0.0) as u64;
        if dropped > 0 {
            self.dropped_spans = self.dropped_spans.saturating_add(dropped);
            sink(&Event::gap(Format::Stoa, position, format!("the tracer dropped {dropped} of its spans")));
        }
        Ok(())
    }
}
