//! OTLP JSON, a batch to a line or indented.

mod conventions;
mod span;
mod wire;

pub use conventions::CONVENTIONS;
use span::event;
use wire::{Batch, ScopeSpans, Span, text};

use super::{LineError, Sink};
use crate::assess::runtime::event::Position;
use crate::base::source::LineIndex;

pub fn read_line(line: &str, position: Position, sink: Sink) -> Result<(), LineError> {
    let batch: Batch = serde_json::from_str(line).map_err(|_| LineError::Malformed)?;
    if batch.resource_spans.is_none() && batch.resource_logs.is_none() {
        return Err(LineError::Unknown);
    }
    emit(&batch, |_| position, sink);
    Ok(())
}

/// Reads indented batches, and places each span at the line of its id. Returns where the JSON is malformed, if it is.
pub fn read_document(document: &[u8], file: u32, sink: Sink) -> Option<Position> {
    let lines = LineIndex::new(document);
    let position_at =
        |offset| Position { file, line: lines.line_at(offset), offset: lines.start_before(offset) as u64 };
    let position_of = |span: &Span| {
        let address = text(&span.span_id).map(str::as_ptr).filter(|id| document.as_ptr_range().contains(id));
        position_at(address.map_or(0, |id| id.addr() - document.as_ptr().addr()))
    };
    let body = document.strip_prefix("\u{feff}".as_bytes()).unwrap_or(document);
    for batch in serde_json::Deserializer::from_slice(body).into_iter() {
        match batch {
            Ok(batch) => emit(&batch, position_of, sink),
            Err(error) => {
                return Some(position_at(lines.start_of(error.line().max(1) as u32).unwrap_or(document.len())));
            }
        }
    }
    None
}

fn emit(batch: &Batch, position_of: impl Fn(&Span) -> Position, sink: Sink) {
    for group in batch.resource_spans.iter().flatten() {
        for ScopeSpans { scope, spans } in &group.scope_spans {
            let scope = scope.as_ref().and_then(|scope| text(&scope.name));
            spans.iter().for_each(|span| sink(&event(span, scope, &group.resource.attributes, position_of(span))));
        }
    }
}
