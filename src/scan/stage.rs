//! What every stage of a scan is given, and what it can say besides its result.

use std::collections::BTreeMap;

use crate::input::config::Config;
use crate::input::tree::Tree;

/// One tree and its settings. With a base, the stages before the overlay run once for each tree.
pub struct Input<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    /// Mistakes in a user's files are errors. Never set for a base.
    pub strict: bool,
}

/// Raw text; it is redacted on its way into the registry and the terminal.
#[derive(Debug, Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    /// The files that were not read in full, each with the first reason.
    pub degraded: BTreeMap<String, String>,
    /// Each ref that could not be compared with in full, with the reason.
    pub uncompared: Vec<(String, String)>,
}

impl Notes {
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn cannot_compare(&mut self, reference: &str, cause: &str) {
        let problem = format!("cannot compare with `{reference}`: {cause}");
        self.warn(&problem);
        self.uncompared.push((reference.into(), problem));
    }

    pub fn degrade(&mut self, path: &str, reason: impl Into<String>) {
        self.degraded.entry(path.to_owned()).or_insert_with(|| reason.into());
    }
}
