//! What infrastructure and settings expose.

use crate::base::source::Location;
use crate::base::vocabulary::Confidence;

/// What the rules on infrastructure judge.
#[derive(Default)]
pub struct Exposure {
    pub wide_grants: Vec<WideGrant>,
    /// The setting that would attach a guardrail, if there is one and it is not given.
    pub missing_guardrail: Option<&'static str>,
}

/// A permission that covers a whole service, project or catalog.
pub struct WideGrant {
    pub location: Location,
    /// Who holds it and what it covers, as a clause.
    pub description: String,
    /// Whether it gives a capability, as opposed to covering only logs or models.
    pub gives_reach: bool,
}

/// A client's setting that switches approval off wholesale.
pub struct Bypass {
    pub location: Location,
    /// What no longer needs approval, as a clause.
    pub description: String,
    pub confidence: Confidence,
}

/// A place where a hook or a skill runs code that it has just fetched.
#[derive(Clone)]
pub struct Download {
    pub location: Location,
    /// What is done there, as a clause without its subject.
    pub description: String,
    pub confidence: Confidence,
}

/// The hook or the skill to which something belongs.
#[derive(Clone)]
pub struct Extension {
    /// As in `hook on Stop`.
    pub title: String,
    pub location: Location,
}
