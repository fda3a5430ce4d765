//! Runs a costly tool once, however many files lead to it.
//!
//! The files that hold such tools are explored in waves, and a wave knows only what earlier waves learnt.
//! So no result depends on which thread comes first.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::candidate::Report;
use super::explore::explore;
use crate::analysis::flow::{Program, Shared};
use crate::model::facts::Reach;

const WAVES: usize = 3;
/// What a file's tools may take together before start-up is settled. Costlier ones are run only after it.
pub const ALLOWANCE: u64 = 40_000;
/// A tool that takes fewer steps is run for each file.
pub const COSTLY_TOOL: u64 = 2_000;

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    First,
    /// `known` has the reach of tools by their outline. `own_setup` is a digest of what only this file sets at start-up.
    Settled {
        known: &'a FxHashMap<u64, Reach>,
        own_setup: u64,
    },
}

/// Explores files again, each given by its first report and its own setup.
pub fn explore_in_waves(program: &Program, settled: &Shared, stale: &[(&Report, u64)]) -> Vec<Report> {
    let mut order: Vec<usize> = (0..stale.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(stale[*index].0.tools_met.len()));
    let (mut waves, mut holders) = ([const { Vec::new() }; WAVES], FxHashMap::<u64, usize>::default());
    for index in order {
        let tools = &stale[index].0.tools_met;
        let mut earlier: Vec<usize> =
            tools.iter().map(|tool| *holders.entry(*tool).and_modify(|count| *count += 1).or_default()).collect();
        earlier.sort_unstable();
        // A file waits for as many others as hold most of its tools.
        waves[earlier.get(earlier.len() / 2).map_or(0, |count| (*count).min(WAVES - 1))].push(index);
    }
    let (mut known, mut reports) = (FxHashMap::default(), Vec::new());
    for wave in waves {
        let again = |index: usize| {
            let (first, own_setup) = stale[index];
            explore(program, settled, first.root, Pass::Settled { known: &known, own_setup })
        };
        for mut report in wave.into_par_iter().with_max_len(1).map(again).collect::<Vec<_>>() {
            // A second look at a tool overrides the first.
            for (outline, reach) in std::mem::take(&mut report.costly_tools).into_iter().rev() {
                known.entry(outline).or_insert(reach);
            }
            reports.push(report);
        }
    }
    reports
}
