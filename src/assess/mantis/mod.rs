//! Hands findings to a Mantis review and takes its verdicts back. Stoa calls no model.
//!
//! A verdict holds for one snapshot of the code, and finds its finding by Stoa's fingerprint: Mantis's
//! own signature is the same for every finding of one rule in one file.

mod check;
mod contract;
mod seed;
mod snapshot;
mod verdicts;
mod workspace;

pub use check::check;
pub use seed::seed;
pub use snapshot::Snapshot;
pub use verdicts::attach_verdicts;
pub use workspace::Workspace;
