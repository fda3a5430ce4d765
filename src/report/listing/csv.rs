//! RFC 4180, written so that a spreadsheet takes every text for text.

use crate::report::style::printable;

pub enum Cell {
    Text(String),
    Number(usize),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

pub fn document<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [Cell; N]>) -> String {
    let field = |cell: Cell| match cell {
        Cell::Text(text) => text_field(&text),
        Cell::Number(number) => number.to_string(),
    };
    let lines = std::iter::once(header.join(",")).chain(rows.map(|row| row.map(field).join(",")));
    let text: String = lines.map(|line| line + "\r\n").collect();
    // Without the mark Excel reads the system's legacy encoding. With it, many programs misread the first heading.
    if text.is_ascii() { text } else { format!("\u{feff}{text}") }
}

/// An apostrophe keeps a formula from running, and an id of digits from being rounded.
fn text_field(text: &str) -> String {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_number = text.starts_with(|first: char| first.is_ascii_digit())
        && (text.parse::<f64>().is_ok()
            || text.chars().all(|letter| letter.is_ascii_digit() || "-/:., ".contains(letter)));
    if is_formula || is_number {
        format!("\"'{}\"", text.replace('"', "\"\""))
    } else if text.contains([',', '"', ';', ' ']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

#[test]
fn text_stays_text() {
    let fields = ["=1+1", " @team", "12e456789012", "3-4", "a,\"b\"\nc", "12ab", ""].map(text_field);
    assert_eq!(fields, ["\"'=1+1\"", "\"' @team\"", "\"'12e456789012\"", "\"'3-4\"", "\"a,\"\"b\"\" c\"", "12ab", ""]);
}
