//! Each finding once, with the agents that carry it.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Answers;
use crate::base::vocabulary::Confidence;
use crate::model::registry::Finding;

pub struct FindingRow<'a> {
    pub repository: usize,
    pub finding: &'a Finding,
    /// The indexes, in [`Answers::agents`], of the agents that it is about or that reach it.
    pub agents: Vec<usize>,
    /// Those that carry it only because it is in their file.
    pub neighbours: Vec<usize>,
}

impl<'a> Answers<'a> {
    /// The most severe first. A guess comes after what is surely there, and suppressed findings last.
    pub fn findings(&self) -> Vec<FindingRow<'a>> {
        let mut rows = Vec::new();
        let mut positions: FxHashMap<(usize, &str), usize> = FxHashMap::default();
        for (repository, source) in self.repositories.iter().enumerate() {
            for finding in source.registry.findings() {
                positions.insert((repository, &finding.fingerprint), rows.len());
                rows.push(FindingRow { repository, finding, agents: Vec::new(), neighbours: Vec::new() });
            }
        }
        for (index, row) in self.agents.iter().enumerate() {
            let scores = row.agent.dimensions();
            let scored: FxHashSet<&str> =
                scores.iter().flat_map(|score| &score.contributing_findings).map(String::as_str).collect();
            for finding in &row.agent.findings {
                let is_scorable =
                    !scores.is_empty() && !finding.suppressed && !finding.assessment.dimensions.is_empty();
                let found = &mut rows[positions[&(row.repository, &*finding.fingerprint)]];
                match is_scorable && finding.trace_ref.is_none() && !scored.contains(finding.reference()) {
                    true => found.neighbours.push(index),
                    false => found.agents.push(index),
                }
            }
        }
        rows.sort_by_key(|row| {
            let FindingRow { finding: it, repository, .. } = *row;
            let weight = (it.confidence > Confidence::Low, it.severity, it.confidence, !row.agents.is_empty());
            (it.suppressed, Reverse(weight), &it.rule_id, repository, &it.path, it.line)
        });
        rows
    }
}

impl FindingRow<'_> {
    pub fn carriers(&self) -> impl Iterator<Item = usize> {
        self.agents.iter().chain(&self.neighbours).copied()
    }
}
