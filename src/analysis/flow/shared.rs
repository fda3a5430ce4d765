//! The frozen result of evaluating modules, which every file's interpreter reads.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::domain::{FileSpan, FrameId};
use super::heap::Heap;
use super::output::{Dependencies, Output};
use crate::analysis::resolve::FileId;
use crate::model::facts::Provenance;

/// What a function gives when nothing is known of its arguments. It names nothing on any heap, so every file can use it.
#[derive(Default)]
pub struct Summary {
    /// Each source of the result: its kind, place, label and agent, and the sinks that it cannot harm.
    pub sources: Vec<(Provenance, FileSpan, String, Option<FileSpan>, u8)>,
    /// The result is plain data, and the function runs no agent and offers no tools.
    pub is_plain: bool,
    pub dependencies: Dependencies,
}

#[derive(Default)]
pub struct Shared<'a> {
    pub heap: Heap<'a>,
    /// What each module's top level yielded.
    pub outputs: FxHashMap<FileId, Output<'a>>,
    /// The modules whose evaluation failed, each with the reason.
    pub failed: FxHashMap<FileId, String>,
    /// Each is a function of the heap alone, so it does not matter which thread fills it in.
    pub summaries: Mutex<FxHashMap<(FileSpan, FrameId), Arc<Summary>>>,
    pub below: Option<&'a Shared<'a>>,
}

impl<'a> Shared<'a> {
    pub fn output(&self, file: FileId) -> Option<&Output<'a>> {
        self.outputs.get(&file).or_else(|| self.below?.output(file))
    }
}
