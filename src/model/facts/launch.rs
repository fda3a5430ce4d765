//! What starts a configured agent, and the access that it is started with.

use std::collections::BTreeSet;

use crate::base::source::Location;
use crate::base::vocabulary::Starter;

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub triggers: Vec<TriggerFacts>,
    pub credentials: Credentials,
    /// The surest and most harmful way for someone without write access to instruct an agent in CI.
    pub opening: Option<Opening>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TriggerFacts {
    pub event: String,
    pub who: Starter,
    /// For a request that names its handler, that name.
    pub route: Option<String>,
    pub location: Location,
}

#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub token: Option<TokenFacts>,
    /// By name, without the model's key and the job's own token.
    pub secrets: BTreeSet<String>,
}

impl Credentials {
    pub fn writes(&self) -> impl Iterator<Item = &String> {
        self.token.iter().flat_map(|token| &token.writes)
    }

    pub fn are_powerful(&self) -> bool {
        self.writes().next().is_some() || !self.secrets.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct TokenFacts {
    /// Whose it is, as a phrase.
    pub source: String,
    /// The scopes that it is known to write.
    pub writes: BTreeSet<String>,
    /// False where its scopes are set outside the repository's files.
    pub is_known: bool,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct Opening {
    /// What the outsider does, as in `opening an issue`.
    pub action: String,
    /// The trigger, and each call from there to the agent's step.
    pub path: Vec<Location>,
    /// The input that switches off the action's own check.
    pub waiver: Option<Location>,
    /// What may stop the outsider and could not be evaluated, as a clause.
    pub doubt: Option<String>,
    /// Those of this path.
    pub credentials: Credentials,
}
