//! The types that stages share, and those of the registry.
//!
//! Invariant: text in [`facts`] is raw, and text in [`registry`] is redacted.

pub mod facts;
#[cfg(test)]
pub mod generated;
pub mod registry;
