//! OTLP JSON, a batch to a line or indented.

mod conventions;
mod wire;

use conventions::event;
use wire::{Batch, Span, text};

use super::{Flaw, Sink};
use crate::assess::runtime::event::Position;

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
