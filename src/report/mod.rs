//! A registry in, text out: the terminal, SARIF, Markdown, pages and the assurance packet.
//!
//! Invariant: scanned text stays text in every format.

pub mod agent;
pub mod answers;
pub mod comment;
pub mod diagnostic;
pub mod diff;
pub mod gaps;
pub mod github;
mod items;
pub mod library_stub;
pub mod listing;
pub mod markdown;
pub mod packet;
pub mod pages;
pub mod rule;
pub mod runtime;
pub mod sarif;
pub mod style;
pub mod term;
pub mod terminal;
pub mod verdict;
