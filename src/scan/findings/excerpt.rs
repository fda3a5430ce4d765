//! Pieces of a file: to show, and to recognise code by when its layout changes.

use std::ops::Range;

use crate::base::source::secrets::Secret;
use crate::base::source::{Location, Redacted, SourceFile, Span};
use crate::scan::sources::Sources;
use crate::syntax::ir::Module;

/// A longer line is shown only around the finding.
const MAX_SNIPPET_WIDTH: usize = 240;
const MAX_STATEMENT_LENGTH: u32 = 4000;
/// How many statements may nest in, or end before, the one that holds an offset.
const STATEMENTS_SEARCHED: usize = 512;

/// One file with what is known about it.
#[derive(Clone, Copy)]
pub struct FileView<'a> {
    pub file: &'a SourceFile,
    pub module: Option<&'a Module>,
    pub secrets: &'a [Secret],
}

impl Sources {
    pub fn text(&self, index: usize) -> FileView<'_> {
        FileView { file: &self.files[index], module: self.modules[index].as_deref(), secrets: &self.secrets[index] }
    }

    /// `None` for a location in a file that was not scanned.
    pub fn locate(&self, location: &Location) -> Option<(FileView<'_>, u32)> {
        let text = self.text(self.index_of(&location.path)?);
        Some((text, text.file.offset(location)?))
    }

    pub fn snippet(&self, location: &Location) -> Redacted {
        // The start of a JSON document, such as a plan, stands for all of it and says nothing.
        if location.path.ends_with(".json") && location.line == 1 && location.column <= 1 {
            return Redacted::default();
        }
        self.locate(location).map(|(text, offset)| text.redacted(text.snippet_range(offset))).unwrap_or_default()
    }
}

impl FileView<'_> {
    pub fn redacted(&self, part: Range<usize>) -> Redacted {
        Redacted::code(self.file.text(), part, self.secrets)
    }

    /// The line without its indentation, or a window of a long one.
    pub fn snippet_range(&self, offset: u32) -> Range<usize> {
        let (text, offset) = (self.file.text(), offset as usize);
        let near = text.ceil_char_boundary(offset.saturating_sub(2 * MAX_SNIPPET_WIDTH))
            ..text.floor_char_boundary(offset + 2 * MAX_SNIPPET_WIDTH);
        let mut start = text[near.start..offset].rfind('\n').map_or(near.start, |at| near.start + at + 1);
        let mut end = text[offset..near.end].find('\n').map_or(near.end, |at| offset + at);
        if text[start..end].trim().len() > MAX_SNIPPET_WIDTH {
            // The window ends between words: half of a secret from another file would not be recognised.
            let is_separator = |letter: char| letter.is_ascii_whitespace() || "\"'`,;".contains(letter);
            let from = text.floor_char_boundary(offset.saturating_sub(MAX_SNIPPET_WIDTH / 4).max(start));
            let to = text.floor_char_boundary((from + MAX_SNIPPET_WIDTH).min(end));
            start = text[start..from].rfind(is_separator).map_or(start, |at| start + at);
            end = text[to..end].find(is_separator).map_or(end, |at| to + at + 1);
        }
        let start = end - text[start..end].trim_start().len();
        start..start + text[start..end].trim_end().len()
    }

    /// The innermost statement that holds an offset.
    pub fn statement_at(&self, offset: u32) -> Option<Span> {
        let statements = &self.module?.statements;
        let earlier = &statements[..statements.partition_point(|statement| statement.start <= offset)];
        earlier.iter().rev().take(STATEMENTS_SEARCHED).find(|statement| offset < statement.end).copied()
    }

    /// The statement at an offset, or its line where there is none.
    pub fn code_at(&self, offset: u32) -> Range<usize> {
        let statement =
            self.statement_at(offset).filter(|statement| statement.end - statement.start <= MAX_STATEMENT_LENGTH);
        statement.map_or_else(|| self.snippet_range(offset), Span::range)
    }

    /// Redacted code without what a formatter changes: comments, white space, quotes, commas and parentheses.
    pub fn normalised(&self, part: Range<usize>) -> String {
        let comments = self.module.map_or(&[][..], |module| &module.comments);
        let comments = &comments[comments.partition_point(|comment| (comment.start as usize) < part.start)..];
        let gaps = comments.iter().map(|comment| comment.range()).take_while(|comment| comment.start < part.end);
        let (mut normalised, mut from) = (String::new(), part.start);
        for gap in gaps.chain(std::iter::once(part.end..part.end)) {
            let code = self.redacted(from.min(gap.start)..gap.start);
            normalised.extend(code.chars().filter(|letter| !letter.is_whitespace() && !"\"'`(),;\\".contains(*letter)));
            from = gap.end;
        }
        normalised
    }
}
