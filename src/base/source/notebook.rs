//! Jupyter notebooks: the Python in their cells, and the rest of their text.

use super::file::NotebookLine;
use super::{FileKind, SourceFile, line_at};
use crate::base::document::{self, Data, Node};

/// Cell magics whose body is still Python.
const PYTHON_CELL_MAGICS: &[&str] = &["time", "timeit", "capture", "prun", "debug", "python", "python3"];
/// Commands that IPython runs without their `%`.
const BARE_MAGICS: &[&str] = &["pip install ", "pip uninstall ", "conda install ", "uv pip "];

pub struct Notebook {
    pub file: SourceFile,
    /// The kernel's language, where it is not Python and so no cell is code to us.
    pub foreign_language: Option<String>,
}

/// Reads a notebook's JSON, or says why it is none.
pub fn read(path: &str, json: &str) -> Result<Notebook, String> {
    let root = document::json(json)
        .map_err(|error| format!("line {}: not a notebook's JSON", line_at(json, error.offset as usize)))?;
    // Format 3 keeps its cells in a worksheet.
    let sheet = root.items_at("worksheets").first().unwrap_or(&root);
    let Some(Data::List(cells)) = sheet.get("cells").map(|cells| &cells.data) else {
        return Err("not a notebook: it has no cells".into());
    };
    let foreign_language = language(&root).filter(|name| !name.to_lowercase().contains("python"));

    let mut reader =
        Reader { json, read: 0, line: 1, column: 1, cell: None, code: Part::default(), rest: Part::default() };
    for (index, cell) in cells.iter().enumerate() {
        reader.cell = Some(index as u32 + 1);
        let is_code = foreign_language.is_none() && cell.text_at("cell_type") == Some("code");
        for (key, value) in cell.members() {
            let lines = reader.lines(value);
            match &**key {
                "source" | "input" if is_code => reader.add_code(&lines),
                "source" | "input" | "outputs" => lines.iter().for_each(|(at, text)| reader.rest.push(*at, text)),
                _ => {}
            }
        }
    }
    let Reader { mut code, rest, .. } = reader;
    let code_length = code.text.len();
    code.lines.extend(rest.lines.iter().map(|line| NotebookLine { offset: line.offset + code_length as u32, ..*line }));
    let file = match code.lines.is_empty() {
        true => SourceFile::new(path, FileKind::Notebook, String::new()),
        false => SourceFile::notebook(path, code.text + &rest.text, code_length, code.lines),
    };
    Ok(Notebook { file, foreign_language })
}

fn language(root: &Node) -> Option<String> {
    let name = root.text_at("metadata.language_info.name").or_else(|| root.text_at("metadata.kernelspec.language"));
    name.filter(|name| !name.is_empty()).map(str::to_owned)
}

#[derive(Default)]
struct Part {
    text: String,
    lines: Vec<NotebookLine>,
}

impl Part {
    fn push(&mut self, at: NotebookLine, text: &str) {
        self.lines.push(NotebookLine { offset: self.text.len() as u32, ..at });
        self.text.push_str(text);
        self.text.push('\n');
    }
}

struct Reader<'a> {
    json: &'a str,
    /// How much of the JSON `line` and `column` account for. Strings are met in order.
    read: usize,
    line: u32,
    column: u32,
    cell: Option<u32>,
    code: Part,
    rest: Part,
}

impl Reader<'_> {
    /// The lines of every string in a value, images aside.
    fn lines(&mut self, value: &Node) -> Vec<(NotebookLine, String)> {
        let mut lines = Vec::new();
        self.gather(value, &mut lines, &mut false);
        lines
    }

    fn gather(&mut self, value: &Node, lines: &mut Vec<(NotebookLine, String)>, is_open: &mut bool) {
        match &value.data {
            Data::Text(string) => self.split(string, value.value_offset as usize, lines, is_open),
            Data::List(items) => items.iter().for_each(|item| self.gather(item, lines, is_open)),
            Data::Table(members) => {
                let is_media = |name: &str| {
                    ["image/", "audio/", "video/", "application/pdf"].iter().any(|kind| name.starts_with(kind))
                };
                for (_, member) in members.iter().filter(|(key, _)| !is_media(key)) {
                    self.gather(member, lines, &mut false);
                }
            }
            _ => {}
        }
    }

    /// A string without a line end leaves its line open for the next one in the list.
    fn split(&mut self, string: &str, start: usize, lines: &mut Vec<(NotebookLine, String)>, is_open: &mut bool) {
        let passed = &self.json[self.read..start];
        self.read = start;
        if let Some(last) = passed.rfind('\n') {
            self.line += memchr::memchr_iter(b'\n', passed.as_bytes()).count() as u32;
            self.column = passed[last..].chars().count() as u32;
        } else {
            self.column += passed.chars().count() as u32;
        }
        let mut column = self.column + 1;
        for piece in string.split_inclusive('\n') {
            let text = piece.trim_end_matches(['\n', '\r']);
            match lines.last_mut().filter(|_| *is_open) {
                Some((_, open)) => open.push_str(text),
                None => {
                    lines.push((NotebookLine { offset: 0, line: self.line, column, cell: self.cell }, text.to_owned()))
                }
            }
            *is_open = !piece.ends_with('\n');
            column += piece.chars().count() as u32 + 1;
        }
    }

    fn add_code(&mut self, lines: &[(NotebookLine, String)]) {
        let first = lines.iter().map(|(_, text)| text.trim()).find(|text| !text.is_empty() && !text.starts_with('#'));
        if first.and_then(|text| text.strip_prefix("%%")).is_some_and(|magic| !has_python_body(magic)) {
            return lines.iter().for_each(|(at, text)| self.rest.push(*at, text));
        }
        let (mut statement, mut magic_goes_on) = (OpenStatement::default(), false);
        for (at, text) in lines {
            let python =
                if magic_goes_on { Some(String::new()) } else { without_magic(text).filter(|_| !statement.is_open()) };
            magic_goes_on = python.is_some() && text.ends_with('\\');
            match python {
                Some(python) => {
                    self.code.push(*at, &python);
                    self.rest.push(*at, text);
                }
                None => {
                    statement.read(text);
                    self.code.push(*at, text);
                }
            }
        }
    }
}

