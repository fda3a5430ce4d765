//! Colours, and the small pieces of wording that every output shares.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::answers::reach::Guard;
use crate::base::vocabulary::{Autonomy, Severity};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();

/// Scanned text as one line that cannot move the cursor, reorder itself, or command a CI runner.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}')
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    if !text.contains(is_active) && !text.contains("##") && !text.trim_start().starts_with("::") {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\t' | '\n' => shown.push(' '),
            _ if is_active(letter) => shown.extend(letter.escape_unicode()),
            _ => shown.push(letter),
        }
    }
    if shown.trim_start().starts_with("::") {
        shown = shown.replacen("::", ": :", 1);
    }
    shown.replace("##[", "## [").replace("##vso[", "## vso[").into()
}

/// `1 agent`, `2 agents`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical | Severity::High => ERROR,
        Severity::Medium => WARNING,
        Severity::Low | Severity::Info => Style::new(),
    }
}

pub fn guard_style(guard: Guard) -> Style {
    match guard {
        Guard::Unapproved => ERROR,
        Guard::Bounded => WARNING,
        Guard::Approved => GOOD,
        Guard::Plain => PLAIN,
    }
}

/// An autonomy level in a word or two, and its colour.
pub fn autonomy_words(level: Autonomy) -> (&'static str, Style) {
    match level {
        Autonomy::UnrestrictedAutonomous => ("unrestricted", ERROR),
        Autonomy::BoundedAutonomous => ("bounded", WARNING),
        Autonomy::Indeterminate => ("indeterminate", WARNING),
        Autonomy::HumanApproved => ("human approved", GOOD),
        Autonomy::RecommendOnly => ("recommend only", Style::new()),
    }
}

/// Columns as wide as their widest cell. Cells are made [`printable`].
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<(String, Style)>>,
}

impl Table {
    pub fn with_header(names: &[&str]) -> Self {
        Self { rows: vec![names.iter().map(|name| ((*name).to_owned(), DIM)).collect()] }
    }

    pub fn row<const N: usize>(&mut self, cells: [(&str, Style); N]) {
        self.rows.push(cells.iter().map(|(text, style)| (printable(text).into_owned(), *style)).collect());
    }

    /// Drops each column that holds nothing below its heading.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.rows[0].len()).rev() {
            if self.rows[1..].iter().all(|row| row[column].0.is_empty()) {
                self.rows.iter_mut().for_each(|row| _ = row.remove(column));
            }
        }
        self
    }

    pub fn render(&self, indent: &str) -> String {
        let width = |column: usize| self.rows.iter().map(|row| row[column].0.width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.rows.first().map_or(0, Vec::len)).map(width).collect();
        let line = |row: &Vec<(String, Style)>| {
            let cell = |((text, style), width): (&(String, Style), &usize)| match text.is_empty() {
                true => " ".repeat(*width + 2),
                false => format!("{style}{text}{style:#}{}", " ".repeat(width + 2 - text.width())),
            };
            format!("{indent}{}\n", row.iter().zip(&widths).map(cell).collect::<String>().trim_end())
        };
        self.rows.iter().map(line).collect()
    }
}

/// Prose broken into lines that fit a terminal.
pub fn wrapped(text: &str, indent: &str) -> String {
    const WIDTH: usize = 96;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.width() + word.width() < WIDTH) {
            Some(line) => *line = format!("{line} {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// Text that is at most this wide, with an ellipsis where its end is left out.
pub fn clipped(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|letter| {
        used += letter.width().unwrap_or(1);
        used <= width
    });
    kept.chain(['…']).collect()
}

/// The columns that styled text takes up.
fn columns(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(UnicodeWidthStr::width).sum()
}

/// No width is that of a pipe or a file, which takes any line.
pub fn fits(text: &str, width: Option<usize>) -> bool {
    width.is_none_or(|width| text.lines().all(|line| columns(line) <= width))
}

/// Styled text with its long lines broken, between words where it can be.
pub fn fitted(text: &str, width: Option<usize>) -> String {
    let fit = |line: &str| match width {
        Some(width) if columns(line) > width => broken(line, width) + "\n",
        _ => format!("{line}\n"),
    };
    text.lines().map(fit).collect()
}

/// The rest of a table's row hangs below its last column if that leaves room, and of any other line below its start.
fn broken(line: &str, width: usize) -> String {
    const NARROWEST_COLUMN: usize = 28;
    let bare = anstream::adapter::strip_str(line).to_string();
    let start = bare.len() - bare.trim_start().len();
    let last_column = bare.rfind("  ").filter(|at| *at > start).map(|at| bare[..at + 2].width());
    let indent = last_column.filter(|at| at + NARROWEST_COLUMN <= width).unwrap_or((start + 2).min(width / 2));
    let (mut text, mut used) = (String::new(), 0);
    let new_line = |text: &mut String| {
        text.truncate(text.trim_end_matches(' ').len());
        *text += &format!("\n{:indent$}", "");
        indent
    };
    for word in line.split_inclusive(' ') {
        let needed = columns(word.trim_end_matches(' '));
        if used + needed > width && needed > 0 && indent + needed <= width {
            used = new_line(&mut text);
        }
        let (mut is_in_style, mut letters) = (false, word.chars().peekable());
        while let Some(letter) = letters.next() {
            is_in_style |= letter == '\x1b';
            let room = if is_in_style { 0 } else { letter.width().unwrap_or(0) };
            is_in_style &= letter != 'm';
            if used + room > width && letter != ' ' && room > 0 {
                used = new_line(&mut text);
            }
            text.push(letter);
            used += room;
            // At the start of a line, two colons would command a CI runner.
            if letter == ':'
                && letters.peek() == Some(&':')
                && text[..text.len() - 1].trim_end_matches(' ').ends_with('\n')
            {
                text.push(' ');
                used += 1;
            }
        }
    }
    text.trim_end_matches(' ').into()
}

#[test]
fn a_fitted_line_loses_nothing_and_starts_no_command() {
    let line =
        format!("  {BOLD}name{BOLD:#}  {} 表表表表表表表表表表表表 {}", "word ::stop ".repeat(9), "x".repeat(70));
    let letters = |text: &str| text.replace([' ', '\n'], "");
    for width in 20..60 {
        let text = fitted(&line, Some(width));
        assert!(fits(&text, Some(width)) && !text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
        assert_eq!(letters(&text), letters(&line));
    }
}
