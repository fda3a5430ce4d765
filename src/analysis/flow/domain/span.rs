//! How code and objects are referred to.

use crate::analysis::resolve::FileId;
use crate::base::source::Span;

pub type ObjectId = u32;
pub type FrameId = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileSpan {
    pub file: FileId,
    pub span: Span,
}

impl FileSpan {
    /// Stands for a file's top level.
    pub fn start_of(file: FileId) -> Self {
        Self { file, span: Span::default() }
    }
}
