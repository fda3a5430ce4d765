//! Valid Python that the grammar rejects.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Draft, MAX_COMMENT_RUN, Repair, blank, groups, pattern};
use crate::base::source::Span;

pub const REPAIRS: &[Repair] = &[rewrite, wrap_annotations];

/// A string, a comment, a bracket, a star or a line end.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#""""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    pattern(&format!(r"(?s-u){strings}|#[^\n]*|[(\[{{}}\])\n]|\*\*?|\\\n"))
});

/// The grammar takes quadratic time over a run of comment lines. Returns the comments that it blanked.
pub fn blank_comment_runs(code: &str, input: &mut Cow<[u8]>) -> Vec<Span> {
    let mut blanked = Vec::new();
    if memchr::memchr_iter(b'#', code.as_bytes()).nth(MAX_COMMENT_RUN).is_none() {
        return blanked;
    }
    // A line that starts with `#` may lie in a string, so the comments are sought, once a run is met.
    let mut comments = None;
    for comment in super::late_in_runs(code, "#") {
        if comments.get_or_insert_with(|| comment_starts(code)).binary_search(&comment.start).is_ok() {
            blank(&mut input.to_mut()[comment.clone()]);
            blanked.push(Span::from(comment));
        }
    }
    blanked
}

fn comment_starts(code: &str) -> Vec<usize> {
    let comments = TOKEN.find_iter(code.as_bytes()).filter(|token| token.as_bytes().starts_with(b"#"));
    comments.map(|comment| comment.start()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    /// They may have defaults.
    TypeParameters(usize),
    Subscript,
    Other,
}

fn rewrite(draft: &mut Draft) {
    static GENERIC: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\b(?:def|class|type)[ \t]+[\w\x80-\xff]+[ \t]*(\[)"));
    static NO_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)\\([uUxN])[0-9a-zA-Z]{0,7}["']"#));
    let code = draft.bytes.clone();
    let generics: Vec<usize> = groups(&GENERIC, &code).into_iter().map(|bracket| bracket.start).collect();
    // Bytes and raw strings have no such escapes.
    groups(&NO_ESCAPE, &code).into_iter().for_each(|letter| draft.bytes[letter].fill(b'_'));
    let (mut open, mut breaks) = (Vec::new(), Vec::new());
    for token in TOKEN.find_iter(&code) {
        let (before, after) = code.split_at(token.start());
        match token.as_bytes() {
            b"[" if generics.binary_search(&token.start()).is_ok() => open.push(Bracket::TypeParameters(token.start())),
            b"[" if before.last().is_some_and(|last| last.is_ascii_alphanumeric() || b"_])".contains(last)) => {
                open.push(Bracket::Subscript)
            }
            b"(" | b"[" | b"{" => open.push(Bracket::Other),
            b")" | b"]" | b"}" => {
                if let Some(Bracket::TypeParameters(start)) = open.pop().filter(|_| open.is_empty()) {
                    draft.bytes[start..token.end()].fill(b' ');
                }
            }
            // A line inside brackets may be indented less than its block.
            b"\n" if !open.is_empty() => breaks.push(token.start()),
            b"\\\n" if before.trim_ascii_end().ends_with(b":") => draft.bytes[token.range()].fill(b' '),
            // Lowering knows the sign for a star by its text.
            b"*" if is_refused_star(before, &after[1..], open.last()) => draft.bytes[token.start()] = b'+',
            // The grammar ends a block at a comment that is indented less, if it follows a decorator.
            [b'#', ..] => {
                blank(&mut draft.bytes[token.range()]);
                draft.comments.push(token.range().into());
            }
            _ => {}
        }
    }
    if open.is_empty() {
        breaks.into_iter().for_each(|at| draft.bytes[at] = b' ');
    }
}

/// Outside a call or a display, the grammar takes a star only before a name.
fn is_refused_star(before: &[u8], after: &[u8], inside: Option<&Bracket>) -> bool {
    let (line_before, after) = (&before[..before.len() - trailing_blanks(before)], after.trim_ascii_start());
    let is_item = match inside {
        None => ["\n", ",", "=", "return", "yield", " in"].iter().any(|sign| line_before.ends_with(sign.as_bytes())),
        Some(Bracket::Subscript) => matches!(before.trim_ascii_end().last(), Some(b'[' | b',')),
        Some(_) => line_before.ends_with(b":"),
    };
    is_item && (after.first().is_some_and(|first| b"[({\"'-".contains(first)) || after.starts_with(b"await "))
}

fn trailing_blanks(text: &[u8]) -> usize {
    text.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// In an annotation the grammar reads `a[b]` as a type, which no call or operator may follow. A sign in place of the
/// space before it makes it an expression, and lowering knows that sign by its text.
fn wrap_annotations(draft: &mut Draft) {
    static SUBSCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:\w:|->)( )\w+\["));
    let lines = crate::base::source::LineIndex::new(&draft.bytes);
    for space in groups(&SUBSCRIPT, &draft.bytes) {
        let end = lines.start_of(lines.line_at(space.start) + 1).unwrap_or(draft.bytes.len());
        if draft.has_error_in(space.start..end) {
            draft.bytes[space].fill(b'+');
        }
    }
}
