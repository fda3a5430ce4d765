//! The scanned files, found by path.

use std::sync::Arc;

use crate::base::source::{Location, SourceFile};

/// The scanned files, sorted by path.
#[derive(Clone, Copy)]
pub struct Files<'a>(pub &'a [Arc<SourceFile>]);

impl<'a> Files<'a> {
    pub fn get(self, path: &str) -> Option<&'a Arc<SourceFile>> {
        self.0.binary_search_by(|file| (*file.path).cmp(path)).ok().map(|index| &self.0[index])
    }

    /// The files at any depth below a folder; `""` is the scanned folder.
    pub fn under(self, folder: &str) -> &'a [Arc<SourceFile>] {
        if folder.is_empty() {
            return self.0;
        }
        let prefix = format!("{folder}/");
        let rest = &self.0[self.0.partition_point(|file| *file.path < *prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }
}

/// A file's code from the start of a line on.
pub fn code_from_line(file: &SourceFile, line: u32) -> &str {
    let start = file.offset(&Location { line, column: 1, ..Location::default() });
    start.and_then(|start| file.code().get(start as usize..)).unwrap_or_default()
}
