//! What the analyses found, before rules judge it. Code, Terraform and configuration all yield
//! these types. Text in them is raw: it is redacted on its way into the registry.

mod agent;
mod deployment;
mod id;
mod launch;
mod observation;
mod reach;

pub use agent::*;
pub use deployment::*;
pub use id::*;
pub use launch::*;
pub use observation::*;
pub use reach::*;
