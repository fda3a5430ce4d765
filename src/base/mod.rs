//! Text, paths, URLs, redaction, errors and writing files.
//!
//! Invariant: nothing here knows what an agent is, and scanned text leaves only as [`source::Redacted`].

pub mod disk;
pub mod document;
pub mod error;
pub mod files;
mod meanings;
pub mod paths;
pub mod source;
pub mod sql;
pub mod url;
pub mod vocabulary;
pub mod wording;
