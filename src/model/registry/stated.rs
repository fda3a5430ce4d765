//! What an owner's comment states, as opposed to what was observed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LineRef;
use crate::base::source::Redacted;

/// A `stoa:` comment above a function. Its place is the comment's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stated {
    /// As in the comment: `effect[email_send]`, `effect[none]`, `approval` or `agent[name]`.
    pub claim: Redacted,
    /// The function that it is about.
    pub function: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Redacted>,
    #[serde(flatten)]
    pub location: LineRef,
}

impl std::fmt::Display for Stated {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} of {}", self.claim, self.function)?;
        self.reason.iter().try_for_each(|reason| write!(formatter, ": {reason}"))
    }
}
