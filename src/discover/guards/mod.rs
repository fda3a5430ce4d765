//! Reads the code of approvals, caps and authentication, so that a diff can tell when it changes.
//!
//! Nothing here is evaluated, and nothing here gives an agent a capability or a level. Names are
//! followed more loosely than the evaluator would: following too much only adds to what is compared.

mod checks;
mod fields;
mod names;
mod routes;
mod shape;

pub use checks::{CheckFacts, checks_of};
pub use names::Names;
pub use routes::Routes;
