//! Colours, and the small pieces of wording that every output shares.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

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
