//! `stoa: ignore[RULE] reason` and `stoa: ignore-file[RULE] reason`, in real comments only.

use std::ops::Range;

use super::excerpt::FileView;
use crate::base::source::Redacted;
use crate::input::config::unknown_rule;
use crate::rules;

const MARK: &str = "stoa:";
/// A comment inside a longer line of a data file is not looked for.
const MAX_LINE_LENGTH: usize = 2000;
/// Each directive reads the lines around its comment, however long they are.
const MAX_PER_LINE: usize = 100;

pub struct Suppression {
    pub rules: Vec<&'static str>,
    pub reason: Option<Redacted>,
    pub line: u32,
    /// `None` for the whole file.
    scope: Option<Scope>,
}

struct Scope {
    /// The comment's own line, or the next one if it stands alone.
    line: Range<usize>,
    statement: Option<Range<usize>>,
    /// The comment stands above the statement, or ends it, and so covers all of it.
    covers_statement: bool,
}

impl Suppression {
    pub fn is_for_file(&self) -> bool {
        self.scope.is_none()
    }

    /// Which of the sorted offsets of one rule's findings it covers. A comment in the middle of a
    /// long statement that has a finding on its own line covers that line alone.
    pub fn covered(&self, offsets: &[usize]) -> Range<usize> {
        let Some(scope) = &self.scope else { return 0..offsets.len() };
        let within = |span: &Range<usize>| {
            offsets.partition_point(|at| *at < span.start)..offsets.partition_point(|at| *at <= span.end)
        };
        let on_line = within(&scope.line);
        match &scope.statement {
            Some(statement) if scope.covers_statement || on_line.is_empty() => {
                within(&(statement.start.min(scope.line.start)..statement.end.max(scope.line.end)))
            }
            _ => on_line,
        }
    }
}

/// A file's suppressions, and a warning for each mistake in one.
pub fn find(text: FileView) -> (Vec<Suppression>, Vec<String>) {
    let (mut found, mut warnings) = (Vec::new(), Vec::new());
    let code = text.file.code();
    let (mut opening_line, mut count) = (0, 0);
    for at in memchr::memmem::find_iter(code.as_bytes(), MARK) {
        let Some(directive) = code[at + MARK.len()..].trim_start_matches(' ').strip_prefix("ignore") else { continue };
        let Some(comment) = comment_around(text, at) else { continue };
        let start = code.len() - directive.len();
        let end = text.file.code().floor_char_boundary(comment.end.min(start + MAX_LINE_LENGTH)).max(start);
        let written = code[start..end].split('\n').next().unwrap_or("");
        let line = text.file.location(at as u32).line;
        let mut warn = |problem: String| warnings.push(format!("{}:{line}: {problem}", text.file.path));
        let opened = text.file.line_around(comment.start as u32).start;
        (opening_line, count) = (opened, if opened == opening_line { count + 1 } else { 1 });
        if count > MAX_PER_LINE {
            if count == MAX_PER_LINE + 1 {
                warn(format!("only {MAX_PER_LINE} suppressions are read from one line or comment; split it"));
            }
            continue;
        }

        let for_file = written.strip_prefix("-file").or_else(|| written.strip_prefix("_file"));
        let list = for_file.unwrap_or(written).trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let Some((ids, reason)) = list.filter(|(ids, _)| !ids.trim().is_empty()) else {
            warn("this comment suppresses nothing; name the rules, as in `stoa: ignore[SEC003] reason`".into());
            continue;
        };
        let mut rules = Vec::new();
        for id in ids.split([',', ' ']).filter(|id| !id.is_empty()) {
            match rules::find(id) {
                Some(rule) => rules.push(rule.id),
                None => warn(unknown_rule(id, rules::all().map(|rule| rule.id))),
            }
        }
        let reason =
            reason.trim().trim_end_matches("*/").trim_end_matches("-->").trim_start_matches([':', '-', '—']).trim();
        let reason = (!reason.is_empty()).then(|| Redacted::new(reason));
        found.push(Suppression { rules, reason, line, scope: for_file.is_none().then(|| scope(text, comment)) });
    }
    (found, warnings)
}

fn comment_around(text: FileView, at: usize) -> Option<Range<usize>> {
    if let Some(module) = text.module {
        let comment = module.comments.get(module.comments.partition_point(|comment| comment.end as usize <= at))?;
        return (comment.start as usize <= at).then(|| comment.range());
    }
    let code = text.file.code();
    let near = code.ceil_char_boundary(at.saturating_sub(MAX_LINE_LENGTH));
    let line_start = code[near..at].rfind('\n').map(|end| near + end + 1).or((near == 0).then_some(0))?;
    let (mut quote, mut previous) = (None, ' ');
    for (offset, letter) in code[line_start..at].char_indices() {
        let rest = &code[line_start + offset..];
        match quote {
            Some(open) if letter == open && previous != '\\' => quote = None,
            Some(_) => {}
            None if matches!(letter, '"' | '\'') && !previous.is_alphanumeric() => quote = Some(letter),
            None if " \t,\"'".contains(previous)
                && ["#", "//", "/*", "<!--"].iter().any(|mark| rest.starts_with(mark)) =>
            {
                return Some(line_start + offset..text.file.line_around(at as u32).end as usize);
            }
            None => {}
        }
        previous = letter;
    }
    None
}

fn scope(text: FileView, comment: Range<usize>) -> Scope {
    let code = text.file.code();
    let line_at = |offset: usize| text.file.line_around(offset as u32).range();
    let (first, last) = (line_at(comment.start), line_at(comment.end.saturating_sub(1)));
    // Among JSX children a comment stands in braces.
    let is_blank = |part: &str| part.chars().all(|letter| letter.is_whitespace() || "{}".contains(letter));
    let before = code[first.start..comment.start].trim_end();
    let stands_alone = matches!(before.trim_start(), "" | "{") && is_blank(&code[comment.end.min(last.end)..last.end]);
    if !stands_alone {
        let end = first.start + before.trim_end_matches([';', ':', '{', ' ']).len();
        let statement = text.statement_at(end.saturating_sub(1).max(first.start) as u32).map(|span| span.range());
        let covers_statement =
            statement.as_ref().is_some_and(|span| span.start >= first.start || span.end <= comment.start);
        return Scope { line: first, statement, covers_statement };
    }
    // Other comments may stand between it and the code; a few are enough, and keep the search linear.
    let is_comment = |line: &Range<usize>| {
        ["#", "//", "{/*"].iter().any(|mark| text.file.text()[line.clone()].trim_start().starts_with(mark))
    };
    let next = |line: &Range<usize>| (line.end < code.len()).then(|| line_at(line.end + 1));
    let line = std::iter::successors(next(&last), next).take(8).find(|line| !is_comment(line)).unwrap_or(last);
    let begins = line.end - text.file.text()[line.clone()].trim_start().len();
    let statement = text.statement_at(begins as u32).map(|span| span.range());
    Scope { line, covers_statement: statement.as_ref().is_some_and(|span| span.start == begins), statement }
}
