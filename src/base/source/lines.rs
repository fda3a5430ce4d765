//! Byte offsets to lines, and back. Lines count from 1.

/// Where each line of a text starts.
#[derive(Debug)]
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self(std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_ref()).map(|at| at + 1)).collect())
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32
    }

    /// `None` if the text has no such line.
    pub fn start_of(&self, line: u32) -> Option<usize> {
        self.0.get(line.checked_sub(1)? as usize).copied()
    }

    /// The start of the line that holds an offset.
    pub fn start_before(&self, offset: usize) -> usize {
        self.0[self.line_at(offset) as usize - 1]
    }

    pub fn starts(&self) -> &[usize] {
        &self.0
    }
}

/// For a single look-up, as in an error.
pub fn line_at(text: &str, offset: usize) -> u32 {
    LineIndex::new(text).line_at(offset)
}
