//! A finding drawn as a compiler draws an error: the source, the steps, the sink, and the mend.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::style::printable;
use crate::model::registry::Finding;

/// Wider than any snippet, which the renderer would otherwise cut.
const WIDTH: usize = 1200;

struct Step<'a> {
    path: &'a str,
    line: u32,
    cell: Option<u32>,
    snippet: &'a str,
    label: &'a str,
}

pub fn render(finding: &Finding, fails_gate: bool) -> String {
    let level = if fails_gate { Level::ERROR } else { Level::WARNING };
    let title = level.with_name(finding.severity.to_string()).primary_title(&finding.title).id(&finding.rule_id);
    let message = printable(finding.message.as_deref().unwrap_or(""));
    let sink = Step {
        path: &finding.path,
        line: finding.line,
        cell: finding.cell,
        snippet: if finding.category == "runtime" { "" } else { &finding.snippet },
        label: "",
    };
    let mut steps: Vec<Step> = Vec::new();
    for step in &finding.flow {
        let label = if step.role == "propagation" { "through here" } else { &step.role };
        let step = Step {
            path: step.path.as_deref().unwrap_or(&finding.path),
            line: step.line,
            cell: step.cell,
            snippet: &step.snippet,
            label,
        };
        match steps
            .last_mut()
            .filter(|last| (last.path, last.line, last.snippet) == (step.path, step.line, step.snippet))
        {
            Some(last) if last.label == "source" && label == "sink" => last.label = "source and sink",
            Some(last) if label == "sink" => last.label = label,
            Some(_) => {}
            None => steps.push(step),
        }
    }
    if steps.is_empty() {
        steps.push(sink);
    }

    let by_file =
        steps.chunk_by(|step, next| (step.path, step.cell) == (next.path, next.cell) && next.line == step.line + 1);
    let group = Group::with_title(title).elements(by_file.map(excerpt));
    let notes = [
        Some(message.into_owned()).filter(|message| !message.is_empty()),
        finding.assessment.declared_ref.as_ref().map(|location| format!("declared at {location}")),
        finding.trace_ref.as_ref().map(|location| format!("observed at {location}")),
        finding.review.as_ref().map(|review| format!("reviewed: {review}")),
        finding.review.as_ref().and_then(|review| Some(format!("the review says: {}", review.reasoning.as_ref()?))),
    ];
    let notes = notes.into_iter().flatten().map(|note| Level::NOTE.message(printable(&note).into_owned()));
    let group = group.elements(notes).element(Level::HELP.message(&finding.remediation));
    Renderer::styled().term_width(WIDTH).render(&[group]) + "\n"
}

/// Steps on consecutive lines of one file.
fn excerpt<'a>(steps: &[Step<'a>]) -> Element<'a> {
    let first = &steps[0];
    if first.snippet.is_empty() {
        return Origin::path(printable(first.path)).line(first.line as usize).into();
    }
    let (mut text, mut marks) = (String::new(), Vec::new());
    for step in steps {
        let start = text.len();
        text += &printable(step.snippet);
        let kind = if step.label.is_empty() || step.label.ends_with("sink") {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        let label =
            step.cell.map_or(step.label.into(), |cell| format!("{} in cell {cell}", step.label).trim().to_owned());
        marks.push(kind.span(start..text.len()).label(Some(label).filter(|label| !label.is_empty())));
        text.push('\n');
    }
    Snippet::source(text).path(printable(first.path)).line_start(first.line as usize).annotations(marks).into()
}
