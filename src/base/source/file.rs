//! One decoded file, and the mapping between its offsets and the locations that a user sees.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{FileKind, LineIndex, Location, Span};

/// Characters are counted ahead in blocks of this many bytes, so that a column on a minified line is cheap.
const BLOCK: usize = 512;

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn characters_in(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|byte| starts_character(**byte)).count() as u32
}

/// A line of a file's readable text, and where it stands in the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct NotebookLine {
    pub offset: u32,
    pub line: u32,
    pub column: u32,
    pub cell: Option<u32>,
}

#[derive(Debug)]
enum Layout {
    Plain,
    Notebook {
        lines: Vec<NotebookLine>,
        /// Indexes into `lines`, in the order of the file.
        in_file_order: Vec<usize>,
    },
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the scanned folder, with `/`.
    pub path: Arc<str>,
    pub kind: FileKind,
    text: String,
    code_length: usize,
    /// How many characters come before each block of the text. Empty for ASCII.
    characters: Vec<u32>,
    lines: OnceLock<LineIndex>,
    layout: Layout,
}

impl SourceFile {
    /// For a notebook's JSON, see [`super::notebook::read`].
    pub fn new(path: &str, kind: FileKind, text: String) -> Self {
        let count = |before: &mut u32, block: &[u8]| Some(std::mem::replace(before, *before + characters_in(block)));
        let blocks = || text.as_bytes().chunks(BLOCK).chain([&[][..]]);
        let characters = if text.is_ascii() { Vec::new() } else { blocks().scan(0, count).collect() };
        let code_length = text.len();
        Self { path: path.into(), kind, text, code_length, characters, lines: OnceLock::new(), layout: Layout::Plain }
    }

    pub(super) fn notebook(path: &str, text: String, code_length: usize, lines: Vec<NotebookLine>) -> Self {
        let mut in_file_order: Vec<usize> = (0..lines.len()).collect();
        in_file_order.sort_by_key(|index| (lines[*index].line, lines[*index].column));
        let layout = Layout::Notebook { lines, in_file_order };
        Self { code_length, layout, ..Self::new(path, FileKind::Notebook, text) }
    }

    /// What is parsed: the file's text, or a notebook's code cells joined.
    pub fn code(&self) -> &str {
        &self.text[..self.code_length]
    }

    /// [`Self::code`], followed in a notebook by its magics, prose and outputs.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where an offset into [`Self::text`] lies in the file.
    pub fn location(&self, offset: u32) -> Location {
        let start = match &self.layout {
            Layout::Plain => {
                let (lines, offset) = (self.lines(), offset as usize);
                let start = lines.start_before(offset) as u32;
                NotebookLine { offset: start, line: lines.line_at(offset), column: 1, cell: None }
            }
            Layout::Notebook { lines, .. } => lines[lines.partition_point(|line| line.offset <= offset).max(1) - 1],
        };
        let width = self.characters_before(offset).saturating_sub(self.characters_before(start.offset));
        Location { path: self.path.clone(), line: start.line, column: start.column + width, cell: start.cell }
    }

    /// The reverse of [`Self::location`]. A column past the end of its line gives that end.
    pub fn offset(&self, location: &Location) -> Option<u32> {
        let (start, skipped) = match &self.layout {
            Layout::Plain => (self.lines().start_of(location.line)? as u32, location.column.saturating_sub(1)),
            Layout::Notebook { lines, in_file_order } => {
                let position = |index: &usize| (lines[*index].line, lines[*index].column);
                let after = in_file_order.partition_point(|index| position(index) <= (location.line, location.column));
                let mut near = in_file_order[after.saturating_sub(1)..].iter().take(2).map(|index| lines[*index]);
                let line = near.find(|line| line.line == location.line)?;
                (line.offset, location.column.saturating_sub(line.column))
            }
        };
        let wanted = self.offset_of_character(self.characters_before(start).saturating_add(skipped));
        Some(wanted.min(self.line_around(start).end))
    }

    /// The line of [`Self::text`] that holds an offset, without its line end.
    pub fn line_around(&self, offset: u32) -> Span {
        let (lines, offset) = (self.lines(), offset as usize);
        let end = lines.start_of(lines.line_at(offset) + 1).map_or(self.text.len(), |next| next - 1);
        Span::from(lines.start_before(offset)..end)
    }

    /// Whether two files read the same, at the same locations.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.text == other.text
            && match (&self.layout, &other.layout) {
                (Layout::Notebook { lines, .. }, Layout::Notebook { lines: others, .. }) => lines == others,
                _ => true,
            }
    }

    /// The lines of [`Self::text`], which in a notebook are not those of the file.
    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    fn characters_before(&self, offset: u32) -> u32 {
        let offset = (offset as usize).min(self.text.len());
        let in_block = || characters_in(&self.text.as_bytes()[offset - offset % BLOCK..offset]);
        self.characters.get(offset / BLOCK).map_or(offset as u32, |before| before + in_block())
    }

    /// Past the last character, some offset at or past the end.
    fn offset_of_character(&self, index: u32) -> u32 {
        let Some(block) = self.characters.partition_point(|before| *before <= index).checked_sub(1) else {
            return index;
        };
        let mut starts = (block * BLOCK..self.text.len()).filter(|at| starts_character(self.text.as_bytes()[*at]));
        starts.nth((index - self.characters[block]) as usize).unwrap_or(self.text.len()) as u32
    }
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

#[test]
fn columns_count_characters_and_lead_back_to_their_offsets() {
    let text = format!("{}\n\né=1\n", "aé…𝄞".repeat(300));
    let file = SourceFile::new("a.py", FileKind::Python, text.clone());
    for (offset, _) in text.char_indices() {
        let location = file.location(offset as u32);
        assert_eq!(location.column as usize, text[..offset].rsplit('\n').next().unwrap().chars().count() + 1);
        assert_eq!(file.offset(&location), Some(offset as u32));
    }
    assert_eq!(
        file.offset(&Location { line: 3, column: u32::MAX, ..Location::default() }),
        Some(text.len() as u32 - 1)
    );
}
