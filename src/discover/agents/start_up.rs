//! What functions set at start-up for other files to use: a client on a shared object, a handler in a registry.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use bumpalo::Bump;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::candidate::Report;
use super::costly::explore_in_waves;
use super::explore::Explorer;
use crate::analysis::flow::{Dependencies, Heap, Interpreter, Program, Shared};
use crate::analysis::resolve::FileId;
use crate::base::error::contain;

/// The files whose writes go to the shared heap, and those that are then explored again.
#[derive(Default, PartialEq)]
pub struct Plan {
    writers: BTreeSet<FileId>,
    readers: BTreeSet<FileId>,
}

pub struct Settled {
    plan: Plan,
    reports: Vec<Report>,
    dependencies: Dependencies,
}

impl Plan {
    pub fn of(program: &Program, reports: &[Report]) -> Self {
        let mut writes: FxHashMap<u64, FxHashMap<u64, FileId>> = FxHashMap::default();
        for report in reports {
            for (cell, value) in &report.start_up.writes {
                writes.entry(*cell).or_default().entry(*value).or_insert(report.root);
            }
        }
        // A test, and a described library's own source, belong to no one program.
        let is_program = |file| !program.project.is_test(file) && program.project.library_path(file).is_none();
        let has_agents = |file| report_of(reports, file).is_some_and(|it| it.is_postponed || !it.candidates.is_empty());
        let mut plan = Self::default();
        for report in reports.iter().filter(|it| (it.has_tools || it.is_postponed) && is_program(it.root)) {
            // Tools that were not run may read anything.
            let cells: Vec<&u64> =
                if report.is_postponed { writes.keys().collect() } else { report.start_up.reads.iter().collect() };
            plan.readers.extend(report.is_postponed.then_some(report.root));
            // Two files that nothing imports are two programs, unless the writer is loaded by name.
            let is_same_program =
                |writer| program.is_imported(report.root) || program.is_imported(writer) || !has_agents(writer);
            for (cell, values) in cells.into_iter().filter_map(|cell| Some((*cell, writes.get(cell)?))) {
                let news = values.iter().filter(|(value, writer)| {
                    !report.start_up.writes.contains(&(cell, **value)) && is_same_program(**writer)
                });
                for (_, writer) in news {
                    plan.writers.insert(*writer);
                    plan.readers.insert(report.root);
                }
            }
        }
        plan
    }

    /// Applies the writes in the order of their files, and explores the readers.
    pub fn settle(self, program: &Program, shared: &Shared, reports: &[Report]) -> Settled {
        let arena = Bump::new();
        let settled = replay(program, shared, &arena, &self.writers);
        let writers = || self.writers.iter().filter_map(|file| report_of(reports, *file));
        let applied: FxHashSet<&(u64, u64)> = writers().flat_map(|writer| &writer.start_up.writes).collect();
        let with_own_setup = |file: &FileId| {
            let report = report_of(reports, *file)?;
            let own: Vec<_> = report.start_up.writes.iter().filter(|write| !applied.contains(write)).collect();
            Some((report, FxBuildHasher.hash_one(own)))
        };
        let stale: Vec<_> = self.readers.iter().filter_map(with_own_setup).collect();
        let reports = explore_in_waves(program, &settled, &stale);
        let mut dependencies = Dependencies::default();
        for report in writers().chain(stale.iter().map(|(first, _)| *first)).chain(&reports) {
            dependencies.extend(&report.dependencies);
        }
        Settled { plan: self, reports, dependencies }
    }
}

impl Settled {
    /// Whether another version of the project would settle the same way.
    pub fn serves(&self, plan: &Plan, differing: &FxHashSet<FileId>) -> bool {
        self.plan == *plan && self.dependencies.avoid(differing)
    }

    pub fn replace_in(&self, reports: &mut [Report]) {
        for report in &self.reports {
            if let Ok(index) = reports.binary_search_by_key(&report.root, |first| first.root) {
                reports[index] = report.clone();
            }
        }
    }
}

fn report_of(reports: &[Report], file: FileId) -> Option<&Report> {
    reports.binary_search_by_key(&file, |report| report.root).ok().map(|index| &reports[index])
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
