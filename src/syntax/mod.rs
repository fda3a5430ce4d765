//! Source to the IR.
//!
//! Invariant: nothing else uses tree-sitter, and each file is lowered without looking at another.

pub mod ir;
pub mod lower;
