//! One numbering of files for every version of a project, so that versions can share what they learn.

use std::sync::Arc;

use super::FileId;
use crate::base::source::SourceFile;

/// The paths of all versions, sorted. A version leaves the numbers of the files that it lacks unused.
pub struct Numbering<'a>(Vec<&'a str>);

impl<'a> Numbering<'a> {
    pub fn of(versions: impl Iterator<Item = &'a [Arc<SourceFile>]>) -> Self {
        let mut paths: Vec<&str> = versions.flatten().map(|file| &*file.path).collect();
        paths.sort();
        paths.dedup();
        Self(paths)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn id(&self, path: &str) -> FileId {
        self.0.partition_point(|known| *known < path) as FileId
    }
}
