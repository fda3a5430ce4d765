//! Stoa finds a repository's AI agents, their tools, and what those tools can do.
//!
//! The command line is the interface; this library exists to serve it.

mod agents;
mod assess;
mod cli;
mod compare;
mod config;
mod declared;
mod diff;
mod disk;
mod error;
mod facts;
mod flow;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(test)]
mod generated;
mod git;
mod ir;
mod libraries;
mod lower;
mod manifests;
mod mantis;
mod pages;
mod registry;
mod render;
mod resolve;
mod rules;
mod runtime;
mod scan;
mod source;
mod terraform;
mod tree;
mod vocabulary;
mod wording;

pub use cli::run;
