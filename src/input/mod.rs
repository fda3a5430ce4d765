//! What to scan: configuration, declarations, git, and the tree of files.
//!
//! Invariant: it only reads, and never outside the scanned folder and its git repository.

pub mod config;
pub mod declared;
pub mod dismissed;
pub mod git;
pub mod tree;