fn has_python_body(magic: &str) -> bool {
    let name = magic.split_whitespace().next().unwrap_or("");
    PYTHON_CELL_MAGICS.contains(&name) || (matches!(name, "writefile" | "file") && magic.ends_with(".py"))
}

/// The Python that stands in for a line of IPython's own syntax. `None` if the line is Python.
fn without_magic(line: &str) -> Option<String> {
    let text = line.trim_start();
    let indent = &line[..line.len() - text.len()];
    if let Some(timed) = text.strip_prefix("%time ") {
        return Some(format!("{indent}{}", timed.trim_start()));
    }
    let asks_for_help = text.ends_with('?') && !text.contains([' ', '#', '"', '\'']);
    if text.starts_with(['%', '!', '?']) || asks_for_help || BARE_MAGICS.iter().any(|magic| text.starts_with(magic)) {
        return Some(if indent.is_empty() { String::new() } else { format!("{indent}pass") });
    }
    let (target, value) = line.split_once('=')?;
    let is_target = target.chars().all(|letter| letter.is_alphanumeric() || " _,.".contains(letter));
    (is_target && value.trim_start().starts_with(['!', '%'])).then(|| format!("{target}= _"))
}

/// Whether the lines so far end inside brackets or a string, where `%` and `!` are Python's own.
#[derive(Default)]
struct OpenStatement {
    brackets: u32,
    quote: Option<&'static str>,
    is_continued: bool,
}

impl OpenStatement {
    fn is_open(&self) -> bool {
        self.brackets > 0 || self.quote.is_some() || self.is_continued
    }

    fn read(&mut self, line: &str) {
        let mut rest = line.as_bytes();
        while let Some(byte) = rest.first() {
            let mut step = 1;
            match (self.quote, byte) {
                (_, b'\\') => step = 2,
                (Some(quote), _) if rest.starts_with(quote.as_bytes()) => (self.quote, step) = (None, quote.len()),
                (None, b'#') => break,
                (None, b'(' | b'[' | b'{') => self.brackets += 1,
                (None, b')' | b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
                (None, b'"' | b'\'') => {
                    self.quote =
                        ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote.as_bytes()));
                    step = self.quote.map_or(1, str::len);
                }
                _ => {}
            }
            rest = rest.get(step..).unwrap_or_default();
        }
        self.is_continued = rest.is_empty() && line.ends_with('\\');
        self.quote = self.quote.filter(|quote| quote.len() == 3 || self.is_continued);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of_cells(cells: &[&str]) -> serde_json::Value {
        let cell =
            |source: &&str| json!({"cell_type": "code", "source": source.split_inclusive('\n').collect::<Vec<_>>()});
        json!({"cells": cells.iter().map(cell).collect::<Vec<_>>()})
    }

    fn code(cells: &[&str]) -> String {
        read("n.ipynb", &of_cells(cells).to_string()).unwrap().file.code().to_owned()
    }

    #[test]
    fn magics_are_blanked_and_python_is_kept() {
        assert_eq!(code(&["!pip install a \\\n  b\nif x:\n    %cd y\nz = !ls"]), "\n\nif x:\n    pass\nz = _\n");
        assert_eq!(code(&["%%bash\nls -l", "%%time\nrun()", "%time go()"]), "\nrun()\ngo()\n");
        let python = "a = (b\n  % c\n  != d)\ns = '''\n!important\n'''\n";
        assert_eq!(code(&[python]), python);
    }

    #[test]
    fn a_location_is_in_the_file_and_leads_back_to_its_offset() {
        let notebook = of_cells(&["a = 1\nb = 2", "c = 3\nwanted = 4"]);
        for json in [serde_json::to_string_pretty(&notebook).unwrap(), notebook.to_string()] {
            let file = read("n.ipynb", &json).unwrap().file;
            let offset = file.code().find("wanted").unwrap() as u32;
            let location = file.location(offset);
            let line = json.lines().nth(location.line as usize - 1).unwrap();
            assert!(line[location.column as usize - 1..].starts_with("wanted"), "{location:?}");
            assert_eq!((location.cell, file.offset(&location)), (Some(2), Some(offset)));
        }
    }

    #[test]
    fn outputs_are_text_and_not_code() {
        let outputs = json!([{"text": ["printed\n"], "data": {"image/png": "pixels"}}]);
        let json = json!({"cells": [{"cell_type": "code", "outputs": outputs, "source": "x = 1"}]});
        let file = read("n.ipynb", &json.to_string()).unwrap().file;
        assert_eq!((file.code(), file.text()), ("x = 1\n", "x = 1\nprinted\n"));
    }
}
