//! One side of a comparison: a registry, and what its scan knew besides.

use crate::base::source::Redacted;
use crate::model::registry::Registry;
use crate::rules::Label;

/// What a scan knows of a finding beyond its record. It is never written.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// A hash of the finding's statement, whatever its layout.
    pub statement: u64,
    /// A hash of the secret, or of the name that is called.
    pub subject: u64,
    /// The name of a flow's source function, or of a tool.
    pub source: Option<String>,
    /// The id of the one agent that the finding is about.
    pub agent: Option<String>,
    /// How many characters there are from the finding to the end of its line.
    pub width: u32,
    /// The finding's labelled locations, in reading order.
    pub excerpts: Vec<Excerpt>,
}

/// A labelled location with its line of code.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub label: Label,
    pub is_primary: bool,
    pub snippet: Redacted,
}

/// By fingerprint.
pub type Details = rustc_hash::FxHashMap<String, Detail>;

/// A base or a head. One that was read from a file has no details.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub registry: &'a Registry,
    pub details: Option<&'a Details>,
}

impl<'a> From<&'a Registry> for Side<'a> {
    fn from(registry: &'a Registry) -> Self {
        Self { registry, details: None }
    }
}
