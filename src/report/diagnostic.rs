//! A finding drawn as a compiler draws an error: labelled lines of code, notes, and help.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::items::Item;
use super::style::printable;
use crate::base::source::Location;
use crate::diff::compare::Excerpt;
use crate::rules::FlowRole;

/// Wider than any snippet, which the renderer would otherwise cut.
const WIDTH: usize = 1200;

/// A line of code, with the labels of all the locations on it.
struct Line<'a> {
    location: &'a Location,
    snippet: &'a str,
    labels: Vec<&'a str>,
    is_primary: bool,
}

pub fn render(item: &Item, excerpts: &[Excerpt], fails_gate: bool) -> String {
    let finding = item.first();
    let level = if fails_gate { Level::ERROR } else { Level::WARNING };
    let title = level.with_name(finding.severity.to_string()).primary_title(&finding.title).id(&finding.rule_id);
    let message = printable(finding.message.as_deref().unwrap_or(""));
    let lines = lines(excerpts);
    let blocks = lines.chunk_by(|Line { location, .. }, Line { location: next, .. }| {
        (&location.path, location.cell, location.line + 1) == (&next.path, next.cell, next.line)
    });
    let group = Group::with_title(title).elements(blocks.map(block));
    let is_drawn = |path: &str| lines.iter().any(|line| *line.location.path == *path);
    let declared = finding.assessment.declared_ref.as_ref().filter(|declared| !is_drawn(&declared.path));
    let notes = [
        Some(message.into_owned()).filter(|message| !message.is_empty()),
        item.other_sources(),
        declared.map(|location| format!("declared at {location}")),
        finding.trace_ref.as_ref().map(|location| format!("observed at {location}")),
        finding.review.as_ref().map(|review| format!("reviewed: {review}")),
        finding.review.as_ref().and_then(|review| Some(format!("the review says: {}", review.reasoning.as_ref()?))),
        finding.trace_ref.is_none().then(|| format!("for `stoa dismiss`: {}", item.fingerprints())),
    ];
    let notes = notes.into_iter().flatten().map(|note| Level::NOTE.message(printable(&note).into_owned()));
    let group = group.elements(notes).element(Level::HELP.message(&finding.remediation));
    Renderer::styled().term_width(WIDTH).render(&[group]) + "\n"
}

/// Neighbouring excerpts of one line are drawn once. A step in the middle of a flow yields to any other label there.
fn lines(excerpts: &[Excerpt]) -> Vec<Line<'_>> {
    let same_line = |Excerpt { label, snippet, .. }: &Excerpt, next: &Excerpt| {
        (&label.location.path, label.location.line, snippet)
            == (&next.label.location.path, next.label.location.line, &next.snippet)
    };
    let lines = excerpts.chunk_by(same_line).map(|excerpts| {
        let notable = excerpts.iter().filter(|excerpt| excerpt.label.role != Some(FlowRole::Propagation));
        let mut labels: Vec<&str> = notable.map(|excerpt| excerpt.label.text).collect();
        labels.dedup();
        let first = &excerpts[0];
        Line {
            location: &first.label.location,
            snippet: &first.snippet,
            labels: if labels.is_empty() { vec![first.label.text] } else { labels },
            is_primary: excerpts.iter().any(|excerpt| excerpt.is_primary),
        }
    });
    lines.collect()
}

/// Consecutive lines of one file.
fn block<'a>(lines: &[Line<'a>]) -> Element<'a> {
    let Line { location, snippet, .. } = lines[0];
    if snippet.is_empty() {
        return Origin::path(printable(&location.path)).line(location.line as usize).into();
    }
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for line in lines {
        let start = text.len();
        text += &printable(line.snippet);
        let kind = if line.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        let cell = line.location.cell.map(|cell| format!(" in cell {cell}")).unwrap_or_default();
        annotations.push(kind.span(start..text.len()).label(line.labels.join(" and ") + &cell));
        text.push('\n');
    }
    let snippet = Snippet::source(text).path(printable(&location.path)).line_start(location.line as usize);
    snippet.annotations(annotations).into()
}
