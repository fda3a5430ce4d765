//! Parses around what the grammars get wrong, so that an error costs only the code it touches.
//! Every repair keeps each byte's offset, and text is always read from the original.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::syntax::Tree;
use crate::base::source::{FileKind, LineIndex, Span};

const SYNTAX_ERROR: &str = "a syntax error";
/// Each attempt parses the whole file again.
const MAX_STATEMENTS_DROPPED: usize = 4;
/// The Python grammar takes quadratic time over a run of comment lines.
const MAX_COMMENT_RUN: usize = 40;

/// A string, a comment, a bracket or a line end.
static PYTHON_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?s-u)""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*\n|[(\[{}\])\n]"#)
});

/// The tree, and the code that is not in it.
pub fn parse(kind: FileKind, code: &str) -> (Tree, Vec<(Span, &'static str)>) {
    if let Some(tree) = repaired_before_parsing(kind, code) {
        return (tree, Vec::new());
    }
    let mut input = Cow::Borrowed(code.as_bytes());
    let blanked = if kind.is_python() { blank_comment_runs(code, &mut input) } else { Vec::new() };
    let mut tree = Tree::parse(kind, &input);
    let mut lost = Vec::new();
    let mut attempt = |tree: &mut Tree, repair: &mut dyn FnMut(&mut [u8]) -> usize| {
        let mut repaired = input.to_vec();
        let cost = repair(&mut repaired);
        let retried = (repaired != *input).then(|| Tree::parse(kind, &repaired));
        let Some(retried) = retried.filter(|retried| error_bytes(retried) + cost < error_bytes(tree)) else {
            return false;
        };
        (*tree, input) = (retried, Cow::Owned(repaired));
        true
    };
    if !tree.errors.is_empty() {
        attempt(&mut tree, &mut |bytes| {
            if kind.is_python() {
                repair_python(bytes)
            } else {
                repair_typescript(bytes)
            }
            0
        });
    }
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
        let dropped = attempt(&mut tree, &mut |bytes| {
            blank(&mut bytes[statement.clone()]);
            if swallows { 0 } else { statement.len() }
        });
        if !dropped {
            break;
        }
        lost.push(Span { start: statement.start as u32, end: statement.end as u32 });
    }
    lost.extend(tree.errors.iter().filter(|error| holds_code(&tree, code, **error)));
    tree.comments.extend(blanked);
    tree.comments.sort();
    (tree, lost.into_iter().map(|span| (span, SYNTAX_ERROR)).collect())
}

/// A template's tag with a type, as in ``sql<{ id: string; }>`…` ``, is the commonest thing that
/// the grammar lacks. Repairing such a file first saves a parse.
fn repaired_before_parsing(kind: FileKind, code: &str) -> Option<Tree> {
    static TYPED_TAG: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\w<\s*(?:\w+<\s*)?(?:\{[^<>`()]*\}|[A-Z]\w*)[\s>\[\]]*>`"));
    memchr::memmem::find(code.as_bytes(), b">`").filter(|_| !kind.is_python())?;
    let template = TYPED_TAG.find(code.as_bytes())?.end() as u32 - 1;
    let mut bytes = code.as_bytes().to_vec();
    repair_typescript(&mut bytes);
    let tree = Tree::parse(kind, &bytes);
    let is_code =
        tree.root(code).descendants().any(|node| node.span().start == template && node.kind() == "template_string");
    (is_code && tree.errors.is_empty()).then_some(tree)
}

fn error_bytes(tree: &Tree) -> usize {
    tree.errors.iter().map(|error| (error.end - error.start) as usize + 1).sum()
}

fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}

/// Returns the comments that it blanked.
fn blank_comment_runs(code: &str, input: &mut Cow<[u8]>) -> Vec<Span> {
    let mut blanked = Vec::new();
    if memchr::memchr_iter(b'#', code.as_bytes()).nth(MAX_COMMENT_RUN).is_none() {
        return blanked;
    }
    // A line that starts with `#` may lie in a string, so the comments are sought, once a run is met.
    let mut comments = None;
    let (mut run, mut offset) = (0, 0);
    for line in code.split_inclusive('\n') {
        let text = line.trim_start();
        if text.starts_with('#') {
            run += 1;
        } else if !text.is_empty() {
            run = 0;
        }
        offset += line.len();
        let start = offset - text.len();
        if run > MAX_COMMENT_RUN && comments.get_or_insert_with(|| comment_starts(code)).binary_search(&start).is_ok() {
            blank(&mut input.to_mut()[start..offset]);
            blanked.push(Span::from(start..start + text.trim_end_matches('\n').len()));
        }
    }
    blanked
}

fn comment_starts(code: &str) -> Vec<usize> {
    let comments = PYTHON_TOKEN.find_iter(code.as_bytes()).filter(|token| token.as_bytes().starts_with(b"#"));
    comments.map(|comment| comment.start()).collect()
}

/// Fills the first group of each match.
fn overwrite(bytes: &mut [u8], pattern: &Regex, fill: u8) {
    let groups: Vec<Range<usize>> = pattern
        .captures_iter(bytes)
        .filter_map(|found| found.iter().skip(1).flatten().next().map(|group| group.range()))
        .collect();
    for group in groups {
        bytes[group].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = fill);
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

/// Removes valid type syntax that the grammar lacks.
fn repair_typescript(bytes: &mut [u8]) {
    static DROPPED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x-u) export\s+(type)\s*\*
            | [<,]\s*((?:in\s+out|in|out)\s)\s*[A-Z]
            | \w(<(?:[^<>`()]|<[^<>`()]*>){1,600}>)`
            | \w(<\s*typeof\s+import\([^()]*\)\s*>)\(
            | \b(await\s+)using\s"#,
        )
    });
    static AS_NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?-u)(import\(["'][^"'\n]*["']\))\.\w+[<|;,>\s\[)]"#));
    overwrite(bytes, &DROPPED, b' ');
    overwrite(bytes, &AS_NAME, b'_');
}

/// Removes type parameters, which may have defaults, and the star of `a[*[…]]`, and joins lines inside brackets, which may be
/// indented less than their block.
fn repair_python(bytes: &mut [u8]) {
    static PARAMETERS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\b(?:def|class|type)\s+\w+(\[(?:[^\[\]]|\[[^\[\]]*\])*\])"));
    static STARRED_INDEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\w\[(\*)[\[(]"));
    overwrite(bytes, &PARAMETERS, b' ');
    overwrite(bytes, &STARRED_INDEX, b' ');
    let (mut depth, mut breaks, mut comments) = (0usize, Vec::new(), Vec::new());
    for token in PYTHON_TOKEN.find_iter(bytes) {
        match token.as_bytes() {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
            b"\n" if depth > 0 => breaks.push(token.start()),
            // The grammar ends a block at a comment that is indented less, if it follows a decorator.
            comment @ [b'#', ..] if memchr::memmem::find(comment, b"stoa:").is_none() => comments.push(token.range()),
            _ => {}
        }
    }
    comments.into_iter().for_each(|comment| blank(&mut bytes[comment]));
    if depth == 0 {
        breaks.into_iter().for_each(|at| bytes[at] = b' ');
    }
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
