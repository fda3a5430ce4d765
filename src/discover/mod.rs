//! Agents and tools, from code, Terraform and configuration.
//!
//! Invariant: every source yields the same type, [`crate::model::facts::AgentFacts`], and nothing is run or fetched.

pub mod agents;
pub mod context;
pub mod guards;
pub mod manifests;
pub mod masking;
pub mod terraform;
