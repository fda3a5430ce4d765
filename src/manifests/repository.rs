//! What configuration can refer to, the scanned files and their code, and how its readers say
//! what they could not read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::document::SyntaxError;
use crate::facts::{AgentFacts, Reach, ToolFacts};
use crate::libraries::Libraries;
use crate::resolve::file_name;
use crate::source::{Place, SourceFile};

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

/// The analysis of the repository's code.
pub trait Code {
    fn agents(&self) -> &[AgentFacts];

    /// What a function does when a model chooses its arguments, for each of the `tools` that it
    /// dispatches on. `None` if the file has no such function.
    fn reach(&mut self, path: &str, function: &str, tools: &[&str]) -> Option<Vec<Reach>>;

    /// The tools that a name in a file stands for. `None` if the file has no such name.
    fn tools(&mut self, path: &str, name: &str) -> Option<Vec<ToolFacts>>;

    fn libraries(&self) -> &Libraries;
}

#[derive(Default)]
pub struct Notices {
    pub warnings: BTreeSet<(Place, String)>,
    /// Files of which a part was lost, each with the first reason.
    pub degraded: BTreeMap<String, String>,
}

impl Notices {
    pub fn warn(&mut self, place: Place, message: impl Into<String>) {
        self.warnings.insert((place, message.into()));
    }

    pub fn degrade(&mut self, place: &Place, reason: &str) {
        self.degraded.entry(place.path.to_string()).or_insert_with(|| format!("line {}: {reason}", place.line));
    }

    /// `lost` names what is missing from the result because of the error.
    pub fn syntax_error(&mut self, file: &SourceFile, error: &SyntaxError, lost: &str) {
        self.degrade(&file.place(error.offset), &format!("{}; {lost} until this is mended", error.problem));
    }
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// A path relative to `folder` as one relative to the scanned folder, unless it leads outside.
pub fn join_inside(folder: &str, relative: &str) -> Option<String> {
    let path = crate::resolve::join(folder, &relative.replace('\\', "/"));
    (!relative.starts_with('/') && path.split('/').next() != Some("..")).then_some(path)
}

/// A file's code from the start of a line on.
pub fn code_from_line(file: &SourceFile, line: u32) -> &str {
    let start = file.offset(&Place { line, column: 1, ..Place::default() });
    start.and_then(|start| file.code().get(start as usize..)).unwrap_or_default()
}
