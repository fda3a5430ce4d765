//! The IR to effects, taint, guards and gaps.
//!
//! Invariant: budgets count steps, so results depend on neither the order of files nor the number of threads.

pub mod flow;
pub mod libraries;
pub mod resolve;
