//! A finding drawn as a compiler draws an error: labelled lines of code, notes, and help.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::answers::{Answers, FindingRow};
use super::items::Item;
use super::style::{clipped, fitted, printable};
use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Confidence;
use crate::base::wording::some_of;
use crate::diff::compare::Excerpt;
use crate::rules::{self, FlowRole, Label};

/// Wider than any snippet, which the renderer would otherwise cut.
const WIDTH: usize = 1200;
/// For a line's number and the bar after it.
const GUTTER: usize = 8;
const AGENTS_NAMED: usize = 10;

/// A line of code, with the labels of all the locations on it.
struct Line<'a> {
    location: &'a Location,
    snippet: &'a str,
    labels: Vec<&'a str>,
    is_primary: bool,
}

pub fn render(item: &Item, excerpts: &[Excerpt], fails_gate: bool) -> String {
    draw(item, excerpts, fails_gate, &[], WIDTH)
}

/// From a registry alone, which holds the steps of a flow and no other related location.
pub fn of_record(row: &FindingRow, answers: &Answers, width: Option<usize>) -> String {
    let finding = row.finding;
    let agents: Vec<&str> = row.agents.iter().map(|index| answers.agents[*index].agent.title()).collect();
    let notes = [
        (!agents.is_empty()).then(|| format!("agents: {}", some_of(&agents, AGENTS_NAMED))),
        (finding.confidence < Confidence::High).then(|| format!("{} confidence", finding.confidence)),
        (finding.introduced == Some(true)).then(|| "introduced since the base".into()),
        (finding.suppressed)
            .then(|| format!("suppressed: {}", finding.suppression_reason.as_deref().unwrap_or("no reason given"))),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    let excerpt = |path: &str, line, cell, text, role, snippet: &Redacted| Excerpt {
        label: Label { location: Location { path: path.into(), line, column: 1, cell }, text, role },
        is_primary: (path, line) == (&finding.path, finding.line),
        snippet: snippet.clone(),
    };
    let steps = finding.flow.iter().map(|step| {
        let (text, role) = match &*step.role {
            "source" => ("source", FlowRole::Source),
            "sink" => ("sink", FlowRole::Sink),
            _ => ("through here", FlowRole::Propagation),
        };
        excerpt(step.path.as_ref().unwrap_or(&finding.path), step.line, step.cell, text, Some(role), &step.snippet)
    });
    let mut excerpts: Vec<Excerpt> = steps.collect();
    if excerpts.iter().all(|excerpt| !excerpt.is_primary) {
        let text = rules::find(&finding.rule_id).map_or("", |rule| rule.label);
        excerpts.push(excerpt(&finding.path, finding.line, finding.cell, text, None, &finding.snippet));
    }
    fitted(&draw(&Item(vec![finding]), &excerpts, false, &notes, width.unwrap_or(WIDTH)), width)
}

fn draw(item: &Item, excerpts: &[Excerpt], fails_gate: bool, more_notes: &[String], width: usize) -> String {
    let finding = item.first();
    let level = if fails_gate { Level::ERROR } else { Level::WARNING };
    let title = level.with_name(finding.severity.to_string()).primary_title(printable(&finding.title));
    let title = title.id(printable(&finding.rule_id));
    let message = printable(finding.message.as_deref().unwrap_or(""));
    let lines = lines(excerpts);
    let blocks = lines.chunk_by(|Line { location, .. }, Line { location: next, .. }| {
        (&location.path, location.cell, location.line.saturating_add(1)) == (&next.path, next.cell, next.line)
    });
    let group = Group::with_title(title).elements(blocks.map(|lines| block(lines, width - GUTTER)));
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
    let notes = notes.into_iter().flatten().chain(more_notes.iter().cloned());
    let notes = notes.map(|note| Level::NOTE.message(printable(&note).into_owned()));
    let group = group.elements(notes).element(Level::HELP.message(printable(&finding.remediation)));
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

/// Consecutive lines of one file. Code is cut to the width, and an underline leaves room for its label.
fn block<'a>(lines: &[Line<'a>], width: usize) -> Element<'a> {
    let Line { location, snippet, .. } = lines[0];
    if snippet.is_empty() {
        return Origin::path(printable(&location.path)).line(location.line as usize).into();
    }
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for line in lines {
        let start = text.len();
        text += &clipped(&printable(line.snippet), width);
        let kind = if line.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        let cell = line.location.cell.map(|cell| format!(" in cell {cell}")).unwrap_or_default();
        let label = line.labels.join(" and ") + &cell;
        let underlined = clipped(&text[start..], width.saturating_sub(label.len() + 1)).chars().count();
        let end = text[start..].char_indices().nth(underlined).map_or(text.len(), |(at, _)| start + at);
        annotations.push(kind.span(start..end).label(label));
        text.push('\n');
    }
    let snippet = Snippet::source(text).path(printable(&location.path)).line_start(location.line as usize);
    snippet.annotations(annotations).into()
}
