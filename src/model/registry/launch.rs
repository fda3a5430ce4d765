//! What starts a configured agent, and the token that it holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LineRef;
use crate::base::source::Redacted;
use crate::base::vocabulary::Starter;
use crate::model::facts::{TokenFacts, TriggerFacts};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trigger {
    /// A workflow's event, or the type of a trigger node.
    pub event: Redacted,
    /// `anyone`, `authenticated`, `service`, `writers`, `caller` or `schedule`.
    pub who: String,
    #[serde(flatten)]
    pub location: LineRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Token {
    /// Whose it is, as a phrase.
    pub source: Redacted,
    /// The scopes that it is known to write.
    pub writes: Vec<Redacted>,
    /// False where its scopes are set outside the repository's files.
    pub complete: bool,
    #[serde(flatten)]
    pub location: LineRef,
}

impl Trigger {
    pub fn is_open(&self) -> bool {
        self.who.parse() == Ok(Starter::Anyone)
    }
}

impl From<&TriggerFacts> for Trigger {
    fn from(trigger: &TriggerFacts) -> Self {
        Self {
            event: Redacted::new(&trigger.event),
            who: trigger.who.to_string(),
            location: (&trigger.location).into(),
        }
    }
}

impl From<&TokenFacts> for Token {
    fn from(token: &TokenFacts) -> Self {
        Self {
            source: Redacted::new(&token.source),
            writes: token.writes.iter().map(|scope| Redacted::new(scope)).collect(),
            complete: token.is_known,
            location: (&token.location).into(),
        }
    }
}

/// As in `issues (anyone)`.
impl std::fmt::Display for Trigger {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.event, self.who)
    }
}

/// As in `the job's token, which writes issues`.
impl std::fmt::Display for Token {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let writes = self.writes.iter().map(|scope| &**scope).collect::<Vec<_>>().join(", ");
        match (writes.is_empty(), self.complete) {
            (false, _) => write!(formatter, "{}, which writes {writes}", self.source),
            (true, true) => write!(formatter, "{}, which writes nothing", self.source),
            (true, false) => write!(formatter, "{}, whose scopes are set elsewhere", self.source),
        }
    }
}
