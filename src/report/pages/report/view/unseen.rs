//! What the scans could not see, so that silence is not read as a clean result.

use indexmap::IndexMap;
use serde::Serialize;

use crate::report::answers::{Answers, gap_key};

#[derive(Serialize)]
pub struct GapView<'a> {
    pub repository: usize,
    pub place: String,
    pub callee: String,
    cause: String,
    pub why: &'static str,
    pub remedy: &'static str,
    package: Option<String>,
    /// Only agents under test paths lead to it.
    pub is_test: bool,
    /// Each agent that leads to it, with the tool that does and where a person confirms before it.
    ways: Vec<(usize, Option<&'a str>, Option<String>)>,
}

#[derive(Serialize)]
pub struct FileView<'a> {
    repository: usize,
    path: &'a str,
    /// It should have been read, and was not left out by a setting or a default.
    is_lost: bool,
    why: &'a str,
}

/// In the order of the agents that lead to them.
pub fn gaps<'a>(answers: &Answers<'a>) -> Vec<GapView<'a>> {
    let mut gaps = IndexMap::new();
    for (index, row) in answers.agents.iter().enumerate() {
        for (tool, gap) in row.agent.gaps() {
            let view = gaps.entry((row.repository, gap_key(&gap))).or_insert_with(|| GapView {
                repository: row.repository,
                place: gap.location.to_string(),
                callee: gap.callee.to_string(),
                cause: gap.cause.clone().unwrap_or_else(|| "unrecorded".into()),
                why: gap.why(),
                remedy: gap.remedy(),
                package: gap.package.as_ref().map(ToString::to_string),
                is_test: true,
                ways: Vec::new(),
            });
            view.is_test &= row.is_test;
            view.ways.push((index, tool.map(|tool| &*tool.name), gap.approval.as_ref().map(ToString::to_string)));
        }
    }
    gaps.into_values().collect()
}

pub fn files<'a>(answers: &Answers<'a>) -> Vec<FileView<'a>> {
    let mut files = Vec::new();
    for (repository, source) in answers.repositories.iter().enumerate() {
        let why = "some of its code was lost to a syntax error or a limit";
        let degraded = source.registry.degraded_files.iter();
        files.extend(degraded.map(|path| FileView { repository, path, is_lost: true, why }));
        let skipped = source.registry.skipped_files.iter();
        files.extend(skipped.map(|it| FileView { repository, path: &it.path, is_lost: it.unread, why: &it.reason }));
    }
    files.sort_by_key(|file| !file.is_lost);
    files
}
