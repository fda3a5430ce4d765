//! Evaluates each imported module once, into the heap that all files then share.

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{FileSpan, Trace};
use super::heap::Heap;
use super::interpreter::Interpreter;
use super::program::Program;
use super::shared::Shared;
use crate::analysis::resolve::FileId;
use crate::base::error::contain;

/// Runs the modules that the files to explore import, each after those that it imports.
pub fn evaluate_modules<'a>(program: &'a Program<'a>, arena: &'a Bump) -> Shared<'a> {
    let (mut shared, mut outputs) = (Shared { heap: Heap::over(None), ..Shared::default() }, FxHashMap::default());
    for file in program.load_order() {
        if shared.heap.module(file).is_some() {
            continue;
        }
        let mut interpreter = Interpreter::on(shared.heap, program, None, arena, file);
        interpreter.sharing = Some(outputs);
        if let Err(reason) = contain(|| interpreter.run_shared()) {
            shared.failed.insert(file, reason);
        }
        (shared.heap, outputs) = (interpreter.heap, interpreter.sharing.unwrap_or_default());
    }
    Shared { outputs, ..shared }
}

/// The files whose code or top-level state is not the same in every version.
pub fn differing_modules(programs: &[Program], shared: &[Shared]) -> FxHashSet<FileId> {
    let mut affects: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
    let mut pending: Vec<FileId> =
        programs.iter().take(1).flat_map(|program| &program.differences.files).copied().collect();
    for (file, output) in shared.iter().flat_map(|shared| &shared.outputs) {
        output.dependencies.read.iter().for_each(|read| affects.entry(*read).or_default().push(*file));
        affects.entry(*file).or_default().extend(&output.dependencies.written);
        pending.extend(output.dependencies.met_difference.then_some(*file));
    }
    let mut differing = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if differing.insert(file) {
            pending.extend(affects.get(&file).into_iter().flatten());
        }
    }
    differing
}

impl<'a> Interpreter<'a> {
    /// Runs the root's top level, and keeps what it yields.
    fn run_shared(&mut self) {
        self.output.events = self.run_top_level();
        let output = std::mem::take(&mut self.output);
        self.sharing.get_or_insert_default().insert(self.root, output);
    }

    /// Runs a module that the one in progress turns out to need, as its own root.
    pub fn share(&mut self, file: FileId) {
        let mut inner = Self::on(std::mem::take(&mut self.heap), self.program, None, self.arena, file);
        (inner.sharing, inner.memo.nesting) = (self.sharing.take(), self.memo.nesting + 4);
        if contain(|| inner.run_shared()).is_err() {
            self.output.cut_short.get_or_insert(FileSpan::start_of(file));
        }
        (self.heap, self.sharing) = (inner.heap, inner.sharing);
    }

    /// Runs the root's top level, or takes it from the shared heap and runs only what was left for the program itself.
    pub fn run_top_level(&mut self) -> Trace<'a> {
        let (root, start) = (self.root, FileSpan::start_of(self.root));
        let Some(loaded) = self.heap.module(root) else {
            return self.run_entry(start, |interpreter| interpreter.run_module(root));
        };
        self.output = self.shared.and_then(|shared| shared.output(root)).cloned().unwrap_or_default();
        self.note_file(root);
        let (mut trace, blocks) =
            (std::mem::take(&mut self.output.events), std::mem::take(&mut self.output.main_blocks));
        trace.extend(self.run_entry(start, |interpreter| {
            interpreter.in_frame(loaded.frame, |interpreter| {
                blocks.iter().for_each(|block| interpreter.block(std::slice::from_ref(*block)))
            });
        }));
        trace
    }
}
