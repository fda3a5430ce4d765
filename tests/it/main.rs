//! The tests that run the binary. They are one program, since each would take a link of its own.

mod assessment;
mod configuration;
mod crashes;
mod declarations;
mod deployed;
mod file_system;
mod findings;
mod fixtures;
mod forensics;
mod git;
mod idioms;
mod layers;
mod limits;
mod manifests;
mod mantis;
mod pages;
mod properties;
mod pull_requests;
mod rule_pages;
mod runtime;
mod scan;
mod snapshots;
mod sources;
mod support;
mod terraform;
mod terraform_evaluation;
