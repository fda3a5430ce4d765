//! Stoa finds a repository's AI agents, their tools, and what those tools can do.
//!
//! The command line is the interface; this library exists to serve it.

mod analysis;
mod assess;
mod base;
mod cli;
mod diff;
mod discover;
mod input;
mod model;
mod report;
mod rules;
mod scan;
mod syntax;

#[cfg(fuzzing)]
pub use cli::fuzz;
pub use cli::run;
