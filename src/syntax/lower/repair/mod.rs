//! Parses around what the grammars get wrong, so that an error costs only the code it touches.
//! Every repair keeps each byte's offset, and text is always read from the original.

mod python;
mod type_extent;
mod typescript;

use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::Regex;

use super::syntax::Tree;
use crate::base::source::{FileKind, LineIndex, Span};

const SYNTAX_ERROR: &str = "a syntax error";
const NOT_CODE: &str = "too many syntax errors to be code, so the parser gave up";
/// Each attempt parses the whole file again.
const MAX_STATEMENTS_DROPPED: usize = 4;
/// The grammars take quadratic time over a longer run of comment lines.
const MAX_COMMENT_RUN: usize = 40;

/// The text that the parser will be given next.
struct Draft<'a> {
    bytes: Vec<u8>,
    /// Those of the last parse, in order.
    errors: &'a [Span],
    /// Those that were blanked.
    comments: Vec<Span>,
}

type Repair = fn(&mut Draft);

impl Draft<'_> {
    fn has_error_in(&self, part: Range<usize>) -> bool {
        let next = self.errors.partition_point(|error| (error.end as usize) < part.start);
        self.errors.get(next).is_some_and(|error| error.start as usize <= part.end)
    }
}

/// The tree, and the code that is not in it.
pub fn parse(kind: FileKind, code: &str) -> (Tree, Vec<(Span, &'static str)>) {
    if let Some(tree) = repaired_before_parsing(kind, code) {
        return (tree, Vec::new());
    }
    let mut input = Cow::Borrowed(code.as_bytes());
    let mut blanked = if kind.is_python() { python::blank_comment_runs(code, &mut input) } else { Vec::new() };
    let mut tree = Tree::parse(kind, &input);
    let mut lost = Vec::new();
    // `cost` is how much code the repair gives up.
    let mut attempt = |tree: &mut Tree, cost: usize, repair: &dyn Fn(&mut Draft)| {
        let mut draft = Draft { bytes: input.to_vec(), errors: &tree.errors, comments: Vec::new() };
        repair(&mut draft);
        let Draft { bytes, comments, .. } = draft;
        let retried = (bytes != *input).then(|| Tree::parse(kind, &bytes));
        let is_better = |retried: &Tree| !retried.is_cut_short && error_bytes(retried) + cost < error_bytes(tree);
        let Some(retried) = retried.filter(is_better) else { return false };
        (*tree, input) = (retried, Cow::Owned(bytes));
        blanked.extend(comments);
        true
    };
    if tree.is_cut_short && !kind.is_python() {
        attempt(&mut tree, 0, &|draft| typescript::blank_comment_runs(code, draft));
    }
    for repair in if kind.is_python() { python::REPAIRS } else { typescript::REPAIRS } {
        if !tree.errors.is_empty() {
            attempt(&mut tree, 0, repair);
        }
    }
    let reason = if tree.is_cut_short { NOT_CODE } else { SYNTAX_ERROR };
    for _ in 0..MAX_STATEMENTS_DROPPED {
        let Some(error) = tree.errors.iter().max_by_key(|error| error.end - error.start) else { break };
        // The cause may lie earlier than the error, in the same top-level node.
        let around =
            tree.root(code).children().find(|node| error.start < node.span().end).map_or(*error, |node| node.span());
        let statement =
            broken_statement(kind, code, Span { start: around.start.min(error.start), end: around.end.max(error.end) });
        // An unclosed bracket can swallow the statements after it and leave only a small error.
        let end = statement.end as u32;
        let swallows = tree.root(code).children().any(|node| node.span().start < end && end < node.span().end);
        let cost = if swallows { 0 } else { statement.len() };
        if !attempt(&mut tree, cost, &|draft| blank(&mut draft.bytes[statement.clone()])) {
            break;
        }
        lost.push(Span { start: statement.start as u32, end: statement.end as u32 });
    }
    lost.extend(tree.errors.iter().filter(|error| holds_code(&tree, code, **error)));
    tree.comments.extend(blanked);
    tree.comments.sort();
    (tree, lost.into_iter().map(|span| (span, reason)).collect())
}

/// Type arguments that the grammar lacks can pass for comparisons, with no error and no call.
fn repaired_before_parsing(kind: FileKind, code: &str) -> Option<Tree> {
    let has = |text: &str| memchr::memmem::find(code.as_bytes(), text.as_bytes()).is_some();
    if kind.is_python() || ![">`", "import(", "<<"].into_iter().any(has) {
        return None;
    }
    let mut bytes = code.as_bytes().to_vec();
    typescript::around_angle_brackets(&mut bytes);
    (bytes != code.as_bytes()).then(|| Tree::parse(kind, &bytes)).filter(|tree| tree.errors.is_empty())
}

fn error_bytes(tree: &Tree) -> usize {
    tree.errors.iter().map(|error| (error.end - error.start) as usize + 1).sum()
}

fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}

