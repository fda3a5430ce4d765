//! What configuration can refer to, the scanned files and their code, and how its readers say
//! what they could not read.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::libraries::Libraries;
use crate::base::document::SyntaxError;
use crate::base::source::{Location, SourceFile};
use crate::model::facts::{AgentFacts, Reach, ToolFacts};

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
    pub warnings: BTreeSet<(Location, String)>,
    /// Files of which a part was lost, each with the first reason.
    pub degraded: BTreeMap<String, String>,
}

impl Notices {
    pub fn warn(&mut self, location: Location, message: impl Into<String>) {
        self.warnings.insert((location, message.into()));
    }

    pub fn degrade(&mut self, location: &Location, reason: &str) {
        self.degraded.entry(location.path.to_string()).or_insert_with(|| format!("line {}: {reason}", location.line));
    }

    /// `lost` names what is missing from the result because of the error.
    pub fn syntax_error(&mut self, file: &SourceFile, error: &SyntaxError, lost: &str) {
        self.degrade(&file.location(error.offset), &format!("{}; {lost} until this is fixed", error.problem));
    }
}
