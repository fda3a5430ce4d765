//! What stands before an agent's effects, recorded so that a diff can tell when it is weakened.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LineRef;
use crate::base::source::Redacted;

/// A piece of code that decides an approval or a cap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Check {
    /// `answer`: a word that a person's answer is compared with. `cap`: the limit on one path. `amount`: arithmetic on
    /// a capped value. `condition`: a test in a guard that Stoa cannot reduce to an approval or a number.
    pub kind: String,
    /// Of the code and its constants, without its names, its layout, its messages and its `limits`.
    pub digest: String,
    /// Upper bounds on an amount: lower is stricter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<f64>,
    pub snippet: Redacted,
    #[serde(flatten)]
    pub location: LineRef,
}

impl Check {
    pub const ANSWER: &str = "answer";
    pub const CAP: &str = "cap";
    pub const AMOUNT: &str = "amount";
    pub const CONDITION: &str = "condition";
}

/// A request handler that runs an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Route {
    /// As in `POST /chat`, or else the handler's name.
    pub name: Redacted,
    /// Where a caller is identified, or refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication: Option<LineRef>,
    /// The name of the library's call that identifies a caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identified_by: Option<Redacted>,
    /// The program's own code answers that a caller is not known. A library may do so without it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refuses: bool,
    /// It calls into the agent's code, and was not followed as far as the agent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub presumed: bool,
    #[serde(flatten)]
    pub location: LineRef,
}