/// The lines that start with a sign, after the first few of each run, without their indentation.
fn late_in_runs(code: &str, sign: &str) -> Vec<Range<usize>> {
    let (mut late, mut run, mut start) = (Vec::new(), 0, 0);
    for end in memchr::memchr_iter(b'\n', code.as_bytes()).chain([code.len()]) {
        let text = code[start..end].trim_ascii_start();
        if text.starts_with(sign) {
            run += 1;
            late.extend((run > MAX_COMMENT_RUN).then_some(end - text.len()..end));
        } else if !text.is_empty() {
            run = 0;
        }
        start = end + 1;
    }
    late
}

/// The one group of each match. What follows a group may be part of the next match.
fn groups(pattern: &Regex, bytes: &[u8]) -> Vec<Range<usize>> {
    let after = |at: usize| Some(pattern.captures_at(bytes, at)?.iter().skip(1).flatten().next()?.range());
    std::iter::successors(after(0), |group| after(group.end)).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

/// The first top-level statement within an error that does not parse on its own.
fn broken_statement(kind: FileKind, code: &str, error: Span) -> Range<usize> {
    let bytes = code.as_bytes();
    let begins = |at: &usize| {
        let line = &bytes[*at..];
        let continues = ["else", "elif", "except", "finally"].iter().any(|word| line.starts_with(word.as_bytes()));
        line.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_') && !continues
    };
    let lines = LineIndex::new(code);
    let line_starts = || lines.starts().iter().copied().filter(begins);
    let mut start = line_starts().take_while(|at| *at <= error.start as usize).last().unwrap_or(0);
    for end in line_starts().filter(|at| *at > error.start as usize) {
        let mut statement = &code[start..end];
        // A decorator belongs to the statement after it.
        if let Some(at) = statement.find("\n@") {
            statement = &statement[..at];
        }
        if end >= error.end as usize || !Tree::parse(kind, statement.as_bytes()).errors.is_empty() {
            return start..start + statement.len();
        }
        start = end;
    }
    start..code.len()
}

/// Whether an error lies in code, and not in a type or in the text of markup.
fn holds_code(tree: &Tree, code: &str, error: Span) -> bool {
    let mut node = tree.root(code);
    let encloses = |span: Span| span.start <= error.start && error.end <= span.end;
    while let Some(child) = node.children().find(|child| encloses(child.span())) {
        match child.kind() {
            "type_annotation"
            | "type_arguments"
            | "type_parameters"
            | "type_alias_declaration"
            | "interface_declaration"
            | "ambient_declaration"
            | "type_parameter" => return false,
            "ERROR" => break,
            _ => node = child,
        }
    }
    let text = node.slice(error.start, error.end);
    !matches!(node.kind(), "jsx_element" | "string" | "jsx_attribute") || text.contains(['{', '<'])
}
