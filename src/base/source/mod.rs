//! Decoded files, and locations in them. Text here is UTF-8 with `\n` line ends.

mod decode;
mod file;
mod lines;
pub mod notebook;
mod redacted;
pub mod secrets;

use std::sync::Arc;

pub use decode::{Verbatim, decode, decode_lossy, decode_source, with_plain_line_ends};
pub use file::SourceFile;
pub use lines::{LineIndex, line_at};
pub use redacted::{Redacted, remember};

/// Stands in text for a part that is not known.
pub const HOLE: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    Python,
    Notebook,
    TypeScript,
    Tsx,
    JavaScript,
    Terraform,
    /// JSON, YAML, TOML, `.env`, and the other files that are read and not run.
    Data,
}

impl FileKind {
    pub fn is_code(self) -> bool {
        !matches!(self, Self::Terraform | Self::Data)
    }

    pub fn is_python(self) -> bool {
        matches!(self, Self::Python | Self::Notebook)
    }
}

/// A range of bytes in [`SourceFile::code`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// A position as a user sees it. Lines, columns and cells count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub path: Arc<str>,
    pub line: u32,
    pub column: u32,
    pub cell: Option<u32>,
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |half: u8| char::from(b"0123456789abcdef"[usize::from(half)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 0xf)]).collect()
}
