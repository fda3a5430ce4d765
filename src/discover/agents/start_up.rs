//! What functions set at start-up for other files to use: a client on a shared object, a handler in a registry.

use std::collections::BTreeSet;

use bumpalo::Bump;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::candidate::Report;
use super::explore::{Explorer, explore};
use crate::analysis::flow::{Heap, Interpreter, Program, Shared};
use crate::analysis::resolve::FileId;
use crate::base::error::contain;

/// Applies such writes to the shared heap, in the order of their files, and explores again each file that read what they change.
pub fn settle(program: &Program, shared: &Shared, mut reports: Vec<Report>) -> Vec<Report> {
    let mut writes: FxHashMap<u64, FxHashMap<u64, FileId>> = FxHashMap::default();
    for report in &reports {
        for (cell, value) in &report.start_up.writes {
            writes.entry(*cell).or_default().entry(*value).or_insert(report.root);
        }
    }
    // A test, and a described library's own source, belong to no one program.
    let is_program = |file| !program.project.is_test(file) && program.project.library_path(file).is_none();
    let (mut writers, mut readers) = (BTreeSet::new(), BTreeSet::new());
    for report in reports.iter().filter(|report| report.has_tools && is_program(report.root)) {
        for (cell, values) in report.start_up.reads.iter().filter_map(|cell| Some((*cell, writes.get(cell)?))) {
            // Two files that nothing imports are two programs, unless the writer is loaded by name.
            let is_same_program = |writer: FileId| {
                program.is_imported(report.root) || program.is_imported(writer) || !reports_agents(&reports, writer)
            };
            let news = values.iter().filter(|(value, writer)| {
                !report.start_up.writes.contains(&(cell, **value)) && is_same_program(**writer)
            });
            for (_, writer) in news {
                writers.insert(*writer);
                readers.insert(report.root);
            }
        }
    }
    if readers.is_empty() {
        return reports;
    }
    let arena = Bump::new();
    let settled = replay(program, shared, &arena, &writers);
    let stale = reports.par_iter_mut().with_max_len(1).filter(|report| readers.contains(&report.root));
    stale.for_each(|report| *report = explore(program, &settled, report.root));
    reports
}

fn reports_agents(reports: &[Report], file: FileId) -> bool {
    reports.binary_search_by_key(&file, |report| report.root).is_ok_and(|index| !reports[index].candidates.is_empty())
}

fn replay<'a>(
    program: &'a Program<'a>,
    shared: &'a Shared<'a>,
    arena: &'a Bump,
    writers: &BTreeSet<FileId>,
) -> Shared<'a> {
    let mut settled = Shared { heap: Heap::over(Some(&shared.heap)), below: Some(shared), ..Shared::default() };
    for writer in writers {
        let mut explorer = Explorer::new(Interpreter::on(settled.heap, program, Some(shared), arena, *writer));
        // A file that fails here failed before, and was reported then.
        if let Ok(top_level) = contain(|| explorer.run_start_up()) {
            settled.outputs.insert(*writer, top_level);
        }
        settled.heap = explorer.interpreter.heap;
    }
    settled
}
