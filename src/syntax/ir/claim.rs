//! What a `stoa:` comment states of the function below it.

use super::{FunctionId, Module};
use crate::base::vocabulary::Capability;

#[derive(Debug)]
pub struct Claim {
    pub kind: ClaimKind,
    /// Empty only for an agent.
    pub reason: String,
    /// Where the comment is.
    pub offset: u32,
    pub function: FunctionId,
}

#[derive(Debug, PartialEq)]
pub enum ClaimKind {
    Effects(Vec<Capability>),
    Approval,
    Agent(String),
}

impl Module {
    pub fn claims_of(&self, function: FunctionId) -> impl Iterator<Item = &ClaimKind> {
        self.claims.iter().filter(move |claim| claim.function == function).map(|claim| &claim.kind)
    }

    pub fn states_an_agent(&self) -> bool {
        self.claims.iter().any(|claim| matches!(claim.kind, ClaimKind::Agent(_)))
    }
}
